prompts: ["{{q}}"]
providers:
  - {id: "openai:chat:settings", config: {apiBaseUrl: FAKE_URL/v1, top_p: 0.5, passthrough: {seed: 3, temperature: 0.2}}}
  - {id: "groq:settings", config: {apiBaseUrl: FAKE_URL/v1, apiKeyEnvar: OPENAI_API_KEY, seed: 1}}
  - {id: "mistral:settings", config: {apiBaseUrl: FAKE_URL/v1, apiKeyEnvar: OPENAI_API_KEY, random_seed: 2}}
  - {id: "deepseek:settings", config: {apiBaseUrl: FAKE_URL/v1, apiKey: "{{ env.OPENAI_API_KEY }}"}}
  - {id: "xai:settings", config: {apiBaseUrl: FAKE_URL/v1, apiKey: "{{ env.OPENAI_API_KEY }}", temperature: 0.7}}
  - {id: "openrouter:settings", config: {apiBaseUrl: FAKE_URL/v1, apiKeyEnvar: OPENAI_API_KEY, max_tokens: 50}}
  - {id: "togetherai:chat:settings", config: {apiBaseUrl: FAKE_URL/v1, apiKeyEnvar: OPENAI_API_KEY}}
  - {id: "litellm:settings", config: {apiBaseUrl: FAKE_URL/v1}}
  - {id: "azure:chat:settings", config: {apiBaseUrl: FAKE_URL, apiKeyEnvar: OPENAI_API_KEY}}
  - {id: "google:gemini-settings", config: {apiBaseUrl: FAKE_URL, apiKey: "{{ env.OPENAI_API_KEY }}", topP: 0.9, maxOutputTokens: 70}}
tests:
  - {vars: {q: Rye?}, assert: [{type: contains, value: "cap Some(1024.0)"}]}
