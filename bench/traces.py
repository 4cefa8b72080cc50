"""The parts that take in traces: beside Phoenix, and until a million spans are stored."""

import itertools
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import otlp
import peers
import serving
from measuring import Bench, Figures, environment, figures_heading, heading, median_row, row
from server import Server, serve

TRACES = 2_000
TRACES_PER_REQUEST = 100
MANY_TRACES = 333_400
PAGE_MS = 200
# The benchmark has a network namespace to itself.
PHOENIX_PORT = 6006


@dataclass
class PageTimes:
    name: str
    # The first read finds a part of an index on the disk, if the system has not kept it in memory.
    first: float
    megabytes_from_disk: float
    later: list[float]


def export(server: Server, body: bytes) -> None:
    headers = {"Content-Type": "application/x-protobuf", "Authorization": f"Bearer {server.key}"}
    request = urllib.request.Request(f"{server.url}/v1/traces", body, headers)
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
        if rejection := reply.read():
            sys.exit(f"Spans were rejected: {rejection!r}")


def batches(start: int, end: int) -> Iterator[bytes]:
    """A new revision comes every 100,000 traces."""
    for first in range(start, end, TRACES_PER_REQUEST):
        yield otlp.request(range(first, first + TRACES_PER_REQUEST), f"a{first // 100_000}")


def stored_spans(database: Path) -> int:
    with closing(sqlite3.connect(f"file:{database}?mode=ro", uri=True, timeout=60)) as connection:
        return int(connection.execute("SELECT count(*) FROM spans").fetchone()[0])


def wait_until(holds: Callable[[], bool], what: str) -> None:
    deadline = time.monotonic() + 600
    while not holds():
        if time.monotonic() > deadline:
            sys.exit(f"Gave up waiting until {what}.")
        time.sleep(0.1)


@contextmanager
def phoenix(bench: Bench) -> Iterator[Server]:
    def is_up() -> bool:
        if process.poll() is not None:
            sys.exit(f"Phoenix did not start:\n{Path(folder, 'log').read_text()[-2000:]}")
        with suppress(OSError), urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{url}/healthz"):
            return True
        return False

    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w") as log:
        settings = {"WORKING_DIR": folder, "HOST": "127.0.0.1", "PORT": str(PHOENIX_PORT), "TELEMETRY_ENABLED": "false"}
        variables = environment(Path(folder)) | {f"PHOENIX_{name}": value for name, value in settings.items()}
        url = f"http://127.0.0.1:{PHOENIX_PORT}"
        with subprocess.Popen([peers.phoenix(bench.peers), "serve"], env=variables, stdout=log, stderr=log) as process:
            try:
                wait_until(is_up, "Phoenix is up")
                yield Server(url, "none", process.pid, Path(folder))
            finally:
                process.kill()


def take_in(server: Server, database: str) -> Figures:
    """From the first request until the database has every span. Starting the server is not counted."""
    bodies, wanted = list(batches(0, TRACES)), TRACES * otlp.SPANS_PER_TRACE
    started, cpu_before = time.perf_counter(), server.cpu_seconds()
    for body in bodies:
        export(server, body)
    wait_until(lambda: stored_spans(server.folder / database) == wanted, f"{wanted:,} spans are stored")
    return Figures(time.perf_counter() - started, server.cpu_seconds() - cpu_before, server.peak_megabytes())


def beside_phoenix(bench: Bench) -> None:
    def one_round() -> Figures:
        with serve(bench.evalgate) as server:
            figures = take_in(server, "evalgate.db")
            [last] = server.call(f"/traces?application={otlp.SERVICE}&limit=1")[0]["data"]
            if not (last["output"] and last["toolCalls"] and last["usage"]["costUsd"]):
                sys.exit(f"A trace lacks its answer, its tool call or its cost: {last}")
        return figures

    figures_heading()
    ours = median_row("Evalgate, 2,000 traces", [one_round() for _ in range(bench.rounds)])
    with phoenix(bench) as server:
        theirs = median_row("Phoenix, 2,000 traces", [take_in(server, "phoenix.db")])
    bench.share("CPU for storing 2,000 traces, against Phoenix", ours.cpu, theirs.cpu, 50)
    bench.target("Memory for storing 2,000 traces", "under 100 MB", f"{ours.megabytes:.0f} MB", ours.megabytes < 100)


def page_times(server: Server) -> Iterator[PageTimes]:
    """Each page is read once and then five times, and must find as many records as there are."""
    traces = f"/traces?application={otlp.SERVICE}&limit=25"
    [newest] = server.call(f"/traces?application={otlp.SERVICE}&limit=1")[0]["data"]
    flow, old = newest["applicationId"], server.call(f"/traces/{otlp.trace_id(7).hex()}")[0]
    messages = f"/chatmessage/{flow}?order=DESC&limit=25"
    server.create("/feedback", messageId=old["messageId"], rating="THUMBS_DOWN")
    for name, path, total in [
        ("The applications", "/chatflows?type=APPLICATION&limit=25", 1),
        ("The newest traces", traces, MANY_TRACES),
        ("The oldest traces", f"{traces}&page={MANY_TRACES // 25}", MANY_TRACES),
        ("The traces of a revision", f"{traces}&revision=a1", 100_000),
        ("The traces of a conversation", f"{traces}&sessionId={old['sessionId']}", 4),
        ("One trace", f"/traces/{old['id']}", None),
        ("The newest messages", messages, 2 * MANY_TRACES),
        ("The oldest messages", f"{messages}&page={2 * MANY_TRACES // 25}", 2 * MANY_TRACES),
        ("The messages since a date", f"{messages}&startDate=2020-01-01", 2 * MANY_TRACES),
        ("The messages of a conversation", f"{messages}&chatId={old['sessionId']}", 8),
        ("The answers that were rated down", f"{messages}&feedbackType=THUMBS_DOWN", 2),
        ("The newest executions", f"/executions/{flow}?limit=25", MANY_TRACES),
    ]:
        read_before = server.megabytes_from_disk()
        page, first = server.call(path)
        if (found := page.get("total")) != total:
            sys.exit(f"{name}: found {found}, not {total}.")
        yield PageTimes(
            name, first, server.megabytes_from_disk() - read_before, [server.call(path)[1] for _ in range(5)]
        )
    read_before, times = server.megabytes_from_disk(), list(search_times(server, flow))
    name = f"Each of the {len(times)} requests of a search that finds the oldest trace"
    yield PageTimes(name, max(times), server.megabytes_from_disk() - read_before, list(search_times(server, flow)))


def search_times(server: Server, flow: str) -> Iterator[float]:
    cursor, found = "", 0
    while cursor is not None:
        page, taken = server.call(f"/chatmessage/{flow}/search?search=ORDER+0000000{cursor and f'&cursor={cursor}'}")
        cursor, found = page["nextCursor"], found + len(page["items"])
        yield taken
    if found != 2:
        sys.exit(f"The search found {found} messages, not 2.")


def pour(server: Server, until: threading.Event) -> float:
    """Sends traces as fast as they are taken, and returns the spans a second."""
    started, bodies, sent = time.perf_counter(), batches(MANY_TRACES, 10 * MANY_TRACES), 0
    for body in itertools.takewhile(lambda _: not until.is_set(), bodies):
        export(server, body)
        sent += TRACES_PER_REQUEST * otlp.SPANS_PER_TRACE
    return sent / (time.perf_counter() - started)


def at_a_million(bench: Bench) -> None:
    with serving.server_with_provider(bench) as server:
        started, spans = time.perf_counter(), MANY_TRACES * otlp.SPANS_PER_TRACE
        for body in batches(0, MANY_TRACES):
            export(server, body)
        figures = Figures(time.perf_counter() - started, server.cpu_seconds(), server.peak_megabytes())
        if (found := stored_spans(server.folder / "evalgate.db")) != spans:
            sys.exit(f"{found:,} spans were stored, not {spans:,}.")
        figures_heading()
        median_row(f"Storing {spans:,} spans", [figures])

        heading("Pages, with those spans stored", "First read, ms", "MB from disk", "Then median ms", "Slowest ms")
        pages = list(page_times(server))
        for page in pages:
            cells = page.first, page.megabytes_from_disk, statistics.median(page.later), max(page.later)
            row(page.name, *(f"{cell:.0f}" for cell in cells))
        slowest, coldest = max(max(page.later) for page in pages), max(pages, key=lambda page: page.first)
        measure = "The slowest page at 1,000,000 spans"
        bench.target(f"{measure}, from the file cache", f"under {PAGE_MS} ms", f"{slowest:.0f} ms", slowest < PAGE_MS)
        taken = f"{coldest.first:.0f} ms, with {coldest.megabytes_from_disk:.0f} MB from disk"
        bench.target(f"{measure}, at its first read", f"under {PAGE_MS} ms", taken, coldest.first < PAGE_MS)

        direct, is_over = serving.of_the_provider(bench), threading.Event()
        with ThreadPoolExecutor(1) as pool:
            pouring = pool.submit(pour, server, is_over)
            try:
                serving.served(bench, server, direct, "while traces pour in")
            finally:
                is_over.set()
        row("Spans stored a second meanwhile", f"{pouring.result():,.0f}", "", "")
