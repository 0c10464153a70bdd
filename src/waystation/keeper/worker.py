"""The keeper's side of its worker: the pipes, the numbered stdin and the end of the tree."""

import os
import signal
import time

from waystation.keeper import folder, system
from waystation.keeper.spool import SpoolWriter

LEFTOVER_GRACE = 0.5
"""For what a worker leaves behind when it exits by itself. Short, as its owner is waiting."""

_READ_BYTES = 1 << 16


class CannotStart(Exception):
    def __init__(self, reason: str, missing: str | None = None) -> None:
        self.reason = reason[:300]
        self.missing = missing


class Worker:
    def __init__(self, spool_limit: int, marker: str) -> None:
        self.spools = {name: SpoolWriter(name, spool_limit) for name in folder.STREAMS}
        self.pid = 0
        self.pipes: dict[int, SpoolWriter] = {}
        self.stdin: int | None = None
        self.unwritten = bytearray()
        self.written = 0
        self.status: int | None = None
        self.stopped = False
        self.ending: system.Ending | None = None
        self._marker = marker
        self._close_stdin = False

    def start(self, argv: list[str], cwd: str, environment: dict[str, str]) -> None:
        stdin, stdout, stderr, verdict = os.pipe(), os.pipe(), os.pipe(), os.pipe()
        theirs = (stdin[0], stdout[1], stderr[1])
        self.pid = os.fork()
        if self.pid == 0:
            environment |= {system.MARKER: self._marker, "PWD": cwd}
            _execute(argv, cwd, environment, theirs, verdict[1])
        for descriptor in (*theirs, verdict[1]):
            os.close(descriptor)
        failure = os.read(verdict[0], 4096)  # A successful exec closes the pipe.
        os.close(verdict[0])
        if failure:
            os.waitpid(self.pid, 0)
            missing, _, reason = failure.decode(errors="replace").partition(":")
            raise CannotStart(reason, missing or None)
        self.stdin = stdin[1]
        self.pipes = {stdout[0]: self.spools["stdout"], stderr[0]: self.spools["stderr"]}
        for descriptor in (self.stdin, *self.pipes):
            os.set_blocking(descriptor, False)

    def progress(self) -> dict[str, object]:
        return {
            "written": self.written,
            "released": {name: spool.released for name, spool in self.spools.items()},
            "lengths": {name: spool.length for name, spool in self.spools.items()},
        }

    def write(self, number: int, data: bytes) -> None:
        """Queue the next write. Any other number has been taken already, or comes too early."""
        if number != self.written + 1:
            return
        self.written = number
        self._close_stdin |= not data
        if self.stdin is not None:
            self.unwritten += data
            self.feed()

    def feed(self) -> None:
        if self.stdin is None:
            return
        try:
            del self.unwritten[: os.write(self.stdin, self.unwritten)]
        except BlockingIOError:
            return
        except BrokenPipeError:
            self.unwritten.clear()
        if self._close_stdin and not self.unwritten:
            os.close(self.stdin)
            self.stdin = None

    def collect(self, pipe: int) -> bool:
        """Move output from a pipe to its spool. False when there was none."""
        try:
            data = os.read(pipe, _READ_BYTES)
        except BlockingIOError:
            return False
        if data:
            self.pipes[pipe].append(data)
        else:
            del self.pipes[pipe]
            os.close(pipe)
        return bool(data)

    def reap(self) -> None:
        try:
            while (child := os.waitpid(-1, os.WNOHANG))[0]:
                if child[0] == self.pid and self.status is None:
                    self.status = os.waitstatus_to_exitcode(child[1])
                    self._end_tree(LEFTOVER_GRACE)
        except ChildProcessError:
            pass

    def stop(self, grace: float) -> None:
        self.reap()
        self.stopped |= self.status is None
        self._end_tree(grace)

    def _end_tree(self, grace: float) -> None:
        if self.ending is None:
            marker = None if system.ADOPTS_ORPHANS else self._marker
            self.ending = system.Ending(time.monotonic() + grace, below=os.getpid(), marker=marker)
        # A stop overtakes the writes that the worker has not read.
        self.unwritten.clear()
        self._close_stdin = True
        self.feed()


def _execute(
    argv: list[str], cwd: str, environment: dict[str, str], pipes: tuple[int, ...], verdict: int
) -> None:
    """Become the worker, or tell the keeper why not."""
    part, name = "folder", cwd
    try:
        os.setsid()  # Or its `kill 0` would hit the keeper.
        for number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}:
            if signal.getsignal(number) == signal.SIG_IGN:  # Exec would keep it ignored.
                signal.signal(number, signal.SIG_DFL)
        for target, pipe in enumerate(pipes):
            os.dup2(pipe, target)
        os.chdir(cwd)
        part, name = "program", argv[0]
        os.execvpe(argv[0], argv, environment)
    except FileNotFoundError:
        failure = f"{part}:The {part} `{name}` was not found."
    except BaseException as error:
        failure = f":The {part} `{name}` cannot be used: {getattr(error, 'strerror', error)}."
    try:
        os.write(verdict, failure.encode(errors="replace")[:4096])
    finally:
        os._exit(127)
