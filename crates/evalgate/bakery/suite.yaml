# A bakery's question bot. It answers with the best passage from docs/, so it needs no key and no model.
# One case fails: "money back" shares no word with the passage on refunds. Add those words there to mend it.
name: bakery
flow:
  knowledge: docs
  steps:
    - retrieve: {top: 1}
    - reply: {text: "{{ passages[0].text if passages else 'I do not know. Please ask at the counter.' }}"}
dataset: cases.csv
evaluators:
  - {type: contains, ignoreCase: true}
  - {name: Short answer, type: numeric, measure: responseLength, operator: lessThan, value: 400}
gate: {threshold: 90}
