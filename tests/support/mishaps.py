"""What can befall a `World`, and a fast way to look at many sessions while it does."""

import json
import os
import signal
from contextlib import closing, contextmanager, suppress

import psutil

from tests.support import lame_station
from tests.support.world import alive, until
from waystation.client.connection import Connection
from waystation.home import Home

RESUMABLE = """
RESULTS["initialize"]["agentCapabilities"] = {"sessionCapabilities": {"resume": {}}}
RESULTS["session/resume"] = lambda message: say("replayed") or {}
"""
"""An `ACTOR_SETUP`."""


def call(world, topic, **payload):
    """As the CLI would, at a fraction of its cost. It starts no station."""
    with closing(Connection(Home(world.home), autostart=False)) as connection:
        return connection.call(topic, payload, environment=world.env)


def prompt(world, script, session=None):
    """Queue a prompt, and return its session's id."""
    cwd = str(world.folder)
    return call(world, "sessions.prompt", prompt=script, session=session, cwd=cwd)["session"]


def show(world, session):
    return call(world, "sessions.show", session=session)


def runs(world, session):
    return [(run["outcome"], run["text"]) for run in show(world, session)["runs"]]


def at_rest(world, session):
    until(lambda: show(world, session)["state"] == "idle", f"session {session} to be idle")
    return runs(world, session)


def prompts_received(world):
    prompts = (each for each in world.received() if each.get("method") == "session/prompt")
    return [each["params"]["prompt"][0]["text"] for each in prompts]


def signal_all(pids, number):
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)


def kill(*pids):
    """All at once: none lives to see another die."""
    signal_all(pids, signal.SIGSTOP)
    signal_all(pids, signal.SIGKILL)
    until(lambda: not any(map(alive, pids)), "their deaths")


@contextmanager
def frozen(*pids):
    signal_all(pids, signal.SIGSTOP)
    try:
        until(lambda: {psutil.Process(pid).status() for pid in pids} == {psutil.STATUS_STOPPED})
        yield
    finally:
        signal_all(pids, signal.SIGCONT)


def serve_without(world, *plugins):
    """Start a station in which those plugins fail to load."""
    station = world.spawn(*plugins, program=lame_station.LAUNCHER)
    until(lambda: Home(world.home).is_locked() and world.station()["running"], "the station")
    return station


def setup_line(script):
    """A line for `World.configure`."""
    return f"env = {{ ACTOR_SETUP = {json.dumps(script)} }}"
