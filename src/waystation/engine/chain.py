"""Verifying the audit chain, on a connection of its own so that a thread may do it."""

import sqlite3
from contextlib import closing
from pathlib import Path

import msgspec
from msgspec import Struct

from waystation.engine import fact_rows
from waystation.kernel import seals
from waystation.kernel.facts import FactFilter

HEAD = (("", "chain"), "head")
"""Where state notes the last link, which shows when records are cut off the chain's end."""


class Head(Struct, frozen=True):
    link: int = 0
    hash: str = seals.GENESIS

    @classmethod
    def read(cls, stored: bytes | None) -> "Head":
        return msgspec.msgpack.decode(stored, type=cls) if stored else cls()


class Verification(Struct, frozen=True):
    ok: bool
    records: int
    """How many are sound, from the first on."""
    head: str
    problem: str | None = None
    record: int | None = None
    """The first link that is altered or missing."""


def verify(path: Path, kept_head: str | None = None) -> Verification:
    """With `kept_head`, the chain must also pass through a head that was noted elsewhere."""
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute("BEGIN")  # One snapshot, while the station goes on writing.
        row = db.execute(
            "SELECT value FROM state WHERE owner = ? AND name = ? AND key = ?", (*HEAD[0], HEAD[1])
        ).fetchone()
        noted, sound = Head.read(row and row[0]), Head()
        kept_seen = kept_head in (None, seals.GENESIS)
        for fact in fact_rows.select(db, FactFilter(sealed=True)):
            seal, link = fact.seal, sound.link + 1
            assert seal
            if seal.link != link:
                return _broken(sound, f"Record {link} is missing, before fact {fact.seq}.")
            if seal.digest != seals.digest_payload(str(seal.salt), bytes(fact.payload)):
                return _broken(sound, f"Record {link} (fact {fact.seq}) is altered: its payload.")
            if seal.hash != seals.hash_link(sound.hash, link, fact, seal.digest):
                return _broken(sound, f"Record {link} (fact {fact.seq}) is altered: its envelope.")
            sound = Head(link, seal.hash)
            kept_seen |= seal.hash == kept_head
    if noted.link > sound.link:
        return _broken(sound, f"Record {sound.link + 1} is missing, at the chain's end.")
    if noted != sound or not kept_seen:
        problem = "The chain does not lead through the head that was noted. It was rewritten."
        return Verification(False, 0, sound.hash, problem)
    return Verification(True, sound.link, sound.hash)


def _broken(sound: Head, problem: str) -> Verification:
    return Verification(False, sound.link, sound.hash, problem, sound.link + 1)
