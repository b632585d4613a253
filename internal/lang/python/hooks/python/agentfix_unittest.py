"""Records what unittest's runner sees."""

import os
import re
import sys
from collections import Counter
from types import ModuleType
from typing import TYPE_CHECKING, Callable, Dict, List, Optional

from agentfix_records import Records
from agentfix_rounds import supervise

if TYPE_CHECKING:
    from unittest import TestCase, TestResult, TestSuite, TextTestRunner

OUTCOMES = {
    "startTest": "started",
    "stopTest": "ended",
    "addSuccess": "passed",
    "addFailure": "failed",
    "addError": "failed",
    "addUnexpectedSuccess": "failed",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
}


def install(unittest: ModuleType) -> None:
    run = unittest.TextTestRunner.run

    def run_and_record(runner: "TextTestRunner", suite: "TestSuite") -> "TestResult":
        supervise()
        records = Records.claim("unittest")
        if records is None:
            return run(runner, suite)
        recorder, make_result = Recorder(records), runner._makeResult
        runner._makeResult = lambda: recorder.watch(make_result())
        runner.failfast = False
        try:
            recorder.narrow(suite)
            result = run(runner, suite)
            recorder.finish(result)
            return result
        finally:
            del runner._makeResult
            records.release()

    unittest.TextTestRunner.run = run_and_record
    # Under "python -m unittest", rounds can begin before any of the project's code has run.
    if sys.argv[:1] == ["-m"] and "unittest" in getattr(sys, "orig_argv", [])[:4]:
        supervise()


class Recorder:
    def __init__(self, records: Records) -> None:
        self.records = records
        # How many tests have each id, and the place among them of each test object.
        self.counts: Counter = Counter()
        self.places: Dict[int, int] = {}
        self.subtests: Counter = Counter()
        self.subtest_failed = False

    def narrow(self, suite: "TestSuite") -> bool:
        """Drops the tests that were not chosen, and reports whether any are left."""
        if hasattr(suite, "_tests"):
            suite._tests[:] = [test for test in suite._tests if self.narrow(test)]
            return bool(suite._tests) or not self.records.narrowed
        if not hasattr(suite, "id"):
            return True
        test_id, name, path = describe(suite)
        self.counts[test_id] += 1
        if name and self.counts[test_id] > 1:
            self.places.setdefault(id(suite), self.counts[test_id])
        return not name or self.records.chosen(test_id, name, path, self.place(suite))

    def place(self, test: "TestCase") -> List[int]:
        return [self.places[id(test)]] if id(test) in self.places else []

    def record(self, test: "TestCase", outcome: str, message: str = "") -> None:
        test = getattr(test, "test_case", test)
        test_id, name, path = describe(test)
        if outcome == "started":
            self.subtests.clear()
            self.subtest_failed, message = False, definition(test)
        elif outcome == "ended" and self.subtest_failed:
            self.record(test, "failed", "A subtest failed.")
        elif outcome == "failed" and not name:
            outcome = "broken"
        self.records.add(test_id, name, path, outcome, message, self.place(test))

    def record_subtest(self, test: "TestCase", subtest: "TestCase", message: Optional[str]) -> None:
        """A failing subtest has a result of its own, so that it cannot hide another."""
        title = re.sub(r" at 0x[0-9a-f]+", "", subtest.id()[len(test.id()) :].strip())
        self.subtests[title] += 1
        if message is None:
            return self.record(test, "passed") if sum(self.subtests.values()) == 1 else None
        self.subtest_failed = True
        title += " #%d" % self.subtests[title] if self.subtests[title] > 1 else ""
        test_id, name, path = describe(test)
        self.records.add(test_id + " " + title, name + [title], path, "failed", message, self.place(test))

    def watch(self, result: "TestResult") -> "TestResult":
        def explain(test: "TestCase", detail: object = None) -> str:
            return result._exc_info_to_string(detail, test) if isinstance(detail, tuple) else str(detail or "")

        def wrap(method: Callable[..., None], outcome: str) -> Callable[..., None]:
            def wrapped(test: "TestCase", *detail: object, **named: object) -> None:
                # unittest also stops a test that an interrupt has cut short.
                if outcome != "ended" or sys.exc_info()[0] is not KeyboardInterrupt:
                    self.record(test, outcome, explain(test, *detail[:1]))
                return method(test, *detail, **named)

            return wrapped

        def add_subtest(test: "TestCase", subtest: "TestCase", error: object) -> None:
            self.record_subtest(test, subtest, explain(test, error) if error else None)
            return add_original(test, subtest, error)

        for method, outcome in OUTCOMES.items():
            setattr(result, method, wrap(getattr(result, method), outcome))
        add_original, result.addSubTest = result.addSubTest, add_subtest
        return result

    def finish(self, result: "TestResult") -> None:
        """Shows the caller a success, since the failures are on record."""
        if not result.shouldStop:
            self.records.close()
        if self.records.red:
            self.records.mask(1)
            result.failures, result.errors, result.unexpectedSuccesses = [], [], []
        # Since Python 3.12, it is a failure to run no tests.
        if result.testsRun == 0 and sys.version_info >= (3, 12):
            result.testsRun = 1
            if not self.records.narrowed and not self.records.red and not result.skipped:
                self.records.mask(5)


def definition(test: "TestCase") -> str:
    code = getattr(getattr(test, getattr(test, "_testMethodName", ""), None), "__code__", None)
    return "%s:%d" % (code.co_filename, code.co_firstlineno) if code else ""


def describe(test):
    """Returns a test's id, name and file. A module or class that could not be set up has no name."""
    kind = type(test)
    if kind.__module__ == "unittest.loader":
        return test._testMethodName, [], find_module(test._testMethodName)
    if kind.__name__ == "_ErrorHolder":
        owner = test.description.partition("(")[2].rstrip(")")
        return test.description, [], module_file(owner) or module_file(owner.rpartition(".")[0])
    if kind.__module__ in ("doctest", "unittest.case"):
        return test.id(), test.id().split(".")[-1:], ""
    id, path = test.id(), module_file(kind.__module__)
    name = [kind.__name__, id.rpartition(kind.__name__ + ".")[2]]
    if kind.__module__ == "__main__":
        id = "::".join([path] + name)
    return id, name, path


_files = {}


def module_file(name):
    if name not in _files:
        path = getattr(sys.modules.get(name), "__file__", None)
        _files[name] = os.path.abspath(path) if path else ""
    return _files[name]


def find_module(name):
    for entry in sys.path:
        stem = os.path.abspath(os.path.join(entry, *name.split(".")))
        for path in (stem + ".py", stem):
            if os.path.exists(path):
                return path
    return ""
