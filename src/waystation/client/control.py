"""Looking at, stopping and restarting a home's station."""

import time
from contextlib import closing

from waystation.client.connection import ANSWER_SECONDS, Connection
from waystation.home import Home
from waystation.kernel.errors import Unreachable
from waystation.kernel.wire import Json


def status(home: Home) -> Json:
    """Never starts a station."""
    try:
        return _operate(home, "status", autostart=False)
    except Unreachable:
        if home.is_locked():
            raise
    unknown = dict.fromkeys(["id", "pid", "epoch", "version", "workers", "paused"])
    return {"running": False, **unknown, "home": home.path}


def start(home: Home) -> Json:
    return _operate(home, "status", autostart=True)


def restart(home: Home) -> Json:
    if status(home)["running"]:
        # The station replaces itself. One that we started could end up inside an agent's tree.
        _await_departure(home, _operate(home, "restart", autostart=False))
    return start(home)


def stop(home: Home, *, all: bool) -> Json:
    """With `all` a station is started if need be: it takes one to end workers and record that."""
    current = status(home)
    if not current["running"] and not (all and home.worker_ids()):
        return current
    old = _operate(home, "stop", autostart=all, all=all)
    _await_departure(home, old)
    return old | {"running": False, "pid": None}


def _operate(home: Home, operation: str, *, autostart: bool, **options: object) -> Json:
    with closing(Connection(home, autostart=autostart, patient=False)) as connection:
        return connection.operate(operation, **options)


def _await_departure(home: Home, old: Json) -> None:
    deadline = time.monotonic() + ANSWER_SECONDS
    while status(home)["epoch"] == old["epoch"]:
        if time.monotonic() > deadline:
            raise Unreachable(f"The station (pid {old['pid']}) has not left.", next_step="Kill it.")
        time.sleep(0.02)
