"""The SQLite file that holds all committed truth: state rows and facts."""

import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path

from waystation.engine import fact_rows, migrations
from waystation.kernel.errors import Refused
from waystation.kernel.facts import Fact, FactFilter, Meta, Span

Address = tuple[str, str]
"""A table: its owner and its name."""
Changes = Mapping[Address, Mapping[str, bytes | None]]

_PUT = "INSERT INTO state VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET value = excluded.value"
_DELETE = "DELETE FROM state WHERE owner = ? AND name = ? AND key = ?"

SHRED = (("", "chores"), "shred")


class Journal:
    def __init__(self, path: Path) -> None:
        self.path = path
        os.close(os.open(path, os.O_CREAT | os.O_RDONLY, 0o600))  # SQLite's own would be 0644.
        self._db = sqlite3.connect(path, isolation_level=None)
        try:
            version = migrations.check_version(self._db, str(path))
            self._db.execute("PRAGMA journal_mode = WAL")
            self._db.execute("PRAGMA synchronous = FULL")
            self._db.execute("PRAGMA fullfsync = ON")
            self._db.execute("PRAGMA secure_delete = ON")
            migrations.migrate(self._db, version)
            self._db.execute("PRAGMA busy_timeout = 0")  # The engine waits, without blocking.
            self.identity: str = self._db.execute("SELECT id FROM identity").fetchone()[0]
            self.head: int = self._db.execute("SELECT max(seq) FROM facts").fetchone()[0] or 0
        except sqlite3.DatabaseError as error:
            self.close()
            raise Refused(
                f"The journal {path} cannot be opened: {error}.",
                next_step="If it is damaged, restore a copy, or move it away to start afresh.",
            ) from None
        except Refused:
            self.close()
            raise

    def close(self) -> None:
        self._db.close()

    def commit(self, changes: Changes, facts: Sequence[Fact]) -> None:
        """Write and sync all of it, or raise and write none of it."""
        with self._db as db:
            db.execute("BEGIN IMMEDIATE")
            for table, rows in changes.items():
                for key, value in rows.items():
                    if value is None:
                        db.execute(_DELETE, (*table, key))
                    else:
                        db.execute(_PUT, (*table, key, value))
            fact_rows.append(db, facts)
        self.head += len(facts)

    def get(self, table: Address, key: str) -> bytes | None:
        row = self._db.execute(
            "SELECT value FROM state WHERE owner = ? AND name = ? AND key = ?", (*table, key)
        ).fetchone()
        return row[0] if row else None

    def scan(
        self, table: Address, start: str, stop: str | None, limit: int
    ) -> list[tuple[str, bytes]]:
        """Up to `limit` rows with `start <= key < stop`, in order. None sets no upper bound."""
        end = b"" if stop is None else stop  # SQLite sorts any blob after all text.
        return self._db.execute(
            "SELECT key, value FROM state WHERE owner = ? AND name = ? AND key >= ? AND key < ?"
            " ORDER BY key LIMIT ?",
            (*table, start, end, limit),
        ).fetchall()

    def facts(self, wanted: FactFilter) -> Iterator[Fact]:
        """Matching facts in order. Finish or close the iterator before the next commit."""
        return fact_rows.select(self._db, wanted)

    def locate(self, prefix: str) -> dict[str, Meta]:
        return fact_rows.locate(self._db, prefix)

    def spans(self, *, trace: str | None = None, span: str | None = None) -> list[Span]:
        return fact_rows.spans(self._db, trace=trace, span=span)

    def shred(self) -> None:
        """If a step asked for it, write the state afresh.

        Deleted rows are zeroed, but a page that was once rebalanced may hold stale copies of them.
        """
        if self.get(*SHRED) is None:
            return
        with self._db as db:
            db.execute("BEGIN IMMEDIATE")
            rows = db.execute("SELECT * FROM state").fetchall()
            db.execute("DELETE FROM state")
            db.executemany(_PUT, rows)
        if self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
            raise sqlite3.OperationalError("another program is reading it")
        self._db.execute(_DELETE, (*SHRED[0], SHRED[1]))  # Only now is the old log gone.

    def damage(self) -> list[str]:
        """What SQLite's own check finds. It has its own connection, so a thread may run it."""
        with closing(sqlite3.connect(self.path)) as db:
            try:
                return [row[0] for row in db.execute("PRAGMA quick_check") if row[0] != "ok"]
            except sqlite3.DatabaseError as error:
                return [str(error)]
