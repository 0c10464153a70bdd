"""Bringing the frozen files of tests/fixtures back to life."""

import json
import shlex
import sqlite3
from contextlib import closing
from pathlib import Path

from tests.support.world import ACTOR

FIXTURES = Path(__file__).parents[1] / "fixtures"
FORMATS = sorted(FIXTURES.glob("format-*"))
POLICY = "[policy]\nexpire_after = 3600"


def prepare(world):
    """The agent goes by a bare name, so that no path is stored."""
    program = world.root / "bin" / "actor"
    program.parent.mkdir()
    program.write_text(f"#!/bin/sh\nexec {shlex.join(ACTOR)}\n")
    program.chmod(0o755)
    world.env["PATH"] = f"{program.parent}:{world.env['PATH']}"
    world.env["ACTOR_SETUP"] = "signal.signal(signal.SIGTERM, signal.SIG_IGN)"  # Always exits 0.
    world.configure(command=["actor"], more=POLICY)


def thaw(fixture, home, environment):
    """Make the journal. Callers' environments are never in it, so `environment` stands in."""
    with closing(sqlite3.connect(home / "journal.db")) as db:
        db.executescript((fixture / "journal.sql").read_text())
        handles = db.execute("SELECT key FROM state WHERE name = 'environments'").fetchall()
    (home / "environments").mkdir()
    for (handle,) in handles:
        (home / "environments" / handle).write_text(json.dumps(environment))


class Recording:
    """One keeper's life: the frames of two connections, and the files that it left."""

    def __init__(self, fixture):
        [self.folder] = (fixture / "workers").iterdir()
        [self.segment] = (self.folder / "stdout").iterdir()
        self.stdout = self.segment.read_bytes()
        self.record = (self.folder / "record").read_bytes()
        self.entries = list(map(json.loads, (fixture / "keeper.jsonl").read_text().splitlines()))
        for entry in self.entries:
            entry["frame"] = entry["frame"].encode()
            head, _, entry["data"] = entry["frame"].partition(b"\n")
            entry["head"] = json.loads(head)

    def select(self, sender, kind):
        return [e for e in self.entries if (e["from"], e["head"]["kind"]) == (sender, kind)]

    def since_the_freeze(self):
        return self.entries[self.entries.index(self.select("station", "hello")[-1]) :]
