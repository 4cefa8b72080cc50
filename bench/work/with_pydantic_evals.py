"""The benchmark's work in pydantic-evals. It exits 0 only if every check passed."""

import csv
import re
import sys
from dataclasses import dataclass

from openai import AsyncOpenAI
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import Evaluator, EvaluatorContext

client = AsyncOpenAI(base_url="ECHO_URL/v1", api_key="none")


@dataclass
class Checks(Evaluator[str, str]):
    def evaluate(self, ctx: EvaluatorContext[str, str]) -> dict[str, bool]:
        return {
            "contains": str(ctx.expected_output) in ctx.output,
            "starts with": ctx.output.startswith("Question"),
            "regex": re.search(r"number \d+", ctx.output) is not None,
        }


async def ask(question: str) -> str:
    reply = await client.chat.completions.create(model="ECHO_MODEL", messages=[{"role": "user", "content": question}])
    return reply.choices[0].message.content or ""


with open("cases.csv", newline="") as file:
    cases = [Case(inputs=row["input"], expected_output=row["expected"]) for row in csv.DictReader(file)]
dataset = Dataset(name="bench", cases=cases, evaluators=[Checks()])
report = dataset.evaluate_sync(ask, max_concurrency=64, progress=False)
sys.exit(sum(check.value for case in report.cases for check in case.assertions.values()) != 3 * len(cases))
