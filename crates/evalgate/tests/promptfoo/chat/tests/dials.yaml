- vars: {input: Say "hi", user: {name: 2.0}}
  assert: [{type: contains, value: "serve 2."}]
- vars: {input: Hello}
  assert: [{type: contains-all, value: [temperature 0.7, cap 1024]}]
