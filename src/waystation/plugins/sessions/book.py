"""What `sessions` keeps in state. What was said is not here: it is in the facts."""

from msgspec import Struct

from waystation.contracts.agents import Launch, TurnEnd
from waystation.contracts.sessions import Approve, RunRef, State, Terms, TermsChanged, Worker
from waystation.sdk import Deferred, Refused, Step, Table, View


class OpenRun(Struct):
    id: str
    span: str
    environment: str
    cancellers: list[Deferred[None]] = []
    end: TurnEnd | None = None
    """Set when the turn has ended. The run ends once the gate has seen all that it said."""
    refusal: TurnEnd | None = None
    """Set when hooks have refused its reply."""


class Cost(Struct):
    currency: str | None
    total: float = 0
    reported: float = 0

    def follow(self, reported: float) -> None:
        """An agent gives a running total, which some begin again from zero after a restart."""
        self.total += reported - self.reported if reported >= self.reported else reported
        self.reported = reported


class Entry(Struct, kw_only=True):
    id: str
    parent: str | None
    """The session whose agent opened this one."""
    protocol: str
    launch: Launch
    markdown: bool
    approve: Approve
    opened: float
    span: str
    title: str = ""
    active: OpenRun | None = None
    worker: Worker | None = None
    mode: str | None = None
    approvals: int = 0
    serial: int = 0
    """Counts up, to order the rows that belong to the session."""
    queued: int = 0
    holds_replies: bool = False
    holds_results: bool = False
    """Hooks need these whole. Settled when a run starts, so that no run is half held."""
    withheld: bool = False
    """Hooks have refused or changed something that the agent said, and may say again."""
    at_the_gate: int = 0
    """Replies and ended calls that the gate has yet to answer for."""
    closers: list[Deferred[None]] = []
    dismissed: bool = False
    closed_at: float | None = None
    sleep_after: float = 0
    stall_after: float = 0
    silent_looks: int = 0
    stalled: bool = False
    cost: Cost | None = None

    @property
    def closed(self) -> bool:
        return self.closed_at is not None

    @property
    def state(self) -> State:
        if self.approvals:
            return "waiting"
        if self.active or self.queued or self.closers:
            return "running"
        return "closed" if self.closed else "idle"

    def next_key(self) -> str:
        self.serial += 1
        return f"{self.id}/{self.serial:012}"

    def terms(self) -> TermsChanged:
        launch = self.launch
        return TermsChanged(self.id, Terms(launch.agent, launch.cwd, self.approve, self.closed))


class Queued(Struct):
    run: OpenRun
    owed: Deferred[RunRef] | None
    """Until its prompt has passed the gate."""
    prompt: str = ""


SESSIONS = Table("sessions", Entry)
QUEUE = Table("queue", Queued)


def find(view: View, short_id: str) -> Entry:
    return view.state[SESSIONS].find(
        short_id, what="session", next_step="`waystation ls` lists them."
    )


def find_to_change(step: Step, short_id: str) -> Entry:
    """An agent has a say only over its own session and those that it opened."""
    session, caller = find(step, short_id), step.meta.conversation
    if step.from_worker and (caller is None or caller not in (session.id, session.parent)):
        raise Refused(
            f"Session {session.id} is not this agent's own, nor one that it opened.",
            next_step="Ask the user to do it.",
        )
    return session
