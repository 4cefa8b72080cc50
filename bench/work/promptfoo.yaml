prompts: ["{{input}}"]
providers: [{id: "openai:chat:ECHO_MODEL", config: {apiBaseUrl: "ECHO_URL/v1", apiKey: none}}]
tests: file://cases.csv
defaultTest:
  assert:
    - {type: contains, value: "{{expected}}"}
    - {type: starts-with, value: Question}
    - {type: regex, value: 'number \d+'}
