#!/usr/bin/env python3
"""Makes the store that is kept for a release, and notes what the API reads from it. Usage: make.py PATH_OF_EVALGATE

Never make a released version's store again: it stands for what users have.
"""

import base64
import json
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parents[3] / "stress"))

from cluster import Cluster, Node, asking, scratch_cluster, wait_until  # noqa: E402
from outside import APPLICATION, Outside, request_of, spans_of  # noqa: E402
from provider import Provider  # noqa: E402

SECRET_KEY = "the key of the kept stores, which guards nothing"


def fill(cluster: Cluster, server: Node, provider: Provider) -> list[str]:
    """Returns the paths that read it all."""

    def evalgate(*arguments: str) -> None:
        subprocess.run([cluster.binary, *arguments], env=cluster.settings, cwd=cluster.folder, check=True)

    def settle() -> None:
        wait_until(lambda: not cluster.sql("SELECT id FROM slices"), "the runs have ended")

    evalgate("admin", "add-user", "--email", "owner@bakery.example", "--owner")
    evalgate("admin", "add-user", "--email", "editor@bakery.example", "--role", "Editor")
    server.create("/roles", name="Taster", permissions=["datasets:view"])
    server.create("/credentials", name="fake", provider="openai", baseUrl=provider.url, apiKey="a-kept-key")
    base = server.create("/knowledge", name="shop", sources=[{"name": "hours.md", "text": "# Hours\nWe open at 8."}])
    dataset = server.dataset(["case 1", "crème brûlée 2", "case 10"])
    exact = server.create("/evaluators", name="exact", type="exact")
    judge = server.create("/evaluators", name="polite", type="judge", rubric="Is polite.", model="fake/m")
    labels = base64.b64encode(b"input,answer,label\nOpen?,Yes.,right\nOpen?,Go away.,wrong\n").decode()
    server.ok(f"POST /evaluators/{judge}/labels/import", {"csvFile": f"data:text/csv;base64,{labels},filename:a.csv"})
    flow = server.create("/chatflows", name="bakery", flowData=asking())
    drafts, gate = f"/flow-drafts/{flow}", {"datasetId": dataset, "evaluatorIds": [exact], "threshold": 60}
    server.ok(f"PUT {drafts}/settings", {"publishGate": gate | {"enabled": True}})
    server.create(f"/flow-schedules/{flow}", cron="0 6 * * *", enabled=False, webhookUrl=provider.url)
    searching = {
        "knowledge": "shop",
        "steps": [{"retrieve": {}}, {"generate": {"model": "fake/m", "prompt": "{{ input }}"}}],
    }
    server.ok(f"PUT {drafts}", {"flowData": searching})
    check = server.create(f"{drafts}/check", suite=True)
    settle()
    server.ok(f"POST {drafts}/publish", {})
    server.ok(f"PUT /flow-scoring/{flow}", {"percent": 100, "evaluatorIds": [judge]})
    answer = server.ok(f"POST /prediction/{flow}", {"question": "When do you open?"})["chatMessageId"]
    server.create("/feedback", messageId=answer, rating="THUMBS_DOWN", content="Say the time.")
    notes = server.create("/datasets/set", name="From traffic")
    server.create("/datasets/rows/from-message", datasetId=notes, messageId=answer)
    server.ok(f"PUT {drafts}", {"flowData": asking("bad")})
    run = server.create(f"/flow-suites/{flow}/runs", version="draft")
    settle()
    wait_until(lambda: not cluster.sql("SELECT id FROM live_scores WHERE due IS NOT NULL"), "the answer is scored")
    server.ok("GET /usage")
    lists = "members roles apikey audit credentials knowledge chatflows datasets evaluators evaluations"
    of_flow = "chatflows flow-drafts flow-versions flow-schedules chatmessage feedback executions"
    return [
        *(f"/{name}" for name in lists.split()),
        *(f"/{name}/{flow}" for name in of_flow.split()),
        *(f"/datasets/set/{name}" for name in [dataset, notes]),
        f"/knowledge/{base}/search?q=open",
        f"/evaluators/{judge}/labels",
        f"{drafts}/attempts",
        f"{drafts}/check/{check}",
        f"/evaluations/{run}",
        f"/evaluations/export/{run}",
        "/usage?from=2000-01-01&to=2999-01-01",
    ]


def fill_with_agents(cluster: Cluster, server: Node, provider: Provider) -> list[str]:
    """An application with a released revision, an uploaded run and traces. Returns the paths that read them."""
    outside = Outside(cluster, [server], provider, 1)
    for command in ["check", "publish"]:
        assert outside.command(command, "--revision", "good-1") == 0
    assert outside.command("run") == 0
    variables = {"EVALGATE_SERVER": f"http://127.0.0.1:{server.port}", "EVALGATE_API_KEY": cluster.key}
    subprocess.run([cluster.binary, "upload", "latest"], env=variables, cwd=cluster.folder, check=True)
    server.ok("POST /v1/traces", request_of(spans_of(0) + spans_of(1)))
    [trace, _] = server.ok(f"GET /traces?application={APPLICATION}")
    server.create("/feedback", traceId=trace["id"], rating="THUMBS_DOWN")
    saved = server.create("/datasets/set", name="From traces")
    server.create("/datasets/rows/from-trace", datasetId=saved, traceId=trace["id"])
    runs = [run for (run,) in cluster.sql("SELECT id FROM uploads UNION SELECT run_id FROM attempts WHERE revision <> ''")]
    return [
        f"/traces?application={APPLICATION}",
        f"/applications/{trace['applicationId']}/revisions",
        *(f"/{name}/{trace['applicationId']}" for name in ["chatflows", "flow-versions", "chatmessage", "executions"]),
        f"/datasets/set/{saved}",
        *(f"/evaluations/export/{run}" for run in runs),
    ]


def main() -> None:
    binary = Path(sys.argv[1])
    version = subprocess.check_output([binary, "--version"], text=True).split()[-1]
    with Provider(0) as provider, scratch_cluster(binary, on_postgres=False, SECRET_KEY=SECRET_KEY) as cluster:
        server = cluster.server()
        paths = fill(cluster, server, provider) + fill_with_agents(cluster, server, provider)
        reads = {path: server.ok(f"GET {path}") for path in paths}
        # The budget is the current month's, so it reads differently as time passes.
        next(read for path, read in reads.items() if path.startswith("/usage")).pop("budget")
        subprocess.run([binary, "admin", "backup", HERE / f"{version}.db"], env=cluster.settings, check=True)
        noted = {"secretKey": SECRET_KEY, "apiKey": cluster.key, "reads": reads}
        (HERE / f"{version}.json").write_text(json.dumps(noted, ensure_ascii=False) + "\n")


if __name__ == "__main__":
    main()
