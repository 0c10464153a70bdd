"""The adapter's whole memory of one agent, and its means of talking to both sides."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal

from msgspec import Struct

from waystation.contracts.agents import Launch, Report, TurnEnd
from waystation.contracts.transcript import Diagnostic, Text, Thought, ToolCall, Update
from waystation.sdk import Deferred, Step, Table, jsonrpc

STDERR_TAIL = 2000

_Joinable = Text | Thought | Diagnostic


class Turn(Struct, kw_only=True):
    run: str
    owed: Deferred[TurnEnd]
    span: str
    environment: str
    sent: bool = False
    """The prompt has been committed to the worker, and so is never sent again if it left."""
    write: int = 0
    """The number of the prompt's write, if it went to a process that may have died while idle."""
    unsaid: list[str] = []
    """What went with the prompt."""
    cancelled: str | None = None
    """Why, once someone has asked for the turn to end."""
    restarts: bool = False
    """The process is being stopped, so that a new one can take this turn."""
    denied: bool = False
    silent_since_denial: bool = False
    ending: TurnEnd | None = None
    """Decided already, and to be told once the worker has gone."""


class Ask(Struct):
    request: jsonrpc.Id
    allow: str | None
    reject: str | None
    title: str


class Tracked(Struct):
    """The latest call under one of the agent's ids."""

    call: ToolCall
    uses: int
    asked: bool = False


class Process(Struct, kw_only=True):
    """What is true of the agent's current process only."""

    worker: str
    stage: Literal["starting", "ready", "stopping"] = "starting"
    requests: int = 0
    writes: int = 0
    awaited: dict[str, str] = {}
    """The methods of our unanswered requests, by id."""
    asks: dict[str, Ask] = {}
    """Its unanswered permission requests, by ticket."""
    can_reopen: bool = False
    can_load: bool = False
    log_in: str = ""
    stderr: bytes = b""


class Link(Struct, kw_only=True):
    session: str
    launch: Launch
    process: Process | None = None
    conversation: str | None = None
    """The agent's own id for the session."""
    has_history: bool = False
    turn: Turn | None = None
    unsaid: list[str] = []
    """Reasons for denials. ACP has no place for them, so they go with the next prompt."""
    dismissals: list[Deferred[None]] = []


LINKS = Table("links", Link)
PROMPTS = Table("prompts", str)
"""By session, until the turn ends. Apart from the link, which every batch has to read."""
CALLS = Table("calls", Tracked)
"""The turn's tool calls, by `session/id`."""


class Talk:
    """One step's dealings with one agent."""

    def __init__(self, step: Step, link: Link) -> None:
        self.step = step
        self.link = link
        self.agent = link.launch.agent
        self.just_reopened = False
        """The prompt is only being staged, so nothing more in this batch can be its reply."""
        self._updates: list[Update] = []

    @property
    def process(self) -> Process:
        assert self.link.process
        return self.link.process

    def request(self, method: str, **params: Any) -> None:
        self.process.requests += 1
        self.process.awaited[str(self.process.requests)] = method
        self.send(jsonrpc.Request(self.process.requests, method, params))

    def send(self, message: jsonrpc.Request | jsonrpc.Notification | jsonrpc.Response) -> None:
        self.process.writes += 1
        self.step.write(self.process.worker, jsonrpc.encode(message))

    def refuse(self, request: jsonrpc.Id, code: int, message: str) -> None:
        self.send(jsonrpc.Response(request, error=jsonrpc.Error(code, message)))

    def stop(self) -> None:
        self.process.stage = "stopping"
        self.step.stop_worker(self.process.worker)

    def report(self, update: Update) -> None:
        """Pass an update on, joining a piece of text to one of its kind just before it."""
        last = self._updates[-1] if self._updates else None
        if isinstance(update, _Joinable) and type(last) is type(update):
            assert isinstance(last, _Joinable)
            last.text += update.text
        else:
            self._updates.append(update)

    def flush(self) -> None:
        """Send the updates so far, ahead of whatever is staged next."""
        if self._updates:
            run = self.link.turn.run if self.link.turn else None
            self.step.publish(Report(self.link.session, run, self._updates))
            self._updates = []


@contextmanager
def talking(step: Step, link: Link) -> Iterator[Talk]:
    talk = Talk(step, link)
    yield talk
    talk.flush()
