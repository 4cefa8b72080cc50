name: lamp shop assistant

# Three llama.cpp or vLLM servers. Any other provider will do: see docs/suites.md.
connections:
  chat: {provider: openai, baseUrl: "http://127.0.0.1:8080/v1"}
  embed: {provider: openai, baseUrl: "http://127.0.0.1:8081/v1"}
  rerank: {provider: openai, baseUrl: "http://127.0.0.1:8082/v1"}
  mail: {provider: smtp, baseUrl: "smtp://mail.lamps.example", from: assistant@lamps.example}

flow: flow.yaml
dataset: cases.json

# Keep one of these lines, or none to test the flow as it is.
compare: {stage: answer, models: [chat/large, chat/small]}
# compare: {stage: classifier, models: [chat/small, chat/large]}
# compare: {stage: orchestration, models: [chat/small, chat/large]}
# compare: {stage: fallback, models: [chat/spare, chat/small]}
# compare: {stage: preflight, models: [chat/tiny, chat/small]}
# compare: {stage: reranker, models: [rerank/small, rerank/large]}
