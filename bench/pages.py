#!/usr/bin/env python3
"""Measures how long a release build of the server takes to serve each page of a 100,000-case run.

    cargo build --release --bin evalgate
    python3 bench/pages.py

The run has two variants and two repeats, of flows that call no model. Every filter and search is followed to its last
page, first while the run goes on and again when it has ended. It fails if any request takes 200 ms.
"""

import argparse
import base64
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.parse
import urllib.request
from pathlib import Path

LIMIT_MS = 200
PADDING = "The ovens are lit at four, and the first loaves are out by seven. " * 5
# One case in ten fails in the second variant only, and one in a thousand is an Error in both.
ANSWER = "{{ input }} " + PADDING
ANSWERS = [ANSWER, "{% if '7:' in input %}No idea.{% else %}" + ANSWER + "{% endif %}"]


def views(cases: int) -> list[tuple[str, dict[str, str], int]]:
    """Each with its query, and the number of cases that it must find."""
    return [
        ("All, 200 a page", {"limit": "200"}, cases),
        ("Failures", {"filter": "failures"}, cases // 10),
        ("Errors", {"filter": "errors"}, cases // 1000),
        ("Different", {"filter": "different"}, cases // 10),
        ("Flaky, of which there are none", {"filter": "flaky"}, 0),
        ("A search that finds the last case", {"q": f"NUMBER {cases - 1}:"}, 1),
        ("A search that the store cannot narrow (`ż`)", {"q": "ż"}, 0),
    ]


class Server:
    def __init__(self, url: str, key: str) -> None:
        self.url, self.key = url, key
        self.opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def call(self, path: str, body: object = None) -> tuple[dict, float]:
        """The reply, and the milliseconds until its last byte."""
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(f"{self.url}/api/v1{path}", data, {"Authorization": f"Bearer {self.key}"})
        started = time.perf_counter()
        with self.opener.open(request) as reply:
            text = reply.read()
        taken = (time.perf_counter() - started) * 1000
        return json.loads(text), taken

    def create(self, path: str, **fields: object) -> str:
        return self.call(path, fields)[0]["id"]


def start_run(server: Server, cases: int) -> str:
    rows = (f"c{n},Question number {n}: what is in the oven?,{f'number {n}' if n % 1000 else ''}\n" for n in range(cases))
    file = base64.b64encode(("id,input,expected\n" + "".join(rows)).encode()).decode()
    return server.create(
        "/evaluations",
        datasetId=server.create("/datasets/set", name="cases", csvFile=f"data:text/csv;base64,{file},filename:cases.csv"),
        chatflowId=[server.create("/chatflows", name="flow", flowData={"steps": [{"reply": {"text": it}}]}) for it in ANSWERS],
        selectedSimpleEvaluators=[server.create("/evaluators", name="contains", type="contains")],
        repeats=2,
    )


def follow(server: Server, run: str, query: dict[str, str]):
    """Yields each page, with its time."""
    position = 0
    while position is not None:
        page, taken = server.call(f"/evaluations/grid/{run}?{urllib.parse.urlencode(query | {'from': position})}")
        position = page["next"]
        yield page, taken


def while_running(server: Server, run: str, cases: int) -> list[float]:
    """Takes turns among the views, five pages a second, as people who watch it would."""
    times, walks = [], {}
    while True:
        for name, query, _ in views(cases):
            found = next(walks.get(name, iter([])), None)
            if found is None:
                walks[name] = follow(server, run, query)
                found = next(walks[name])
            if found[0]["evaluation"]["status"] != "pending":
                return times
            times.append(found[1])
            time.sleep(0.2)


def measure(server: Server, cases: int) -> dict[str, list[float]]:
    run = start_run(server, cases)
    early, times = while_running(server, run, cases), {}
    for name, query, wanted in views(cases):
        pages = [(len(page["cases"]), taken) for page, taken in follow(server, run, query)]
        if (found := sum(count for count, _ in pages)) != wanted:
            sys.exit(f"{name}: found {found} cases, not {wanted}")
        times[name] = [taken for _, taken in pages]
    times["Those seven in turn, while the run goes on"] = early
    times["One case with its steps"] = [server.call(f"/evaluations/{run}?caseId=c{n}")[1] for n in range(0, cases, cases // 20)]
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--release", type=Path, default=Path("target/release"), help="the folder of the release build")
    parser.add_argument("--thousands", type=int, default=100, help="of cases")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        evalgate = [str(options.release.resolve() / "evalgate"), "--data-dir", folder]
        key = subprocess.check_output([*evalgate, "admin", "add-key", "--name", "bench"], text=True).strip()
        quiet = os.environ | {"EVALGATE_LOG": "error"}
        with subprocess.Popen([*evalgate, "serve", "--port", "0"], stdout=subprocess.PIPE, text=True, env=quiet) as process:
            assert process.stdout is not None
            try:
                times = measure(Server(process.stdout.readline().split()[-1], key), options.thousands * 1000)
            finally:
                process.terminate()
    print("| Pages | Requests | Median ms | Slowest ms |\n|---|---|---|---|")
    for name, taken in times.items():
        print(f"| {name} | {len(taken):,} | {statistics.median(taken):.0f} | {max(taken):.0f} |")
    if max(max(taken) for taken in times.values()) >= LIMIT_MS:
        sys.exit(f"A page took {LIMIT_MS} ms or more.")


if __name__ == "__main__":
    main()
