"""The parts that show how time and memory grow with ten times the data."""

import json
import sys
from collections.abc import Callable

from measuring import Bench, Figures, figures_heading, folder_with_cases, measure, median_row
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


def tenfold(bench: Bench, work: str, size: int, rounds_of: Callable[[Bench, int], list[Figures]]) -> None:
    small, large = (median_row(work.format(f"{it:,}"), rounds_of(bench, it)) for it in (size // 10, size))
    cpu, memory = large.cpu / small.cpu, large.megabytes / small.megabytes
    measured = f"{work.format(f'{size:,}')}, against a tenth"
    bench.target(f"{measured}: CPU", f"at most {MOST_CPU}×", f"{cpu:.1f}×", cpu <= MOST_CPU)
    bench.target(f"{measured}: memory", f"at most {MOST_MEMORY}×", f"{memory:.1f}×", memory <= MOST_MEMORY)


def read_locally(bench: Bench, rows: int) -> list[Figures]:
    with folder_with_cases(rows) as folder:
        (folder / "suite.yaml").write_text(SUITE.replace("ANSWER", RIGHT))
        command = [str(bench.evalgate), "validate", "suite.yaml", "--json"]
        rounds = [measure(command, folder, keeps_output=True) for _ in range(bench.rounds)]
        if (found := json.loads((folder / "stdout").read_text())["cases"]) != rows:
            sys.exit(f"{found:,} rows were read, not {rows:,}.")
    return rounds


def upload(bench: Bench, rows: int) -> list[Figures]:
    with folder_with_cases(rows) as folder, serve(bench.evalgate) as server:
        before = server.cpu_seconds()
        dataset, milliseconds = server.upload(folder / "cases.csv")
        figures = Figures(milliseconds / 1000, server.cpu_seconds() - before, server.peak_megabytes())
        if (found := server.call(f"/datasets/set/{dataset['id']}?page=1&limit=1")[0]["total"]) != rows:
            sys.exit(f"{found:,} rows were stored, not {rows:,}.")
    return [figures]


def compare(bench: Bench, cases: int) -> list[Figures]:
    with folder_with_cases(cases) as folder:
        for answer in (RIGHT, WRONG_FOR_ONE_IN_TEN):
            (folder / "suite.yaml").write_text(SUITE.replace("ANSWER", answer))
            measure([bench.evalgate, "run", "suite.yaml"], folder)
        measure([bench.evalgate, "runs", "--json"], folder, keeps_output=True)
        later, earlier = (run["id"] for run in json.loads((folder / "stdout").read_text()))
        command = [str(bench.evalgate), "compare", earlier, later, "--json"]
        rounds = [measure(command, folder, keeps_output=True) for _ in range(bench.rounds)]
        if (found := len(json.loads((folder / "stdout").read_text())["regressed"])) != cases // 10:
            sys.exit(f"The comparison found {found:,} regressions, not {cases // 10:,}.")
    return rounds


def importing(bench: Bench) -> None:
    figures_heading()
    tenfold(bench, "Reading {} rows for a suite", 1_000_000, read_locally)
    tenfold(bench, "Uploading {} rows to a server", 1_000_000, upload)


def comparing(bench: Bench) -> None:
    figures_heading()
    tenfold(bench, "Comparing two runs of {}", 100_000, compare)
