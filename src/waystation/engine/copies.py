"""Whole copies of a journal: backups, the one before a migration, and checks for damage.

Each function has a connection of its own, so a thread may run it beside the station.
"""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

IS_BACKUP = (("", "chores"), "backup")
"""Tells a station that things may have happened since, which this journal does not know."""


def copy(journal: Path, target: Path, *, as_backup: bool = False) -> None:
    """A consistent copy that is there whole or not at all, while the journal is being written."""
    draft = target.with_name(f".{target.name}.partial")
    try:
        draft.unlink(missing_ok=True)
        draft.touch(0o600)
        with closing(_open(journal)) as db:
            db.execute("VACUUM INTO ?", (str(draft),))
        if as_backup:
            with closing(sqlite3.connect(draft)) as db, db:
                db.execute(
                    "REPLACE INTO state VALUES (?, ?, ?, x'00')", (*IS_BACKUP[0], IS_BACKUP[1])
                )
        with draft.open("rb") as file:
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def damage(journal: Path, table: str | None = None) -> list[str]:
    """What SQLite's own check finds, in the whole file or in one table."""
    try:
        with closing(_open(journal)) as db:
            rows = db.execute(f"PRAGMA quick_check({table or 10})").fetchall()
            db.execute("SELECT id FROM identity").fetchone()
    except sqlite3.DatabaseError as error:
        return [str(error)]
    return [" ".join(row[0].split()) for row in rows if row[0] != "ok"]


def _open(journal: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{journal.absolute().as_uri()}?mode=rw", uri=True, isolation_level=None)
