prompts: [file://look.json]
providers: [{id: "openai:chat:chat", config: {apiBaseUrl: FAKE_URL/v1}}]
tests:
  - {vars: {q: What is wrong?, photo: "file://loaf.png"}, assert: [{type: contains, value: "data:image/png;base64,iVBOR"}]}
  - {vars: {q: And now?, photo: "file://loaf.png"}, assert: [{type: contains, value: image/jpeg}]}
