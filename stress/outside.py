"""What the team of an application that runs elsewhere does while things break, and the proof that it held."""

import itertools
import json
import random
import subprocess
import time
from collections import Counter
from typing import Any

from cluster import Cluster, Node
from provider import Provider

SPANS_PER_TRACE = 3
APPLICATION = "outside"


def attributes(values: dict[str, str]) -> list[dict[str, Any]]:
    return [{"key": key, "value": {"stringValue": value}} for key, value in values.items()]


def spans_of(number: int) -> list[dict[str, Any]]:
    """A root and two tool calls."""
    root = {"input.value": f"question {number}", "output.value": f"answer {number}"}
    tool = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "find"}
    return [
        {
            "traceId": f"{number + 1:032x}",
            "spanId": f"{place + 1:016x}",
            "parentSpanId": f"{1:016x}" if place else "",
            "name": "find" if place else "answer",
            "attributes": attributes(tool if place else root),
        }
        for place in range(SPANS_PER_TRACE)
    ]


def request_of(spans: list[dict[str, Any]]) -> dict[str, Any]:
    resource = {"attributes": attributes({"service.name": APPLICATION})}
    return {"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": spans}]}]}


class Outside:
    """`trace` and `release` each take one step, and are called in a loop by threads of their own."""

    def __init__(self, cluster: Cluster, servers: list[Node], provider: Provider, seed: int) -> None:
        self.cluster, self.servers, self.provider = cluster, servers, provider
        self.random, self.traces, self.revisions = random.Random(seed), itertools.count(), itertools.count()
        self.unsent: list[dict[str, Any]] = []
        self.acknowledged: set[tuple[str, str]] = set()
        self.statuses: Counter[int] = Counter()
        self.exits: Counter[str] = Counter()
        self.suite = cluster.folder / "outside.yaml"
        self.write_suite("good")
        assert self.command("push") == 0, "the suite could not be pushed"

    def write_suite(self, system: str) -> None:
        """The agent has a tool, and its revision is its system prompt."""
        step = {"model": "fake/outside", "system": system, "tools": [{"name": "find", "stub": "found"}]}
        suite = {
            "application": APPLICATION,
            "connections": {"fake": {"provider": "openai", "baseUrl": self.provider.url}},
            "flow": {"steps": [{"generate": step}]},
            "dataset": [{"input": f"gate {number}", "expected": f"gate {number}"} for number in range(1, 4)],
            "evaluators": [{"name": "outside", "type": "exact"}, {"type": "toolCalls", "value": ["find"]}],
        }
        self.suite.write_text(json.dumps(suite))

    def command(self, name: str, *flags: str) -> int:
        server = f"http://127.0.0.1:{self.random.choice(self.servers).port}"
        variables = {"EVALGATE_SERVER": server, "EVALGATE_API_KEY": self.cluster.key}
        words = [str(self.cluster.binary), name, str(self.suite), *flags]
        return subprocess.run(words, env=variables, cwd=self.cluster.folder, capture_output=True).returncode

    def trace(self) -> None:
        """Spans go in a random order, so that those of one trace meet different requests and servers."""
        while len(self.unsent) < 12:
            self.unsent += spans_of(next(self.traces))
        self.random.shuffle(self.unsent)
        batch = self.unsent[:8]
        status, reply = self.random.choice(self.servers).call("POST /v1/traces", request_of(batch))
        self.statuses[status] += 1
        if status == 200:
            assert reply == {}, f"spans were rejected: {reply}"
            self.acknowledged |= {(span["traceId"], span["spanId"]) for span in batch}
            # One in each batch is sent again, as by an SDK whose answer was lost.
            del self.unsent[1:8]
        time.sleep(0.1)

    def release(self) -> None:
        quality, number = self.random.choice(["good", "bad"]), next(self.revisions)
        self.write_suite(f"{quality} {number}")
        flags = ["--revision", f"{quality}-{number}"]
        assert self.command("publish", *flags) != 0, "a revision went Live before its check"
        checked, published = self.command("check", *flags), self.command("publish", *flags)
        assert quality == "good" or 0 not in [checked, published], "a bad revision passed"
        self.exits[f"{quality}: check {checked}, publish {published}"] += 1

    def has_released(self) -> bool:
        return bool(self.cluster.sql("SELECT id FROM versions WHERE sha LIKE 'good-%'"))

    def verify(self) -> dict[str, object]:
        sql = self.cluster.sql
        assert set(self.statuses) <= {0, 200, 503}, f"spans met a status that no SDK retries: {self.statuses}"
        rows = sql("SELECT trace_id, span_id FROM spans JOIN traces ON traces.id = spans.trace")
        stored = Counter((trace, span) for trace, span in rows)
        assert self.acknowledged and all(stored[span] == 1 for span in self.acknowledged), "a span is lost or doubled"
        miscounted = "SELECT id FROM traces WHERE spans <> (SELECT count(*) FROM spans WHERE trace = traces.id)"
        assert not sql(miscounted), "a trace does not count its spans"
        roots = {int(trace, 16) - 1 for trace, span in stored if int(span, 16) == 1}
        said = Counter(text for (text,) in sql("SELECT content FROM messages JOIN traces ON traces.id = recording_id"))
        assert said == Counter(f"{word} {root}" for root in roots for word in ["question", "answer"]), "messages differ"

        released = sql(
            "SELECT sha, revision, state FROM versions JOIN flows ON flows.id = versions.flow_id "
            "LEFT JOIN attempts ON attempts.run_id = versions.run_id WHERE flows.kind = 'APPLICATION'"
        )
        for sha, revision, state in released:
            assert sha.startswith("good-") and (revision, state) == (sha, "passed"), f"the gate let {sha} through"
        return {
            "acknowledged spans, each stored once": len(self.acknowledged),
            "revisions released, all earned": len(released),
            "revisions, by their exit codes": dict(sorted(self.exits.items())),
        }
