"""What is still owed to webhooks, collectors and notifiers, and what they have rejected."""

from msgspec import Struct

from waystation.kernel.topics import Command, Query

__all__ = ["Consumer", "DeadLetter", "Drop", "ListOutbox", "Owed", "Retry"]


class DeadLetter(Struct, frozen=True, kw_only=True):
    """A delivery that its receiver has rejected for good."""

    id: str
    consumer: str
    seqs: list[int]
    """The facts that it carries."""
    phase: str
    """Of the first."""
    error: str
    time: float


class Consumer(Struct, kw_only=True):
    name: str
    type: str
    backlog: int
    """The events that it is still owed."""
    has_more: bool
    """Whether the counting stopped early."""
    failures: int
    """Of its latest attempts, how many in a row have failed."""
    error: str | None
    dead_letters: list[DeadLetter]


class ListOutbox(Query[list[Consumer]]):
    topic = "exporters.outbox"


class Retry(Command[list[DeadLetter]]):
    """Resend one dead letter, a consumer's, or all, and end the back-off of those consumers."""

    topic = "exporters.retry"
    id: str | None = None
    """A dead letter's id, or a consumer's name."""


class Drop(Command[DeadLetter]):
    topic = "exporters.drop"
    id: str


class Owed(Command[int | None]):
    """The lowest `seq` that a consumer or a dead letter still needs, if any does."""

    topic = "exporters.owed"
