"""What the tests of the journal's troubles have in common."""

import os
import select
import signal
import sqlite3
from contextlib import closing, contextmanager

from tests.support.world import PATIENCE, alive, until

NUMBERS = "".join(f"{number} " for number in range(2000))
STREAM = """
    for n in range(2000):
        if n == 300:
            hold('go')
        say(f'{n} ')
"""
"""Says `NUMBERS`, and waits for `go` after 299."""
RESTORED = "older copy"


def await_warning(process, words):
    """Read a running command's stderr until it has said `words`."""
    said = b""
    while words.encode() not in said:
        assert select.select([process.stderr], [], [], PATIENCE)[0], (words, said)
        more = os.read(process.stderr.fileno(), 4096)
        assert more, (words, said)
        said += more


@contextmanager
def write_lock(world):
    with closing(sqlite3.connect(world.home / "journal.db", timeout=PATIENCE)) as db:
        db.execute("BEGIN IMMEDIATE")
        yield


def prompts(world):
    """The scripts that any actor has been sent, in order."""
    sent = [line for line in world.received() if line.get("method") == "session/prompt"]
    return [line["params"]["prompt"][0]["text"] for line in sent]


def verdicts(world):
    return [
        line["result"]["outcome"].get("optionId") for line in world.received() if "result" in line
    ]


def kill(*pids):
    for pid in pids:
        os.kill(pid, signal.SIGKILL)
    until(lambda: not any(map(alive, pids)), "their deaths")
