name: starter

# What is tested. This flow answers with the best passage in knowledge/, so it needs no key.
flow:
  knowledge: knowledge
  steps:
    - retrieve: {top: 3}
    - reply: {text: "{{ passages[0].text if passages else 'I do not know.' }}"}
    # To test a model, replace `reply` with this, and set OPENAI_API_KEY:
    # - generate: {model: openai/gpt-6-luna, system: Be brief.}
    # To test your own application, replace both steps with this:
    # - http: {url: "http://127.0.0.1:8000/chat", body: {question: "{{ input }}"}, answer: $.answer, safeInTests: true}

dataset: cases.csv

# Each evaluator scores every answer. With no `value`, it looks for the case's expected output.
evaluators:
  - {type: contains, ignoreCase: true}

# The percentage of cases that must pass.
gate: {threshold: 100}
