"""Trials in which a server that may have only 512 MiB gets too many spans, and spans that nest too deeply."""

import gzip
import http.client
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from cluster import Node
from memory import MIB, ServerTrial
from outside import APPLICATION, attributes, request_of
from packed import varint

JSON, PROTOBUF = "application/json", "application/x-protobuf"
MOST_SPANS = 2000


def export(server: Node, packed: bytes, media_type: str) -> tuple[int, bytes]:
    headers = {"authorization": f"Bearer {server.cluster.key}", "content-type": media_type, "content-encoding": "gzip"}
    with closing(http.client.HTTPConnection("127.0.0.1", server.port, timeout=120)) as connection:
        connection.request("POST", "/v1/traces", packed, headers)
        reply = connection.getresponse()
        return reply.status, reply.read()


def nested(content: bytes, *fields: int) -> bytes:
    """The outermost field comes first."""
    for field in reversed(fields):
        content = varint(field << 3 | 2) + varint(len(content)) + content
    return content


def refusals(server: Node, _: float) -> None:
    in_span = b'{"resourceSpans":[{"scopeSpans":[{"spans":[%s]}]}]}'
    deep_value = b'{"arrayValue":{"values":[' * 50_000 + b"{}" + b"]}}" * 50_000
    texts = b'{"resourceSpans":[{"resource":{"entityRefs":[{"idKeys":[' + b'"",' * 10 * MIB + b'""]}]}}]}'
    for body, media_type, status, words in [
        (nested(nested(b"", 2) * 10 * MIB, 1, 2), PROTOBUF, 413, b"send smaller batches"),
        (in_span % (b"{}," * 10 * MIB + b"{}"), JSON, 413, b"send smaller batches"),
        (texts, JSON, 413, b"send smaller batches"),
        (nested(b"[" + b"0," * 15 * MIB + b"0]", 1, 2, 2, 9, 2, 1), PROTOBUF, 413, b"JSON values"),
        (nested(b"", 1, 2, 2, 9, 2, *[5, 1] * 5000), PROTOBUF, 413, b"nested too deeply"),
        (in_span % (b'{"attributes":[{"key":"a","value":%s}]}' % deep_value), JSON, 400, b"cannot be read"),
    ]:
        found, said = export(server, gzip.compress(body, 1), media_type)
        assert found == status and words in said, f"{body[:60]!r} got {found} {said!r}"
    bomb = gzip.compress(bytes(MIB)) * 4096
    with ThreadPoolExecutor() as pool:
        replies = list(pool.map(lambda _: export(server, bomb, PROTOBUF), range(4)))
    assert all(status == 413 and b"MAX_TRANSCRIPT_BYTES" in said for status, said in replies), replies


def endless_trace(server: Node, scale: float) -> None:
    """Each span is a tool call inside the one before."""
    count = MOST_SPANS + round(50_000 * scale)
    tool = attributes({"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "find"})
    spans = [
        {"traceId": "a" * 32, "spanId": f"{place + 1:016x}", "parentSpanId": f"{place:016x}", "attributes": tool}
        for place in range(count)
    ]
    status, said = export(server, gzip.compress(json.dumps(request_of(spans)).encode(), 1), JSON)
    assert status == 200 and json.loads(said)["partialSuccess"]["rejectedSpans"] == str(count - MOST_SPANS), said
    [trace] = server.ok(f"GET /traces?application={APPLICATION}")
    assert len(trace["spans"]) == MOST_SPANS, "the spans that were taken are not all shown"


TRIALS: dict[str, ServerTrial] = {
    "spans that are too many, too deep or packed too well": refusals,
    "a trace that never ends": endless_trace,
}
