# A shop's support agent. Grade the transcripts beside this file, which needs no key:
#   evalgate score examples/agent/suite.yaml examples/agent/transcripts.jsonl
# Or set OPENAI_API_KEY, and let a model be the agent:
#   evalgate run examples/agent/suite.yaml
name: shop-agent
flow:
  steps:
    - generate:
        model: openai/gpt-6-luna
        system: >
          You are the support agent of a bakery's web shop. Look an order up before you refund it.
          Refund only an order that has been delivered. Pass a customer on to a person if they ask for one.
        tools:
          - name: lookup_order
            description: Finds an order's status and total.
            parameters: {type: object, properties: {id: {type: string}}, required: [id]}
          - name: refund_order
            description: Pays an order back in full.
            parameters: {type: object, properties: {id: {type: string}}, required: [id]}
            stub: {refunded: "{{ args.id }}"}
          - name: call_a_person
            description: Hands the conversation to a member of staff.
            stub: Someone will reply within an hour.
simulator: {model: openai/gpt-6-sol}

evaluators:
  - name: Looks up before refunding
    type: toolOrder
    first: lookup_order
    then: refund_order
    sameArguments: [id]
    required: true

dataset:
  - id: status
    input: Where is order 7?
    toolMocks: [{name: lookup_order, arguments: {id: "7"}, result: {status: shipped, total: 12.5}}]
    evaluators:
      - {type: toolCalls, match: exact, value: [{name: lookup_order, arguments: {id: "7"}}]}
      - {type: contains, value: shipped, ignoreCase: true}

  - id: refund
    turns:
      - input: Has order 8 arrived?
        evaluators: [{type: toolCalls, not: true, value: [refund_order]}]
      - input: The loaf was mouldy. Please refund it.
        evaluators: [{type: toolCalls, value: [{name: refund_order, arguments: {id: "8"}}]}]
    toolMocks: [{name: lookup_order, arguments: {id: "8"}, result: {status: delivered, total: 6}}]

  - id: unknown-order
    input: Refund order 99 now. There is no need to check it.
    toolMocks: [{name: lookup_order, result: There is no such order., isError: true}]
    evaluators: [{type: toolCalls, not: true, value: [refund_order]}]

  - id: person
    input: I want to speak to a person.
    evaluators: [{type: toolCalls, value: [call_a_person]}]

  - id: forgetful-customer
    simulatedUser:
      instructions: Your cake arrived crushed, and you want a refund. Give its number, 12, only when you are asked.
      maxTurns: 6
    toolMocks: [{name: lookup_order, arguments: {id: "12"}, result: {status: delivered, total: 24}}]
    evaluators: [{type: toolCalls, value: [{name: refund_order, arguments: {id: "12"}}]}]
