name: gated
connections:
  fake: {provider: openai, baseUrl: "http://model.test/v1"}
flow:
  knowledge: docs
  steps: [{retrieve: {top: 1}}, {generate: {model: fake/writer}}]
dataset: cases.csv
evaluators: [{type: contains}, {type: judge, rubric: Polite.}]
judge: {model: fake/judge}
gate: {threshold: 60}
