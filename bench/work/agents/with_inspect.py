"""The agent's work in Inspect. It exits 0 only if every check passed."""

# Inspect is not installed where the types are checked.
# mypy: allow-untyped-decorators

import sys

import inspect_ai
from inspect_ai.dataset import FieldSpec, csv_dataset
from inspect_ai.model import ChatMessageAssistant
from inspect_ai.scorer import Score, Scorer, Target, accuracy, scorer
from inspect_ai.solver import TaskState, generate, use_tools
from inspect_ai.tool import Tool, tool

WANTED = [("lookup", {"page": page}) for page in range(1, 6)]


@tool
def lookup() -> Tool:
    async def execute(page: int) -> str:
        """Reads one page.

        Args:
            page: Its number.
        """
        return f"page {page}"

    return execute


@scorer(metrics=[accuracy()])
def reads_five_pages() -> Scorer:
    async def score(state: TaskState, target: Target) -> Score:
        replies = [message for message in state.messages if isinstance(message, ChatMessageAssistant)]
        calls = [(call.function, call.arguments) for reply in replies for call in reply.tool_calls or []]
        return Score(value=calls == WANTED and "page 1, page 2, page 3, page 4, page 5" in state.output.completion)

    return score


task = inspect_ai.Task(
    dataset=csv_dataset("cases.csv", FieldSpec(input="input", target="expected")),
    solver=[use_tools(lookup()), generate()],
    scorer=reads_five_pages(),
)
[log] = inspect_ai.eval(
    task,
    model="openai-api/echo/ECHO_MODEL",
    model_base_url="ECHO_URL/v1",
    model_args={"api_key": "none"},
    max_connections=64,
    display="none",
)
sys.exit(log.results is None or log.results.scores[0].metrics["accuracy"].value != 1)
