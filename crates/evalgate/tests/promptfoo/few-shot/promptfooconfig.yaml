prompts: [file://shots.json, "file://prompts.py:with_example"]
providers:
  - {id: "openai:chat:chat", config: {apiBaseUrl: FAKE_URL/v1}}
  - echo
tests:
  - {vars: {example: oat, bread: 'a "rye" loaf'}, assert: [{type: contains, value: Is there oat?}]}
  - {vars: {example: bun, bread: cake}, assert: [{type: contains, value: Be brief.}]}
