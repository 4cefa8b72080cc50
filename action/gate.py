"""Runs the suite, tells the pull request, and exits with the verdict."""

import json
import os
import secrets
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import github
from baseline import baseline_path, suite_key
from comment import update_comment

BAD_INPUT = 2
UNDECIDED = 3
NO_VERDICT = "## Evalgate gave no verdict\n\nThe job's log says why the suite could not be run.\n"
NO_BASELINE = "\nThe base branch has no passing run to compare with yet.\n"


def main() -> int:
    folder = baseline_path().with_name("reports")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    baseline = str(baseline_path()) if baseline_path().exists() else os.environ["FALLBACK_BASELINE"]
    code = run_suite(folder, baseline)
    report = read_report(folder / "report.json")
    if "verdict" in report and (folder / "report.md").exists():
        code = code if code >= 0 else UNDECIDED
        verdict = "undecided" if code == UNDECIDED else report["verdict"]
        summary = (folder / "report.md").read_text(encoding="utf-8") + ("" if baseline else NO_BASELINE)
    else:
        # A flag such as --dry-run exits 0, and has tested nothing.
        code, verdict, summary = BAD_INPUT, "refused", NO_VERDICT
    request = github.pull_request()
    is_baseline = verdict == "passed" and not report.get("partial") and not request
    if is_baseline:
        shutil.copy(folder / "report.json", baseline_path())
    github.set_output("verdict", verdict)
    github.set_output("reports", folder)
    github.set_output("is-baseline", str(is_baseline).lower())
    github.append("GITHUB_STEP_SUMMARY", summary)
    if request and os.environ["COMMENT"].lower() == "true":
        try:
            update_comment(request, suite_key(), summary)
        except OSError as error:
            print(f"::warning::The comment was not updated ({error}). It needs `pull-requests: write`.")
    return code


def run_suite(folder: Path, baseline: str) -> int:
    reports = {"markdown": "report.md", "html": "report.html", "junit": "junit.xml"}
    flags = [f"--{kind}={folder / name}" for kind, name in reports.items()] + shlex.split(os.environ["FLAGS"])
    flags += [f"--baseline={baseline}"] if baseline else []
    # The application under test gets no token, and what it answers is never read as a command to the runner.
    environment = {name: value for name, value in os.environ.items() if name != "TOKEN"}
    pause = secrets.token_hex(16)
    print(f"::stop-commands::{pause}", flush=True)
    with open(folder / "report.json", "wb") as report:
        command = ["evalgate", "run", "--json", *flags, "--", os.environ["SUITE"]]
        code = subprocess.run(command, env=environment, stdout=report, stderr=sys.stdout).returncode
    print(f"\n::{pause}::", flush=True)
    return code


def read_report(path: Path) -> dict[str, Any]:
    try:
        report = json.loads(path.read_bytes())
    except json.JSONDecodeError:
        return {}
    return report if isinstance(report, dict) else {}


if __name__ == "__main__":
    sys.exit(main())
