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
from waystation.keeper import folder, spool
from waystation.kernel.workers import Exit, Exited, Started
from waystation.station import keepers, sandbox, storage
from waystation.station.keepers import Authority, Mark, Progress, Running
from waystation.station.spools import SpoolReader
from waystation.station.tether import AheadOfJournal, Tether
from waystation.station.turnstile import Turnstile

log = logging.getLogger(__name__)

GREETING_SECONDS = 5.0
"""How long a keeper that may be frozen keeps its own output from being read."""
DISOBEDIENCE_SECONDS = 5.0
"""How long past a stop's grace time the keeper has, before the station ends the tree itself."""
FULL_DISK_SECONDS = 0.5

_LOST = Exit("lost", reason="Its keeper ended without recording an exit.")
_TORN = Exit("lost", reason="The end of its output is missing from its spool.")
_AHEAD = Exit(
    "lost", reason="The journal is an older copy, and it may have got further.", ahead=True
)


class Attendant:
    def __init__(
        self,
        engine: Engine,
        home: Home,
        authority: Authority,
        turnstile: Turnstile,
        worker_id: str,
        worker: Worker,
    ) -> None:
        self._engine = engine
        self._home = home
        self._authority = authority
        self._turnstile = turnstile
        self._id = worker_id
        self._worker = worker
        self._path = os.path.join(home.workers, worker_id)
        self._readers = [
            SpoolReader(engine.workers, worker_id, worker, self._path, stream)
            for stream in ("stdout", "stderr")
        ]
        self._announced = worker.announced
        self._news = asyncio.Event()
        self._told_to_stop = asyncio.Event()
        self.tether = Tether(engine.workers, self._path, authority, self._news.set)

    async def attend(self, caught_up: Callable[[], None]) -> None:
        """Call `caught_up` once the output that was waiting has been handled."""
        if self._engine.workers.is_doubted(self._id):
            exit = _AHEAD
        else:
            try:
                exit = await self._start() or await self._relay(caught_up)
            except* AheadOfJournal:
                self._engine.doubt_the_past(every_worker=False)
                exit = _AHEAD
        if exit.how == "lost":
            await self._end_tree()
        # What was committed before this attendant came, an earlier one may have sent.
        exit = replace(exit, reached=max(self._worker.writes, self.tether.highest_sent))
        self._engine.workers.report(self._id, Exited(self._id, self._worker.label, exit))
        await self._engine.flush(self._worker.owner)
        await asyncio.to_thread(shutil.rmtree, self._path, ignore_errors=True)

    async def mind(self) -> None:
        """Stand by a worker whose owner is not loaded. Its output and exit wait in its folder."""
        if not self._engine.workers.is_doubted(self._id):
            try:
                self.send_orders()
                async with asyncio.TaskGroup() as tasks:
                    enforcing = tasks.create_task(self._enforce_stop())
                    await self.tether.hold()
                    enforcing.cancel()
            except* AheadOfJournal:
                self._engine.doubt_the_past(every_worker=False)
        await self._end_tree()

    async def trouble(self) -> str | None:
        """With the label, which is the name that the user knows."""
        why, label = await self.tether.trouble(), self._worker.label
        return f"{why} (it serves {label})" if why and label else why

    def send_orders(self) -> None:
        if (worker := self._engine.workers.get(self._id)) and worker.grace is not None:
            self._worker.grace = worker.grace
            self._told_to_stop.set()
        self.tether.send_orders()

    def unread(self) -> int:
        """Bytes of output that wait in the spools."""
        with suppress(FileNotFoundError):  # It has just ended.
            return sum(max(spool.length(r.path) - r.offset, 0) for r in self._readers)
        return 0

    async def _end_tree(self) -> None:
        await keepers.evict(self._path)
        await keepers.end_leftovers(self._authority.marker(self._id))

    async def _start(self) -> Exit | None:
        """Spawn the keeper unless there is or was one. Returns the exit if there will be none."""
        if self._announced:
            return None if os.path.isdir(self._path) else _LOST
        while True:
            had_room = self._has_room()
            try:
                # Its thread cannot be cancelled, and must keep the lock until it is done.
                return await asyncio.shield(self._spawn())
            except sandbox.CannotStart as error:
                return error.exit
            except OSError as error:
                if await self._has_started():
                    return None
                if had_room and self._has_room():
                    return Exit("not_started", reason=f"Its keeper could not be started: {error}.")
            await asyncio.sleep(FULL_DISK_SECONDS)

    async def _spawn(self) -> Exit | None:
        os.makedirs(self._path, mode=0o700, exist_ok=True)
        while (lock := folder.try_lock(os.path.join(self._path, folder.LOCK))) is None:
            if self._mark():
                return None
            await asyncio.sleep(0.01)  # An earlier station's spawn may yet succeed or fail.
        try:
            if self._mark():
                return None
            if self._worker.grace is not None:
                return Exit("not_started", reason="It was stopped before it had started.")
            spec = self._worker.spec
            environment = self._engine.environments.read(spec) | self._home.variables
            argv = await asyncio.to_thread(
                sandbox.command_line, spec, self._path, self._home, environment
            )
            await asyncio.to_thread(
                keepers.spawn,
                self._path,
                lock,
                self._authority,
                replace(spec, argv=argv),
                environment,
            )
        finally:
            os.close(lock)
        return None

    async def _has_started(self) -> bool:
        """A keeper whose launcher was killed holds the lock, and may yet leave its mark."""
        lock = os.path.join(self._path, folder.LOCK)
        while folder.is_locked(lock) and not self._mark():  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        return self._mark() is not None

    def _has_room(self) -> bool:
        return storage.free_bytes(self._home) >= storage.LOW_DISK_BYTES

    def _mark(self) -> Mark | None:
        return keepers.read_slot(self._path, folder.MARK, Mark)

    async def _relay(self, caught_up: Callable[[], None]) -> Exit:
        if any(spool.first_offset(reader.path) > reader.offset for reader in self._readers):
            raise AheadOfJournal
        self.send_orders()
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self.tether.hold())
            enforcing = tasks.create_task(self._enforce_stop())
            await tasks.create_task(self._read_output(caught_up))
            enforcing.cancel()
        if not self._announced and not self._mark():
            return Exit("not_started", reason="Its keeper ended before it could start it.")
        return self._read_exit()

    def _read_exit(self) -> Exit:
        """Only an exit that comes with all of the output counts. A torn last line is dropped."""
        exit = keepers.read_slot(self._path, folder.EXIT, Exit)
        end = keepers.read_slot(self._path, folder.EXIT, Progress)
        if exit is None or end is None:
            return _LOST
        if any(reader.is_torn(end.lengths.get(reader.stream, 0)) for reader in self._readers):
            return _TORN
        for reader in self._readers:
            reader.finish()
        return exit

    async def _enforce_stop(self) -> None:
        await self._told_to_stop.wait()
        await asyncio.sleep((self._worker.grace or 0) + DISOBEDIENCE_SECONDS)
        log.warning("the keeper of worker %s has not obeyed a stop", self._id)
        await keepers.end_leftovers(self._authority.marker(self._id))

    async def _read_output(self, caught_up: Callable[[], None]) -> None:
        backlog = [spool.length(reader.path) for reader in self._readers]

        def is_through_backlog() -> bool:
            return all(r.offset >= n for r, n in zip(self._readers, backlog, strict=True))

        if is_through_backlog():
            caught_up()
        # Output that answers writes which this journal never made must not reach the owner.
        with suppress(TimeoutError):
            async with asyncio.timeout(GREETING_SECONDS):
                await self.tether.vetted.wait()
        while True:
            self._news.clear()
            complete = self.tether.keeper_gone
            self._announce()
            moved = [reader for reader in self._readers if reader.advance()]
            if moved:
                await self._engine.flush(self._worker.owner)
                self.tether.release()
            if not moved or is_through_backlog():
                caught_up()
            if not moved and complete:
                return
            if not moved:
                await self._news.wait()
            await self._let_chatter_gather()

    async def _let_chatter_gather(self) -> None:
        """Wait for a turn, but only for as long as all that is unread is in no hurry."""
        stdout = self._readers[0]
        if self.tether.keeper_gone or not stdout.has_only_chatter():
            return
        turn = asyncio.create_task(self._turnstile.take_turn())
        turn.add_done_callback(lambda _: self._news.set())
        try:
            while True:
                self._news.clear()
                await self._news.wait()
                if turn.done() or self.tether.keeper_gone or not stdout.has_only_chatter():
                    return
        finally:
            turn.cancel()

    def _announce(self) -> None:
        if self._announced:
            return
        running = keepers.read_slot(self._path, folder.RUNNING, Running)
        if running and (mark := self._mark()):
            self._announced = True
            started = Started(self._id, self._worker.label, running.pid, mark.keeper_pid)
            self._engine.workers.report(self._id, started)
