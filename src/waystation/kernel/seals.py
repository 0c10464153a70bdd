"""The audit chain's arithmetic. `docs/audit.md` states it for anyone who verifies an export."""

import hashlib

import msgspec

from waystation.kernel.facts import Fact, Seal, new_id

GENESIS = "0" * 64


def digest_payload(salt: str, payload: bytes) -> str:
    """Salted, so that once payload and salt are erased, the digest gives nothing away."""
    return hashlib.sha256(salt.encode() + payload).hexdigest()


def hash_link(previous: str, link: int, fact: Fact, payload_digest: str) -> str:
    meta = msgspec.structs.astuple(fact.meta)
    envelope = [previous, link, fact.seq, f"{fact.time:.6f}", fact.phase, fact.outcome, *meta]
    covered = [*envelope, fact.subject, payload_digest]
    return hashlib.sha256(msgspec.json.encode(covered)).hexdigest()


def seal(previous: str, link: int, fact: Fact) -> Seal:
    salt = new_id(16)
    digest = digest_payload(salt, bytes(fact.payload))
    return Seal(link, salt, digest, hash_link(previous, link, fact, digest))
