"""The function and its check in pydantic-evals. It exits 0 only if every check passed."""

import csv
import sys
from dataclasses import dataclass
from typing import Any

import application
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import Evaluator


@dataclass
class Check(Evaluator):  # type: ignore[misc]
    def evaluate(self, ctx: Any) -> bool:
        return application.is_right(ctx.output, ctx.expected_output)


with open("cases.csv", newline="") as file:
    cases = [Case(inputs=row["input"], expected_output=row["expected"]) for row in csv.DictReader(file)]
dataset = Dataset(name="bench", cases=cases, evaluators=[Check()])
report = dataset.evaluate_sync(application.answer, max_concurrency=8, progress=False)
sys.exit(sum(check.value for case in report.cases for check in case.assertions.values()) != len(cases))
