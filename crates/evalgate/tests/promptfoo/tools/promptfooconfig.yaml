prompts: [file://ask.json]
providers: [{id: "openai:chat:caller", config: {apiBaseUrl: FAKE_URL/v1, tools: file://tools.yaml, tool_choice: auto}}]
tests:
  - {vars: {call: '["lookup", {"id": 7}]'}, assert: [{type: is-valid-openai-tools-call}]}
  - {vars: {call: '["lookup", {"id": 8}]'}, assert: [{type: tool-call-f1, value: "lookup, refund"}]}
  - {vars: {call: '["refund", {}]'}, assert: [{type: tool-call-f1, value: [refund]}]}
  - {vars: {call: none}, assert: [{type: is-valid-openai-tools-call}]}
  - vars: {call: '["lookup", {"id": 9}]'}
    assert: [{type: python, value: "json.loads(output[0]['function']['arguments'])['id'] == 9"}]
