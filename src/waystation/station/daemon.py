"""The ways to run a station: in the foreground, detached, or in a thread of its caller."""

import asyncio
import logging
import os
import resource
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import partial
from io import TextIOWrapper
from logging.handlers import RotatingFileHandler

from waystation.home import Home
from waystation.kernel import limits
from waystation.station.plugins import load_plugins
from waystation.station.station import Station, take_lock

OPEN_FILES = 8192


def serve(home: Home, *, lock: int | None = None, detach: bool = False) -> None:
    """Be the home's station until told to stop. A given `lock` is one that is held already."""
    home.require_outside_workers()
    lock = take_lock(home) if lock is None else lock
    os.set_inheritable(lock, False)
    if detach:
        if os.fork():
            os._exit(0)
        os.setsid()
    os.chdir("/")
    os.environ.update(home.variables)
    _raise_file_limit()
    _log_to(home, also_stderr=not detach)
    ready = partial(_let_go_of_stderr, home) if detach else lambda: None
    if asyncio.run(_run_until_signalled(home, lock, ready)):
        _become_successor(lock, detach)


@contextmanager
def serve_in_thread(home: Home) -> Iterator[None]:
    """A station for the length of the block. As with any other, its workers outlive it."""
    home.require_outside_workers()
    lock = take_lock(home)
    _log_to(home, also_stderr=False)
    stopper: Future[Callable[[], object]] = Future()

    async def run() -> None:
        try:
            station = Station(home, lock, load_plugins())
            stop = partial(asyncio.get_running_loop().call_soon_threadsafe, station.stop)
            await station.run(lambda: stopper.set_result(stop))
        except Exception as error:
            stopper.set_exception(error)
        finally:
            os.close(lock)

    thread = threading.Thread(target=asyncio.run, args=[run()], daemon=True)
    thread.start()
    stop = stopper.result()
    try:
        yield
    finally:
        if thread.is_alive():
            stop()
        thread.join()


async def _run_until_signalled(home: Home, lock: int, ready: Callable[[], None]) -> bool:
    station = Station(home, lock, load_plugins())
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, station.stop)
    await station.run(ready)
    return station.restarting


def _become_successor(lock: int, detach: bool) -> None:
    """Load the code that is installed now. The lock stays held, so nobody can start between."""
    os.set_inheritable(lock, True)
    command = [sys.executable, "-P", "-m", "waystation", "serve", "--lock", str(lock)]
    os.execv(sys.executable, [*command, "--detach"] if detach else command)


def _let_go_of_stderr(home: Home) -> None:
    """Whoever started the daemon reads its stderr to the end: empty means that it is up."""
    log = os.open(home.log, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
    os.dup2(log, 2)
    os.close(log)


class _PrivateLog(RotatingFileHandler):
    def _open(self) -> TextIOWrapper:
        """Also called after each rotation, whose new file anyone could otherwise read."""
        os.close(os.open(self.baseFilename, os.O_WRONLY | os.O_CREAT, 0o600))
        return super()._open()


def _log_to(home: Home, *, also_stderr: bool) -> None:
    handlers: list[logging.Handler] = [
        _PrivateLog(home.log, maxBytes=4 * limits.MIB, backupCount=1, encoding="utf-8")
    ]
    if also_stderr:
        handlers.append(logging.StreamHandler())
    logging.raiseExceptions = False  # A full disk may cost a log line, and nothing else.
    logging.basicConfig(
        level=logging.INFO, handlers=handlers, format="%(asctime)s %(levelname)s %(message)s"
    )


def _raise_file_limit() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = OPEN_FILES if hard == resource.RLIM_INFINITY else min(OPEN_FILES, hard)
    if 0 <= soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
