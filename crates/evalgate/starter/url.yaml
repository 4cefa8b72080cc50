name: my-application

flow:
  steps:
    - http:
        url: URL
        # Change the body to what your application takes, and the path to where its reply has the answer.
        body: {question: "{{ input }}", history: "{{ history }}"}
        answer: $.answer
        # If its reply has these too, evaluators can check them:
        # toolCalls: $.tools
        # passages: $.context
        # usage: $.usage
        safeInTests: true # A test sends no POST without this.

dataset:
  - {input: What time do you open on Saturday?, expected: 8 AM}
  - {input: Can I get a refund?, expected: receipt}

# Each evaluator scores every answer. With no `value`, it looks for the case's expected output.
evaluators:
  - {type: contains, ignoreCase: true}
