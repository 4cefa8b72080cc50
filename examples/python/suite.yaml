# pytest.ini makes this suite a test.
flow:
  steps:
    - function: {run: "helpdesk.py:answer"}
dataset:
  - {input: Do you deliver?, expected: five miles}
  - {input: When do you open?, expected: 8 AM}
evaluators:
  - {type: contains}
