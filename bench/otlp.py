"""Writes traces as OTLP's protobuf, quickly enough for a million spans.

A trace is a root, a chat call with about 300 characters each way, and a tool call, in OpenInference's convention.
"""

import hashlib
import struct
import time
from collections.abc import Iterable

SPANS_PER_TRACE = 3
SERVICE = "shop"
# Each stands for a value of its own width, so that one encoded trace serves for all.
TRACE_ID, NUMBER, SESSION = b"<the trace's id>", "#NUMBER", "#SESSION"
SPAN_IDS = [b"<span 1>", b"<span 2>", b"<span 3>"]
START, END = b"<starts>", b"<ending>"
PADDING = "The ovens are lit at four, and the first loaves are out by seven. " * 4


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number: int, content: bytes) -> bytes:
    return varint(number << 3 | 2) + varint(len(content)) + content


def attributes(number: int, values: dict[str, str | int]) -> bytes:
    def encoded(value: str | int) -> bytes:
        return field(1, value.encode()) if isinstance(value, str) else varint(3 << 3) + varint(value)

    return b"".join(field(number, field(1, key.encode()) + field(2, encoded(it))) for key, it in values.items())


def span(place: int, name: str, kind: str, values: dict[str, str | int]) -> bytes:
    ids = field(1, TRACE_ID) + field(2, SPAN_IDS[place]) + (field(4, SPAN_IDS[0]) if place else b"")
    times = varint(7 << 3 | 1) + START + varint(8 << 3 | 1) + END
    return field(2, ids + field(5, name.encode()) + times + attributes(9, {"openinference.span.kind": kind, **values}))


def template() -> bytes:
    question, answer = f"Where is order {NUMBER}? {PADDING}", f"Order {NUMBER} has left. {PADDING}"
    chat: dict[str, str | int] = {
        "llm.model_name": "gpt-4o-mini",
        "llm.input_messages.0.message.role": "user",
        "llm.input_messages.0.message.content": question,
        "llm.output_messages.0.message.role": "assistant",
        "llm.output_messages.0.message.content": answer,
        "llm.token_count.prompt": 70,
        "llm.token_count.completion": 70,
    }
    return (
        span(0, "answer", "CHAIN", {"input.value": question, "output.value": answer, "session.id": SESSION})
        + span(
            1, "lookup", "TOOL", {"tool.name": "lookup", "input.value": f'{{"id": "{NUMBER}"}}', "output.value": "left"}
        )
        + span(2, "chat", "LLM", chat)
    )


TEMPLATE = template()


def trace_id(number: int) -> bytes:
    return hashlib.sha256(str(number).encode()).digest()[:16]


def trace(number: int) -> bytes:
    now, own_id = time.time_ns(), trace_id(number)
    values = {
        NUMBER.encode(): b"%07d" % number,
        SESSION.encode(): b"%08d" % (number // 4),
        START: struct.pack("<Q", now - 500_000_000),
        END: struct.pack("<Q", now),
        TRACE_ID: own_id,
    } | {name: own_id[place : place + 8] for place, name in enumerate(SPAN_IDS)}
    written = TEMPLATE
    for name, value in values.items():
        written = written.replace(name, value)
    return written


def request(numbers: Iterable[int], revision: str = "a1") -> bytes:
    resource = field(1, attributes(1, {"service.name": SERVICE, "service.version": revision}))
    return field(1, resource + field(2, b"".join(map(trace, numbers))))
