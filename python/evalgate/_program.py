"""Finds the `evalgate` program, and calls it."""

import enum
import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from importlib import metadata

from ._errors import EvalgateError

DISTRIBUTION = "evalgate-bin"


class ExitCode(enum.IntEnum):
    PASSED = 0
    FAILED = 1
    BAD_INPUT = 2
    UNDECIDED = 3


def find_program() -> str:
    """The search path is not used, since another project's program has the same name."""
    if chosen := os.environ.get("EVALGATE_BINARY"):
        return chosen
    for distribution in metadata.distributions(name=DISTRIBUTION):
        for file in distribution.files or []:
            if file.name in ("evalgate", "evalgate.exe"):
                return str(file.locate())
    raise EvalgateError("The evalgate program was not found. Install Evalgate's wheel, or set EVALGATE_BINARY to it.")


def call(arguments: Sequence[str], variables: Mapping[str, str]) -> subprocess.CompletedProcess[str]:
    # A suite's functions need the packages of this interpreter, whose environment a notebook does not activate.
    environment = {"EVALGATE_PYTHON": sys.executable, **os.environ, **variables}
    return subprocess.run(
        [find_program(), *arguments],
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
