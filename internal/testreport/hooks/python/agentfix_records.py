"""Writes one line of JSON for each result."""

import os
from json import dumps
from os import write


class Records:
    """The right to report, which one runner holds at a time."""

    @classmethod
    def claim(cls):
        hooks = os.environ.pop("AGENTFIX_REPORT", None)
        return cls(hooks) if hooks else None

    def __init__(self, hooks):
        self.hooks = hooks
        with open(os.path.join(hooks, "only"), encoding="utf-8") as lines:
            self.only = set(lines.read().splitlines())
        # Opened once, because tests replace open() and the file system with mocks.
        name = os.path.join(hooks, "out", "records.%d" % os.getpid())
        self.descriptor = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)

    def chosen(self, path):
        return not self.only or path in self.only

    def add(self, id, name, path, outcome, message=""):
        record = {"id": id, "name": name, "path": path, "outcome": outcome, "message": message}
        write(self.descriptor, (dumps(record) + "\n").encode())

    def release(self):
        os.close(self.descriptor)
        os.environ["AGENTFIX_REPORT"] = self.hooks
