"""Sessions, their runs and their queue of prompts. Any id may be a unique prefix."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from waystation.kernel.facts import Outcome, Record
from waystation.kernel.limits import PROMPT_BYTES
from waystation.kernel.topics import Command, Event, Query

__all__ = [
    "PROMPT_BYTES",
    "AgentInfo",
    "Approve",
    "Cancel",
    "CheckEnforcement",
    "Close",
    "Collect",
    "Collected",
    "Enforcement",
    "ListAgents",
    "ListSessions",
    "Prompt",
    "Run",
    "RunEnded",
    "RunQueued",
    "RunRef",
    "RunStarted",
    "Session",
    "SessionClosed",
    "SessionDetail",
    "SessionOpened",
    "SessionsErased",
    "ShowRun",
    "ShowSession",
    "State",
    "Terms",
    "TermsChanged",
    "Worker",
]

Approve = Literal["ask", "all", "none"]
State = Literal["running", "waiting", "idle", "closed"]


class RunRef(Struct, frozen=True, omit_defaults=True):
    session: str
    run: str
    refusal: str | None = None
    """Why the run has ended before it began: a hook has refused its prompt."""
    warning: str | None = None


class Prompt(Command[RunRef]):
    """Queue a prompt: in a new session in `cwd`, or in an existing `session`."""

    topic = "sessions.prompt"
    confidential = True
    open_to_workers = True
    prompt: str
    session: str | None = None
    agent: str | None = None
    cwd: str | None = None
    approve: Approve | None = None


class Cancel(Command[None]):
    """End the active run, or the given one. The reply comes when it has ended."""

    topic = "sessions.cancel"
    open_to_workers = True
    session: str
    run: str | None = None


class Close(Command[None]):
    """End the session. The reply comes when its whole process tree is gone."""

    topic = "sessions.close"
    open_to_workers = True
    session: str


class Worker(Struct, frozen=True):
    pid: int
    keeper_pid: int


class Session(Struct, kw_only=True):
    id: str
    agent: str
    cwd: str
    state: State
    approve: Approve
    opened: float
    title: str
    markdown: bool
    """Whether the agent's replies are Markdown, or text to be shown as it is."""
    worker: Worker | None
    queued: bool
    """Its next run waits for room below `max_agents`."""
    stalled: bool
    """Its agent has been silent for long in a turn."""
    cost: float | None
    """In all, over every process that its agent has had."""
    currency: str | None


class Run(Struct, kw_only=True):
    id: str
    prompt: str
    outcome: Outcome | None = None
    text: str = ""
    reason: str = ""
    stop_reason: str | None = None


class SessionDetail(Session, kw_only=True):
    mode: str | None
    runs: list[Run]


class ListSessions(Query[list[Session]]):
    """All sessions, oldest first, or just the one that `session` names."""

    topic = "sessions.list"
    session: str | None = None


class ShowSession(Query[SessionDetail]):
    topic = "sessions.show"
    session: str


class ShowRun(Query[Run]):
    topic = "sessions.run"
    run: str
    """The whole id."""


class AgentInfo(Struct, kw_only=True):
    name: str
    protocol: str
    command: list[str]
    path: str | None
    """The PATH that its config sets, if it does."""
    configured: bool
    default: bool
    how_to_install: str
    sandbox: bool


class ListAgents(Query[list[AgentInfo]]):
    topic = "sessions.agents"


class Enforcement(Struct):
    rule: str
    passed_on: bool
    """To the agent's own settings. If not, the rule holds only when the agent asks."""
    why: str


class CheckEnforcement(Query[list[Enforcement]]):
    """How each deny rule would be kept in a new session of the agent in that folder."""

    topic = "sessions.enforcement"
    agent: str
    cwd: str


class Terms(Struct, frozen=True):
    """What the gate must know of a session to judge its calls."""

    agent: str
    cwd: str
    approve: Approve
    closed: bool


class TermsChanged(Event):
    topic = "sessions.terms"
    session: str
    terms: Terms


class Collected(Struct, kw_only=True):
    days: float
    erased: list[str]
    owed: list[str]
    """Old enough, but an exporter has yet to send their facts."""


class Collect(Command[Collected]):
    """Erase the sessions that closed more than `days` ago: by default, the config's `keep_days`."""

    topic = "sessions.collect"
    days: Annotated[float, Meta(ge=0)] | None = None
    dry_run: bool = False


class SessionsErased(Event):
    topic = "sessions.erased"
    sessions: set[str]


class SessionOpened(Record):
    phase = "session.opened"
    agent: str
    cwd: str


class SessionClosed(Record):
    phase = "session.closed"


class RunQueued(Record):
    phase = "run.queued"
    prompt: str
    approve: Approve


class RunStarted(Record):
    phase = "run.started"


class RunEnded(Record):
    phase = "run.ended"
    reason: str
    stop_reason: str | None
    tokens: dict[str, int]
