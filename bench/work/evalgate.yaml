connections: {echo: {provider: openai, baseUrl: "ECHO_URL/v1"}}
flow: {steps: [{generate: {model: echo/ECHO_MODEL}}]}
dataset: cases.csv
concurrency: 64
evaluators:
  - {type: contains}
  - {type: text, operator: StartsWith, value: Question}
  - {type: regex, value: 'number \d+'}
