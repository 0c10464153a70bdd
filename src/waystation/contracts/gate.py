"""Asking whether a tool call may run, and answering."""

from typing import Any

from msgspec import Struct

from waystation.contracts.transcript import Diff, ToolCall
from waystation.kernel.facts import Record
from waystation.kernel.topics import Command, Event, Query

__all__ = [
    "Approval",
    "Decide",
    "Decision",
    "ListApprovals",
    "Review",
    "Verdict",
    "WaitingChanged",
    "Withdraw",
]


class Verdict(Struct, frozen=True):
    allowed: bool
    reason: str = ""


class Review(Command[Verdict], kw_only=True):
    """May this call run? The reply may take as long as a person does."""

    topic = "gate.review"
    session: str
    run: str | None
    ticket: str
    """The asker's own name for the question, to withdraw it by."""
    call: ToolCall


class Withdraw(Command[None]):
    """The answer is no longer wanted."""

    topic = "gate.withdraw"
    session: str
    ticket: str
    reason: str


class Approval(Record, kw_only=True):
    """A frozen call that waits for a person."""

    phase = "approval.requested"
    id: str
    session: str
    run: str | None
    tool_call: str
    title: str
    kind: str
    command: str | None
    """The shell command in `input`, if there is one."""
    input: Any
    locations: list[str]
    diffs: list[Diff]
    cwd: str
    digest: str
    since: float


class Decision(Record, kw_only=True):
    phase = "approval.decided"
    id: str
    session: str
    tool_call: str
    title: str
    digest: str
    allowed: bool
    by: str
    """The actor who decided, or the setting that did."""
    reason: str = ""


class ListApprovals(Query[list[Approval]]):
    topic = "gate.approvals"
    session: str | None = None


class Decide(Command[Decision]):
    """Decide an approval, once. With `digest`, only if it is for exactly that call."""

    topic = "gate.decide"
    id: str
    allow: bool
    digest: str | None = None


class WaitingChanged(Event):
    topic = "gate.waiting"
    session: str
    approvals: int
