prompts: ['[{"role": "system", "content": "Be brief."}, {"role": "user", "content": "{{q}}"}]']
providers:
  - id: http
    config:
      url: FAKE_URL/talk
      method: POST
      headers: {Content-Type: application/json, x-session: "{{sessionId}}"}
      body: {messages: "{{prompt}}"}
      transformResponse: json.text
      session: {url: FAKE_URL/open, body: {shop: ely}, responseParser: data.body.session.id}
tests:
  - {vars: {q: Rye?}, assert: [{type: contains, value: in ely-7}]}
  - {vars: {q: Oat?}, assert: [{type: contains, value: Rye?}]}
