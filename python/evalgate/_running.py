"""Runs a suite's file."""

import json
import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from subprocess import CompletedProcess
from typing import Any

from . import _program
from ._errors import EvalgateError, InputError
from ._program import ExitCode
from ._report import Report

PathName = str | os.PathLike[str]
Flags = Mapping[str, object]


def run(
    suite: PathName = "suite.yaml",
    *,
    tags: str | Sequence[str] | None = None,
    cases: str | Sequence[str] | None = None,
    limit: int | None = None,
    failed: bool = False,
    baseline: PathName | None = None,
    repeats: int | None = None,
    concurrency: int | None = None,
    cache: bool = False,
    fail_fast: bool = False,
    resume: bool = False,
    retry_errors: bool = False,
    labels: Mapping[str, str] | None = None,
    data_dir: PathName | None = None,
) -> Report:
    """Runs a suite as `evalgate run` does, with the options of the same names.

    A run that does not pass is still returned. A suite that cannot be run raises `InputError`.
    """
    for name, chosen in [("tags", tags), ("cases", cases)]:
        if chosen is not None and len(chosen) == 0:
            raise InputError(f"`{name}` is empty. Leave it out to run every case.")
    flags = {
        "tag": tags,
        "case": cases,
        "limit": limit,
        "failed": failed,
        "baseline": baseline,
        "repeats": repeats,
        "concurrency": concurrency,
        "cache": cache,
        "fail-fast": fail_fast,
        "resume": resume,
        "retry-errors": retry_errors,
        "label": as_labels(labels),
    }
    return run_file(Path(suite), flags, data_dir, variables={})


def run_file(suite: Path, flags: Flags, data_dir: PathName | None, variables: Mapping[str, str]) -> Report:
    store = as_arguments({"data-dir": data_dir})
    with tempfile.TemporaryDirectory() as folder:
        markdown = Path(folder, "report.md")
        reports = as_arguments({"json": True, "markdown": markdown})
        ran = _program.call(["run", *store, *reports, *as_arguments(flags), "--", str(suite)], variables)
        report = read_report(ran)
        shown = _program.call(["show", *store, report["id"]], variables)
        return Report.from_json(report, shown.stdout.strip() or ran.stderr, markdown.read_text(encoding="utf-8"))


def read_report(ran: CompletedProcess[str]) -> dict[str, Any]:
    try:
        document: dict[str, Any] = json.loads(ran.stdout)
    except json.JSONDecodeError:
        document = {}
    if ran.returncode == ExitCode.BAD_INPUT:
        raise InputError(document["error"]["message"] if "error" in document else ran.stderr.strip())
    is_contradicted = document.get("verdict") == "passed" and ran.returncode != ExitCode.PASSED
    if "verdict" not in document or is_contradicted:
        raise EvalgateError(f"Evalgate ended with the code {ran.returncode}: {ran.stderr.strip()}")
    return document


def as_labels(labels: Mapping[str, str] | None) -> list[str]:
    return [f"{key}={value}" for key, value in (labels or {}).items()]


def as_arguments(flags: Flags) -> list[str]:
    """A value is joined to its flag, so that one which starts with a hyphen is not read as a flag."""
    arguments = []
    for name, given in flags.items():
        for value in given if isinstance(given, Sequence) and not isinstance(given, str) else [given]:
            if value is True:
                arguments.append(f"--{name}")
            elif value is not None and value is not False:
                arguments.append(f"--{name}={value}")
    return arguments
