#!/usr/bin/env python3
"""Injects faults during a large run and live traffic, then checks that nothing was lost and no gate opened wrongly.

The seed fixes which faults come in which order. What each one interrupts is up to the machine. Linux only.
"""

import argparse
import random
import resource
import signal
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import partial
from pathlib import Path

import accounting
from cluster import Cluster, Node, scratch_cluster, wait_until
from outside import Outside
from provider import FAULTS, Provider
from proxy import DatabaseProxy
from workload import Workload

TAKEOVER_SECONDS = 3
RECOVERY_SECONDS = 30


def crash(node: Node) -> None:
    node.kill()
    node.start()


def pause(worker: Node) -> None:
    worker.process.send_signal(signal.SIGSTOP)
    time.sleep(TAKEOVER_SECONDS + 2.5)
    worker.process.send_signal(signal.SIGCONT)


def fill_space(server: Node) -> None:
    """Every write to a file fails, the log's too."""
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
    time.sleep(2)
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))


def misbehave(provider: Provider, fault: str) -> None:
    provider.faults = [fault] * 6
    wait_until(lambda: not provider.faults, "the provider is called")


def lose_commits(proxy: DatabaseProxy) -> None:
    proxy.drop_commits(5)
    wait_until(lambda: proxy.commits_to_drop == 0, "five transactions have committed")


def silence(proxy: DatabaseProxy, servers: list[Node]) -> None:
    def writes(server: Node) -> bool:
        return server.call("POST /datasets/set", {"name": "after a silence"})[0] == 200

    proxy.fall_silent()
    started = time.monotonic()
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda server: wait_until(partial(writes, server), "a server writes again"), servers))
    seconds = time.monotonic() - started
    assert seconds < RECOVERY_SECONDS, f"the servers took {seconds:.0f} s to get over a silence"


def network_faults(proxy: DatabaseProxy, servers: list[Node]) -> dict[str, Callable[[], object]]:
    return {
        "network: reset": proxy.reset,
        "network: silence": partial(silence, proxy, servers),
        "network: no answer to a COMMIT": partial(lose_commits, proxy),
    }


def start(
    cluster: Cluster, on_postgres: bool, chance: random.Random
) -> tuple[list[Node], dict[str, Callable[[], object]]]:
    """Returns the servers, and the faults that can befall the processes."""
    if not on_postgres:
        server = cluster.server()
        return [server], {
            "kill the server": partial(crash, server),
            "fill the store's space": partial(fill_space, server),
        }
    servers, workers = [cluster.server("--no-worker") for _ in range(2)], [cluster.worker() for _ in range(2)]
    return servers, {
        "kill a server": lambda: crash(chance.choice(servers)),
        "kill a worker": lambda: crash(chance.choice(workers)),
        "pause a worker": lambda: pause(chance.choice(workers)),
        "crash PostgreSQL": partial(cluster.postgres, "restart"),
    }


def repeat(step: Callable[[], None], until: threading.Event) -> None:
    while not until.is_set():
        step()


def inject(
    cluster: Cluster, provider: Provider, proxy: DatabaseProxy | None, options: argparse.Namespace
) -> dict[str, object]:
    if proxy:
        address = cluster.postgres_url.replace(f":{cluster.postgres_port}/", f":{proxy.port}/")
        cluster.settings["EVALGATE_DATABASE_URL"] = address
    chance, is_over = random.Random(options.seed), threading.Event()
    servers, faults = start(cluster, options.database == "postgres", chance)
    # Dealt like cards, so that even a short run meets every kind. Processes get the larger share.
    deck = list(faults)
    faults |= {f"provider: {fault}": partial(misbehave, provider, fault) for fault in FAULTS}
    faults |= network_faults(proxy, servers) if proxy else {}
    deck += faults
    dealt = [name for _ in range(options.faults) for name in chance.sample(deck, len(deck))][: options.faults]
    workload = Workload(cluster, servers, provider, options.cases, options.seed)
    outside = Outside(cluster, servers, provider, options.seed)
    steps = [workload.talk, workload.talk, workload.release, outside.trace, outside.release]
    with ThreadPoolExecutor(len(steps)) as pool:
        users = [pool.submit(repeat, step, is_over) for step in steps]
        try:
            for name in dealt:
                workload.keep_busy()
                time.sleep(chance.uniform(0.3, 1.5))
                faults[name]()
            provider.delay = 0
            wait_until(lambda: cluster.sql(workload.releases), "a good draft is released")
            wait_until(outside.has_released, "a good revision is released")
        finally:
            is_over.set()
        for user in users:
            user.result()
    figures = {"faults": dict(sorted(Counter(dealt).items()))} | workload.verify() | outside.verify()
    figures["answers in the usage, with kills"] = accounting.never_doubled(cluster, provider)
    figures["calls counted exactly, with none"] = accounting.exact(cluster, servers[0], provider, proxy)
    assert all(node.process.poll() is None for node in cluster.nodes), "a process ended by itself"
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("database", choices=["sqlite", "postgres"])
    parser.add_argument("--faults", type=int, default=104)
    parser.add_argument("--cases", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    settings = {"TAKEOVER_SECONDS": str(TAKEOVER_SECONDS), "TIMEOUT_SECONDS": "5", "CHECK_KEEP_MINUTES": "1000"}
    with (
        Provider(0.2) as provider,
        scratch_cluster(options.binary, options.database == "postgres", **settings) as cluster,
        DatabaseProxy(cluster.postgres_port) if cluster.postgres_url else nullcontext() as proxy,
    ):
        try:
            figures = inject(cluster, provider, proxy, options)
        except BaseException:
            causes = Counter(line.partition('"message"')[2][:300] for line in cluster.log().splitlines())
            print("The log's commonest lines:", *causes.most_common(20), sep="\n")
            raise
    for name, figure in figures.items():
        print(f"{name}: {figure}")


if __name__ == "__main__":
    main()
