"""Verifying the audit chain, on a connection of its own so that a thread may do it."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from waystation.engine import fact_rows
from waystation.kernel import seals
from waystation.kernel.facts import ERASED, Fact, FactFilter, FactsErased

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
    sound, kept_seen = Head(), kept_head in (None, seals.GENESIS)
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.text_factory = lambda text: text.decode(errors="surrogateescape")
        try:
            db.execute("BEGIN")  # One snapshot, while the station goes on writing.
            erasures = fact_rows.select(db, FactFilter(sealed=True, phases=(FactsErased.phase,)))
            erased_before = {fact.meta.conversation: fact.seq for fact in erasures}
            for fact in fact_rows.select(db, FactFilter(sealed=True)):
                if flaw := _flaw(sound, fact, erased_before.get(fact.meta.conversation, 0)):
                    return _broken(sound, flaw)
                assert fact.seal
                sound = Head(sound.link + 1, fact.seal.hash)
                kept_seen |= sound.hash == kept_head
            noted = _noted_head(db)
        except sqlite3.DatabaseError as error:
            return _broken(sound, f"cannot be read: {error}")
    if noted and noted.link > sound.link:
        return _broken(sound, "is missing, at the chain's end")
    if noted != sound or not kept_seen:
        whose = "that the journal noted" if kept_seen else "that you gave"
        problem = f"The chain does not lead through the head {whose}: it was rewritten or cut."
        return Verification(False, 0, sound.hash, problem)
    return Verification(True, sound.link, sound.hash)


def _flaw(sound: Head, fact: Fact, erased_before: int) -> str | None:
    """Why the fact is not the next record. A column that was tampered with may hold any type."""
    seal, link = fact.seal, sound.link + 1
    assert seal
    if seal.link != link:
        return f"is missing or out of place, before fact {fact.seq}"
    with suppress(TypeError, ValueError):
        if seal.hash == seals.hash_link(sound.hash, link, fact, seal.digest):
            # An erasure counts only if the chain itself has a record of it.
            if seal.salt is None and bytes(fact.payload) == ERASED and fact.seq < erased_before:
                return None
            salt = str(seal.salt).encode(errors="replace").decode()
            is_whole = seal.digest == seals.digest_payload(salt, bytes(fact.payload))
            return None if is_whole else f"(fact {fact.seq}) is altered: its payload"
    return f"(fact {fact.seq}) is altered: its envelope"


def _noted_head(db: sqlite3.Connection) -> Head | None:
    row = db.execute(
        "SELECT value FROM state WHERE owner = ? AND name = ? AND key = ?", (*HEAD[0], HEAD[1])
    ).fetchone()
    try:
        return Head.read(row and row[0])
    except (TypeError, ValueError, msgspec.DecodeError):
        return None


def _broken(sound: Head, flaw: str) -> Verification:
    link = sound.link + 1
    return Verification(False, sound.link, sound.hash, f"Record {link} {flaw}.", link)
