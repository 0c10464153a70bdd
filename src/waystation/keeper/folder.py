"""A worker's folder, as keepers and stations of every release know it.

lock              held for as long as the keeper lives; deleting it stops the keeper
record            three slots of JSON, each written once: the mark, the pid, the exit
control           the keeper's socket
stdout/ stderr/   the spools
"""

import fcntl
import json
import os

LOCK, RECORD, CONTROL = "lock", "record", "control"
STREAMS = ("stdout", "stderr")

MARK, RUNNING, EXIT = range(3)
SLOT_BYTES = 4096


def try_lock(path: str) -> int | None:
    """A descriptor that holds the lock, or None while some other process does."""
    descriptor = os.open(path, os.O_CREAT | os.O_RDWR, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return None
    return descriptor


def is_locked(path: str) -> bool:
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return False
    try:
        return is_held(descriptor)
    finally:
        os.close(descriptor)


def is_held(lock: int) -> bool:
    """Asks with a shared lock, so that two who ask at once do not take each other for a holder."""
    try:
        fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    fcntl.flock(lock, fcntl.LOCK_UN)
    return False


def sync(path: str) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def reserve_record(folder: str) -> None:
    """Take the record's space now, so that a full disk cannot keep the exit from being told."""
    with open(os.path.join(folder, RECORD), "wb") as file:
        file.write(bytes(3 * SLOT_BYTES))
    for path in (os.path.join(folder, RECORD), folder, os.path.dirname(folder)):
        sync(path)


def write_slot(descriptor: int, slot: int, fields: dict[str, object]) -> None:
    data = json.dumps(fields).encode().ljust(SLOT_BYTES, b"\0")
    if len(data) > SLOT_BYTES or os.pwrite(descriptor, data, slot * SLOT_BYTES) < SLOT_BYTES:
        raise OSError(f"slot {slot} of the record was not written whole")


def read_slot(folder: str, slot: int) -> bytes | None:
    """The slot's JSON, or None if it has not been written whole."""
    try:
        with open(os.path.join(folder, RECORD), "rb") as file:
            file.seek(slot * SLOT_BYTES)
            data = file.read(SLOT_BYTES).rstrip(b"\0")
        json.loads(data)
    except (FileNotFoundError, ValueError):
        return None
    return data
