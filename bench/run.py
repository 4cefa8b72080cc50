#!/usr/bin/env python3
"""Measures a release build of Evalgate, and promptfoo if it is given, on the same work in one go.

    cargo build --release --bin evalgate --example echo
    python3 bench/run.py [--promptfoo PATH]

Each case is one chat call to an echo server on loopback, and three checks. It needs Linux: it moves itself into a
network namespace with nothing but loopback, because promptfoo posts an event even with telemetry switched off.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from dataclasses import dataclass
from pathlib import Path

SUITE = """\
connections: {echo: {provider: openai, baseUrl: "URL/v1"}}
flow: {steps: [{generate: {model: echo/MODEL}}]}
dataset: cases.csv
concurrency: 64
evaluators:
  - {type: contains}
  - {type: text, operator: StartsWith, value: Question}
  - {type: regex, value: 'number \\d+'}
"""

PROMPTFOO_CONFIG = """\
prompts: ["{{input}}"]
providers: [{id: "openai:chat:MODEL", config: {apiBaseUrl: "URL/v1", apiKey: none}}]
tests: file://cases.csv
defaultTest:
  assert:
    - {type: contains, value: "{{expected}}"}
    - {type: starts-with, value: Question}
    - {type: regex, value: 'number \\d+'}
"""


@dataclass
class Figures:
    wall: float
    cpu: float
    megabytes: float


def calls_so_far(url: str) -> int:
    with urllib.request.urlopen(f"{url}/calls") as reply:
        return int(reply.read())


def measure_once(command: list[str], config: str, url: str, cases: int) -> Figures:
    """Runs the command in a fresh folder, and checks that it passed and made every call."""
    with tempfile.TemporaryDirectory() as folder:
        with Path(folder, "cases.csv").open("w") as dataset:
            dataset.write("input,expected\n")
            dataset.writelines(f"Question number {n}: what is in the oven?,number {n}\n" for n in range(cases))
        Path(folder, "suite.yaml").write_text(config.replace("URL", url))
        switches = {"PROMPTFOO_CONFIG_DIR": folder, "PROMPTFOO_DISABLE_TELEMETRY": "1", "PROMPTFOO_DISABLE_UPDATE": "1"}
        before, started = calls_so_far(url), time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, env=os.environ | switches, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - started
    made = calls_so_far(url) - before - 1
    if status != 0 or made != cases:
        sys.exit(f"{command[0]} ended with status {status} after {made} of {cases} calls")
    return Figures(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def measure(name: str, command: list[str], config: str, url: str, cases: int, rounds: int) -> Figures:
    runs = [measure_once(command, config, url, cases) for _ in range(rounds)]
    median = Figures(*(statistics.median(getattr(run, field) for run in runs) for field in ("wall", "cpu", "megabytes")))
    print(f"| {name} | {median.wall:.2f} | {median.cpu:.2f} | {median.megabytes:.0f} |", flush=True)
    return median


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--promptfoo", type=Path, help="the promptfoo executable")
    parser.add_argument("--release", type=Path, default=Path("target/release"), help="the folder of the release build")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not options.isolated:
        os.execvp("unshare", ["unshare", "--map-root-user", "--net", sys.executable, *sys.argv, "--isolated"])
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)

    release = options.release.resolve()
    with subprocess.Popen([release / "examples/echo"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as echo:
        assert echo.stdout is not None
        url = echo.stdout.readline().strip()

        def evalgate(work: str, cases: int, model: str = "quick", *flags: str) -> Figures:
            command = [str(release / "evalgate"), "run", "suite.yaml", *flags]
            return measure(f"Evalgate, {work}", command, SUITE.replace("MODEL", model), url, cases, options.rounds)

        print("| Work | Wall s | CPU s | Peak MB |\n|---|---|---|---|")
        evalgate("1 case", 1)
        ours = evalgate("1,000 cases", 1_000)
        evalgate("1,000 cases at 200 ms a call (ideal 3.2 s)", 1_000, "slow")
        evalgate("10,000 cases", 10_000)
        evalgate("100,000 cases", 100_000)
        evalgate("5,000 answers of 100 kB, with `--json`", 5_000, "long", "--json")
        if options.promptfoo:
            command = [str(options.promptfoo.absolute()), "eval", "-c", "suite.yaml", "-j", "64", "--no-cache", "--no-table"]
            config = PROMPTFOO_CONFIG.replace("MODEL", "quick")
            theirs = measure("promptfoo, 1,000 cases", command, config, url, 1_000, options.rounds)
            print(f"\nOn 1,000 cases Evalgate takes 1/{theirs.cpu / ours.cpu:.0f} of promptfoo's CPU.")


if __name__ == "__main__":
    main()
