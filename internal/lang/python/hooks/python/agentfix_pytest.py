"""A pytest plugin that records each result."""

import os
import re
from collections import Counter
from typing import Dict, List, Optional, Tuple

import pytest

from agentfix_records import Records
from agentfix_rounds import supervise

TESTS_FAILED, NO_TESTS = 1, 5


def pytest_addoption() -> None:
    # The earliest hook: none of the project's code has run yet.
    supervise()


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: "pytest.Config") -> None:
    records = Records.claim("pytest")
    if records is not None:
        # An old failure must not hide the tests that come after it.
        config.option.continue_on_collection_errors = True
        config.option.maxfail = 0
        config.option.stepwise = config.option.stepwise_skip = False
        config.pluginmanager.register(Recorder(records, str(config.rootdir)))


class Recorder:
    def __init__(self, records: Records, root: str) -> None:
        self.records = records
        self.root = root
        self.finished = 0
        # The outcome and the message of each phase of the tests that are running.
        self.phases: Dict[str, List[Tuple[str, str]]] = {}
        self.subtests: Counter = Counter()

    def describe(self, nodeid: str) -> Tuple[str, List[str], str]:
        file, separator, rest = nodeid.partition("::")
        path = os.path.normpath(os.path.join(self.root, file))
        names, bracket, parameters = rest.partition("[")
        name = names.split("::")
        name[-1] += bracket + parameters
        return path + separator + rest, name, path if file else ""

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: "pytest.Collector"):
        # Importing the test files is most of a narrow run.
        if self.records.names and isinstance(collector, pytest.Module) and not isinstance(collector, pytest.Package):
            if not self.records.in_chosen_file(self.describe(collector.nodeid)[2]):
                collector.collect = list
        yield

    def pytest_collection_modifyitems(self, items: List["pytest.Item"]) -> None:
        items[:] = [item for item in items if self.records.chosen(*self.describe(item.nodeid))]

    def pytest_collectreport(self, report: "pytest.CollectReport") -> None:
        if not report.passed:
            id, _, path = self.describe(report.nodeid)
            self.records.add(id, [], path, "broken" if report.failed else "skipped", report.longreprtext)

    def pytest_runtest_logstart(self, nodeid: str, location: Tuple[str, Optional[int], str]) -> None:
        self.records.add(*self.describe(nodeid), "started", "%s:%d" % (location[0], (location[1] or 0) + 1))

    def pytest_runtest_logreport(self, report: "pytest.TestReport") -> None:
        phases = self.phases.setdefault(report.nodeid, [])
        if hasattr(report, "context"):
            self.add_subtest(report)
        elif report.failed:
            no_fixture = report.when == "setup" and re.search(r"fixture '.*' not found", report.longreprtext)
            phases.append(("broken" if no_fixture else "failed", explain(report)))
        elif report.skipped:
            phases.append(("skipped", report.longreprtext))
        elif report.passed and report.when == "call":
            phases.append(("passed", ""))
        # xdist reports a worker's crash as a phase of its own, and the last.
        if report.when not in ("setup", "call", "teardown"):
            self.pytest_runtest_logfinish(report.nodeid)

    def add_subtest(self, report: "pytest.TestReport") -> None:
        id, name, path = self.describe(report.nodeid)
        title = re.sub(r" at 0x[0-9a-f]+", "", report.head_line[len(report.location[2]) :].strip())
        self.subtests[id, title] += 1
        if report.failed:
            count = self.subtests[id, title]
            title += " #%d" % count if count > 1 else ""
            self.records.add(id + " " + title, name + [title], path, "failed", explain(report))
            self.phases[report.nodeid].append(("failed", "A subtest failed."))

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        test, phases = self.describe(nodeid), self.phases.pop(nodeid, [])
        for outcome in {outcome for outcome, _ in phases}:
            messages = dict.fromkeys(message for other, message in phases if other == outcome)
            self.records.add(*test, outcome, "\n".join(messages))
        self.records.add(*test, "ended")
        self.finished += 1

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_sessionfinish(self, session: "pytest.Session"):
        yield
        status = int(session.exitstatus)
        if self.finished >= session.testscollected or status == 0 and not self.phases:
            self.records.close()
        if status == TESTS_FAILED and self.records.red or status == NO_TESTS and not self.records.narrowed:
            self.records.mask(status)
        elif status not in (TESTS_FAILED, NO_TESTS) or not self.records.narrowed:
            return
        session.exitstatus = 0

    def pytest_unconfigure(self) -> None:
        self.records.release()


def explain(report: "pytest.TestReport") -> str:
    """The failure's text, with its place even when tracebacks are turned off."""
    text, crash = report.longreprtext, getattr(report.longrepr, "reprcrash", None)
    if crash is not None and not re.search(r":%d\b|line %d\b" % (crash.lineno, crash.lineno), text):
        text += "\n%s:%d: %s" % (crash.path, crash.lineno, crash.message)
    return text
