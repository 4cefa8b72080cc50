prompts: ["Price {{count}} of {{bread}}"]
providers:
  - {id: "file://shop.py", label: shop, config: {currency: EUR}}
  - "python:shop.py:as_order"
tests:
  - {vars: {count: 2, bread: rye}, assert: [{type: contains, value: 8 EUR}]}
  - {vars: {count: 3, bread: oat}, assert: [{type: python, value: "isinstance(output, dict) and output['total'] == 9"}]}
  - {vars: {count: 1, bread: rye}, assert: [{type: python, value: "len(output) / 100", threshold: 0.1}]}
  - {vars: {count: 1, bread: oat}, assert: [{type: not-python, value: "'{{bread}}' in str(output)"}]}
  - {vars: {count: 4, bread: rye}, assert: [{type: python, value: "file://checks.py", config: {most: 3}}]}
  - {vars: {count: 2, bread: oat}, assert: [{type: python, value: "file://checks.py:graded", threshold: 0.5}]}
  - vars: {count: 5, bread: rye}
    assert:
      - type: python
        value: |
          if context["vars"]["count"] + 1 == 6:
              return "True"
          return False
