"""The keeper's life: mark, start, relay, end the tree, record the exit."""

import json
import os
import select
import signal
import sys
import time
import warnings  # noqa: F401  `os.execvpe` would import it late.

from waystation.keeper import folder, protocol, system
from waystation.keeper.control import Control
from waystation.keeper.worker import CannotStart, Worker

IDLE_SECONDS = 2.0
"""Between looks at whether the home still exists."""
BUSY_SECONDS = 0.02
"""Between rounds of ending a tree, and between tries on a full disk."""
OWN_GRACE = 2.0
"""For a stop that no station asked for."""


def main() -> None:
    """Read orders from stdin, with the lock inherited, and return once detached and listening."""
    orders = json.load(sys.stdin.buffer)
    lock: int = orders["lock"]
    os.set_inheritable(lock, False)
    os.chdir(orders["folder"])
    folder.reserve_record(orders["folder"])
    worker = Worker(orders["spool_limit"], orders["marker"])
    control = Control(orders["station"], orders["epoch"])
    record = os.open(folder.RECORD, os.O_WRONLY)
    _detach()
    keeper = Keeper(worker, control, lock)
    system.adopt_orphans()
    mark = {"protocol": protocol.VERSION, "keeper_pid": os.getpid(), "marker": orders["marker"]}
    folder.write_slot(record, folder.MARK, mark)
    os.fsync(record)
    end: dict[str, object]
    try:
        worker.start(orders["argv"], orders["cwd"], orders.pop("environment"))
    except CannotStart as error:
        end = {"how": "not_started", "reason": error.reason, "missing": error.missing}
    else:
        folder.write_slot(record, folder.RUNNING, {"pid": worker.pid})
        keeper.relay()
        keeper.finish_spools()
        end = {"how": "stopped" if worker.stopped else "exited", "status": worker.status}
    folder.write_slot(record, folder.EXIT, end | worker.progress())
    os.fsync(record)
    os._exit(0)


def _detach() -> None:
    if os.fork():
        os._exit(0)
    os.setsid()
    null = os.open(os.devnull, os.O_RDWR)
    for descriptor in range(3):
        os.dup2(null, descriptor)
    os.close(null)


class Keeper:
    def __init__(self, worker: Worker, control: Control, lock: int) -> None:
        self._worker = worker
        self._control = control
        self._lock = lock
        self._signals, wakeup = os.pipe()
        os.set_blocking(wakeup, False)
        signal.set_wakeup_fd(wakeup, warn_on_full_buffer=False)
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda number, frame: None)

    @property
    def _home_is_gone(self) -> bool:
        return os.fstat(self._lock).st_nlink == 0

    def relay(self) -> None:
        """Move bytes and obey the station until the whole tree has ended."""
        worker, next_round = self._worker, 0.0
        while True:
            lengths = [spool.length for spool in worker.spools.values()]
            self._serve_ready()
            for spool in worker.spools.values():
                spool.append()
            if lengths != [spool.length for spool in worker.spools.values()]:
                self._control.announce_output()
            if self._home_is_gone:
                worker.stop(OWN_GRACE)
            if worker.ending and (now := time.monotonic()) >= next_round:
                if worker.ending.advance(now):
                    return worker.reap()
                next_round = time.monotonic() + BUSY_SECONDS

    def _serve_ready(self) -> None:
        worker, control = self._worker, self._control
        readers = [self._signals, control.listener.fileno(), *control.peers]
        # An unread pipe fills up and so pauses the worker. Nothing is ever dropped.
        readers += [pipe for pipe, spool in worker.pipes.items() if spool.has_room]
        writers = [descriptor for descriptor, peer in control.peers.items() if peer.outgoing]
        if worker.stdin is not None and worker.unwritten:
            writers.append(worker.stdin)
        busy = worker.ending or any(spool.held for spool in worker.spools.values())
        readable, writable, _ = select.select(
            readers, writers, [], BUSY_SECONDS if busy else IDLE_SECONDS
        )
        for descriptor in writable:
            if descriptor in control.peers:
                control.peers[descriptor].flush()
            else:
                worker.feed()
        for descriptor in readable:
            if descriptor == self._signals:
                received = os.read(descriptor, 4096)
                worker.reap()
                if signal.SIGTERM in received:
                    worker.stop(OWN_GRACE)
            elif descriptor in worker.pipes:
                worker.collect(descriptor)
            elif descriptor in control.peers:
                control.receive(control.peers[descriptor], worker)
        if control.listener.fileno() in readable:
            control.accept()

    def finish_spools(self) -> None:
        """Spool what the pipes still hold. That is little, so it may pass the limit."""
        for pipe in list(self._worker.pipes):
            for _ in range(_LAST_READS):
                if not self._worker.collect(pipe):
                    break
        for spool in self._worker.spools.values():
            while spool.held and not self._home_is_gone:
                time.sleep(BUSY_SECONDS)
                spool.append()
            spool.sync()


_LAST_READS = 64
"""More than any pipe holds. Bounded, as a process outside the tree could go on writing."""
