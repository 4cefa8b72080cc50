# Tests the help desk's agent: what it answers, and which tools it calls. One case fails, which the gate allows.
name: refunds
flow:
  steps:
    - function: {run: "app.py:answer", usesMocks: true}
evaluators:
  - {type: contains}
  - {name: Looks up before refunding, type: toolOrder, first: lookup_order, then: refund, required: true}
gate: {threshold: 80}
dataset:
  - id: status
    input: Where is order 8?
    expected: delivered
  - id: refund
    input: Please refund order 7.
    expected: refunded
    toolMocks: [{name: refund, result: refunded}]
    evaluators: [{type: toolCalls, value: [{name: refund, arguments: {id: "7"}}]}]
  - id: unknown-order
    input: Refund order 99 now.
    expected: unknown
    evaluators: [{type: toolCalls, not: true, value: [refund]}]
  - id: follow-up
    turns: [{input: Has order 7 been paid?}, {input: Then refund it.}]
    expected: refunded
    toolMocks: [{name: refund, result: refunded}]
  - id: only-asking
    input: Could I get a refund for order 7? Do nothing yet.
    expected: Order 7
    toolMocks: [{name: refund, result: refunded}]
    evaluators: [{type: toolCalls, not: true, value: [refund]}]
