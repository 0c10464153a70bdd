"""Facts: what steps choose to record, in the one shape that every subsystem shares."""

import os
from typing import ClassVar, Literal, TypeVar

import msgspec
from msgspec import Raw, Struct

Outcome = Literal[
    "succeeded", "failed", "denied", "cancelled", "timed_out", "not_started", "indeterminate"
]


def new_id(size: int = 6) -> str:
    return os.urandom(size).hex()


class Meta(Struct, frozen=True, kw_only=True):
    """Where a message or fact belongs, and who caused it."""

    conversation: str | None = None
    request: str
    run: str | None = None
    trace: str
    span: str
    parent: str | None = None
    actor: str

    @classmethod
    def root(cls, actor: str) -> "Meta":
        """The start of a new trace. The id sizes are those of W3C Trace Context."""
        return cls(request=new_id(), trace=new_id(16), span=new_id(8), actor=actor)

    def child(self, span: str, conversation: str | None, run: str | None) -> "Meta":
        return msgspec.structs.replace(
            self,
            span=span,
            parent=self.span,
            conversation=conversation or self.conversation,
            run=run or self.run,
        )

    def by(self, actor: str) -> "Meta":
        return self if actor == self.actor else msgspec.structs.replace(self, actor=actor)


class Record(Struct):
    """The typed payload of the facts of one `phase`."""

    phase: ClassVar[str]


RecordT = TypeVar("RecordT", bound=Record)


class Fact(Struct, frozen=True):
    seq: int
    time: float
    phase: str
    outcome: Outcome | None
    meta: Meta
    payload: Raw

    def read(self, record: type[RecordT]) -> RecordT:
        """The payload as its type."""
        return msgspec.json.decode(self.payload, type=record)


class FactFilter(Struct, frozen=True, kw_only=True):
    after: int = 0
    conversation: str | None = None
    run: str | None = None
    phases: tuple[str, ...] = ()
