"""The parts that run cases: beside other tools, and at size."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import peers
from measuring import Bench, Figures, figures_heading, folder_with_cases, measure, median_row, tenfold_rows

WORK = Path(__file__).parent / "work"
IDEAL_SECONDS = 3.2


@dataclass
class Tool:
    name: str
    file: str
    command: list[str | Path]
    calls_per_case: int = 1

    def run(self, bench: Bench, cases: int, model: str) -> Figures:
        """In a fresh folder. It must pass, and make each of a case's calls exactly once."""
        with folder_with_cases(cases) as folder:
            work, copy = (WORK / self.file).read_text(), folder / Path(self.file).name
            copy.write_text(work.replace("ECHO_URL", bench.echo_url).replace("ECHO_MODEL", model))
            figures = measure([*self.command, copy.name], folder)
        bench.expect_calls(self.name, model, cases * self.calls_per_case)
        return figures


def evalgate(bench: Bench, *flags: str) -> Tool:
    return Tool("Evalgate", "evalgate.yaml", [bench.evalgate, "run", *flags])


def in_turns(bench: Bench, work: str, cases: int, model: str, tools: list[tuple[Tool, int]]) -> list[Figures]:
    """Each tool with its number of rounds. They take turns, so that a busy spell falls on all alike."""
    taken: list[list[Figures]] = [[] for _ in tools]
    for turn in range(max(rounds for _, rounds in tools)):
        for (tool, rounds), figures in zip(tools, taken, strict=True):
            if turn < rounds:
                figures.append(tool.run(bench, cases, model))
    return [median_row(f"{tool.name}, {work}", figures) for (tool, _), figures in zip(tools, taken, strict=True)]


def beside_peers(bench: Bench) -> None:
    eval_flags = ["eval", "-j", "64", "--no-cache", "--no-table", "-c"]
    promptfoo = Tool("promptfoo", "promptfoo.yaml", [peers.promptfoo(bench.peers), *eval_flags])
    pydantic = Tool("pydantic-evals", "with_pydantic_evals.py", [peers.python(bench.peers)])
    inspect = Tool("Inspect", "with_inspect.py", [peers.python(bench.peers)])
    # A round of Inspect takes a minute, and no target rests on it.
    tools = [(evalgate(bench), bench.rounds), (promptfoo, bench.rounds), (pydantic, bench.rounds), (inspect, 1)]

    figures_heading()
    one = in_turns(bench, "1 case", 1, "quick", tools)
    ours, *others = in_turns(bench, "1,000 cases", 1_000, "quick", tools)
    in_turns(bench, "1,000 cases at 200 ms a call", 1_000, "slow", [(tool, 1) for tool, _ in tools[:3]])
    for (tool, _), theirs, goal in zip(tools[1:], others, [100, 18, None], strict=True):
        bench.share(f"CPU for 1,000 cases, against {tool.name}", ours.cpu, theirs.cpu, goal)
    bench.share("Wall time for one case, against promptfoo", one[0].wall, one[1].wall, 50)


def at_size(bench: Bench) -> None:
    tools = [(evalgate(bench), bench.rounds)]
    figures_heading()
    [slow] = in_turns(bench, "1,000 cases at 200 ms a call", 1_000, "slow", tools)
    at_a_tenth, in_full = (partial(evalgate(bench).run, bench, cases, "quick") for cases in (10_000, 100_000))
    small, large = tenfold_rows(bench, "Evalgate, {} cases", 100_000, at_a_tenth, in_full)
    in_turns(bench, "5,000 answers of 100 kB, with `--json`", 5_000, "long", [(evalgate(bench, "--json"), 1)])
    over, growth = slow.wall / IDEAL_SECONDS - 1, large.cpu / small.cpu
    bench.target("1,000 cases at 200 ms a call, over the ideal 3.2 s", "at most 10%", f"{over:.1%}", over <= 0.1)
    for cases, figures, goal in [("10,000", small, 64), ("100,000", large, 100)]:
        is_met = figures.megabytes <= goal
        bench.target(f"Memory for {cases} cases", f"at most {goal} MB", f"{figures.megabytes:.0f} MB", is_met)
    bench.target("CPU for 100,000 cases, against 10,000", "at most 11×", f"{growth:.1f}×", growth <= 11)
