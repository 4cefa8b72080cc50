"""The part that measures what a server adds to a call to the provider."""

import asyncio
import itertools
import json
import re
import statistics
import sys
import time
import urllib.parse
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from measuring import Bench, folder_with_cases, heading, row
from server import Server, serve

CLIENTS = 64
CALL_SECONDS = 0.2
SECONDS = 8
MODEL = "slow"
# The evaluations call other names, so that their calls are counted apart.
EVALUATIONS = {"at 200 ms a call": "slow-evaluated", "as fast as it can": "evaluated"}


async def load(url: str, key: str, body: Callable[[str], object]) -> list[float]:
    """The milliseconds of each request. A client keeps its connection, and asks again as soon as it is answered."""
    address, numbers, times = urllib.parse.urlsplit(url), itertools.count(), []
    head = f"POST {address.path} HTTP/1.1\r\nHost: {address.netloc}\r\nAuthorization: Bearer {key}\r\n"

    async def client(index: int) -> None:
        reader, writer = await asyncio.open_connection(address.hostname, address.port)
        # People do not all ask in the same millisecond.
        await asyncio.sleep(CALL_SECONDS * index / CLIENTS)
        until = time.perf_counter() + SECONDS
        while (started := time.perf_counter()) < until:
            question = f"Question number {next(numbers)}?"
            text = json.dumps(body(question))
            writer.write(f"{head}Content-Type: application/json\r\nContent-Length: {len(text)}\r\n\r\n{text}".encode())
            reply = await reader.readuntil(b"\r\n\r\n")
            length = re.search(rb"(?i)content-length: (\d+)", reply)
            reply += await reader.readexactly(int(length[1]) if length else 0)
            times.append((time.perf_counter() - started) * 1000)
            if not reply.startswith(b"HTTP/1.1 200") or question.encode() not in reply:
                sys.exit(f"{url} did not answer the question:\n{reply.decode()}")
        writer.close()

    await asyncio.gather(*map(client, range(CLIENTS)))
    return times


def percentiles(bench: Bench, work: str, times: list[float]) -> tuple[float, float]:
    bench.expect_calls(work, MODEL, len(times))
    median, p99 = statistics.median(times), statistics.quantiles(times, n=100)[-1]
    row(work, f"{len(times):,}", f"{median:.1f}", f"{p99:.1f}")
    return median, p99


def flow_of(server: Server, model: str) -> str:
    return server.create("/chatflows", name=model, flowData={"steps": [{"generate": {"model": f"echo/{model}"}}]})


def of_the_provider(bench: Bench) -> tuple[float, float]:
    """Begins the table, and returns the median and p99 with no server in between."""

    def chat(question: str) -> object:
        return {"model": MODEL, "messages": [{"role": "user", "content": question}]}

    heading(f"{CLIENTS} clients, 200 ms a call", "Requests", "Median ms", "p99 ms")
    return percentiles(bench, "The provider itself", asyncio.run(load(f"{bench.echo_url}/v1/chat", "none", chat)))


@contextmanager
def server_with_provider(bench: Bench) -> Iterator[Server]:
    settings = {"EVALGATE_ALLOW_HOSTS": urllib.parse.urlsplit(bench.echo_url).netloc, "EVALGATE_RUN_CONCURRENCY": "64"}
    with serve(bench.evalgate, **settings) as server:
        server.create("/credentials", name="echo", provider="openai", baseUrl=f"{bench.echo_url}/v1")
        yield server


def served(bench: Bench, server: Server, direct: tuple[float, float], when: str) -> None:
    def one_round() -> tuple[float, float]:
        flow = flow_of(server, MODEL)
        url = f"{server.url}/api/v1/prediction/{flow}"
        times = asyncio.run(load(url, server.key, lambda question: {"question": question}))
        if (stored := server.call(f"/chatmessage/{flow}?page=1&limit=1")[0]["total"]) != 2 * len(times):
            sys.exit(f"{len(times):,} questions and their answers were stored as {stored:,} messages.")
        return percentiles(bench, f"Served, {when}", times)

    median, p99 = map(statistics.median, zip(*(one_round() for _ in range(bench.rounds))))
    for name, added, goal in [("the median", median - direct[0], 10), ("p99", p99 - direct[1], 50)]:
        bench.target(f"A prediction, {when}: added at {name}", f"under {goal} ms", f"{added:.1f} ms", added < goal)


def predictions(bench: Bench) -> None:
    direct = of_the_provider(bench)
    with server_with_provider(bench) as server, folder_with_cases(10_000) as folder:
        served(bench, server, direct, "idle")
        dataset = server.upload(folder / "cases.csv")[0]["id"]
        checks = [server.create("/evaluators", name="contains", type="contains")]
        for pace, model in EVALUATIONS.items():
            flows = [flow_of(server, model)]
            run = server.create(
                "/evaluations", datasetId=dataset, chatflowId=flows, selectedSimpleEvaluators=checks, repeats=100
            )
            served(bench, server, direct, f"while an evaluation runs {pace}")
            status = server.call(f"/evaluations/grid/{run}?limit=1")[0]["evaluation"]["status"]
            server.call(f"/evaluations/cancel/{run}", {})
            calls, _ = bench.take_calls(model)
            if status != "pending" or calls == 0:
                sys.exit(f"The evaluation did not run all the while: it is {status} after {calls:,} calls.")
            row("That evaluation's own calls", f"{calls:,}", "", "")
