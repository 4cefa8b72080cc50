"""A tool loop, an image and structured output, by both of OpenAI's APIs, whole and streamed."""

import os

import openai
import pydantic


class Place(pydantic.BaseModel):
    city: str


client = openai.OpenAI(base_url=os.environ["OPENAI_BASE_URL"])
chat, responses = client.chat.completions, client.responses
image = f"data:image/png;base64,{os.environ['IMAGE']}"
tools = [openai.pydantic_function_tool(Place, name="weather")]
question = [{"role": "user", "content": "Weather?"}]


def streamed_chat(**request):
    with chat.stream(**request) as stream:
        return stream.get_final_completion()


def streamed_response(**request):
    with responses.stream(**request) as stream:
        return stream.get_final_response()


for ask in [chat.parse, streamed_chat]:
    reply = ask(model="live", messages=question, tools=tools).choices[0].message
    assert reply.tool_calls[0].function.parsed_arguments == Place(city="Oslo"), reply
    result = {"role": "tool", "tool_call_id": reply.tool_calls[0].id, "content": "sunny"}
    reply = ask(model="live", messages=[*question, reply, result], tools=tools).choices[0].message
    assert reply.content == "It is sunny.", reply
    shown = [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": image}}]}]
    assert ask(model="live", messages=shown).choices[0].message.content == "A loaf."
    assert ask(model="live", messages=question, response_format=Place).choices[0].message.parsed == Place(city="Oslo")

for ask in [responses.parse, streamed_response]:
    output = ask(model="live", input=question, tools=tools).output
    result = {"type": "function_call_output", "call_id": output[-1].call_id, "output": "sunny"}
    assert ask(model="live", input=[*question, *output, result], tools=tools).output_text == "It is sunny."
    shown = [{"role": "user", "content": [{"type": "input_image", "image_url": image}]}]
    assert ask(model="live", input=shown).output_text == "A loaf."
    assert ask(model="live", input="Where?", text_format=Place).output_parsed == Place(city="Oslo")

assert client.models.retrieve("live").object == "model"
print("all held")
