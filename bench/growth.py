"""The parts that show how time and memory grow with ten times the data."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from measuring import Bench, Figures, Round, figures_heading, folder_with_cases, measure, tenfold_rows
from server import serve

# What counts as linear and as flat, for ten times the data.
MOST_CPU = 11
MOST_MEMORY = 1.5

SUITE = """\
flow: {steps: [{reply: {text: "ANSWER"}}]}
dataset: cases.csv
concurrency: 64
evaluators: [{type: contains}]
gate: {threshold: 0}
"""
RIGHT = "{{ input }}"
WRONG_FOR_ONE_IN_TEN = "{{ 'No idea.' if '7:' in input else input }}"

# Sets the work up at a size, and gives what measures one round of it.
Work = Callable[[Bench, int], AbstractContextManager[Round]]


def tenfold(bench: Bench, work: str, size: int, set_up: Work) -> None:
    with set_up(bench, size // 10) as at_a_tenth, set_up(bench, size) as at_size:
        small, large = tenfold_rows(bench, work, size, at_a_tenth, at_size)
    cpu, memory = large.cpu / small.cpu, large.megabytes / small.megabytes
    measured = f"{work.format(f'{size:,}')}, against a tenth"
    bench.target(f"{measured}: CPU", f"at most {MOST_CPU}×", f"{cpu:.1f}×", cpu <= MOST_CPU)
    bench.target(f"{measured}: memory", f"at most {MOST_MEMORY}×", f"{memory:.1f}×", memory <= MOST_MEMORY)


@contextmanager
def read_locally(bench: Bench, rows: int) -> Iterator[Round]:
    with folder_with_cases(rows) as folder:
        (folder / "suite.yaml").write_text(SUITE.replace("ANSWER", RIGHT))
        yield lambda: measure([bench.evalgate, "validate", "suite.yaml", "--json"], folder, keeps_output=True)
        if (found := json.loads((folder / "stdout").read_text())["cases"]) != rows:
            sys.exit(f"{found:,} rows were read, not {rows:,}.")


@contextmanager
def upload(bench: Bench, rows: int) -> Iterator[Round]:
    def to_a_fresh_server() -> Figures:
        with serve(bench.evalgate) as server:
            before = server.cpu_seconds()
            dataset, milliseconds = server.upload(folder / "cases.csv")
            figures = Figures(milliseconds / 1000, server.cpu_seconds() - before, server.peak_megabytes())
            if (found := server.call(f"/datasets/set/{dataset['id']}?page=1&limit=1")[0]["total"]) != rows:
                sys.exit(f"{found:,} rows were stored, not {rows:,}.")
        return figures

    with folder_with_cases(rows) as folder:
        yield to_a_fresh_server


@contextmanager
def compare(bench: Bench, cases: int) -> Iterator[Round]:
    with folder_with_cases(cases) as folder:
        for answer in (RIGHT, WRONG_FOR_ONE_IN_TEN):
            (folder / "suite.yaml").write_text(SUITE.replace("ANSWER", answer))
            measure([bench.evalgate, "run", "suite.yaml"], folder)
        measure([bench.evalgate, "runs", "--json"], folder, keeps_output=True)
        later, earlier = (run["id"] for run in json.loads((folder / "stdout").read_text()))
        yield lambda: measure([bench.evalgate, "compare", earlier, later, "--json"], folder, keeps_output=True)
        if (found := len(json.loads((folder / "stdout").read_text())["regressed"])) != cases // 10:
            sys.exit(f"The comparison found {found:,} regressions, not {cases // 10:,}.")


def importing(bench: Bench) -> None:
    figures_heading()
    tenfold(bench, "Reading {} rows for a suite", 1_000_000, read_locally)
    tenfold(bench, "Uploading {} rows to a server", 1_000_000, upload)


def comparing(bench: Bench) -> None:
    figures_heading()
    tenfold(bench, "Comparing two runs of {}", 100_000, compare)
