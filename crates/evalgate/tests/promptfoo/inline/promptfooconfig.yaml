description: Text checks, at their edges
prompts:
  - "{{ text }}"
providers:
  - id: openai:chat:parrot
    config: {apiBaseUrl: FAKE_URL/v1}
tests:
  - {vars: {text: Paris}, assert: [{type: equals, value: Paris}]}
  - {vars: {text: " Paris "}, assert: [{type: equals, value: Paris}]}
  - {vars: {text: "Paris\n"}, assert: [{type: equals, value: Paris}]}
  - {vars: {text: "Paris\n\n"}, assert: [{type: equals, value: Paris}]}
  - {vars: {text: paris}, assert: [{type: not-equals, value: Paris}]}
  - {vars: {text: 1+1 (two)}, assert: [{type: equals, value: "{{text}}"}]}
  - {vars: {text: It is 3.5}, assert: [{type: contains, value: 3.50}]}
  - {vars: {text: Rye bread}, assert: [{type: contains, value: rye}]}
  - {vars: {text: Rye bread}, assert: [{type: icontains, value: RYE}]}
  - {vars: {text: ŻÓŁW}, assert: [{type: not-icontains, value: żółw}]}
  - {vars: {text: "a\r\nb"}, assert: [{type: contains, value: "a\nb"}]}
  - {vars: {text: one word}, assert: [{type: not-contains, value: " "}]}
  - {vars: {text: "rye, spelt"}, assert: [{type: contains-any, value: [oat, "e, s"]}]}
  - {vars: {text: Spelt}, assert: [{type: contains-any, value: [oat, spelt]}]}
  - {vars: {text: Spelt}, assert: [{type: icontains-any, value: "oat, spelt"}]}
  - {vars: {text: boats}, assert: [{type: icontains-any, value: [" oat", rye]}]}
  - {vars: {text: oat and rye}, assert: [{type: not-contains-any, value: [oat, spelt]}]}
  - {vars: {text: oat and rye}, assert: [{type: contains-all, value: [oat, rye]}]}
  - {vars: {text: oat and rye}, assert: [{type: contains-all, value: [oat, spelt]}]}
  - {vars: {text: oat and rye}, assert: [{type: not-contains-all, value: [oat, spelt]}]}
  - {vars: {text: Oat and Rye}, assert: [{type: icontains-all, value: [oat, rye]}]}
  - {vars: {text: Yes we do}, assert: [{type: starts-with, value: "Yes"}]}
  - {vars: {text: yes we do}, assert: [{type: starts-with, value: "Yes"}]}
  - {vars: {text: " Yes"}, assert: [{type: not-starts-with, value: "Yes"}]}
  - {vars: {text: No. 42}, assert: [{type: regex, value: '\d{2}$'}]}
  - {vars: {text: No. ٤٢}, assert: [{type: regex, value: '\d{2}$'}]}
  - {vars: {text: café}, assert: [{type: regex, value: '^\w+$'}]}
  - {vars: {text: café}, assert: [{type: not-regex, value: '\bcaf\b'}]}
  - {vars: {text: "a\rb"}, assert: [{type: regex, value: '^a.*b$'}]}
  - {vars: {text: "a-b {c}"}, assert: [{type: regex, value: '^[\w-.]+\s{c}$'}]}
  - {vars: {text: "TRUE"}, assert: [{type: is-json}]}
  - {vars: {text: Sure}, assert: [{type: not-is-json}, {type: contains, value: Sure, weight: 2}]}
  - {vars: {text: Sure}, assert: [{type: assert-set, assert: [{type: contains, value: S}, {type: contains, value: x}]}]}
