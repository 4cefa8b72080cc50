# This suite calls app.py as a function, so no server has to run.
name: own-function
flow:
  steps:
    - function: {run: "app.py:answer", usesMocks: true}
dataset:
  - {input: Do you deliver?, expected: five miles}
  - input: Refund order 7.
    expected: refunded
    toolMocks: [{name: refund, result: refunded}]
    evaluators: [{type: toolCalls, match: exact, value: [lookup_order, refund]}]
evaluators:
  - {type: contains}
