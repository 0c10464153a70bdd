"""A plugin with no domain, whose handlers are whatever functions a test hands it."""

import sqlite3
from contextlib import closing, contextmanager
from itertools import count
from typing import Any

from waystation.sdk import (
    Command,
    Event,
    Exited,
    Failure,
    Job,
    Note,
    Output,
    Plugin,
    Query,
    Record,
    Skipped,
    Table,
)

NUMBERS = Table("numbers", int)


class Do(Command[Any]):
    topic = "puppet.do"
    who: str
    script: int


class Look(Query[Any]):
    topic = "puppet.look"
    script: int


class Double(Command[int]):
    topic = "puppet.double"
    number: int


class Ping(Event):
    topic = "puppet.ping"
    number: int


class Tick(Note):
    topic = "puppet.tick"
    name: str = ""


class Back(Note):
    topic = "puppet.back"
    name: str = ""


class Work(Job[int]):
    topic = "puppet.work"
    script: int


class Saw(Record):
    phase = "saw"
    what: Any


class Puppet:
    """Records each note, event and result that it gets as a `Saw` fact."""

    def __init__(self, name="puppet", *, uses=(Do, Double, Ping), capabilities=("workers",)):
        self.name = name
        self.plugin = plugin = Plugin(name, uses=uses, capabilities=capabilities)
        self.on_tick = lambda step, tick: None
        self._scripts = {}
        self._numbers = count()

        @plugin.handles(Do, where={"who": name})
        def do(step, command):
            return self._scripts[command.script](step)

        @plugin.answers(Look)
        def look(view, query):
            return self._scripts[query.script](view)

        @plugin.job(Work)
        async def work(context, job):
            return await self._scripts[job.script](context)

        @plugin.on(Ping)
        def pinged(step, ping):
            step.record(Saw([name, ping.number]))

        @plugin.on(Tick)
        def ticked(step, tick):
            step.record(Saw(tick.name))
            self.on_tick(step, tick)

        @plugin.after(Double, Back)
        def came_back(step, back, result):
            step.record(Saw([back.name, result.code if isinstance(result, Failure) else result]))

        @plugin.on(Output)
        def read(step, output):
            for item in output.items:
                step.record(Saw(int(item)))

        @plugin.on(Skipped)
        def skipped(step, note):
            step.record(Saw(["skipped", note.head.decode()]))

        @plugin.on(Exited)
        def exited(step, note):
            step.record(Saw(note.exit.how))

    def do(self, script):
        return Do(self.name, self._keep(script))

    def look(self, script):
        return Look(self._keep(script))

    def work(self, script):
        return Work(self._keep(script))

    def numbers(self):
        return self.look(lambda view: dict(view.state[NUMBERS].scan()))

    def _keep(self, script):
        number = next(self._numbers)
        self._scripts[number] = script
        return number


def doubler(handler=lambda step, ask: 2 * ask.number, name="doubler", **offer):
    plugin = Plugin(name)
    plugin.handles(Double, **offer)(handler)
    return plugin


def seen(harness):
    return [fact.read(Saw).what for fact in harness.facts(Saw.phase)]


@contextmanager
def locked(folder):
    """Hold the journal's write lock, as another program might."""
    with closing(sqlite3.connect(folder / "journal.db", isolation_level=None)) as db:
        db.execute("BEGIN IMMEDIATE")
        yield
