"""Declaring a plugin: its handlers, from which its manifest follows."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from msgspec import Struct

from waystation.kernel.manifest import Capability, Manifest, Offer
from waystation.kernel.topics import Command, Event, Job, Message, Note, Query, Topic, result_type
from waystation.sdk.step import Step, View

F = TypeVar("F", bound=Callable[..., Any])
S = TypeVar("S", bound=Struct)
OnStep = TypeVar("OnStep", bound=Callable[[Step, Any], Any])
OnView = TypeVar("OnView", bound=Callable[[View, Any], Any])
OnAnswer = TypeVar("OnAnswer", bound=Callable[[Step, Any, Any], None])


@dataclass(frozen=True)
class JobContext:
    operation: str
    """The same each time that a job is repeated, so it can serve as an idempotency key."""
    progress: Callable[[Note], None]
    _settings: Callable[[], Struct]

    def settings(self, schema: type[S]) -> S:
        """The plugin's last good config. Read secrets here: a job's payload is in the journal."""
        settings = self._settings()
        assert isinstance(settings, schema)
        return settings


OnJob = TypeVar("OnJob", bound=Callable[[JobContext, Any], Awaitable[Any]])


@dataclass(frozen=True)
class Route:
    message: type[Message]
    handler: Callable[..., Any]
    result: Any = None
    """For a note that comes with an answer: the type of the result."""


class Plugin:
    def __init__(
        self,
        name: str,
        *,
        uses: Iterable[type[Command[Any] | Event]] = (),
        capabilities: Iterable[Capability] = (),
        settings: type[Struct] | None = None,
    ) -> None:
        """`uses` lists what it calls and publishes. The fields of `settings` are its config."""
        self.name = name
        self._uses = tuple(map(Topic.of, uses))
        self._capabilities = frozenset(capabilities)
        self._settings = settings
        self._offers: list[Offer] = []
        self._routes: dict[str, Route] = {}

    @property
    def manifest(self) -> Manifest:
        return Manifest(
            self.name, tuple(self._offers), self._uses, self._capabilities, self._settings
        )

    def handles(
        self, command: type[Command[Any]], *, rank: int = 0, where: Mapping[str, str] | None = None
    ) -> Callable[[OnStep], OnStep]:
        """Provide a command: `handler(step, command)` returns the result, or `step.defer(...)`.

        Of the providers whose `where` equals the command's fields, the highest rank gets it.
        """
        self._offers.append(Offer(Topic.of(command), rank, dict(where or {})))
        return self._route(command)

    def answers(self, query: type[Query[Any]]) -> Callable[[OnView], OnView]:
        """Provide a query: `handler(view, query)` returns the result."""
        self._offers.append(Offer(Topic.of(query)))
        return self._route(query)

    def on(self, message: type[Event | Note]) -> Callable[[OnStep], OnStep]:
        """Take an event, a timer's note, a job's progress or news of a worker."""
        if issubclass(message, Event):
            self._offers.append(Offer(Topic.of(message)))
        return self._route(message)

    def after(
        self, work: type[Command[Any] | Job[Any]], note: type[Note]
    ) -> Callable[[OnAnswer], OnAnswer]:
        """Take the end of a call or job: `handler(step, note, result_or_failure)`."""
        return self._route(note, result_type(work))

    def job(self, job: type[Job[Any]]) -> Callable[[OnJob], OnJob]:
        """Define slow work: `async handler(context, job)` returns the result."""
        return self._route(job)

    def _route(self, message: type[Message], result: Any = None) -> Callable[[F], F]:
        def register(handler: F) -> F:
            if message.topic in self._routes:
                raise TypeError(f"`{self.name}` has two handlers for `{message.topic}`.")
            self._routes[message.topic] = Route(message, handler, result)
            return handler

        return register
