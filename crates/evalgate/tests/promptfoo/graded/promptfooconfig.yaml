prompts: ["Today: {{bread}}"]
providers: [{id: "openai:gpt-4o-mini", config: {apiBaseUrl: FAKE_URL/v1}}]
evaluateOptions: {maxConcurrency: 2, repeat: 2, cache: false}
defaultTest: file://defaults.yaml
tests:
  - {vars: {bread: "#rye"}, assert: [{type: llm-rubric, value: It has the tag rye}]}
  - {vars: {bread: "#oat", wanted: rye}, assert: [{type: llm-rubric, value: "It has the tag {{wanted}}"}]}
  - {vars: {bread: "#oat"}, assert: [{type: not-llm-rubric, value: It has the tag rye}]}
  - {vars: {bread: "#rye"}, assert: [{type: llm-rubric, value: It has the tag rye, threshold: 0.9}]}
  - {vars: {bread: "#oat"}, assert: [{type: llm-rubric, value: It has the tag rye, threshold: 0.1}]}
  - {vars: {bread: rye rye rye oat}, assert: [{type: similar, value: rye}]}
  - {vars: {bread: rye rye rye rye oat oat oat}, assert: [{type: similar, value: rye, threshold: 0.85}]}
  - {vars: {bread: rye rye rye rye rye oat oat oat oat}, assert: [{type: similar, value: rye}]}
  - {vars: {bread: oat}, assert: [{type: not-similar, value: rye}]}
  - {vars: {bread: rye}, assert: [{type: cost, threshold: 0.000005}]}
  - {vars: {bread: rye}, assert: [{type: cost, threshold: 0.000004}]}
  - {vars: {bread: rye}, assert: [{type: not-cost, threshold: 0.000004}]}
  - {vars: {bread: slow}, assert: [{type: latency, threshold: 10}]}
  - {vars: {bread: slow}, assert: [{type: not-latency, threshold: 10}]}
  - {vars: {bread: cake}}
  - {vars: {bread: cake}, options: {disableDefaultAsserts: true}, assert: [{type: contains, value: cake}]}
