"""What every command is given, how it declares its arguments, and the statuses it may end with."""

import argparse
import os
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from enum import IntEnum
from functools import cached_property
from typing import Any, Protocol, TypeVar

from waystation.client.connection import Connection
from waystation.faces.cli.output import complain, print_json
from waystation.home import Home, Manner
from waystation.kernel.errors import Refused, WaystationError

F = TypeVar("F", bound=Callable[..., Any])

INTERRUPTED = 130


class Status(IntEnum):
    DONE = 0
    FAILED = 1
    USAGE = 2
    UNFINISHED = 3
    INDETERMINATE = 4
    UNREACHABLE = 5


def status_of_error(error: WaystationError) -> Status:
    return {
        "invalid": Status.USAGE,
        "config": Status.USAGE,
        "still_running": Status.UNFINISHED,
        "indeterminate": Status.INDETERMINATE,
        "unreachable": Status.UNREACHABLE,
    }.get(error.code, Status.FAILED)


def status_of_outcome(outcome: str | None) -> Status:
    return {
        None: Status.UNFINISHED,
        "succeeded": Status.DONE,
        "indeterminate": Status.INDETERMINATE,
    }.get(outcome, Status.FAILED)


class Stations(Protocol):
    """Running a station in this process, which a face cannot import."""

    def serve(self, home: Home, manner: Manner, lock: int | None) -> None: ...

    def restore(self, home: Home, backup: str) -> str | None: ...

    def examine(self, home: Home) -> dict[str, Any]: ...

    def temporary(self, home: Home) -> AbstractContextManager[None]: ...


class Context:
    def __init__(
        self, arguments: argparse.Namespace, stations: Stations, cleanup: ExitStack
    ) -> None:
        self.arguments = arguments
        self.stations = stations
        self.json: bool = arguments.json
        self.home = Home()
        self._cleanup = cleanup

    @cached_property
    def connection(self) -> Connection:
        if self.arguments.local:
            self._cleanup.enter_context(self.stations.temporary(self.home))
        return self.connect(autostart=False if self.arguments.local else None, warn=complain)

    def connect(
        self, *, autostart: bool | None, warn: Callable[[str], None] = lambda warning: None
    ) -> Connection:
        connection = Connection(self.home, entrance="cli", autostart=autostart, warn=warn)
        self._cleanup.callback(connection.close)
        return connection

    def report(self, value: Any, for_people: Callable[[Any], None]) -> None:
        """Print a command's result: as JSON if that was asked for."""
        (print_json if self.json else for_people)(value)


def argument(*flags: str, **options: Any) -> Callable[[F], F]:
    """Declare one of a command's arguments, in the terms of `argparse`."""

    def declare(command: F) -> F:
        vars(command).setdefault("arguments", []).insert(0, (flags, options))
        return command

    return declare


def amount(text: str) -> float:
    value = float(text)
    if not 0 <= value < 1e9:
        raise ValueError(text)
    return value


def folder(path: str | None) -> str:
    try:
        folder = os.path.abspath(os.path.expanduser(path or os.curdir))
    except FileNotFoundError:
        raise Refused(
            "This folder has been deleted.", next_step="Pass --cwd.", code="invalid"
        ) from None
    if not os.path.isdir(folder):
        raise Refused(
            f"The folder {folder} does not exist.", next_step="Check --cwd.", code="invalid"
        )
    return folder
