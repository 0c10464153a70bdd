"""Attending one worker from wherever it is found to its exit. A takeover is no special case."""

import asyncio
import logging
import os
import shutil
from collections.abc import Callable
from contextlib import suppress

from msgspec.structs import replace

from waystation.engine.engine import Engine
from waystation.engine.workers import Worker
from waystation.home import Home
from waystation.keeper import folder, protocol, spool
from waystation.kernel.workers import Exit, Exited, Started
from waystation.station import keepers, sandbox
from waystation.station.keepers import Authority, KeeperLink, Mark, Running, Taken
from waystation.station.spools import SpoolReader

log = logging.getLogger(__name__)

RECONNECT_SECONDS = (0.005, 1.0)
"""The first pause between tries to reach a live keeper, and the longest."""
GREETING_SECONDS = 5.0
"""How long a keeper that may be frozen keeps its output from being read."""

_LOST = Exit("lost", reason="Its keeper ended without recording an exit.")
_AHEAD = Exit("lost", reason="It had got further than the journal, which must be an older copy.")


class AheadOfJournal(Exception):
    """The keeper has done things that this journal never committed."""


class Attendant:
    def __init__(
        self, engine: Engine, home: Home, authority: Authority, worker_id: str, worker: Worker
    ) -> None:
        self.trouble: str | None = None
        """Why the keeper is not taking orders."""
        self._engine = engine
        self._home = home
        self._authority = authority
        self._id = worker_id
        self._worker = worker
        self._path = os.path.join(home.workers, worker_id)
        self._lock = os.path.join(self._path, folder.LOCK)
        self._readers = [
            SpoolReader(engine.workers, worker_id, worker, self._path, stream)
            for stream in ("stdout", "stderr")
        ]
        self._announced = worker.announced
        self._link: KeeperLink | None = None
        self._sent = 0
        self._news = asyncio.Event()
        self._keeper_gone = False
        self._answered = False
        self._vetted = asyncio.Event()
        """Set once the keeper has had its chance to show that it is ahead of the journal."""

    async def attend(self, caught_up: Callable[[], None]) -> None:
        """Call `caught_up` once the output that was waiting has been handled."""
        try:
            exit = await self._start() or await self._relay(caught_up)
        except* AheadOfJournal:
            exit = _AHEAD
        if exit.how == "lost":
            await keepers.evict(self._path)
            await keepers.end_leftovers(self._authority.marker(self._id))
        self._engine.workers.report(self._id, Exited(self._id, self._worker.label, exit))
        await self._engine.flush()
        await asyncio.to_thread(shutil.rmtree, self._path, ignore_errors=True)

    def send_orders(self) -> None:
        """Send the keeper what has been committed for it and not yet sent."""
        worker = self._engine.workers.get(self._id)
        if self._link is None or worker is None:
            return
        if worker.grace is not None:
            self._link.send("stop", grace=worker.grace)
            return
        while (data := self._engine.workers.committed_write(self._id, self._sent + 1)) is not None:
            self._sent += 1
            self._link.send("write", data, number=self._sent)

    async def _start(self) -> Exit | None:
        """Spawn the keeper unless there is or was one. Returns the exit if there will be none."""
        if self._announced and not os.path.isdir(self._path):
            return _LOST
        try:
            os.makedirs(self._path, mode=0o700, exist_ok=True)
            while (lock := folder.try_lock(self._lock)) is None:
                if self._mark():
                    return None
                await asyncio.sleep(0.01)  # An earlier station's spawn may yet succeed or fail.
            try:
                if self._announced or self._mark():
                    return None
                if self._worker.grace is not None:
                    return Exit("not_started", reason="It was stopped before it had started.")
                spec = self._worker.spec
                environment = self._engine.environments.read(spec.environment)
                environment |= self._home.variables
                argv = await asyncio.to_thread(
                    sandbox.command_line, spec, self._path, self._home, environment
                )
                spec = replace(spec, argv=argv)
                await asyncio.to_thread(
                    keepers.spawn, self._path, lock, self._authority, spec, environment
                )
            finally:
                os.close(lock)
        except sandbox.CannotStart as error:
            return error.exit
        except OSError as error:
            if not self._mark():
                return Exit("not_started", reason=f"Its keeper could not be started: {error}.")
        return None

    def _mark(self) -> Mark | None:
        return keepers.read_slot(self._path, folder.MARK, Mark)

    async def _relay(self, caught_up: Callable[[], None]) -> Exit:
        if any(spool.first_offset(reader.path) > reader.offset for reader in self._readers):
            raise AheadOfJournal
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._stay_linked())
            tasks.create_task(self._read_output(caught_up))
        if not self._announced and not self._mark():
            return Exit("not_started", reason="Its keeper ended before it could start it.")
        return keepers.read_slot(self._path, folder.EXIT, Exit) or _LOST

    async def _read_output(self, caught_up: Callable[[], None]) -> None:
        # Output that answers writes which this journal never made must not reach the owner.
        with suppress(TimeoutError):
            async with asyncio.timeout(GREETING_SECONDS):
                await self._vetted.wait()
        backlog = [spool.length(reader.path) for reader in self._readers]
        while True:
            self._news.clear()
            complete = self._keeper_gone
            self._announce()
            moved = [reader for reader in self._readers if reader.advance()]
            if moved:
                await self._engine.flush()
                self._release(moved)
            if not moved or all(r.offset >= n for r, n in zip(self._readers, backlog, strict=True)):
                caught_up()
            if not moved and complete:
                break
            if not moved:
                await self._news.wait()
        for reader in self._readers:
            reader.finish()

    def _announce(self) -> None:
        if self._announced:
            return
        running = keepers.read_slot(self._path, folder.RUNNING, Running)
        if running and (mark := self._mark()):
            self._announced = True
            started = Started(self._id, self._worker.label, running.pid, mark.keeper_pid)
            self._engine.workers.report(self._id, started)

    def _release(self, readers: list[SpoolReader]) -> None:
        worker = self._engine.workers.get(self._id)
        for reader in readers:
            if self._link and worker and (cursor := worker.cursors.get(reader.stream)):
                self._link.send("release", stream=reader.stream, offset=cursor.offset)

    async def _stay_linked(self) -> None:
        pause, longest = RECONNECT_SECONDS
        while folder.is_locked(self._lock):
            try:
                await self._converse()
            except OSError as error:
                self.trouble = str(error)
            if self._answered:
                pause = RECONNECT_SECONDS[0]
            self._news.set()
            await asyncio.sleep(pause)
            pause = min(2 * pause, longest)
        if taken := keepers.read_slot(self._path, folder.EXIT, Taken):
            self._vet(taken.written)
        self._vetted.set()
        self._keeper_gone = True
        self._news.set()

    async def _converse(self) -> None:
        self._answered, self.trouble = False, "it has not answered"
        link = await KeeperLink.open(self._path, self._authority)
        try:
            self._greet(await link.receive(), link)
            while True:
                message = await link.receive()
                if message.kind == "written":
                    self._engine.workers.acknowledge(self._id, message.number)
                else:
                    self._news.set()
        finally:
            self._link = None
            link.close()

    def _greet(self, hello: keepers.Message, link: KeeperLink) -> None:
        if hello.kind == "refused":
            raise ConnectionRefusedError(f"it refuses this station: {hello.reason}")
        if hello.protocol > protocol.VERSION:
            raise ConnectionRefusedError(
                f"it speaks protocol {hello.protocol}, and this release stops at {protocol.VERSION}"
            )
        self._vet(hello.written)
        self._link, self._sent = link, hello.written
        self._answered, self.trouble = True, None
        self._engine.workers.acknowledge(self._id, hello.written)
        self._release(self._readers)
        self.send_orders()
        self._news.set()

    def _vet(self, written: int) -> None:
        worker = self._engine.workers.get(self._id)
        if worker and written > worker.writes:
            raise AheadOfJournal
        self._vetted.set()
