"""Tests a function of this process, such as one that a notebook defines, by writing a suite around it."""

import contextlib
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ._errors import InputError
from ._hosting import Host, to_json
from ._report import Report
from ._running import PathName, as_labels, run_file

Function = Callable[..., Any]


def evaluate(
    function: Function,
    cases: PathName | Iterable[Mapping[str, Any]],
    evaluators: Sequence[Mapping[str, Any] | Function] = (),
    *,
    name: str | None = None,
    uses_mocks: bool | None = None,
    baseline: PathName | None = None,
    labels: Mapping[str, str] | None = None,
    data_dir: PathName | None = None,
    **settings: Any,
) -> Report:
    """Asks `function` each case, and scores its answers.

    `cases` is a list of cases, a pandas data frame or the path of a dataset. An evaluator is written as in a suite, or
    is a function. `settings` are further keys of a suite, such as `gate={"threshold": 90}`. The runs with one `name`
    are compared by `baseline="latest"`, and the name is the function's by default.
    """
    if taken := sorted(settings.keys() & {"flow", "flows", "dataset"}):
        raise InputError(f"`evaluate` writes `{taken[0]}` itself. To run a suite of your own, call `run`.")
    name = name or name_of(function)
    with Host() as host, contextlib.ExitStack() as files:
        if hasattr(cases, "to_json"):
            # As a file, a data frame's columns are read as those of any other table.
            table = cases.to_json(orient="records", lines=True, date_format="iso", double_precision=15)
            cases = files.enter_context(own_file(name, ".jsonl", table))
        step = {"id": "function", "run": host.add(function)} | ({} if uses_mocks is None else {"usesMocks": uses_mocks})
        suite = {
            "name": name,
            "flow": {"steps": [{"function": step}]},
            "dataset": as_dataset(cases),
            "evaluators": [as_evaluator(evaluator, host) for evaluator in evaluators],
            **settings,
        }
        path = files.enter_context(own_file(name, ".json", to_json(suite)))
        flags = {"baseline": baseline, "label": as_labels(labels)}
        try:
            return run_file(path, flags, data_dir, {**host.variables(), "EVALGATE_PYTHON": sys.executable})
        except InputError as error:
            # The caller never sees the generated file, so a place in it would only puzzle them.
            raise InputError(str(error).removeprefix(f"{path}:1: ").removeprefix(f"{path}: ")) from None


def name_of(function: Function) -> str:
    return str(getattr(function, "__name__", type(function).__name__)).strip("<>")


def as_evaluator(evaluator: Mapping[str, Any] | Function, host: Host) -> Mapping[str, Any]:
    written = {"run": evaluator} if callable(evaluator) else dict(evaluator)
    function = written.get("run")
    if not callable(function):
        return written
    return {"type": "function", "name": name_of(function), **written, "run": host.add(function)}


def as_dataset(cases: PathName | Iterable[Mapping[str, Any]]) -> str | list[Mapping[str, Any]]:
    if isinstance(cases, str | os.PathLike):
        return os.fspath(cases)
    rows = list(cases)
    if not all(isinstance(row, Mapping) for row in rows):
        raise InputError('`cases` must be a list of dictionaries, such as [{"input": "Hello", "expected": "Hi"}].')
    return rows


@contextlib.contextmanager
def own_file(name: str, suffix: str, text: str) -> Iterator[Path]:
    """The file lies in the working folder, so that relative paths and `.env` mean what they do to the caller.

    Evalgate finds a suite's earlier runs by its path, so the path follows from the name alone.
    """
    path = Path(".evalgate-" + re.sub(r"[^\w.]", lambda found: f"-{ord(found[0]):x}", name) + suffix)
    try:
        file = path.open("x", encoding="utf-8")
    except FileExistsError:
        advice = f"Give this one another `name`, or delete {path} if that one was killed."
        raise InputError(f"Another evaluation named {name} is running here. {advice}") from None
    try:
        with file:
            file.write(text)
        yield path
    finally:
        path.unlink()
