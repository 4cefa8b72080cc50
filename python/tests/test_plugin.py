SUITE = """
flow: {steps: [reply: {text: "%s"}]}
dataset: [{id: rye, input: Do you have rye?, expected: "yes"}]
evaluators: [{type: contains}]
"""


def test_each_suite_passes_fails_or_is_an_error(pytester):
    suites = {"good": SUITE % "yes", "bad": SUITE % "no", "blank": SUITE % "{{ '' }}", "broken": "flwo: 1"}
    for name, text in suites.items():
        (pytester.path / f"{name}.eval.yaml").write_text(text)
    result = pytester.runpytest("--junit-xml=junit.xml", "-rfE")
    result.assert_outcomes(passed=1, failed=1, errors=2)
    result.stdout.fnmatch_lines_random(
        ["FAIL Do you have rye?*", "FAILED bad.eval.yaml::gate*", "*unknown key `flwo`*"]
    )
    assert 'errors="2" failures="1" skipped="0"' in (pytester.path / "junit.xml").read_text()


def test_a_plain_suite_runs_only_when_it_is_named(pytester):
    pytester.makefile(".yaml", suite=SUITE % "yes")
    pytester.runpytest().assert_outcomes()
    pytester.runpytest("suite.yaml").assert_outcomes(passed=1)
    pytester.runpytest("-o", "evalgate_suites=suite.yaml", "-m", "evalgate").assert_outcomes(passed=1)


def test_a_baseline_reaches_the_suite(pytester):
    pytester.makefile(".yaml", suite=SUITE % "yes")
    pytester.runpytest("suite.yaml").assert_outcomes(passed=1)
    pytester.makefile(".yaml", suite=SUITE % "no" + "gate: {threshold: 0, noRegression: any}")
    result = pytester.runpytest("suite.yaml", "--evalgate-baseline=latest")
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["*1 regressed*"])


def test_an_undecided_run_is_an_error_even_where_a_failure_is_expected(pytester):
    pytester.makepyfile("""
        import evalgate, pytest

        @pytest.mark.xfail
        @pytest.mark.parametrize("answer", ["no", ""])
        def test_known_weakness(answer):
            cases = [{"input": "a", "expected": "yes"}]
            evalgate.evaluate(lambda _: answer, cases, [{"type": "exact"}]).assert_passed()
    """)
    result = pytester.runpytest()
    result.assert_outcomes(xfailed=1, errors=1)
    assert result.ret == 1


def test_no_suite_is_dropped_in_silence(pytester):
    (pytester.mkdir("evals") / "top.yaml").write_text(SUITE % "no")
    (pytester.mkdir("evals/deep") / "suite.yaml").write_text(SUITE % "no")
    pytester.runpytest("evals", "evals/deep/suite.yaml").assert_outcomes(failed=1)
    pytester.runpytest("-o", "evalgate_suites=evals/**/*.yaml").assert_outcomes(failed=2)
    pytester.runpytest("-o", "evalgate_suites=a.yaml,").stderr.fnmatch_lines(["*No file matches 'a.yaml,'*"])
