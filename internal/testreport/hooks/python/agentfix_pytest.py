"""A pytest plugin that records each result."""

import os
import re

import pytest

from agentfix_records import Records


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config):
    records = Records.claim()
    if records is not None:
        # An old failure must not hide the tests that come after it.
        config.option.continue_on_collection_errors = True
        config.option.maxfail = 0
        config.pluginmanager.register(Recorder(records, str(config.rootdir)))


class Recorder:
    def __init__(self, records, root):
        self.records = records
        self.root = root

    def add(self, nodeid, outcome, report=None, group=False):
        file, separator, rest = nodeid.partition("::")
        path = os.path.normpath(os.path.join(self.root, file))
        names, bracket, parameters = rest.partition("[")
        name = [] if group else names.split("::")
        if name:
            name[-1] += bracket + parameters
        message = report.longreprtext if report is not None else ""
        self.records.add(path + separator + rest, name, path if file else "", outcome, message)

    def pytest_collection_modifyitems(self, items):
        items[:] = [item for item in items if self.records.chosen(str(item.fspath))]

    def pytest_collectreport(self, report):
        if not report.passed:
            self.add(report.nodeid, "broken" if report.failed else "skipped", report, group=True)

    def pytest_runtest_logstart(self, nodeid):
        self.add(nodeid, "started")

    def pytest_runtest_logreport(self, report):
        if report.failed:
            no_fixture = report.when == "setup" and re.search(r"fixture '.*' not found", report.longreprtext)
            self.add(report.nodeid, "broken" if no_fixture else "failed", report)
        elif report.skipped:
            self.add(report.nodeid, "skipped", report)
        elif report.passed and report.when == "call":
            self.add(report.nodeid, "passed")

    def pytest_unconfigure(self):
        self.records.release()
