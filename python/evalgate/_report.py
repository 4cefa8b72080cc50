"""The typed form of a run's JSON report."""

import enum
from collections import Counter
from dataclasses import dataclass
from typing import Any

from ._errors import GateFailed, Undecided


class Verdict(str, enum.Enum):
    PASSED = "passed"
    FAILED = "failed"
    UNDECIDED = "undecided"


class Outcome(str, enum.Enum):
    PASS = "Pass"
    FAIL = "Fail"
    ERROR = "Error"
    UNSCORED = "Unscored"


@dataclass(frozen=True)
class Counts:
    """`total` is all that was planned, whether or not it finished."""

    total: int
    passed: int
    failed: int
    errored: int

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Counts":
        return cls(data["total"], data["passed"], data["failed"], data["errored"])


@dataclass(frozen=True)
class Interval:
    """The 95% interval of a pass rate, from 0 to 1."""

    low: float
    high: float


@dataclass(frozen=True)
class Variant:
    name: str
    verdict: Verdict
    reasons: list[str]
    cases: Counts
    scores: Counts
    interval: Interval | None
    cost_usd: float | None

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Variant":
        interval = data["interval"]
        return cls(
            name=data["name"],
            verdict=Verdict(data["verdict"]),
            reasons=data["reasons"],
            cases=Counts.from_json(data["cases"]),
            scores=Counts.from_json(data["scores"]),
            interval=interval and Interval(interval["low"], interval["high"]),
            cost_usd=data["usage"]["costUsd"],
        )


@dataclass(frozen=True)
class Score:
    name: str
    result: Outcome
    message: str | None
    value: float | None

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Score":
        return cls(data["name"], Outcome(data["result"]), data["message"], data.get("score"))


@dataclass(frozen=True)
class Result:
    """One case through one variant once. `tool_calls` is None if the application does not report its calls."""

    variant: str
    case_id: str
    repeat: int
    input: str
    expected: str | None
    output: str | None
    result: Outcome
    error: str | None
    tags: list[str]
    tool_calls: list[dict[str, Any]] | None
    latency_ms: float | None
    cost_usd: float | None
    scores: list[Score]

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Result":
        return cls(
            variant=data["variant"],
            case_id=data["caseId"],
            repeat=data["repeat"],
            input=data["input"],
            expected=data["expected"],
            output=data["output"],
            result=Outcome(data["result"]),
            error=data["error"],
            tags=data.get("tags", []),
            tool_calls=data.get("toolCalls"),
            latency_ms=data["latencyMs"],
            cost_usd=data["usage"]["costUsd"],
            scores=[Score.from_json(score) for score in data["scores"]],
        )

    def row(self) -> dict[str, Any]:
        row = {name: value for name, value in vars(self).items() if name != "scores"}
        row["result"] = self.result.value
        seen: Counter[str] = Counter()
        for score in self.scores:
            seen[score.name] += 1
            column = score.name if seen[score.name] == 1 else f"{score.name} ({seen[score.name]})"
            row[f"result: {column}"] = score.result.value
            if score.value is not None:
                row[f"score: {column}"] = score.value
        return row


@dataclass(frozen=True, repr=False)
class Report:
    """A run. It is true only if its gate passed, so `assert report` cannot pass by accident."""

    id: str
    name: str
    verdict: Verdict
    is_partial: bool
    variants: list[Variant]
    results: list[Result]
    text: str
    markdown: str
    json: dict[str, Any]

    @classmethod
    def from_json(cls, data: dict[str, Any], text: str, markdown: str) -> "Report":
        return cls(
            id=data["id"],
            name=data["name"],
            verdict=Verdict(data["verdict"]),
            is_partial=bool(data.get("partial")),
            variants=[Variant.from_json(variant) for variant in data["variants"]],
            results=[Result.from_json(result) for result in data["results"]],
            text=text,
            markdown=markdown,
            json=data,
        )

    @property
    def passed(self) -> bool:
        return self.verdict is Verdict.PASSED

    def assert_passed(self) -> None:
        """Raises `GateFailed` with the failing cases, or `Undecided` if the gate could not decide."""
        __tracebackhide__ = True
        if self.verdict is Verdict.FAILED:
            raise GateFailed(f"{self.name} failed its gate.\n\n{self.text}")
        if not self.passed:
            raise Undecided(f"{self.name} is undecided.\n\n{self.text}")

    def rows(self) -> list[dict[str, Any]]:
        """Gives a row for each result and a column for each evaluator, as `pandas.DataFrame` takes them."""
        return [result.row() for result in self.results]

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return self.text

    def _repr_markdown_(self) -> str:
        return self.markdown
