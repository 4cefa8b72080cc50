#!/usr/bin/env python3
"""Installs the tools that Evalgate is measured against.

Run by itself, as `python3 bench/peers.py FOLDER`, it installs only promptfoo, and prints the path of its program.
"""

import shlex
import shutil
import subprocess
import sys
from pathlib import Path

PROMPTFOO = "promptfoo@0.126.0"
PYTHON_PACKAGES = ["inspect-ai==0.3.298", "pydantic-evals==2.82.0", "pydantic-ai-slim[openai]==2.82.0", "openai==3.76.1"]
# It does not start with a later OpenTelemetry.
PHOENIX_PACKAGES = ["arize-phoenix==20.26.1", "opentelemetry-sdk==1.44.0", "opentelemetry-exporter-otlp==1.44.0"]
OLDEST_NODE = 22


def install_once(folder: Path, what: str, commands: list[list[str | Path]]) -> None:
    """The mark is written last, so an install that was cut short is done again."""
    mark = folder / "installed"
    if mark.exists() and mark.read_text() == what:
        return
    print(f"Installing {what} in {folder}", file=sys.stderr)
    for command in commands:
        subprocess.run(command, check=True, stdout=sys.stderr)
    mark.write_text(what)


def node(folder: Path) -> Path:
    found = shutil.which("node")
    if found and int(subprocess.check_output([found, "--version"], text=True)[1:].split(".")[0]) >= OLDEST_NODE:
        return Path(found)
    if not shutil.which("micromamba"):
        sys.exit(f"promptfoo needs Node {OLDEST_NODE} or later. Install that, or micromamba, which can fetch it.")
    prefix, package = folder / "node", f"nodejs={OLDEST_NODE}"
    install_once(prefix, package, [["micromamba", "create", "-y", "-q", "-p", prefix, "-c", "conda-forge", package]])
    return prefix / "bin/node"


def promptfoo(folder: Path) -> Path:
    """Its program, tied to a Node that is new enough."""
    runtime, prefix = node(folder), folder / "promptfoo"
    npm = shutil.which("npm", path=runtime.parent) or "npm"
    flags = ["--no-audit", "--no-fund", "--ignore-scripts"]
    install_once(prefix, PROMPTFOO, [[runtime, npm, "install", "--prefix", prefix, *flags, PROMPTFOO]])
    program = prefix / "promptfoo"
    program.write_text(f'#!/bin/sh\nexec {shlex.join([str(runtime), f"{prefix}/node_modules/.bin/promptfoo"])} "$@"\n')
    program.chmod(0o755)
    return program


def virtual_environment(prefix: Path, packages: list[str]) -> Path:
    """Returns the folder of its programs."""
    create: list[str | Path] = [sys.executable, "-m", "venv", prefix]
    install_once(prefix, " ".join(packages), [create, [prefix / "bin/pip", "install", "-q", *packages]])
    return prefix / "bin"


def python(folder: Path) -> Path:
    """An interpreter that has Inspect, pydantic-ai and pydantic-evals."""
    return virtual_environment(folder / "python", PYTHON_PACKAGES) / "python"


def phoenix(folder: Path) -> Path:
    return virtual_environment(folder / "phoenix", PHOENIX_PACKAGES) / "phoenix"


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    print(promptfoo(Path(sys.argv[1]).resolve()))
