"""Starts a runner again after a test has taken its process down."""

import json
import os
import signal
import sys
from typing import List

from agentfix_records import Log, note

MAX_ROUNDS = 25

_supervised = False


def supervise() -> None:
    """Returns in a child process, once for each round. The parent ends as its last child does."""
    global _supervised
    hooks = os.environ.get("AGENTFIX_REPORT")
    if _supervised or not hooks or not _can_fork():
        return
    _supervised = True
    path = Log.path(hooks)
    sys.stdout.flush()
    sys.stderr.flush()
    for _ in range(MAX_ROUNDS):
        child = os.fork()
        if child == 0:
            return
        status = _wait(child)
        if not _blame(path, status):
            break
        note(hooks, "masked 1")
    else:
        os._exit(0)
    os._exit(status)


def _can_fork() -> bool:
    """A child would lack the threads that the program has started."""
    try:
        return len(os.listdir("/proc/self/task")) == 1
    except OSError:
        return False


def _wait(child: int) -> int:
    # A test may signal its whole process group.
    passed_on = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
    handlers = [signal.signal(number, lambda number, _: os.kill(child, number)) for number in passed_on]
    _, status = os.waitpid(child, 0)
    for number, handler in zip(passed_on, handlers):
        signal.signal(number, handler)
    return 128 + os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)


def _blame(path: str, status: int) -> bool:
    """Fails the tests that were running, and reports whether there were any."""
    if not os.path.exists(path):
        return False
    with open(path, encoding="utf-8") as file:
        lines: List[str] = [line for line in file if line.endswith("}\n")]
    if not lines or json.loads(lines[-1])["outcome"] == "closed":
        return False
    running = {}
    for record in map(json.loads, lines):
        key = (record["id"], tuple(record["place"]))
        if record["outcome"] == "started":
            running[key] = record
            Log.done.add(key)
        elif record["outcome"] == "ended":
            running.pop(key, None)
    with open(path, "a", encoding="utf-8") as file:
        for record in running.values():
            message = "The test ended its process with status %d.\n%s" % (status, record["message"])
            print("\nagentfix: %s: %s" % (record["id"], message), file=sys.stderr, flush=True)
            for outcome in ("failed", "ended"):
                file.write(json.dumps(dict(record, outcome=outcome, message=message)) + "\n")
    return bool(running)
