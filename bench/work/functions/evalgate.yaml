flow: {steps: [{function: {run: "application.py:answer"}}]}
dataset: cases.csv
concurrency: 8
evaluators: [{type: function, run: "application.py:check"}]
