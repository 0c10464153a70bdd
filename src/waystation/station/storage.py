"""The home's journal as a file: opening it on a full disk, refusing damage, backup and restore."""

import os
import shutil
import sqlite3
import time
from contextlib import suppress
from pathlib import Path

from waystation.engine import copies
from waystation.engine.journal import Journal
from waystation.home import Home
from waystation.kernel import limits
from waystation.kernel.errors import Refused
from waystation.station.epochs import Epochs

RESERVE_BYTES = 128 * 1024
"""Set aside for the files that SQLite needs even to read."""
LOW_DISK_BYTES = 64 * 1024
CHECKED_WHOLE_BYTES = 16 * limits.MIB
"""Of a larger journal only the state is checked, so that history does not slow a start."""

_WAY_OUT = (
    "Workers keep running. Put a backup in its place with `waystation station restore FILE`, "
    "or move it away to start afresh, which ends them."
)


def open_journal(home: Home, epochs: Epochs) -> Journal:
    path, reserve, suspect = Path(home.journal), Path(home.reserve), Path(home.suspect)
    if free_bytes(home) < RESERVE_BYTES:
        reserve.unlink(missing_ok=True)
    size = path.stat().st_size if path.exists() else None
    if size == 0 and epochs.committed:
        raise _damaged(path, "it is empty")
    try:
        journal = Journal(path)
    except sqlite3.OperationalError as error:
        next_step = "Free some space, or end the program that has it open. Workers keep running."
        raise Refused(
            f"The journal {path} cannot be opened: {error}.", next_step=next_step
        ) from None
    except sqlite3.DatabaseError as error:
        raise _damaged(path, str(error)) from None
    whole = suspect.exists() or (size or 0) <= CHECKED_WHOLE_BYTES
    if size and (found := copies.damage(path, None if whole else "state")):
        journal.close()
        raise _damaged(path, found[0])
    suspect.unlink(missing_ok=True)
    if not reserve.exists() and free_bytes(home) > 4 * RESERVE_BYTES:
        with suppress(OSError):
            reserve.touch(0o600)
            reserve.write_bytes(os.urandom(RESERVE_BYTES))  # Random, so nothing compresses it.
    return journal


def suspect_damage(home: Home, error: Exception) -> Refused:
    """Have the next start check the whole file."""
    with suppress(OSError):
        Path(home.suspect).touch(0o600)
    return _damaged(Path(home.journal), str(error))


def free_bytes(home: Home) -> int:
    disk = os.statvfs(home.path)
    return (disk.f_bfree if os.geteuid() == 0 else disk.f_bavail) * disk.f_frsize


def back_up(home: Home, target: Path) -> int:
    """Returns the backup's size."""
    if not target.is_absolute() or os.path.lexists(target):
        raise Refused(
            f"{target} exists already.", next_step="Give a new file's name.", code="invalid"
        )
    try:
        copies.copy(Path(home.journal), target, as_backup=True)
    except (OSError, sqlite3.DatabaseError) as error:
        raise Refused(f"{target} could not be written: {_cause(error)}.") from None
    return target.stat().st_size


def restore(home: Home, backup: Path) -> Path | None:
    """Put a backup in the journal's place, with the lock held. Returns where the old one went."""
    journal = Path(home.journal)
    incoming = journal.with_name("journal.incoming")
    if found := copies.damage(backup):
        raise Refused(
            f"{backup} is no sound journal: {found[0]}. Nothing was changed.", code="invalid"
        )
    try:
        copies.copy(backup, incoming, as_backup=True)
        Journal(incoming).close()  # Refuses one from a newer release.
        aside = (
            journal.with_name(f"journal.replaced-{time.time_ns()}.db") if journal.exists() else None
        )
        # A write-ahead log that stayed behind would be applied to the backup, and ruin it.
        for suffix in ("-wal", "-shm", ""):
            if os.path.exists(old := f"{journal}{suffix}"):
                shutil.move(old, f"{aside}{suffix}") if aside else os.unlink(old)
        incoming.replace(journal)
    except (OSError, sqlite3.DatabaseError) as error:
        raise Refused(f"{backup} could not be restored: {_cause(error)}.") from None
    finally:
        incoming.unlink(missing_ok=True)
    return aside


def _damaged(path: Path, how: str) -> Refused:
    return Refused(f"The journal {path} is damaged: {how}.", next_step=_WAY_OUT)


def _cause(error: Exception) -> object:
    return getattr(error, "strerror", None) or error
