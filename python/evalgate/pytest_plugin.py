"""Makes a suite a pytest test. An undecided run is an error, and is never skipped or expected to fail."""

from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import pytest

from ._errors import EvalgateError, GateFailed
from ._report import Verdict
from ._running import run

USUAL_PATTERNS = ["*.eval.yaml", "*.eval.yml"]
SUITES = pytest.StashKey[set[Path]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("evalgate_suites", "The files that are Evalgate suites.", type="args", default=USUAL_PATTERNS)
    group = parser.getgroup("evalgate")
    group.addoption("--evalgate-baseline", metavar="RUN", help="Compare suites with this run or report, or `latest`.")
    group.addoption("--evalgate-cache", action="store_true", help="Reuse models' replies to the same requests.")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "evalgate: The test is an Evalgate suite.")
    # A suite can cost money, so one with the usual name runs only if the command line names it.
    named = (config.invocation_params.dir / argument.partition("::")[0] for argument in config.args)
    config.stash[SUITES] = {path.resolve() for path in named if path.name == "suite.yaml"}
    for pattern in config.getini("evalgate_suites"):
        if pattern not in USUAL_PATTERNS:
            found = {path.resolve() for path in config.rootpath.rglob(pattern)}
            if not found:
                raise pytest.UsageError(f"No file matches {pattern!r} of evalgate_suites. Put spaces between patterns.")
            config.stash[SUITES] |= found


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    usual = (pattern for pattern in parent.config.getini("evalgate_suites") if pattern in USUAL_PATTERNS)
    if file_path.resolve() in parent.config.stash[SUITES] or any(map(file_path.match, usual)):
        return SuiteFile.from_parent(parent, path=file_path)
    return None


class SuiteFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        item = Suite.from_parent(self, name="gate")
        item.add_marker("evalgate")
        yield item


class Suite(pytest.Item):
    def setup(self) -> None:
        """The suite runs here, because pytest counts only an exception of a test's set-up as an error."""
        options = self.config.option
        self.report = run(self.path, baseline=options.evalgate_baseline, cache=options.evalgate_cache)
        if self.report.verdict is Verdict.UNDECIDED:
            self.report.assert_passed()

    def runtest(self) -> None:
        self.add_report_section("call", "evalgate", self.report.text if self.report else "")
        self.report.assert_passed()

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.path.name


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport(item: pytest.Item, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
    report = (yield).get_result()
    error = call.excinfo and call.excinfo.value
    if isinstance(error, EvalgateError):
        report.outcome, report.is_undecided = "failed", True
        vars(report).pop("wasxfail", None)
    if isinstance(item, Suite) and report.failed and isinstance(error, EvalgateError | GateFailed):
        report.longrepr = str(error)


@pytest.hookimpl(tryfirst=True)
def pytest_report_teststatus(report: pytest.CollectReport | pytest.TestReport) -> tuple[str, str, str] | None:
    return ("error", "E", "ERROR") if getattr(report, "is_undecided", False) else None
