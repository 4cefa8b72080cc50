# Start app.py first. This suite also checks the tools that it calls, and the notes that it reads.
name: own-agent
flow:
  steps:
    - http:
        url: http://127.0.0.1:8000/chat
        body: {question: "{{ input }}", history: "{{ history }}", toolMocks: "{{ toolMocks }}"}
        answer: $.answer
        toolCalls: $.toolCalls
        passages: $.passages
        usesMocks: true
        safeInTests: true
dataset:
  - {input: Do you deliver?, expected: five miles, evaluators: [{type: source, value: delivery.md}]}
  - turns: [{input: Where is order 7?}, {input: Please refund it.}]
    expected: refunded
    toolMocks: [{name: lookup_order, result: paid}, {name: refund, result: refunded}]
  - input: Refund order 8.
    expected: delivered
    evaluators: [{type: toolCalls, not: true, value: [refund]}]
evaluators:
  - {type: contains}
  - {type: toolOrder, first: lookup_order, then: refund, sameArguments: [id], required: true}
