"""A support agent on OpenAI's Agents SDK, as a `function`."""

from agents import Agent, OpenAIChatCompletionsModel, Runner, function_tool, set_tracing_disabled
from openai import AsyncOpenAI

set_tracing_disabled(True)


@function_tool
def lookup_order(id: str) -> str:
    return "shipped"


@function_tool
def refund(id: str) -> str:
    return "refunded"


model = OpenAIChatCompletionsModel("small", AsyncOpenAI())
agent = Agent(name="Support", instructions="Help.", model=model, tools=[lookup_order, refund])


async def answer(question, context):
    result = await Runner.run(agent, [*context["history"], {"role": "user", "content": question}])
    usage = result.context_wrapper.usage
    return {
        "messages": result.to_input_list(),
        "usage": {"inputTokens": usage.input_tokens, "outputTokens": usage.output_tokens},
    }
