# Tries each model with each temperature on the cases of suite.yaml.
name: triage-matrix
flow:
  steps:
    - generate: {system: {file: prompt.txt}}
matrix:
  generate.model: [openai/gpt-6-luna, openai/gpt-6-sol]
  generate.temperature: [0, 0.5, 1]
dataset: cases.csv
evaluators:
  - {type: exact, ignoreCase: true}
gate: {threshold: 80}
