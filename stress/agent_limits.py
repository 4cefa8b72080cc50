"""Trials of what an agent's case adds: turns, tool results, attachments and recorded transcripts."""

import json
from collections.abc import Iterator

from memory import MIB
from trial import Trial


def with_case(**case: object) -> dict[str, object]:
    return {"dataset": [case]}


def with_step(step: dict[str, object]) -> dict[str, object]:
    return {"flow": {"steps": [step]}}


def trials() -> Iterator[Trial]:
    turns = json.dumps({"turns": [{"input": "a"}] * 20_000}).encode()
    yield Trial("too many turns", "at most 500 turns", {"dataset": "a.jsonl"}, {"a.jsonl": turns})
    talking = with_step({"reply": {"text": "a" * 2 * MIB}}) | with_case(turns=[{"input": "a"}] * 500)
    yield Trial("a conversation that grows and grows", "MAX_TRANSCRIPT_BYTES", talking)
    tool = {"name": "find", "readOnly": True, "command": {"run": ["yes"]}}
    calling = with_step({"generate": {"model": "fake/m", "tools": [tool]}})
    yield Trial("a tool's result that never ends", "MAX_ANSWER_BYTES", calling)
    showing = with_step({"generate": {"model": "fake/m"}}) | with_case(input="a", attachments=[{"file": "a.png"}])
    yield Trial(
        "a huge attachment", "MAX_ATTACHMENT_BYTES", showing, {"a.png": b"\x89PNG\r\n\x1a\n" + bytes(600 * MIB)}
    )
    for name, words, value in [
        ("a transcript that never ends", "MAX_TRANSCRIPT_BYTES", b'"' + b"a" * 600 * MIB),
        ("a wide transcript", "values", b"[" + b"0," * 15 * MIB + b"0]}"),
        ("a deep transcript", "not a JSON object", b"[" * 99_999 + b"]" * 99_999 + b"}"),
    ]:
        files = {"answers.jsonl": b'{"caseId": "1", "messages": ' + value}
        yield Trial(name, words, with_case(id="1", input="a"), files, command=("score", "suite.yaml", "answers.jsonl"))
