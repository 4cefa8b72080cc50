"""Asks a flow that answers with the length of its history and then the question."""

import os
import sys

import openai

client = openai.OpenAI(base_url=os.environ["EVALGATE_SERVER"] + "/v1", api_key=os.environ["EVALGATE_API_KEY"])
flow = sys.argv[1]
messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Any rye today?"}]

whole = client.chat.completions.create(model="bakery", messages=messages)
assert (whole.choices[0].message.content, whole.usage.total_tokens) == ("1 Any rye today?", 15), whole

options = {"include_usage": True}
chunks = list(client.chat.completions.create(model=flow, messages=messages, stream=True, stream_options=options))
tokens = [choice.delta.content for chunk in chunks for choice in chunk.choices if choice.delta.content]
assert (tokens, chunks[-1].usage.total_tokens) == (["1 ", "Any ", "rye ", "today?"], 15), chunks
assert [model.id for model in client.models.list()] == [flow]

try:
    client.chat.completions.create(model="unknown", messages=messages)
    sys.exit("an unknown model was answered")
except openai.NotFoundError as error:
    assert error.body["message"] == "Flow not found.", error.body
print("all held")
