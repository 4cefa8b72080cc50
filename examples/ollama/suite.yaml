# The bakery bot on a local model. Run `ollama pull llama3.2` first.
# Ollama silently cuts prompts that are longer than its context, so `top` is kept small.
name: ollama
flow:
  knowledge: ../bakery/docs
  steps:
    - retrieve: {top: 3}
    - generate: {model: ollama/llama3.2, system: Answer in the words of the passages., temperature: 0}
dataset: ../bakery/cases.csv
evaluators:
  - {type: contains, ignoreCase: true}
concurrency: 2
gate: {threshold: 70}
