"""A tool loop, an image and structured output through LangChain, by both of OpenAI's APIs."""

import os

import pydantic
from langchain_core.messages import HumanMessage
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI


class Place(pydantic.BaseModel):
    city: str


@tool
def weather(city: str):
    """Gives a city's weather."""
    return f"sunny in {city}"


for options in [{}, {"streaming": True}, {"use_responses_api": True}]:
    model = ChatOpenAI(model="live", base_url=os.environ["OPENAI_BASE_URL"], **options)
    messages = [HumanMessage("Weather?")]
    while (reply := model.bind_tools([weather]).invoke(messages)).tool_calls:
        messages += [reply, *map(weather.invoke, reply.tool_calls)]
    assert reply.text == "It is sunny in Oslo.", reply
    image = {"type": "image", "base64": os.environ["IMAGE"], "mime_type": "image/png"}
    assert model.invoke([HumanMessage([{"type": "text", "text": "What?"}, image])]).text == "A loaf."
    assert model.with_structured_output(Place).invoke("Where?") == Place(city="Oslo")
print("all held")
