# The bakery bot on a hosted model, graded by a rule and by a judge. Set OPENAI_API_KEY.
# For another provider, write anthropic/MODEL or gemini/MODEL, and set ANTHROPIC_API_KEY or GEMINI_API_KEY.
name: hosted-model
flow:
  knowledge: ../bakery/docs
  steps:
    - retrieve: {top: 3}
    - generate: {model: openai/gpt-6-luna, system: You answer for a bakery. Be brief.}
dataset: ../bakery/cases.csv
judge: {model: openai/gpt-6-sol}
evaluators:
  - {type: contains, ignoreCase: true}
  - {type: judge, rubric: "The answer agrees with the expected one, and invents no price or time."}
maxCostUsd: 0.50
gate: {threshold: 85}
