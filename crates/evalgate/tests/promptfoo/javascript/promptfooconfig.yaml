prompts: ["file://prompt.mjs", "Just {{bread}}"]
providers:
  - {id: "file://shop.cjs", label: shop, config: {mark: "!"}}
  - {id: "openai:chat:chat", config: {apiBaseUrl: FAKE_URL/v1}}
tests:
  - {vars: {bread: rye, count: 2}, assert: [{type: javascript, value: "output.includes('2 of rye')"}]}
  - {vars: {bread: oat, count: 1}, assert: [{type: javascript, value: "const mark = ';!'; output.endsWith(mark[1]);"}]}
  - {vars: {bread: oat, count: 3}, assert: [{type: not-javascript, value: "output.length / 100", threshold: 0.3}]}
  - {vars: {bread: rye, count: 4}, assert: [{type: javascript, value: "file://checks.mjs:isFew", config: {most: 3}}]}
  - vars: {bread: rye, count: 5}
    assert:
      - type: javascript
        value: |
          const pass = context.vars.count === 5 && output.includes("{{bread}}");
          return { pass, score: 0.5, reason: "Looked." };
  - file://tests.csv
