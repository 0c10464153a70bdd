"""The station's hands on one keeper: spawning it, reading its record and talking to it."""

import asyncio
import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

import msgspec
from msgspec import Struct

import waystation
from waystation.home import dial
from waystation.keeper import folder, protocol, system
from waystation.kernel import limits
from waystation.kernel.workers import WorkerSpec

T = TypeVar("T")

LEFTOVER_GRACE = 2.0
EVICTION_SECONDS = 15.0
"""How long a keeper that may be frozen is waited for."""

# Isolated and without `site`, which keeps a keeper small and deaf to PYTHON* variables.
_BOOT = "import sys; sys.path.append(sys.argv[1]); from waystation.keeper.main import main; main()"
_PACKAGE_PARENT = os.path.dirname(os.path.dirname(os.path.abspath(waystation.__file__)))


@dataclass(frozen=True)
class Authority:
    """Who a station is to its keepers."""

    station: str
    epoch: int

    def marker(self, worker_id: str) -> str:
        return f"{self.station}:{worker_id}"


class Mark(Struct):
    protocol: int
    keeper_pid: int
    marker: str


class Running(Struct):
    pid: int


class Progress(Struct, kw_only=True):
    """How far a keeper has got, as its hello and its exit slot tell."""

    written: int = 0
    released: dict[str, int] = {}
    lengths: dict[str, int] = {}


class Message(Progress, kw_only=True):
    """Anything that a keeper says."""

    kind: str
    protocol: int = 0
    number: int = 0
    reason: str = ""


def read_slot(path: str, slot: int, shape: type[T]) -> T | None:
    data = folder.read_slot(path, slot)
    return None if data is None else msgspec.json.decode(data, type=shape)


def spawn(
    path: str,
    lock: int,
    authority: Authority,
    spec: WorkerSpec,
    environment: dict[str, str],
    spool_limit: int = limits.SPOOL_BYTES,
) -> None:
    """Start a keeper that inherits `lock`. Blocks until it is listening."""
    orders = {
        "folder": path,
        "lock": lock,
        "station": authority.station,
        "epoch": authority.epoch,
        "marker": authority.marker(os.path.basename(path)),
        "spool_limit": spool_limit,
        "argv": spec.argv,
        "cwd": spec.cwd,
        "environment": environment,
    }
    if not (os.path.exists(sys.executable) and os.path.exists(waystation.__file__)):
        raise OSError("the station's installation is gone. Run `waystation station restart`")
    started = subprocess.run(
        [sys.executable, "-I", "-S", "-c", _BOOT, _PACKAGE_PARENT, path],
        input=json.dumps(orders).encode(),
        capture_output=True,
        pass_fds=[lock],
        # With the marker on the keeper, ancestry tells what a cleared environment would hide.
        env=os.environ | {system.MARKER: str(orders["marker"])},
    )
    if started.returncode:
        last_line = started.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise OSError(last_line or f"it exited with status {started.returncode}")


async def evict(path: str) -> None:
    """Have a keeper end its tree, whichever station it obeys, by deleting its lock."""
    lock_path = os.path.join(path, folder.LOCK)
    deadline = time.monotonic() + EVICTION_SECONDS
    with suppress(FileNotFoundError), open(lock_path, "rb") as lock:  # noqa: ASYNC230
        os.unlink(lock_path)
        with suppress(OSError):
            dial(os.path.join(path, folder.CONTROL), timeout=0).close()  # Wakes it.
        while folder.is_held(lock.fileno()) and time.monotonic() < deadline:  # noqa: ASYNC110
            await asyncio.sleep(0.02)


async def end_leftovers(marker: str) -> None:
    """End a tree that has no keeper to do it. Found by marker, never by a recorded pid."""
    ending = system.Ending(time.monotonic() + LEFTOVER_GRACE, marker=marker)
    while not await asyncio.to_thread(ending.advance, time.monotonic()):  # noqa: ASYNC110
        await asyncio.sleep(0.05)


class KeeperLink:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self._writer = writer

    @classmethod
    async def open(cls, path: str, authority: Authority) -> "KeeperLink":
        connection = dial(os.path.join(path, folder.CONTROL), timeout=0)
        link = cls(*await asyncio.open_unix_connection(sock=connection))
        link.send(
            "hello", protocol=protocol.VERSION, station=authority.station, epoch=authority.epoch
        )
        return link

    def send(self, kind: str, data: bytes = b"", **fields: object) -> None:
        if not self._writer.is_closing():
            self._writer.write(protocol.frame(kind, data, **fields))

    async def receive(self) -> Message:
        line = await self._reader.readline()
        if not line.endswith(b"\n"):
            raise ConnectionResetError("the keeper hung up")
        return msgspec.json.decode(line, type=Message)

    def close(self) -> None:
        self._writer.transport.abort()
