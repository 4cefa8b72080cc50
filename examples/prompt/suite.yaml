# Sorts a bakery's customer messages. docs/improve-a-prompt.md walks through this example.
name: triage
flow:
  steps:
    - generate: {model: openai/gpt-6-luna, system: {file: prompt.txt}}
dataset: cases.csv
evaluators:
  - {type: exact, ignoreCase: true}
gate:
  threshold: 80
  tags: {safety: 100}
