"""Asks a flow that answers with the length of its history and then the question."""

import json
import os
import sys

from flowise import Flowise, IMessage, PredictionData

client = Flowise(base_url=os.environ["EVALGATE_SERVER"], api_key=os.environ["EVALGATE_API_KEY"])
flow, question = sys.argv[1], "is data: żytni\nbread?"

[first] = client.create_prediction(PredictionData(chatflowId=flow, question=question, streaming=False))
assert first["text"] == f"0 {question}", first

history = [IMessage(message="Hello", type="userMessage")]
asked = PredictionData(chatflowId=flow, question=question, streaming=True, chatId=first["chatId"], history=history)
events = [json.loads(line) for line in client.create_prediction(asked)]
tokens = [event["data"] for event in events if event["event"] == "token"]
assert len(tokens) > 1 and "".join(tokens) == f"3 {question}", events
assert events[-1] == {"event": "end", "data": "[DONE]"}, events
print("all held")
