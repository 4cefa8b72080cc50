"""The agent's work in pydantic-ai with pydantic-evals. It exits 0 only if every check passed."""

# pydantic-evals is not installed where the types are checked.
# mypy: allow-subclassing-any

import csv
import sys
from dataclasses import dataclass

from pydantic_ai import Agent
from pydantic_ai.messages import ToolCallPart
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import Evaluator, EvaluatorContext

WANTED = [("lookup", {"page": page}) for page in range(1, 6)]


@dataclass
class Done:
    answer: str
    calls: list[tuple[str, dict[str, object]]]


@dataclass
class Checks(Evaluator[str, Done]):
    def evaluate(self, ctx: EvaluatorContext[str, Done]) -> dict[str, bool]:
        has_pages = "page 1, page 2, page 3, page 4, page 5" in ctx.output.answer
        return {"contains": has_pages, "calls": ctx.output.calls == WANTED}


async def lookup(page: int) -> str:
    """Reads one page."""
    return f"page {page}"


provider = OpenAIProvider(base_url="ECHO_URL/v1", api_key="none")
agent = Agent(OpenAIChatModel("ECHO_MODEL", provider=provider), tools=[lookup])


async def ask(question: str) -> Done:
    result = await agent.run(question)
    parts = [part for message in result.all_messages() for part in message.parts]
    return Done(result.output, [(it.tool_name, it.args_as_dict()) for it in parts if isinstance(it, ToolCallPart)])


with open("cases.csv", newline="") as file:
    cases = [Case(inputs=row["input"]) for row in csv.DictReader(file)]
dataset = Dataset(name="bench", cases=cases, evaluators=[Checks()])
report = dataset.evaluate_sync(ask, max_concurrency=64, progress=False)
sys.exit(sum(check.value for case in report.cases for check in case.assertions.values()) != 2 * len(cases))
