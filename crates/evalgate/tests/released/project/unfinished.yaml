connections:
  chat: {provider: anthropic, baseUrl: "http://model.test"}
flow: {steps: [{generate: {model: chat/writer}}]}
dataset:
  - {id: first, input: One loaf?}
  - {id: second, input: Two loaves?}
evaluators:
  - {type: jsonPath, path: $.loaf, value: rye}
  - {type: jsonSchema, schema: {required: [loaf]}}
repeats: 2
concurrency: 1
