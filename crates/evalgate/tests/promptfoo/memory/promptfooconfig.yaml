prompts: [file://chat.json]
providers: [{id: "openai:chat:chat", config: {apiBaseUrl: FAKE_URL/v1}}]
tests:
  - {vars: {question: Is there rye?}, assert: [{type: contains, value: oat}]}
  - {vars: {question: And oat?}, assert: [{type: contains-all, value: [rye, oat]}]}
