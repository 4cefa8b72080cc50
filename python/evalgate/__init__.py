"""Runs Evalgate from Python. The `evalgate` program does all the scoring, and this package reads its report."""

from ._errors import EvalgateError, GateFailed, InputError, Undecided
from ._evaluating import evaluate
from ._report import Counts, Interval, Outcome, Report, Result, Score, Variant, Verdict
from ._running import run

__all__ = [
    "Counts",
    "EvalgateError",
    "GateFailed",
    "InputError",
    "Interval",
    "Outcome",
    "Report",
    "Result",
    "Score",
    "Undecided",
    "Variant",
    "Verdict",
    "evaluate",
    "run",
]
