prompts:
  - {id: "file://chat.json", label: chat}
providers:
  - {id: "openai:chat:parrot", config: {apiBaseUrl: FAKE_URL/v1}}
  - {id: "openai:chat:dials", config: {apiBaseUrl: FAKE_URL/v1, temperature: 0.7}}
  - {id: "anthropic:messages:dials", config: {apiBaseUrl: FAKE_URL, max_tokens: 50}}
assertionTemplates:
  order:
    type: is-json
    value: {type: object, required: [item], properties: {item: {type: string}, count: {type: integer, minimum: 1}}}
tests:
  - file://tests/*.yaml
  - file://tests/numbers.jsonl
  - vars: {input: ['{"item": "rye"}', '{"item": "rye", "count": 0}', '{"item": TRUE}'], user: {name: Ola}}
    assert: [{$ref: "#/assertionTemplates/order"}]
  - vars: {input: '{"b": [1.0], "a": null}', user: {name: Ola}}
    assert: [{type: equals, value: {a: null, b: [1]}}]
  - vars: {input: "file://order.txt", user: {name: Ola}}
    assert: [{type: not-is-json, value: "file://order.schema.json"}]
