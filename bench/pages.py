"""The part that measures how long a server takes to serve each page of a 100,000-case run.

The run has two variants and two repeats, of flows that call no model. Every filter and search is followed to its last
page, first while the run goes on and again when it has ended.
"""

import base64
import statistics
import sys
import time
import urllib.parse
from collections.abc import Iterator
from typing import Any

from measuring import Bench, heading, row
from server import Server, serve

CASES = 100_000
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


def start_run(server: Server, cases: int) -> str:
    rows = (
        f"c{n},Question number {n}: what is in the oven?,{f'number {n}' if n % 1000 else ''}\n" for n in range(cases)
    )
    file = base64.b64encode(("id,input,expected\n" + "".join(rows)).encode()).decode()
    return server.create(
        "/evaluations",
        datasetId=server.create(
            "/datasets/set", name="cases", csvFile=f"data:text/csv;base64,{file},filename:cases.csv"
        ),
        chatflowId=[
            server.create("/chatflows", name="flow", flowData={"steps": [{"reply": {"text": it}}]}) for it in ANSWERS
        ],
        selectedSimpleEvaluators=[server.create("/evaluators", name="contains", type="contains")],
        repeats=2,
    )


def follow(server: Server, run: str, query: dict[str, str]) -> Iterator[tuple[Any, float]]:
    """Yields each page, with its time."""
    position = 0
    while position is not None:
        page, taken = server.call(f"/evaluations/grid/{run}?{urllib.parse.urlencode(query | {'from': position})}")
        position = page["next"]
        yield page, taken


def while_running(server: Server, run: str, cases: int) -> list[float]:
    """Takes turns among the views, five pages a second, as people who watch it would."""
    times: list[float] = []
    walks: dict[str, Iterator[tuple[Any, float]]] = {}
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
    times["One case with its steps"] = [
        server.call(f"/evaluations/{run}?caseId=c{n}")[1] for n in range(0, cases, cases // 20)
    ]
    return times


def of_a_large_run(bench: Bench) -> None:
    with serve(bench.evalgate) as server:
        times = measure(server, CASES)
    heading("Pages", "Requests", "Median ms", "Slowest ms")
    for name, taken in times.items():
        row(name, f"{len(taken):,}", f"{statistics.median(taken):.0f}", f"{max(taken):.0f}")
    slowest = max(max(taken) for taken in times.values())
    bench.target("The slowest page of a large run", f"under {LIMIT_MS} ms", f"{slowest:.0f} ms", slowest < LIMIT_MS)
