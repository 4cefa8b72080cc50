connections: {echo: {provider: openai, baseUrl: "ECHO_URL/v1"}}
flow:
  steps:
    - generate:
        model: echo/ECHO_MODEL
        tools:
          - name: lookup
            description: Reads one page.
            parameters: {type: object, properties: {page: {type: integer}}, required: [page]}
            stub: "page {{ args.page }}"
dataset: cases.csv
concurrency: 64
evaluators:
  - {type: contains, value: "page 1, page 2, page 3, page 4, page 5"}
  - type: toolCalls
    match: exact
    value:
      - {name: lookup, arguments: {page: 1}}
      - {name: lookup, arguments: {page: 2}}
      - {name: lookup, arguments: {page: 3}}
      - {name: lookup, arguments: {page: 4}}
      - {name: lookup, arguments: {page: 5}}
