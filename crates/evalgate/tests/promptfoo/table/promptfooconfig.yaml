prompts: file://prompts.txt
providers:
  - {id: "openai:parrot", label: quiet, config: {apiBaseUrl: FAKE_URL/v1}}
  - openai:chat:loud:
      config: {apiBaseUrl: FAKE_URL/v1, apiKey: "{{ env.OPENAI_API_KEY }}"}
defaultTest:
  vars: {shop: the bakery}
  assert:
    - {type: icontains, value: "{{answer}}"}
    - {type: not-contains, value: sorry}
tests: file://tests.csv
