"""Errors that name their cause and the next step. Light enough for every CLI call."""

from collections.abc import Iterable


class WaystationError(Exception):
    """Base of every expected failure. `code` is for programs, the rest for people."""

    code = "failed"

    def __init__(self, message: str, *, next_step: str = "", code: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.next_step = next_step
        self.code = code or self.code

    def __str__(self) -> str:
        return f"{self.message} {self.next_step}".strip()


class Refused(WaystationError):
    """The request was understood and turned down. Raised in a handler, it undoes the step.

    Narrower codes: `invalid`, `config`, `not_found`, `conflict`, `not_started`.
    """

    code = "refused"

    @classmethod
    def to_a_worker(cls, what: str) -> "Refused":
        return cls(
            f"{what} is for the user, and this call comes from a program that the station runs.",
            next_step="Ask the user to do it from a terminal of their own.",
        )


class Unreachable(WaystationError):
    """No station answers, or not the expected one."""

    code = "unreachable"


class StillRunning(WaystationError):
    """The caller's time ran out. The work goes on."""

    code = "still_running"


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that names the valid choice nearest to `word`, or else all of them."""
    from difflib import get_close_matches

    names = sorted(choices)
    if nearest := get_close_matches(word.lower(), names, n=1):
        return f"Did you mean `{nearest[0]}`?"
    return f"Choose from: {', '.join(names)}." if names else ""
