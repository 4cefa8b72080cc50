"""The benchmark's work in Inspect. It exits 0 only if every check passed."""

import sys

import inspect_ai
from inspect_ai.dataset import FieldSpec, csv_dataset
from inspect_ai.scorer import Score, Scorer, Target, accuracy, includes, pattern, scorer
from inspect_ai.solver import TaskState, generate


@scorer(metrics=[accuracy()])
def starts_with(start: str) -> Scorer:
    async def score(state: TaskState, target: Target) -> Score:
        return Score(value=state.output.completion.startswith(start))

    return score


task = inspect_ai.Task(
    dataset=csv_dataset("cases.csv", FieldSpec(input="input", target="expected")),
    solver=generate(),
    scorer=[includes(), starts_with("Question"), pattern(r"(number \d+)")],
)
[log] = inspect_ai.eval(
    task,
    model="openai-api/echo/ECHO_MODEL",
    model_base_url="ECHO_URL/v1",
    model_args={"api_key": "none"},
    max_connections=64,
    display="none",
)
sys.exit(log.results is None or [score.metrics["accuracy"].value for score in log.results.scores] != [1, 1, 1])
