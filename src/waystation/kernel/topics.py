"""Typed messages. A class is the contract: its `topic` names it and its fields are its schema."""

from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar, Generic, Literal, TypeVar, get_args, get_origin

import msgspec
from msgspec import Struct

from waystation.kernel import wire
from waystation.kernel.errors import Refused, WaystationError

R = TypeVar("R")
Kind = Literal["command", "query", "event"]


class Message(Struct, forbid_unknown_fields=True):
    topic: ClassVar[str]
    confidential: ClassVar[bool] = False
    """For a command or event: no dead letter, log or error may repeat what it carries."""


class Command(Message, Generic[R]):
    """Asks one provider for a change, and gets exactly one `R` or failure back."""

    open_to_workers: ClassVar[bool] = False
    """Whether a process below one of the station's keepers may send it."""


class Query(Message, Generic[R]):
    """Reads committed state and changes nothing."""


class Event(Message):
    """Goes to every subscriber."""


class Note(Message):
    """A plugin's message to its later self: with a timer, a result or a job's progress."""


class Configured(Note):
    """Comes when a station starts, and whenever the config has changed."""

    topic = "station.configured"


class Halting(Note):
    """The user is ending every worker. What waits for its turn should not start after that."""

    topic = "station.halting"


class Restored(Note):
    """The journal is an older copy. What state has as still to be done may have been done."""

    topic = "station.restored"


class Job(Message, Generic[R]):
    """The description of slow work that a plugin does between steps."""


class Failure(Struct, frozen=True):
    """Why a call or job has no result."""

    code: str
    message: str
    next_step: str = ""

    @classmethod
    def of(cls, error: WaystationError) -> "Failure":
        # A file name that is not UTF-8 holds surrogates, which the journal cannot store.
        message, next_step = (
            text.encode(errors="backslashreplace").decode()
            for text in (error.message, error.next_step)
        )
        return cls(error.code, message, next_step)

    def error(self) -> WaystationError:
        return wire.rebuild_error(msgspec.structs.asdict(self))

    def __str__(self) -> str:
        return str(self.error())


@cache
def result_type(message: type[Message]) -> Any:
    """The `R` of a `Command[R]`, `Query[R]` or `Job[R]`."""
    for base in getattr(message, "__orig_bases__", ()):
        if get_origin(base) in (Command, Query, Job):
            return get_args(base)[0]
    return None


@dataclass(frozen=True)
class Topic:
    """What the host knows of a topic: enough to validate all that travels on it."""

    name: str
    kind: Kind
    payload: type[Message]
    result: Any

    @classmethod
    def of(cls, message: type[Message]) -> "Topic":
        kinds: dict[type, Kind] = {Command: "command", Query: "query", Event: "event"}
        for base, kind in kinds.items():
            if issubclass(message, base):
                return cls(message.topic, kind, message, result_type(message))
        raise TypeError(f"{message.__name__} is not a Command, Query or Event.")

    def parse(self, payload: bytes) -> Message:
        try:
            return msgspec.json.decode(payload, type=self.payload)
        except (msgspec.DecodeError, UnicodeError) as error:
            fields = ", ".join(self.payload.__struct_fields__) or "no fields"
            raise Refused(
                f"Bad payload for `{self.name}`: {error}.",
                next_step=f"It takes: {fields}.",
                code="invalid",
            ) from None

    def check_result(self, result: bytes) -> None:
        msgspec.json.decode(result, type=self.result)
