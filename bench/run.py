#!/usr/bin/env python3
"""Measures a release build of Evalgate, beside other tools, and holds it to its targets.

It builds and installs what it needs, then moves into a network namespace with nothing but loopback, because promptfoo
posts an event even with telemetry switched off. It exits 1 if a target is missed. See docs/performance.md.
"""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import agent_cases
import documents
import functions
import growth
import pages
import peers
import running
import serving
import stalls
import traces
import transcripts
from measuring import Bench, heading, row

REPOSITORY = Path(__file__).resolve().parent.parent
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", REPOSITORY / "target")).resolve()
PARTS: dict[str, Callable[[Bench], None]] = {
    "peers": running.beside_peers,
    "agents": agent_cases.beside_peers,
    "functions": functions.beside_peers,
    "size": running.at_size,
    "transcripts": transcripts.growing,
    "traces": traces.beside_phoenix,
    "spans": traces.at_a_million,
    "import": growth.importing,
    "compare": growth.comparing,
    "serve": serving.predictions,
    "stalls": stalls.measure_all,
    "pdf": documents.reading,
    "pages": pages.of_a_large_run,
}
PEERS = {
    "peers": [peers.promptfoo, peers.python],
    "agents": [peers.python],
    "functions": [peers.promptfoo, peers.python],
    "traces": [peers.phoenix],
}
USUAL_PARTS = [part for part in PARTS if part != "pages"]


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)} (default: all but pages)")
    parser.add_argument("--release", type=Path, help="a folder with a release build, to use in place of building one")
    parser.add_argument("--peers", type=Path, default=TARGET / "peers", help="where the other tools are installed")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    options.parts, options.peers = options.parts or USUAL_PARTS, options.peers.resolve()
    if not set(options.parts) <= set(PARTS) or options.rounds < 1:
        parser.error(f"the parts are {', '.join(PARTS)}, and there is at least one round")
    return options


def prepare(options: argparse.Namespace) -> None:
    """All that needs the network."""
    if options.release is None:
        # Built together, the tests' dependencies would give Evalgate features that an installed one lacks.
        for what in (["-p", "evalgate"], ["-p", "evalgate-testkit", "--example", "echo"]):
            subprocess.run(["cargo", "build", "--release", "--locked", *what], cwd=REPOSITORY, check=True)
    for part in options.parts:
        for install in PEERS.get(part, []):
            install(options.peers)


def main() -> None:
    options = read_options()
    if not options.isolated:
        prepare(options)
        os.execvp("unshare", ["unshare", "--map-root-user", "--net", sys.executable, *sys.argv, "--isolated"])
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    release, started = (options.release or TARGET / "release").resolve(), time.perf_counter()
    print(f"{os.cpu_count()} cores, with a load of {os.getloadavg()[0]:.1f} at the start.")
    with subprocess.Popen([release / "examples/echo"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as echo:
        assert echo.stdout is not None
        bench = Bench(release / "evalgate", echo.stdout.readline().decode().strip(), options.peers, options.rounds)
        for part in options.parts:
            PARTS[part](bench)
    heading("Measure", "Target", "Found", "Met")
    for measure, goal, found, is_met in bench.targets:
        row(measure, goal, found, ("yes" if is_met else "NO") if goal else "")
    print(f"\nIt took {time.perf_counter() - started:.0f} s.")
    sys.exit(not all(is_met for *_, is_met in bench.targets))


if __name__ == "__main__":
    main()
