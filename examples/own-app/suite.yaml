# Start app.py first. For your own application, change the address, the body and the path of the answer.
name: own-app
flow:
  steps:
    - http:
        url: http://127.0.0.1:8000/chat
        body: {question: "{{ input }}", history: "{{ history }}"}
        answer: $.answer
        safeInTests: true # A test sends no POST without this.
dataset:
  - {input: What time do you open on Saturday?, expected: 8 AM}
  - input: And on Sunday?
    expected: 9 AM
    history:
      - {role: user, content: What time do you open on Saturday?}
      - {role: assistant, content: At 8 AM.}
evaluators:
  - {type: contains}
