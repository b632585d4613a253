"""Records what unittest's runner sees."""

import os
import sys

from agentfix_records import Records

OUTCOMES = {
    "startTest": "started",
    "addSuccess": "passed",
    "addFailure": "failed",
    "addError": "failed",
    "addUnexpectedSuccess": "failed",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
}


def install(unittest):
    run = unittest.TextTestRunner.run

    def run_and_record(runner, suite):
        records = Records.claim()
        if records is None:
            return run(runner, suite)
        make_result = runner._makeResult
        runner._makeResult = lambda: watch(make_result(), records)
        try:
            narrow(suite, records)
            return run(runner, suite)
        finally:
            del runner._makeResult
            records.release()

    unittest.TextTestRunner.run = run_and_record


def narrow(suite, records):
    """Drops the tests that were not chosen, and reports whether any are left."""
    if not records.only:
        return True
    if hasattr(suite, "_tests"):
        suite._tests[:] = [test for test in suite._tests if narrow(test, records)]
        return bool(suite._tests)
    _, name, path = describe(suite)
    return not name or not path or records.chosen(path)


def watch(result, records):
    def record(test, outcome, detail=None):
        test = getattr(test, "test_case", test)
        id, name, path = describe(test)
        if not name and outcome == "failed":
            outcome = "broken"
        if isinstance(detail, tuple):
            detail = result._exc_info_to_string(detail, test)
        records.add(id, name, path, outcome, str(detail or ""))

    def wrap(method, outcome):
        def wrapped(test, *detail, **named):
            record(test, outcome, *detail[:1])
            return method(test, *detail, **named)

        return wrapped

    def add_subtest(test, subtest, error, original=result.addSubTest):
        record(test, "failed" if error else "passed", error)
        return original(test, subtest, error)

    for method, outcome in OUTCOMES.items():
        setattr(result, method, wrap(getattr(result, method), outcome))
    result.addSubTest = add_subtest
    return result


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
