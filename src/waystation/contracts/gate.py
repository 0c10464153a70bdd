"""Asking the gate whether a call may run or a text may pass, and what it records of that."""

from typing import Any, Literal

from msgspec import Struct

from waystation.contracts.transcript import Diff, ToolCall
from waystation.kernel.facts import Outcome, Record
from waystation.kernel.topics import Command, Query

__all__ = [
    "Alert",
    "Approval",
    "Check",
    "Decide",
    "Decision",
    "Fate",
    "Forget",
    "Judgement",
    "ListApprovals",
    "ListRules",
    "Review",
    "RuleChanged",
    "RuleInfo",
    "ShowFate",
    "Stamp",
    "TextDecision",
    "ToolEnded",
    "Ungated",
    "Verdict",
    "Withdraw",
]


class Stamp(Struct, frozen=True):
    """Names a decision, to whoever is to act on it."""

    id: str
    digest: str
    by: str
    cwd: str
    """The folder that the call was frozen with."""


class Verdict(Struct, frozen=True):
    allowed: bool
    reason: str = ""
    """What the person who decided wants the agent to know."""
    why: str = ""
    """For a denial that no person made."""
    input: Any = None
    """What was frozen, if a Transformer has changed it. Only this may run."""
    stamp: Stamp | None = None


class Review(Command[Verdict], kw_only=True):
    """May this call run? The reply may take as long as a person does."""

    topic = "gate.review"
    session: str
    run: str | None
    ticket: str
    """The asker's own name for the question, to withdraw it by."""
    call: ToolCall
    rewritable: bool = False
    """The asker will run the verdict's `input`, so a Transformer may change that."""
    harmless: bool = False
    """It is allowed unless a rule or a Guard objects."""
    vouched_by: str = "harmless"
    """Who is then on record as having allowed it."""
    has_span: bool = False
    """It is asked from within the call's own span, so the gate makes none for the call."""
    particulars: dict[str, str] = {}
    """Where and how the call would run, by label. Dropped if it is `rewritable`: it may change."""


class Withdraw(Command[None]):
    """The answer is no longer wanted."""

    topic = "gate.withdraw"
    session: str
    ticket: str
    reason: str


class Screened(Struct, frozen=True):
    outcome: Outcome
    text: str = ""
    """What may be passed on: empty unless the outcome is `succeeded`."""
    reason: str = ""
    altered: bool = False
    """Hooks have refused or changed it."""
    unaudited: bool = False


class Screen(Command[Screened], kw_only=True):
    """Pass a whole prompt or reply through its hooks."""

    topic = "gate.screen"
    confidential = True
    session: str
    run: str | None
    phase: Literal[
        "prompt", "reply", "model.request", "model.response", "remote.run", "remote.result"
    ]
    text: str


class Conclude(Command[Screened], kw_only=True):
    """A call has ended, or its turn has. The reply comes once that is on record."""

    topic = "gate.conclude"
    confidential = True
    session: str
    run: str | None
    call: ToolCall
    """With the output, if that has been held back for hooks."""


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
    why: str = ""
    """Why no rule settled it."""
    remember: list[str] = []
    """The rules that "always" would add. Empty if none could spare the question."""
    particulars: dict[str, str] = {}
    """If there are any, a person is shown them in place of `cwd` and the rest of `input`.

    Where there is only one line, that is then the `title`, and not the bare `command`.
    """


class Decision(Record, kw_only=True):
    phase = "approval.decided"
    audited = True
    id: str
    session: str
    tool_call: str
    title: str
    digest: str
    allowed: bool
    by: str
    """The actor who decided, `rule`, `hook:ID`, `expiry`, or the session's `--approve` setting."""
    rule: str | None
    reason: str
    call: dict[str, Any]
    """Exactly what the digest was made from."""
    remembered: list[str] = []
    unaudited: bool = False


class TextDecision(Record, kw_only=True):
    """Hooks have changed or refused a text. The text itself is not here."""

    phase = "text.decided"
    audited = True
    of: str
    by: str
    reason: str
    digest: str


class ToolEnded(Record, kw_only=True):
    phase = "tool.ended"
    id: str
    title: str
    gated: bool
    output: str = ""
    """Only if it was held back for hooks. Otherwise it is in the `tool.call` facts."""
    unaudited: bool = False


class Ungated(Record, kw_only=True):
    """A call that the agent reported without having been allowed it."""

    phase = "tool.ungated"
    audited = True
    tool_call: str
    title: str
    digest: str
    rule: str | None
    call: dict[str, Any]


class Alert(Record, kw_only=True):
    phase = "alert.raised"
    tool_call: str
    rule: str | None
    text: str


class RuleChanged(Record, kw_only=True):
    phase = "rule.changed"
    audited = True
    id: str
    change: Literal["remembered", "forgotten"]
    rule: str
    scope: str


class ListApprovals(Query[list[Approval]]):
    topic = "gate.approvals"
    open_to_workers = True
    session: str | None = None


class Fate(Struct, frozen=True):
    """What has become of something that was put to a person."""

    session: str
    ending: str | None
    """Such as `approved by user:ada/cli`. None while it waits."""


class ShowFate(Query[Fate | None]):
    """Of the approval with this whole id, if there has been one."""

    topic = "gate.fate"
    id: str


class Decide(Command[Decision]):
    """Decide an approval, once. With `digest`, only if it is for exactly that call.

    A deny rule or a required Auditor can still stop an approved call: see the result's `allowed`.
    """

    topic = "gate.decide"
    id: str
    allow: bool
    digest: str | None = None
    reason: str = ""
    remember: Literal["session", "folder"] | None = None


class Judgement(Struct, frozen=True):
    verdict: Literal["allow", "ask", "deny"]
    rules: list[str]
    why: str
    remember: list[str] = []
    needs_person: bool = False
    """A deny rule could not be ruled out, so `--approve all` does not settle it."""


class Check(Query[Judgement], kw_only=True):
    """What the rules would say to a call. Hooks are not run."""

    topic = "gate.check"
    open_to_workers = True
    call: ToolCall
    cwd: str
    session: str | None = None


class RuleInfo(Struct, frozen=True):
    verdict: Literal["allow", "ask", "deny"]
    rule: str
    scope: str
    """`config`, `workspace NAME`, a session's id, or a folder."""
    id: str | None = None
    """For a remembered rule."""


class ListRules(Query[list[RuleInfo]]):
    topic = "gate.rules"
    open_to_workers = True


class Forget(Command[RuleInfo]):
    topic = "gate.forget"
    id: str
