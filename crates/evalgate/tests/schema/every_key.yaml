# Valid suites that between them use every key of the schema. They are only ever validated.
- name: all
  connections:
    local:
      provider: openai
      baseUrl: http://127.0.0.1:9/v1
      apiKeyEnv: KEY
      apiKeyHeader: x-key
      retries: 1
      requestsPerMinute: 60
      headers: {x-team: bakers}
      thinking: unopened
    mail: {provider: smtp, baseUrl: "smtp://127.0.0.1:9", from: bot@shop.example, username: bot}
  flow:
    start: schedule
    schedule: {cron: 0 6 * * *, timezone: UTC, input: Hello}
    knowledge: knowledge
    postProcess: Done
    steps:
      - retrieve: {id: a, top: 3, embeddings: local/m}
      - rerank: {id: b, model: local/m, top: 2}
      - decide: {id: c, model: local/m, threshold: 0.9, options: {}}
      - route:
          id: d
          options: {}
          model: local/m
          reserves: [local/n]
          routes:
            - {id: one, name: First, when: Always, steps: [{reply: {id: e, text: Hi, outcome: fallback}}]}
            - {id: two, default: true, steps: [{command: {id: f, run: [cat], usesMocks: true}}]}
      - http: {id: g, connection: local, url: a, method: PUT, headers: {x-a: b}, body: a, answer: $.a, stub: a}
      - {id: h, http: {url: "http://127.0.0.1:9", safeInTests: true, usesMocks: false}}
      - email: {id: i, connection: mail, to: a@shop.example, subject: Hi, body: Hi, stub: sent}
      - generate:
          id: j
          model: local/m
          reserves: [local/n]
          system: Be brief.
          prompt: Hi
          temperature: 0.5
          maxTokens: 9
          schema: {}
          options: {}
          maxSteps: 5
          messages: [{role: user, content: Hi}]
          tools:
            - {name: a, description: Finds., parameters: {type: object}, strict: true, http: {url: "http://127.0.0.1:9"}, stub: a}
            - {name: b, command: {run: [cat]}, readOnly: true, safeInTests: true}
            - {type: function, function: {name: c, description: Finds., parameters: {type: object}, strict: true}}
            - {mcp: {run: [cat]}, only: [d]}
            - {mcp: {connection: local}}
  dataset: {file: cases.csv, input: input, expected: expected, id: input, sheet: One, turns: turns, header: true, delimiter: ",", encoding: utf-8}
  evaluators:
    - {type: exact, name: Same, not: true, required: true, value: a, ignoreCase: true, match: any, scope: every}
    - {type: toolCalls, value: [a], arguments: exact, tools: [a], skipFailed: true}
    - {type: toolOrder, first: a, then: b, sameArguments: [id]}
    - {type: jsonPath, path: $.a, all: true, allowFence: true}
    - {type: number, tolerance: 0.5}
    - {type: effect, step: i, path: $.to}
    - {type: numeric, measure: llm, operator: lessThan, value: 9}
    - {type: jsonSchema, schema: {}}
    - {type: command, run: [cat]}
    - {type: judge, rubric: Kind, model: local/m, threshold: 0.5, samples: 3}
    - {type: judge, rubric: Kind, sees: [conversation], temperature: 0.5, maxTokens: 9, options: {}}
    - {type: llm, sample: relevance}
    - {type: llm, prompt: Grade it., outputSchema: [{property: pass, type: boolean, description: Fit, required: true, id: 1}]}
  gate: {threshold: 90, count: scores, noRegression: any}
  concurrency: 2
  timeoutSeconds: 2.5
  repeats: 2
  caseThreshold: 0.5
  conversation: true
  judge: {model: local/m, samples: 3, temperature: 0.5, maxTokens: 9, options: {}}
  maxCostUsd: 1.5
  prices: {local/m: {input: 1.5, cachedInput: 0.5, cacheWrite: 2.5, output: 2.5}}
- connections: {local: {provider: openai, baseUrl: "http://127.0.0.1:9/v1"}}
  flow: {steps: [{generate: {model: local/m, tools: [{name: a}]}}]}
  simulator: {model: local/m}
  compare: {stage: answer, models: [local/a, local/b]}
  dataset:
    - {id: a, input: Hi, expected: Hi, vars: {}, history: [{role: user, content: Hi}], tags: [], evaluators: [], enabled: true}
    - turns: [{input: Hi, expected: Hi, evaluators: [{type: contains}]}]
      simulatedUser: {instructions: Ask., maxTurns: 3}
      attachments: []
      toolMocks: [{name: a, arguments: {}, result: a, isError: true}]
- connections:
    app:
      provider: http
      baseUrlEnv: APP_URL
      oauth: {tokenUrl: "http://127.0.0.1:9", clientIdEnv: ID, clientSecretEnv: SECRET, scope: chat}
  traces: {port: 4318, waitSeconds: 2.5}
  setup: [{command: {run: [cat]}}]
  teardown: [{command: {run: [cat]}}]
  flow:
    setup: [{command: {run: [cat]}}]
    teardown: [{command: {run: [cat]}}]
    steps:
      - http: {connection: app, url: a, once: true, toolCalls: $.a, toolCallsOptional: true, passages: $.a, usage: $.a, messages: $.a}
      - command: {run: [cat], once: true, answer: $.a, toolCalls: $.a, toolCallsOptional: true, passages: $.a, usage: $.a, messages: $.a}
      - function: {id: a, run: "app.py:login", input: Hi, once: true, usesMocks: true}
      - reply: {text: Hi}
  dataset: cases.csv
  evaluators: [{type: function, run: "app.py:check", programHash: ab}]
- flows: {old: {steps: [{generate: {model: ollama/m}}]}}
  matrix: {generate.options.seed: [1, 2]}
  application: shop
  dataset: [cases.csv, {input: Hi, tags: [a]}]
  evaluators: [{type: contains}, {type: command, run: [cat], programHash: ab}]
  gate: {tags: {a: 100}, means: {command: 0.5}}
# A suite reads a pipeline's steps before it refuses them.
- dataset: cases.csv
  flow:
    steps:
      - load: {id: a, urls: ["http://127.0.0.1:9/"]}
      - split: {id: b, size: 500, overlap: 5}
      - embed: {id: c, model: local/m}
      - index: {id: d, knowledge: help}
