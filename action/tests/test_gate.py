import json
from pathlib import Path

import pytest


@pytest.fixture
def gate(step, tmp_path):
    def run(answer, commit=None, **variables):
        suite = {
            "flow": {"steps": [{"reply": {"text": answer}}]},
            "dataset": [{"id": name, "input": name, "expected": "yes"} for name in ["rye", "bun"]],
            "evaluators": [{"type": "contains"}],
        }
        (tmp_path / "suite.yaml").write_text(json.dumps(suite))
        return step("gate.py", commit, **variables)

    return run


def test_a_pull_request_is_compared_with_its_base_in_one_comment(gate, github):
    ran, outputs = gate("yes")
    assert (ran.returncode, outputs["is-baseline"], github.comments) == (0, "true", []), ran.stderr
    ran, outputs = gate("no", "c1")
    assert (ran.returncode, outputs["verdict"]) == (1, "failed")
    assert "2 regressed" in github.comments[0]["body"] and Path(outputs["reports"], "junit.xml").exists()
    github.head = "c2"
    ran, outputs = gate("yes", "c2")
    assert (ran.returncode, outputs["is-baseline"]) == (0, "false")
    (comment,) = github.comments
    assert "2/2" in comment["body"] and comment["body"].endswith("c2.")


def test_a_pull_request_looks_for_the_key_that_its_base_saved(step):
    push, request = step("baseline.py")[1], step("baseline.py", "c1", GITHUB_REF_NAME="7/merge", GITHUB_SHA="m")[1]
    assert push == request
    for other in [{"GITHUB_REF_NAME": "main-2"}, {"SUITE": "other.yaml"}]:
        assert not step("baseline.py", **other)[1]["commit-prefix"].startswith(push["branch-prefix"])


@pytest.mark.parametrize(
    ("answer", "flags", "code", "verdict"),
    [("no", "", 1, "failed"), ("{{ '' }}", "", 3, "undecided"), ("yes", "--case rye", 0, "passed")],
)
def test_only_a_whole_pass_becomes_the_baseline(gate, answer, flags, code, verdict):
    ran, outputs = gate(answer, FLAGS=flags)
    assert (ran.returncode, outputs["verdict"], outputs["is-baseline"]) == (code, verdict, "false")


@pytest.mark.parametrize("variables", [{"SUITE": "suite.yaml", "FLAGS": "--dry-run"}, {"FALLBACK_BASELINE": "gone"}])
def test_a_run_with_no_verdict_fails_and_takes_the_green_comment_away(gate, github, variables):
    gate("yes", "c1")
    ran, outputs = gate("yes", "c1", **variables)
    (comment,) = github.comments
    assert (ran.returncode, outputs["verdict"]) == (2, "refused") and "gave no verdict" in comment["body"]


def test_its_own_comment_is_found_among_other_peoples(gate, github):
    gate("yes", "c1")
    own = github.comments.pop()
    github.comments += [{"id": number, "user": {"login": "someone"}, "body": own["body"]} for number in range(150)]
    github.comments.append({**own, "id": 150})
    gate("no", "c1")
    assert [comment["body"] != own["body"] for comment in github.comments] == [False] * 150 + [True]


def test_an_earlier_commit_leaves_the_comment_alone(gate, github):
    ran, _ = gate("yes", "c0")
    assert (ran.returncode, github.comments) == (0, [])


@pytest.mark.parametrize(("answer", "code"), [("yes", 0), ("no", 1)])
def test_a_token_that_cannot_comment_leaves_the_verdict_as_it_is(gate, github, tmp_path, answer, code):
    github.may_write = False
    ran, _ = gate(answer, "c1")
    assert ran.returncode == code and "::warning::" in ran.stdout
    assert "no passing run to compare with" in (tmp_path / "summary").read_text()
