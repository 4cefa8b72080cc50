"""Runs a process and takes its figures, and keeps the table of targets."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import astuple, dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Figures:
    wall: float
    cpu: float
    megabytes: float


Round = Callable[[], Figures]


@dataclass
class Bench:
    """What the parts share."""

    evalgate: Path
    echo_url: str
    peers: Path
    rounds: int
    targets: list[tuple[str, str, str, bool]] = field(default_factory=list)

    def target(self, measure: str, goal: str, found: str, is_met: bool) -> None:
        self.targets.append((measure, goal, found, is_met))

    def share(self, measure: str, ours: float, theirs: float, goal: int | None) -> None:
        """Evalgate may take at most one part in `goal` of what another tool takes."""
        is_met = goal is None or theirs >= ours * goal
        self.target(measure, f"at most 1/{goal}" if goal else "", f"1/{int(theirs / ours)}", is_met)

    def take_calls(self, model: str) -> tuple[int, int]:
        """The calls to a model since it was last asked, and how many different prompts they had."""
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{self.echo_url}/{model}") as reply:
            counts = json.load(reply)
        return counts["calls"], counts["prompts"]

    def expect_calls(self, who: str, model: str, wanted: int) -> None:
        if (made := self.take_calls(model)) != (wanted, wanted):
            sys.exit(f"{who} made {made[0]:,} calls with {made[1]:,} different prompts, not {wanted:,}.")


def heading(*columns: str) -> None:
    print()
    row(*columns)
    print("|---" * len(columns) + "|")


def row(*cells: object) -> None:
    print("".join(f"| {cell} " for cell in cells) + "|", flush=True)


def figures_heading() -> None:
    heading("Work", "Rounds", "Wall s", "CPU s", "Peak MB")


def median_row(work: str, rounds: Sequence[Figures]) -> Figures:
    """Prints the medians, and returns them."""
    wall, cpu, megabytes = (statistics.median(getattr(it, name) for it in rounds) for name in Figures.__annotations__)
    digits = 3 if wall < 1 else 2
    row(work, len(rounds), f"{wall:.{digits}f}", f"{cpu:.{digits}f}", f"{megabytes:.0f}")
    return Figures(wall, cpu, megabytes)


def tenfold_rows(bench: Bench, work: str, size: int, at_a_tenth: Round, at_size: Round) -> tuple[Figures, Figures]:
    """The sizes take turns, and the small one is the mean of ten, so that a busy spell falls on both alike."""
    small, large = [], []
    for _ in range(bench.rounds):
        small.append(Figures(*map(statistics.mean, zip(*(astuple(at_a_tenth()) for _ in range(10))))))
        large.append(at_size())
    return median_row(work.format(f"{size // 10:,}"), small), median_row(work.format(f"{size:,}"), large)


@contextmanager
def folder_with_cases(cases: int) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        with Path(folder, "cases.csv").open("w") as dataset:
            dataset.write("input,expected\n")
            dataset.writelines(f"Question number {n}: what is in the oven?,number {n}\n" for n in range(cases))
        yield Path(folder)


def environment(folder: Path) -> dict[str, str]:
    """With no key, proxy or stored state of the user's."""
    switches = {"PROMPTFOO_DISABLE_TELEMETRY": "1", "PROMPTFOO_DISABLE_UPDATE": "1"}
    return {"PATH": os.environ["PATH"], "HOME": str(folder), "LANG": "C.UTF-8", **switches}


def measure(command: Sequence[str | Path], folder: Path, keeps_output: bool = False) -> Figures:
    """Runs a command, which must exit 0. Its output, if kept, is in the folder's `stdout`.

    Linux counts this script's own peak memory toward its children's, so nothing here may read a large file whole.
    """
    with open(folder / "stdout" if keeps_output else os.devnull, "wb") as stdout, open(folder / "stderr", "wb") as log:
        started = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, env=environment(folder), stdout=stdout, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - started
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        words = " ".join(map(str, command))
        sys.exit(f"{words} exited with {process.returncode}:\n{(folder / 'stderr').read_text()[-2000:]}")
    return Figures(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
