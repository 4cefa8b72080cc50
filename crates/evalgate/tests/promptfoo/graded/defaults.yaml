options:
  provider:
    text: {id: "openai:chat:grader", config: {apiBaseUrl: FAKE_URL/v1}}
    embedding: {id: "openai:embedding:counter", config: {apiBaseUrl: FAKE_URL/v1}}
assert:
  - {type: not-contains, value: cake}
