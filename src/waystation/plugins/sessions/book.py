"""What `sessions` keeps in state. What was said is not here: it is in the facts."""

from msgspec import Struct

from waystation.contracts.agents import Launch
from waystation.contracts.sessions import Approve, State, Worker
from waystation.sdk import Deferred, Table, View


class OpenRun(Struct):
    id: str
    span: str
    environment: str
    cancellers: list[Deferred[None]] = []


class Entry(Struct, kw_only=True):
    id: str
    protocol: str
    launch: Launch
    markdown: bool
    approve: Approve
    opened: float
    title: str
    span: str
    active: OpenRun | None = None
    worker: Worker | None = None
    mode: str | None = None
    approvals: int = 0
    queued: int = 0
    """How many runs were ever queued, which orders the queue."""
    closers: list[Deferred[None]] = []
    closed: bool = False

    @property
    def state(self) -> State:
        if self.approvals:
            return "waiting"
        if self.active or self.closers:
            return "running"
        return "closed" if self.closed else "idle"


class Queued(Struct):
    run: OpenRun
    prompt: str


SESSIONS = Table("sessions", Entry)
QUEUE = Table("queue", Queued)
"""By `session/number`."""


def find(view: View, short_id: str) -> Entry:
    return view.state[SESSIONS].find(
        short_id, what="session", next_step="`waystation ls` lists them."
    )
