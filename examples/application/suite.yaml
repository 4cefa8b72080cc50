# An agent in its own code, whose commits a server gates. docs/applications.md goes through it.
application: orders
flow:
  steps:
    - function: {run: "agent.py:answer", usesMocks: true}
dataset: cases.csv
evaluators:
  - {type: contains}
