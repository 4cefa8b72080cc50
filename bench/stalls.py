"""The parts that show that a served call pays neither for long work beside it nor for the size of its workspace."""

import sqlite3
import statistics
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from measuring import Bench, folder_with_cases, heading, row
from server import Server, serve

ROWS = 1_000_000
LONGEST_WAIT_MS = 250
FLOWS = 1_000
CALLS = 3_000
# This is what counts as the same cost.
MOST_CPU = 1.1
QUESTIONS = 200_000
LONGEST_SEARCH_MS = 200
REPLYING = {"steps": [{"reply": {"text": "{{ input }}"}}]}


def waits_during(server: Server, flow: str, work: Callable[[], object]) -> list[float]:
    """The milliseconds of each live answer. The flow calls no model, so all of that time is the server's."""
    is_done = threading.Event()

    def ask() -> list[float]:
        times: list[float] = []
        while not is_done.wait(0.01) or not times:
            times.append(server.call(f"/prediction/{flow}", {"question": "Is there rye?"})[1])
        return times

    with ThreadPoolExecutor() as pool:
        asking = pool.submit(ask)
        try:
            work()
        finally:
            is_done.set()
        return asking.result()


def query(server: Server, statement: str) -> list[tuple[object, ...]]:
    with closing(sqlite3.connect(server.folder / "evalgate.db", timeout=60)) as database, database:
        return database.execute(statement).fetchall()


def beside_long_work(bench: Bench) -> None:
    with serve(bench.evalgate) as server, folder_with_cases(ROWS) as folder:
        live, gated = (server.create("/chatflows", name=name, flowData=REPLYING) for name in ["live", "gated"])
        drafts, contains = f"/flow-drafts/{gated}", server.create("/evaluators", name="contains", type="contains")
        datasets: list[str] = []

        def import_rows() -> None:
            dataset, _ = server.upload(folder / "cases.csv")
            if dataset["rowCount"] != ROWS:
                sys.exit(f"{dataset['rowCount']:,} rows were stored, not {ROWS:,}.")
            datasets.append(dataset["id"])

        def gate() -> None:
            settings = {"enabled": True, "datasetId": datasets[0], "evaluatorIds": [contains]}
            server.call(f"{drafts}/settings", {"publishGate": settings}, "PUT")
            server.call(drafts, {"flowData": {"steps": [{"reply": {"text": "{{ input }}!"}}]}}, "PUT")
            check = server.create(f"{drafts}/check", suite=True)
            # A run gives way to traffic, so its million cases would take most of an hour.
            while query(server, "SELECT count(*) < 10000 FROM executions") == [(1,)]:
                time.sleep(1)
            server.call(f"{drafts}/check/{check}?limit=1")
            server.call(f"{drafts}/check/{check}", method="DELETE")
            while query(server, "SELECT id FROM slices"):
                time.sleep(0.2)
            if not server.call(drafts)[0]["publishGate"]["block"]:
                sys.exit("A check that was stopped opened the gate.")

        def connect() -> None:
            server.create("/credentials", name="spare", provider="openai", baseUrl="https://models.example/v1")

        def delete() -> None:
            server.call(f"/datasets/set/{datasets[0]}", method="DELETE")
            server.call(f"/chatflows/{gated}", method="DELETE")
            while query(server, "SELECT id FROM dataset_rows LIMIT 1"):
                time.sleep(0.2)

        heading(f"Live answers, with {ROWS:,} rows", "Seconds", "Answers", "Median ms", "Slowest ms")
        phases = {"imported": import_rows, "gated on": gate, "kept, as a connection is made": connect}
        for name, work in (phases | {"deleted": delete}).items():
            started = time.perf_counter()
            times = waits_during(server, live, work)
            seconds, slowest = time.perf_counter() - started, max(times)
            row(name, f"{seconds:.0f}", f"{len(times):,}", f"{statistics.median(times):.1f}", f"{slowest:.0f}")
            measure, goal = f"The slowest live answer while {ROWS:,} rows are {name}", f"at most {LONGEST_WAIT_MS} ms"
            bench.target(measure, goal, f"{slowest:.0f} ms", slowest <= LONGEST_WAIT_MS)


def cpu_of_a_call(server: Server) -> float:
    """In milliseconds, for a call by the flow's name."""
    chat = {"model": "flow 0", "messages": [{"role": "user", "content": "Is there rye?"}]}
    before = server.cpu_seconds()
    for _ in range(CALLS):
        if server.call("/chat/completions", chat, root="/v1")[0]["choices"][0]["message"]["content"] != "Is there rye?":
            sys.exit("The flow did not answer the question.")
    return (server.cpu_seconds() - before) * 1000 / CALLS


def among_many_flows(bench: Bench) -> None:
    with serve(bench.evalgate) as alone, serve(bench.evalgate) as crowded:
        for server, flows in [(alone, 1), (crowded, FLOWS)]:
            for number in reversed(range(flows)):
                server.create("/chatflows", name=f"flow {number}", flowData=REPLYING)
        rounds = [(cpu_of_a_call(alone), cpu_of_a_call(crowded)) for _ in range(bench.rounds)]
    one, many = map(statistics.median, zip(*rounds, strict=True))
    heading("A served call", "CPU ms")
    row("With one flow", f"{one:.2f}")
    row(f"With {FLOWS:,} flows", f"{many:.2f}")
    measure = f"A served call with {FLOWS:,} flows, against one: CPU"
    bench.target(measure, f"at most {MOST_CPU}×", f"{many / one:.2f}×", many / one <= MOST_CPU)


def searching_questions(bench: Bench) -> None:
    with serve(bench.evalgate) as server:
        flow = server.create("/chatflows", name="live", flowData=REPLYING)
        server.call(f"/prediction/{flow}", {"question": "Is there rye?"})
        for table in ["recordings", "messages"]:
            changes = {"id": "id || n", "created": "created - n", "number": "number + 2 * n"}
            changes |= {column: f"{column} || n" for column in ["recording_id", "chat_id"]}
            columns = [str(name) for (name,) in query(server, f"SELECT name FROM pragma_table_info('{table}')")]
            copies = ", ".join(changes.get(column, f'"{column}"') for column in columns)
            numbers = f"numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {QUESTIONS})"
            query(server, f"WITH RECURSIVE {numbers} INSERT INTO {table} SELECT {copies} FROM numbers, {table}")
        times: list[float] = []
        cursor: str | None = ""
        while cursor is not None:
            page, taken = server.call(f"/flow-drafts/{flow}/check/history?q=spelt{cursor and '&cursor=' + cursor}")
            if page["items"]:
                sys.exit("The search found a question that does not match.")
            times.append(taken)
            cursor = page["nextCursor"]
    heading(f"A search with no match among {QUESTIONS:,} questions", "Requests", "Median ms", "Slowest ms")
    row("To its last page", len(times), f"{statistics.median(times):.0f}", f"{max(times):.0f}")
    goal = f"under {LONGEST_SEARCH_MS} ms"
    bench.target("A search for a question: each request", goal, f"{max(times):.0f} ms", max(times) < LONGEST_SEARCH_MS)


def measure_all(bench: Bench) -> None:
    beside_long_work(bench)
    among_many_flows(bench)
    searching_questions(bench)
