# One of each kind of step that a test can run, and of each kind of evaluator. The test is the proxy for model.test.
name: every part
connections:
  chat: {provider: openai, baseUrl: "http://model.test/v1", headers: {x-team: bakers}}
  mail: {provider: smtp, baseUrl: "smtp://mail.test", from: bot@bakery.example}
prices: {chat/writer: {input: 1, cachedInput: 0.5, output: 2}}
flow:
  knowledge: docs
  postProcess: "{{ answer | trim }}"
  steps:
    - retrieve: {top: 3, embeddings: chat/embedder}
    - rerank: {model: chat/ranker, top: 2}
    - decide: {model: chat/router, threshold: 0.9}
    - route:
        model: chat/router
        reserves: [chat/spare]
        routes:
          - id: bread
            name: Bread
            when: A question about bread.
            steps:
              - http: {id: log, url: "http://shop.test/log", body: {q: "{{ input }}"}, answer: $.id, stub: {id: a1}}
              - email: {connection: mail, to: staff@bakery.example, subject: Rye, body: "{{ input }}", stub: queued}
              - generate: {id: form, model: chat/router, schema: {type: object, required: [route]}}
              - generate: {model: chat/writer, system: "You are in {{ city }}.", temperature: 0.5, maxTokens: 99}
          - {id: other, default: true, steps: [{reply: {text: Sorry., outcome: fallback}}]}
dataset: cases.csv
evaluators:
  - {type: contains, ignoreCase: true}
  - {type: exact, not: true, value: [Sorry., No.]}
  - {type: regex, name: Has a price, value: '\d\.\d\d', required: true}
  - {type: text, operator: DoesNotContainAny, value: "password, pin"}
  - {type: json, operator: IsNotValidJSON}
  - {type: numeric, measure: responseLength, operator: lessThan, value: 500}
  - {type: route, value: bread}
  - {type: source, value: /rye}
  - {type: effect, step: log, path: $.body.q, value: rye}
  - {type: judge, rubric: "Keeps to the passages, and suits {{ city }}.", samples: 2}
  - {type: llm, sample: correctness}
  - {type: llm, prompt: "Rate {actualOutput}.", threshold: 0.5, outputSchema: [{property: score, type: number}]}
  - {type: similar, model: chat/embedder, threshold: 0.5}
judge: {model: chat/judge}
gate: {threshold: 60, count: cases}
concurrency: 1
