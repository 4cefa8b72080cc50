name: my-application

flow:
  steps:
    - function: {run: "FILE:answer"}

dataset:
  - {input: What time do you open on Saturday?, expected: 8 AM}
  - {input: Can I get a refund?, expected: receipt}

# Each evaluator scores every answer. With no `value`, it looks for the case's expected output.
evaluators:
  - {type: contains, ignoreCase: true}
