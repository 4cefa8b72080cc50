#!/usr/bin/env python3
"""Times one run with one worker and with four, against a model that takes 200 ms. It fails below 3.5 times as fast."""

import argparse
import time
from pathlib import Path

from cluster import asking, scratch_cluster, wait_until
from provider import Provider


def seconds_with(workers: int, binary: Path, cases: int) -> float:
    with Provider(0.2) as provider, scratch_cluster(binary, on_postgres=True) as cluster:
        server = cluster.server("--no-worker")
        for _ in range(workers):
            cluster.worker()
        server.connect(provider.url)
        chosen = {
            "datasetId": server.dataset([f"case {number}" for number in range(cases)]),
            "chatflowId": [server.create("/chatflows", name="flow", flowData=asking())],
            "selectedSimpleEvaluators": [server.create("/evaluators", name="exact", type="exact")],
        }
        started = time.monotonic()
        run = server.create("/evaluations", **chosen)
        wait_until(lambda: server.ok("GET /evaluations")[0]["status"] != "pending", "the run has ended")
        seconds = time.monotonic() - started
        counts = server.ok(f"GET /evaluations/export/{run}")["variants"][0]["cases"]
        assert counts["passed"] + counts["failed"] == provider.calls["case"] == cases, (counts, provider.calls)
    print(f"{workers} × 8 calls at once: {seconds:.1f} s (ideal {cases * 0.2 / 8 / workers:.1f} s)")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--cases", type=int, default=5000)
    options = parser.parse_args()
    ratio = seconds_with(1, options.binary, options.cases) / seconds_with(4, options.binary, options.cases)
    print(f"Four workers are {ratio:.2f} times as fast as one.")
    raise SystemExit(ratio < 3.5)


if __name__ == "__main__":
    main()
