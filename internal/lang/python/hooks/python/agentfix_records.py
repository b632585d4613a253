"""Writes one line of JSON for each result."""

import os
from json import dumps, load
from os import write
from typing import List, Optional, Sequence, Set, Tuple

Key = Tuple[str, Tuple[int, ...]]


class Log:
    """The file that the runners of this process write to, in all of its rounds."""

    name = ""
    # The tests that have a result from an earlier round.
    done: Set[Key] = set()

    @classmethod
    def path(cls, hooks: str) -> str:
        if not cls.name:
            cls.name = "records.%d.%s" % (os.getpid(), os.urandom(4).hex())
            note(hooks, "run " + cls.name)
        return os.path.join(hooks, "out", cls.name)


def append_to(path: str) -> int:
    return os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)


def note(hooks: str, line: str) -> None:
    journal = append_to(os.path.join(hooks, "journal"))
    write(journal, (line + "\n").encode())
    os.close(journal)


def function_of(name: str) -> str:
    """Drops the parameters of a case, which may differ from run to run."""
    return name.partition("[")[0]


class Records:
    """The right to report, which one runner holds at a time."""

    @classmethod
    def claim(cls, runner: str) -> Optional["Records"]:
        hooks = os.environ.get("AGENTFIX_REPORT")
        if not hooks or os.path.exists(os.path.join(hooks, "plain")):
            return None
        del os.environ["AGENTFIX_REPORT"]
        return cls(hooks, runner)

    def __init__(self, hooks: str, runner: str) -> None:
        self.hooks = hooks
        self.rest = "the rest of %s's tests" % runner
        self.red = False
        with open(os.path.join(hooks, "only"), encoding="utf-8") as lines:
            self.only = set(lines.read().splitlines())
        with open(os.path.join(hooks, "names"), encoding="utf-8") as names:
            self.names: List[List[str]] = [[function_of(part) for part in name] for name in load(names)]
        self.narrowed = bool(self.only or self.names or Log.done)
        # Opened once, because tests replace open() and the file system with mocks.
        self.descriptor = append_to(Log.path(hooks))
        self.add(self.rest, [], "", "opened")

    def in_chosen_file(self, path: str) -> bool:
        return not self.only or not path or path in self.only or os.path.dirname(path) in self.only

    def chosen(self, id: str, name: List[str], path: str, place: Sequence[int] = ()) -> bool:
        if (id, tuple(place)) in Log.done or not self.in_chosen_file(path):
            return False
        name = [function_of(part) for part in name]
        return not self.names or any(wanted[: len(name)] == name for wanted in self.names)

    def add(self, id: str, name: List[str], path: str, outcome: str, message: str = "", place: Sequence[int] = ()) -> None:
        self.red = self.red or outcome in ("failed", "broken")
        record = {"id": id, "name": name, "path": path, "outcome": outcome, "message": message, "place": list(place)}
        write(self.descriptor, (dumps(record) + "\n").encode())

    def close(self) -> None:
        """Says that the runner came to the end of its tests."""
        self.add(self.rest, [], "", "closed")

    def mask(self, status: int) -> None:
        """Notes a status that the runner keeps from its wrapper, so that the wrapper goes on."""
        note(self.hooks, "masked %d" % status)

    def release(self) -> None:
        os.close(self.descriptor)
        os.environ["AGENTFIX_REPORT"] = self.hooks
