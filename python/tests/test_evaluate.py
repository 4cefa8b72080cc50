import asyncio
import dataclasses
import os
import threading
from pathlib import Path

import pandas
import pytest
from IPython.core.interactiveshell import InteractiveShell

import evalgate
from evalgate import Outcome, Verdict

CASES = [{"input": "rye", "expected": "RYE"}, {"input": "bun", "expected": "BUN"}]
EXACT = [{"type": "exact"}]


def test_a_closure_is_called_in_this_process_and_leaves_only_the_store():
    asked = []
    report = evalgate.evaluate(lambda question: asked.append(question) or question.upper(), CASES, EXACT)
    assert report.passed and report.name == "lambda" and sorted(asked) == ["bun", "rye"]
    assert os.listdir() == [".evalgate"]


def test_a_notebook_awaits_its_own_function_and_displays_the_report(tmp_path):
    shell = InteractiveShell(ipython_dir=str(tmp_path))
    shell.user_ns.update(cases=CASES, evaluators=EXACT)
    shell.run_cell("import asyncio, evalgate\nasync def shout(text):\n await asyncio.sleep(0)\n return text.upper()")
    report = shell.run_cell("await asyncio.sleep(0)\nevalgate.evaluate(shout, cases, evaluators)").result
    assert report.passed
    assert "2/2 passed" in shell.display_formatter.format(report)[0]["text/markdown"]


def test_every_run_awaits_on_the_same_loop():
    loops = set()

    async def answer(question):
        loops.add(asyncio.get_running_loop())
        return question.upper()

    assert evalgate.evaluate(answer, CASES, EXACT) and evalgate.evaluate(answer, CASES, EXACT)
    assert len(loops) == 1


def test_cases_are_asked_side_by_side():
    everyone = threading.Barrier(40, timeout=30)
    cases = [{"input": str(number), "expected": str(number)} for number in range(40)]
    assert evalgate.evaluate(lambda question: [everyone.wait(), question][1], cases, EXACT, concurrency=40)


def test_an_agent_gets_its_mocks_and_has_its_calls_checked():
    @dataclasses.dataclass
    class Reply:
        answer: str
        toolCalls: list

    def agent(question, context):
        return Reply(context["toolMocks"][0]["result"], [{"name": "lookup", "arguments": {"id": question}}])

    cases = [{"input": "7", "expected": "sent", "toolMocks": [{"name": "lookup", "result": "sent"}]}]
    checks = [*EXACT, {"type": "toolCalls", "value": [{"name": "lookup", "arguments": {"id": "8"}}]}]
    (result,) = evalgate.evaluate(agent, cases, checks, uses_mocks=True).results
    assert [score.result for score in result.scores] == [Outcome.PASS, Outcome.FAIL]
    assert result.tool_calls[0]["arguments"] == {"id": "7"}


def raises(question):
    raise KeyError("oven")


async def exits(question):
    raise SystemExit("closed")


@pytest.mark.parametrize(
    ("function", "error"),
    [
        (raises, "KeyError: 'oven'"),
        (exits, "SystemExit: closed"),
        (lambda question: {1}, "a set, which cannot be written"),
    ],
)
def test_a_function_that_breaks_gives_errors(function, error):
    report = evalgate.evaluate(function, CASES, EXACT, gate={"threshold": 0})
    assert report.verdict is Verdict.UNDECIDED and error in report.results[0].error


def test_a_function_that_hangs_gives_errors():
    released = threading.Event()
    report = evalgate.evaluate(lambda question: released.wait(), CASES, EXACT, timeoutSeconds=1)
    released.set()
    assert [result.result for result in report.results] == [Outcome.ERROR] * 2


def test_an_evaluator_must_give_a_verdict():
    report = evalgate.evaluate(str.upper, CASES, [lambda case: "yes"])
    assert report.verdict is Verdict.UNDECIDED


def test_a_data_frame_goes_in_and_comes_out():
    def length(case):
        return {"pass": True, "score": len(case["answer"]) / 10}

    frame = pandas.DataFrame({"question": ["rye", "bun"], "expected": ["RYE", None], "day": pandas.Timestamp(0)})
    checks = [*EXACT, {"type": "exact", "value": "BUN"}, {"run": length, "required": True}]
    rows = pandas.DataFrame(evalgate.evaluate(str.upper, frame, checks).rows())
    assert rows[["output", "result: exact", "result: exact (2)", "score: length"]].values.tolist() == [
        ["RYE", "Pass", "Fail", 0.3],
        ["BUN", "Error", "Pass", 0.3],
    ]


def test_runs_of_one_name_are_compared():
    Path("cases.csv").write_text("input,expected\nrye,RYE\n")
    evalgate.evaluate(str.upper, "cases.csv", EXACT, name="shop/bread")
    evalgate.evaluate(str.lower, "cases.csv", EXACT, name="shop bread")
    report = evalgate.evaluate(str.lower, Path("cases.csv"), EXACT, name="shop/bread", baseline="latest")
    assert len(report.json["variants"][0]["baseline"]["regressed"]) == 1


def test_two_runs_of_one_name_never_share_a_suite():
    def nested(question):
        return evalgate.evaluate(str.upper, CASES, EXACT, name="nested").text

    assert "Another evaluation named nested" in evalgate.evaluate(nested, CASES, EXACT).results[0].error


@pytest.mark.parametrize(
    ("cases", "settings", "message"),
    [
        ([], {}, "no cases"),
        (["rye"], {}, "must be a list of dictionaries"),
        (CASES[0], {}, "must be a list"),
        (CASES, {"threshold": 90}, "^unknown key `threshold`"),
        (CASES, {"flow": "flow.yaml"}, "call `run`"),
    ],
)
def test_bad_input_raises(cases, settings, message):
    with pytest.raises(evalgate.InputError, match=message):
        evalgate.evaluate(str.upper, cases, EXACT, **settings)
    assert not list(Path().glob(".evalgate-*"))
