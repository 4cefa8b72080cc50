"""What a team does while things break, and afterwards the proof that nothing was lost or let through."""

import itertools
import json
import random
import time
from collections import Counter
from typing import Any

from cluster import Cluster, Node, asking, wait_until
from provider import Provider, answer_to

SCHEDULED_RUNS = "SELECT count(*) FROM runs WHERE name = 'watched' AND recipe <> ''"


class Workload:
    """`talk` and `release` each take one step, and are called in a loop by threads of their own."""

    def __init__(self, cluster: Cluster, servers: list[Node], provider: Provider, cases: int, seed: int) -> None:
        self.cluster, self.servers, self.provider, self.cases = cluster, servers, provider, cases
        self.random, self.numbers = random.Random(seed), itertools.count()
        self.statuses: Counter[int] = Counter()
        # The ids that the server has acknowledged, by their table.
        self.acknowledged: dict[str, list[str]] = {
            table: [] for table in ["messages", "feedback", "dataset_rows", "runs"]
        }
        # For each due time, how many scheduled runs there were as it was set.
        self.due_times: dict[str, list[int]] = {"live": [], "start": []}
        self.refusals = 0
        server = servers[0]
        server.connect(provider.url)
        self.exact = server.create("/evaluators", name="exact", type="exact")
        self.large = server.dataset([f"case {number}" for number in range(cases)])
        self.notes, small = server.dataset(["note 1"]), server.dataset([f"gate {number}" for number in range(1, 4)])
        self.flow, self.gated = (
            server.create("/chatflows", name=name, flowData=asking()) for name in ["live", "gated"]
        )
        self.releases = f"SELECT run_id, content FROM versions WHERE flow_id = '{self.gated}' AND number > 1"
        suite = {"datasetId": small, "evaluatorIds": [self.exact]}
        server.ok(f"PUT /flow-drafts/{self.gated}/settings", {"publishGate": suite | {"enabled": True}})
        self.watched = server.create("/chatflows", name="watched", flowData=asking())
        server.ok(f"PUT /flow-drafts/{self.watched}/settings", {"publishGate": suite})
        server.create(f"/flow-schedules/{self.watched}", cron="0 0 29 2 *")
        effect = {"http": {"url": f"{provider.url}/fired", "method": "POST", "body": {}}}
        timed = {"start": "schedule", "schedule": {"cron": "0 0 29 2 *"}, "steps": [effect]}
        server.create("/chatflows", name="timed", type="AGENTFLOW", flowData=timed)

    def call(self, route: str, body: object = None) -> Any:
        """None unless it succeeded."""
        status, answer = self.random.choice(self.servers).call(route, body)
        self.statuses[status] += 1
        return answer if 200 <= status < 300 else None

    def keep(self, table: str, route: str, body: object, field: str = "id") -> str | None:
        answer = self.call(route, body)
        if answer:
            self.acknowledged[table].append(answer[field])
        return answer and answer[field]

    def talk(self) -> None:
        text = f"live {next(self.numbers)}"
        if message := self.keep("messages", f"POST /prediction/{self.flow}", {"question": text}, "chatMessageId"):
            self.keep("feedback", "POST /feedback", {"messageId": message, "rating": "THUMBS_UP"})
        self.keep("dataset_rows", "POST /datasets/rows", {"datasetId": self.notes, "input": text})
        time.sleep(0.1)

    def release(self) -> None:
        """Tries to publish a good or a bad draft before, during and after its check."""
        drafts, system = f"/flow-drafts/{self.gated}", f"{self.random.choice(['good', 'bad'])} {next(self.numbers)}"
        self.call(f"PUT {drafts}", {"flowData": asking(system)})
        self.refusals += not self.call(f"POST {drafts}/publish", {})
        check = self.call(f"POST {drafts}/check", {"suite": True})
        for _ in range(20):
            time.sleep(0.25)
            state = check and self.call(f"GET {drafts}/check/{check['id']}")
            if self.call(f"POST {drafts}/publish", {}):
                return
            self.refusals += 1
            if not state or state["status"] != "running":
                return

    def keep_busy(self) -> None:
        """Starts a large run if none is going on, and makes each schedule due that is not."""
        if not self.cluster.sql("SELECT id FROM runs WHERE name = 'large' AND status = 'running' AND recipe <> ''"):
            chosen = {"datasetId": self.large, "chatflowId": [self.flow], "selectedSimpleEvaluators": [self.exact]}
            self.keep("runs", "POST /evaluations", chosen | {"name": "large"})
        now = time.time_ns() // 1000
        make_due = f"UPDATE schedules SET due = {now} WHERE due > {now} RETURNING target, ({SCHEDULED_RUNS})"
        for target, runs in self.cluster.sql(make_due):
            self.due_times[target].append(int(runs))

    def verify(self) -> dict[str, object]:
        """Returns the figures, unless something does not hold."""
        sql, server = self.cluster.sql, self.servers[0]
        wait_until(lambda: not sql("SELECT id FROM slices"), "every run has ended")
        # An attempt whose command line gave up waits for its answers, and blocks its revision meanwhile.
        running = "SELECT id FROM runs WHERE status = 'running' AND recipe <> '' EXCEPT SELECT id FROM submissions"
        assert not sql(running), "a run was left running"
        assert self.statuses[500] == 0, "the server failed, other than for want of its database"
        for table, ids in self.acknowledged.items():
            missing = set(ids) - {stored for (stored,) in sql(f"SELECT id FROM {table}")}
            assert ids and not missing, f"{table}: of {len(ids)} acknowledged, these are missing: {missing}"
        runs = [self.verify_run(*run) for run in sql("SELECT id, key FROM runs WHERE name = 'large' AND recipe <> ''")]
        fired = self.verify_schedules()
        released = sql(self.releases)
        for run, content in released:
            check = server.ok(f"GET /flow-drafts/{self.gated}/check/{run}")
            assert '"good ' in content and check["verdict"]["result"] == "passed", (
                f"the gate let this through: {content}"
            )
            assert check["draftHash"] == json.loads(content)["sha"], "a version went Live on another's pass"
        return {
            "large runs": len(runs),
            "results": dict(sum(runs, Counter())),
            "calls for those cases": self.provider.calls["case"],
            "acknowledged writes, all stored": sum(map(len, self.acknowledged.values())),
            "due times, and firings": (sum(map(len, self.due_times.values())), fired),
            "releases, all earned": len(released),
            "attempts to publish that did not go through": self.refusals,
            "HTTP statuses (0: no answer)": dict(sorted(self.statuses.items())),
        }

    def verify_schedules(self) -> int:
        """A time is made due only once the last is used up, so at most one run may come between the two."""
        runs = int(self.cluster.sql(SCHEDULED_RUNS)[0][0])
        started = [after - before for before, after in itertools.pairwise([*self.due_times["live"], runs])]
        assert max(started) == 1, f"each due time started this many runs: {started}"
        effects = self.provider.calls["/fired"]
        assert 0 < effects <= len(self.due_times["start"]), f"{effects} effects came of fewer due times"
        return runs + effects

    def verify_run(self, run: str, key: str) -> Counter[str]:
        rows = self.cluster.sql(f"SELECT position, outcome FROM executions WHERE run = {key} ORDER BY position")
        report, outcomes = self.servers[0].ok(f"GET /evaluations/export/{run}"), Counter(outcome for _, outcome in rows)
        positions = [int(position) for position, _ in rows]
        assert positions == list(range(self.cases)), f"a case has no result, or several: {report.get('stopReason')}"
        counted = {
            "total": self.cases,
            "passed": outcomes["Pass"],
            "failed": outcomes["Fail"],
            "errored": outcomes["Error"],
        }
        assert (report["status"], report["variants"][0]["cases"]) == ("completed", counted), "totals differ from rows"
        for result in report["results"]:
            answer = answer_to(result["input"], "")
            earned = (answer, "Pass" if answer == result["expected"] else "Fail")
            assert (result["output"], result["result"]) in [earned, (None, "Error")], result
        return outcomes
