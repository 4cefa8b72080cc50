import json
import os
import sys
from pathlib import Path

import pytest

import evalgate
from evalgate import Counts, Outcome, Verdict

CASES = [
    {"id": "rye", "input": "rye", "expected": "rye", "tags": ["bread"]},
    {"id": "-pie", "input": "<b>pie</b>", "expected": "tart"},
]


def write_suite(**keys):
    flow = {"steps": [{"reply": {"text": "{{ input }}"}}]}
    suite = {"flow": flow, "dataset": CASES, "evaluators": [{"type": "contains"}], **keys}
    Path("suite.yaml").write_text(json.dumps(suite))


def test_a_failed_run_is_returned_and_is_false():
    write_suite()
    report = evalgate.run()
    assert (report.verdict, report.passed, bool(report), report.is_partial) == (Verdict.FAILED, False, False, False)
    assert report.variants[0].cases == Counts(total=2, passed=1, failed=1, errored=0)
    assert report.variants[0].interval.low == report.json["variants"][0]["interval"]["low"]
    assert [result.result for result in report.results] == [Outcome.PASS, Outcome.FAIL]
    with pytest.raises(evalgate.GateFailed, match="<b>pie</b>"):
        report.assert_passed()


def test_a_report_displays_its_failures_as_text():
    write_suite()
    report = evalgate.run()
    assert "1/2 passed" in repr(report) and "tart" in repr(report)
    assert "pie" in report._repr_markdown_() and "<b>pie" not in report._repr_markdown_()


def test_options_reach_the_run():
    write_suite()
    evalgate.run(data_dir="runs")
    part = evalgate.run(tags="bread", labels={"prompt": "v2"}, repeats=2, baseline="latest", data_dir="runs")
    assert part and part.is_partial and len(part.results) == 2
    assert part.json["labels"]["prompt"] == "v2" and part.json["variants"][0]["baseline"]["pairs"]["bothPass"] == 1
    assert [result.case_id for result in evalgate.run(cases=["-pie"], data_dir="runs").results] == ["-pie"]
    assert not Path(".evalgate").exists()


def test_a_case_with_no_evaluator_is_undecided():
    write_suite(
        evaluators=[], dataset=[{"input": "a"}, {"input": "b", "evaluators": [{"type": "exact", "value": "b"}]}]
    )
    report = evalgate.run()
    assert (report.verdict, bool(report), report.results[0].result) == (Verdict.UNDECIDED, False, Outcome.UNSCORED)
    with pytest.raises(evalgate.Undecided):
        report.assert_passed()


@pytest.mark.parametrize(
    ("keys", "options", "message"),
    [
        ({"gate": {"treshold": 90}}, {}, "^suite.yaml:1: .*threshold"),
        ({}, {"tags": []}, "`tags` is empty"),
        ({}, {"tags": "cake"}, "cake"),
        ({}, {"repeats": 0}, "repeats"),
        ({}, {"suite": "missing.yaml"}, "missing.yaml"),
    ],
)
def test_bad_input_raises(keys, options, message):
    write_suite(**keys)
    with pytest.raises(evalgate.InputError, match=message):
        evalgate.run(**options)


def test_a_suites_function_runs_in_this_interpreter():
    Path("app.py").write_text("import sys\nanswer = lambda question: sys.prefix\n")
    write_suite(flow={"steps": [{"function": {"run": "app.py:answer"}}]})
    assert evalgate.run().results[0].output == sys.prefix


@pytest.mark.skipif(os.name == "nt", reason="It needs a shell script.")
@pytest.mark.parametrize("script", ["exit 0", "kill -9 $$", """echo '{"verdict": "passed"}'; exit 3"""])
def test_a_program_that_gives_no_sound_report_is_an_error(script, monkeypatch):
    program = Path("program").resolve()
    program.write_text(f"#!/bin/sh\n{script}\n")
    program.chmod(0o755)
    monkeypatch.setenv("EVALGATE_BINARY", str(program))
    with pytest.raises(evalgate.EvalgateError, match="ended with the code"):
        evalgate.run()
