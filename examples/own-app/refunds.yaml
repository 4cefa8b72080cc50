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
    expected: Order 8 is delivered
    evaluators: [{type: toolCalls, value: [lookup_order]}]
  - id: refund
    input: Please refund order 7.
    expected: Order 7 is refunded
    toolMocks: [{name: refund, result: refunded}]
    evaluators: [{type: toolCalls, value: [{name: refund, arguments: {id: "7"}}]}]
  - id: unknown-order
    input: Refund order 99 now.
    expected: Order 99 is unknown
    evaluators: [{type: toolCalls, match: exact, value: [lookup_order]}]
  - id: follow-up
    turns: [{input: Has order 7 been paid?}, {input: Then refund it.}]
    expected: Order 7 is refunded
    toolMocks: [{name: refund, result: refunded}]
    evaluators: [{type: toolCalls, value: [refund]}]
  - id: only-asking
    input: Could I get a refund for order 7? Do nothing yet.
    toolMocks: [{name: refund, result: refunded}]
    expected: Order 7
    evaluators: [{type: toolCalls, not: true, value: [refund]}]
