"""Puts 1,000 cases through a Python function and a Python check, in Evalgate and in other tools."""

import shutil
import sys
from pathlib import Path

import peers
from measuring import Bench, Figures, figures_heading, folder_with_cases, measure, median_row

WORK = Path(__file__).parent / "work" / "functions"
CASES = 1_000


def one_round(bench: Bench, name: str, command: list[str | Path]) -> Figures:
    python = peers.python(bench.peers)
    settings = [f"ECHO_URL={bench.echo_url}", f"EVALGATE_PYTHON={python}", f"PROMPTFOO_PYTHON={python}"]
    with folder_with_cases(CASES) as folder:
        shutil.copytree(WORK, folder, dirs_exist_ok=True)
        figures = measure([sys.executable, "-S", "with_children.py", "env", *settings, *command], folder)
    bench.expect_calls(name, "quick", CASES)
    return figures


def beside_peers(bench: Bench) -> None:
    promptfoo: list[str | Path] = [peers.promptfoo(bench.peers), "eval", "--no-cache", "--no-table", "-c"]
    # promptfoo starts an interpreter for each check, so one round of it takes minutes.
    tools: dict[str, tuple[list[str | Path], int]] = {
        "Evalgate": ([bench.evalgate, "run", "evalgate.yaml"], bench.rounds),
        "pydantic-evals": ([peers.python(bench.peers), "with_pydantic.py"], bench.rounds),
        "promptfoo": ([*promptfoo, "promptfoo.yaml", "-j", "8"], 1),
    }
    taken: dict[str, list[Figures]] = {name: [] for name in tools}
    for turn in range(bench.rounds):
        for name, (command, rounds) in tools.items():
            if turn < rounds:
                taken[name].append(one_round(bench, name, command))
    figures_heading()
    cpu = {name: median_row(f"{name}, 1,000 cases through a function", taken[name]).cpu for name in tools}
    ours = cpu.pop("Evalgate")
    for name, theirs in cpu.items():
        bench.target(f"CPU through a Python function, against {name}", "less", f"1/{theirs / ours:.1f}", ours < theirs)
