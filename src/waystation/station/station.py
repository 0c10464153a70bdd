"""One station's life, from the lock to the last commit."""

import asyncio
import logging
import os
import sqlite3
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path

import msgspec

import waystation
from waystation.engine import chain
from waystation.engine.engine import Engine
from waystation.engine.journal import Journal
from waystation.engine.ports import Host
from waystation.home import Home
from waystation.keeper import system
from waystation.kernel import wire
from waystation.kernel.errors import Refused, StillRunning
from waystation.station import sandbox
from waystation.station.callers import Peer
from waystation.station.config import Config
from waystation.station.keepers import Authority
from waystation.station.server import Server
from waystation.station.supervisor import Supervisor

log = logging.getLogger(__name__)

HOME_CHECK_SECONDS = 2.0
STOP_ALL_SECONDS = 30.0


def take_lock(home: Home) -> int:
    """The first thing that a station does, before it touches any state."""
    for _ in range(25):  # A client that asks whether the lock is free holds it for a moment.
        if (lock := home.try_lock()) is not None:
            return lock
        time.sleep(0.02)
    raise Refused(
        f"A station is already running for {home.path}.",
        next_step="Use that one, or end it with `waystation station stop`.",
        code="conflict",
    )


def next_epoch(home: Home) -> int:
    """Kept outside the journal, so that restoring an older copy of it cannot turn time back."""
    descriptor = os.open(home.epoch, os.O_CREAT | os.O_RDWR, 0o600)
    try:
        epoch = int(os.read(descriptor, 64).strip() or 0) + 1
        os.pwrite(descriptor, b"%020d\n" % epoch, 0)  # In place, which works on a full disk.
        os.fsync(descriptor)
    except ValueError:
        raise Refused(
            f"{home.epoch} does not hold a number.",
            next_step="Write one into it that is higher than any epoch in the station's log.",
        ) from None
    finally:
        os.close(descriptor)
    return epoch


class Station:
    def __init__(self, home: Home, lock: int, hosts: Sequence[Host]) -> None:
        self.restarting = False
        self._home = home
        self._lock = lock
        self._journal = Journal(Path(home.journal))
        self._authority = Authority(self._journal.identity, next_epoch(home))
        self._config = Config(
            Path(home.config), Path(home.last_good_config), [host.manifest for host in hosts]
        )
        self._engine = Engine(self._journal, hosts, self._config, Path(home.environments))
        self._supervisor = Supervisor(self._engine, home, self._authority)
        self._leaving = asyncio.Event()
        self._about: wire.Json = {
            "id": self._authority.station,
            "pid": os.getpid(),
            "epoch": self._authority.epoch,
            "version": waystation.__version__,
        }
        operations = {
            "status": self._status,
            "check": self._check,
            "verify": self._verify,
            "stop": self._stop,
            "restart": self._restart,
        }
        self._server = Server(
            self._engine, self._authority, self._about | {"protocol": wire.PROTOCOL}, operations
        )

    def stop(self) -> None:
        """Leave, and let the workers go on."""
        self._leaving.set()

    async def run(self, ready: Callable[[], None]) -> None:
        with closing(self._journal):
            async with asyncio.TaskGroup() as tasks:
                # The supervisor comes first, to hold the timers before the engine starts them.
                parts = [tasks.create_task(self._supervisor.run())]
                parts.append(tasks.create_task(self._engine.run()))
                async with self._server.listening(self._home.socket):
                    log.info("station %(id)s is up: epoch %(epoch)s, pid %(pid)s", self._about)
                    ready()
                    await self._until_leaving()
                for part in parts:
                    part.cancel()
            try:
                self._journal.shred()
            except sqlite3.OperationalError as error:
                log.warning("the journal will be shredded at the next stop: %s", error)
        log.info("the station has stopped")

    async def _until_leaving(self) -> None:
        while not self._leaving.is_set() and os.fstat(self._lock).st_nlink:
            self._engine.notice_config()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._leaving.wait(), HOME_CHECK_SECONDS)

    async def _status(self, peer: Peer, request: wire.Json) -> wire.Json:
        health = {"workers": len(self._engine.workers.all()), "paused": self._engine.paused}
        return {"running": True, **self._about, "home": self._home.path, **health}

    async def _check(self, peer: Peer, request: wire.Json) -> wire.Json:
        damage = await asyncio.to_thread(self._journal.damage)
        markers = await asyncio.to_thread(system.markers)
        ours = self._authority.marker("")
        attended = {self._authority.marker(name) for name in self._home.worker_ids()}
        problem = self._config.problem()
        return {
            "config": str(problem) if problem else None,
            "damage": damage,
            "paused": self._engine.paused,
            "dead_letters": len(self._engine.dead_letters.items(committed=True)),
            "sandbox": await asyncio.to_thread(sandbox.trouble),
            "keepers": self._supervisor.troubles(),
            "leftovers": [
                pid
                for pid, mark in markers.items()
                if mark.startswith(ours) and mark not in attended
            ],
        }

    async def _verify(self, peer: Peer, request: wire.Json) -> wire.Json:
        found = await asyncio.to_thread(chain.verify, self._journal.path, request.get("head"))
        return msgspec.structs.asdict(found)

    async def _stop(self, peer: Peer, request: wire.Json) -> wire.Json:
        peer.require_user("Stopping the station")
        if request.get("all"):
            try:
                await asyncio.wait_for(self._supervisor.stop_all(), STOP_ALL_SECONDS)
            except TimeoutError:
                raise StillRunning(
                    "Some workers have not ended, so the station stays up.",
                    next_step="See `waystation doctor`.",
                ) from None
        self.stop()
        return await self._status(peer, request)

    async def _restart(self, peer: Peer, request: wire.Json) -> wire.Json:
        self.restarting = True
        self.stop()
        return await self._status(peer, request)
