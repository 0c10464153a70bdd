"""The exporters on a `Harness`, beside a plugin that records whatever facts a test needs."""

import sqlite3
from contextlib import closing

from tests.support.world import until
from waystation.contracts.exporters import ListOutbox
from waystation.contracts.gate import Alert
from waystation.plugins import exporters
from waystation.sdk import Command, Harness, Note, Plugin


class Do(Command[None]):
    topic = "source.do"
    open_to_workers = True


class Later(Note):
    topic = "source.later"


class Depot(Harness):
    def __init__(self, folder):
        source, self._journal_path = Plugin("source"), folder / "journal.db"
        source.handles(Do)(lambda step, _: self.action(step))
        source.on(Later)(lambda step, _: self.action(step))
        super().__init__(folder, exporters.plugin, source)

    def do(self, action, **options):
        self.action = action
        self.send(Do(), **options)

    def alert(self, *texts, **options):
        for text in texts:
            alert = Alert(tool_call="call", rule=None, text=text)
            self.do(lambda step, alert=alert: step.record(alert), **options)

    def consumer(self, name=None):
        [found] = [each for each in self.send(ListOutbox()) if name in (None, each.name)]
        return found

    def until(self, condition):
        return until(lambda: self.settle() or condition())

    def rest(self):
        """Wait until no request is in flight, and return the consumers."""
        self.until(lambda: "jobs" not in self.holdings())
        return self.send(ListOutbox())

    def holdings(self):
        """The tables in which the plugin has a row, the engine's included."""
        with closing(sqlite3.connect(self._journal_path)) as db:
            query = "SELECT name FROM state WHERE owner = 'exporters' OR key LIKE 'exporters/%'"
            return {name for (name,) in db.execute(query)}
