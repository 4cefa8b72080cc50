"""The part that shows how time, memory and the store grow with more transcripts, and with longer ones."""

import json
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from growth import MOST_CPU, tenfold
from measuring import Bench, Figures, Round, figures_heading, measure

CONVERSATIONS = 200
SUITE = """\
flow: {steps: [{reply: {text: "{{ input }}"}}]}
dataset: cases.jsonl
concurrency: 8
evaluators: [{type: contains}]
"""
SCORE = ["score", "suite.yaml", "answers.jsonl"]


def turn(number: int) -> dict[str, object]:
    checks = [{"type": "contains"}, {"type": "toolCalls", "value": [{"name": "lookup", "arguments": {"id": number}}]}]
    return {"input": f"Where is order {number}?", "expected": f"order {number}", "evaluators": checks}


def exchange(number: int) -> list[dict[str, object]]:
    """The messages of a turn, in OpenAI's form."""
    call = {"id": "call", "type": "function", "function": {"name": "lookup", "arguments": json.dumps({"id": number})}}
    return [
        {"role": "user", "content": f"Where is order {number}?"},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "call", "content": "It left the bakery at nine, with the first van."},
        {"role": "assistant", "content": f"Your order {number} left the bakery at nine."},
    ]


def write_lines(file: Path, lines: Iterable[object]) -> None:
    with file.open("w") as opened:
        opened.writelines(json.dumps(line) + "\n" for line in lines)


@contextmanager
def rounds(
    bench: Bench, command: list[str], cases: Iterable[object], answers: Iterable[object], stored: list[int]
) -> Iterator[Round]:
    """Each round has a fresh store, and every case must pass. The last store's size is added to `stored`."""

    def one_round() -> Figures:
        shutil.rmtree(folder / ".evalgate", ignore_errors=True)
        return measure([bench.evalgate, *command], folder, keeps_output=True)

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "suite.yaml").write_text(SUITE)
        write_lines(folder / "cases.jsonl", cases)
        write_lines(folder / "answers.jsonl", answers)
        yield one_round
        with (folder / "cases.jsonl").open() as lines:
            count = sum(1 for _ in lines)
        if f"{count}/{count} passed" not in (said := (folder / "stdout").read_text()):
            sys.exit(f"Not all of {count:,} cases passed:\n{said}")
        stored.append(sum(file.stat().st_size for file in (folder / ".evalgate").iterdir()))


def recorded(bench: Bench, count: int, stored: list[int]) -> AbstractContextManager[Round]:
    cases = ({"id": f"c{number}"} | turn(number) for number in range(count))
    answers = ({"caseId": f"c{number}", "messages": exchange(number)} for number in range(count))
    return rounds(bench, SCORE, cases, answers, stored)


def conversations(turns: list[dict[str, object]]) -> Iterator[object]:
    return ({"id": f"c{number}", "expected": "order", "turns": turns} for number in range(CONVERSATIONS))


def recorded_turns(bench: Bench, turns: int, stored: list[int]) -> AbstractContextManager[Round]:
    messages = [message for number in range(turns) for message in exchange(number)]
    answers = ({"caseId": f"c{number}", "messages": messages} for number in range(CONVERSATIONS))
    return rounds(bench, SCORE, conversations([turn(number) for number in range(turns)]), answers, stored)


def asked_turns(bench: Bench, turns: int, stored: list[int]) -> AbstractContextManager[Round]:
    """The flow has no model, since a model is sent the whole history in every turn."""
    asked = [turn(number) | {"evaluators": [{"type": "contains"}]} for number in range(turns)]
    return rounds(bench, ["run", "suite.yaml"], conversations(asked), [], stored)


def with_store(
    bench: Bench, work: str, size: int, set_up: Callable[[Bench, int, list[int]], AbstractContextManager[Round]]
) -> None:
    stored: list[int] = []
    tenfold(bench, work, size, lambda bench, size: set_up(bench, size, stored))
    growth, measured = max(stored) / min(stored), f"{work.format(f'{size:,}')}, against a tenth: stored bytes"
    bench.target(measured, f"at most {MOST_CPU}×", f"{growth:.1f}× ({max(stored) / 1e6:.0f} MB)", growth <= MOST_CPU)


def growing(bench: Bench) -> None:
    figures_heading()
    with_store(bench, "Scoring {} transcripts", 100_000, recorded)
    with_store(bench, f"Scoring {CONVERSATIONS} conversations of {{}} turns", 200, recorded_turns)
    with_store(bench, f"Running {CONVERSATIONS} conversations of {{}} turns", 200, asked_turns)
