"""What the gate keeps in state."""

from typing import Any, Literal

from msgspec import Struct

from waystation.contracts.gate import Approval, Decision, RuleInfo
from waystation.contracts.hooks import Phase
from waystation.contracts.sessions import Terms
from waystation.contracts.transcript import ToolCall
from waystation.policy.digests import digest_of
from waystation.policy.hooks import Hook, Standing
from waystation.sdk import Deferred, Outcome, Refused, Table, View


class Ruled(Struct):
    """How a passage is to end, unless an Auditor fails."""

    outcome: Outcome
    by: str
    rule: str | None = None
    reason: str = ""


class Passage(Struct, kw_only=True):
    """One call or text on its way through the gate."""

    id: str
    phase: Phase
    session: str
    run: str | None
    span: str | None = None
    """Kept once it first has to wait. Until then it is within the step that began it."""
    owed: Deferred[Any]
    standing: Standing
    hooks: list[Hook]
    """Those still to answer in this stage. The first has been called."""
    stage: Literal["screening", "waiting", "auditing"] = "screening"
    call: ToolCall | None = None
    ticket: str = ""
    harmless: bool = False
    vouched_by: str = "harmless"
    has_span: bool = False
    particulars: dict[str, str] = {}
    rewritten: bool = False
    ruled: Ruled | None = None
    decider: Deferred[Decision] | None = None
    remember: list[RuleInfo] = []
    """Added if the call is allowed in the end."""
    original: str = ""
    """The digest of a text as it came."""

    @property
    def digest(self) -> str:
        return digest_of(self.standing.value)


class Clearance(Struct):
    outcome: Outcome
    call: ToolCall
    """As it was asked about."""


class Case(Struct):
    """Outlives its approval, so that a second answer can be told about the first."""

    id: str
    session: str
    ending: str | None = None


TERMS = Table("terms", Terms)
PASSAGES = Table("passages", Passage)
"""Those that have had to wait."""
TICKETS = Table("tickets", str)
"""The passage of each call under review, by `session/ticket`."""
PENDING = Table("pending", Approval)
"""By `session/id`."""
CASES = Table("cases", Case)
CLEARANCES = Table("clearances", Clearance)
"""How each call that was asked about was decided, by `session/call`, until the call ends."""
REMEMBERED = Table("remembered", RuleInfo)
"""By scope, a NUL, and the rule."""


def terms_of(view: View, session: str) -> Terms:
    if (terms := view.state[TERMS].get(session)) is None:
        raise Refused(f"Session {session} was not found.", code="not_found")
    return terms
