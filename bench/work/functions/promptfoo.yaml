prompts: ["{{input}}"]
providers: ["file://application.py"]
tests: file://cases.csv
defaultTest:
  assert: [{type: python, value: "file://application.py"}]
