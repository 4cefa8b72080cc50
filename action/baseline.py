"""Names the cache entries that can hold a suite's baseline: first the base commit's, and then its branch's latest."""

import hashlib
import os
from pathlib import Path

import github


def short_hash(text: str) -> str:
    """A key may not hold every character, and one branch's name can be the start of another's."""
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def suite_key() -> str:
    return short_hash(os.environ["SUITE"] + os.environ.get("NAME", ""))


def baseline_path() -> Path:
    return github.own_folder() / suite_key() / "baseline.json"


def main() -> None:
    request = github.pull_request()
    base = request["base"] if request else {"ref": os.environ["GITHUB_REF_NAME"], "sha": os.environ["GITHUB_SHA"]}
    branch_prefix = f"evalgate-baseline-{suite_key()}-{short_hash(base['ref'])}-"
    github.set_output("path", baseline_path())
    github.set_output("branch-prefix", branch_prefix)
    github.set_output("commit-prefix", f"{branch_prefix}{base['sha']}-")


if __name__ == "__main__":
    main()
