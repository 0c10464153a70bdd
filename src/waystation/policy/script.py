"""What has been found in a shell script, and the bound on the work of finding it."""

import time
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Command:
    words: tuple[str, ...]
    known: int
    """How many of the first words are literal. The shell makes the rest at run time."""

    @property
    def open_ended(self) -> bool:
        return self.known < len(self.words)


@dataclass
class Script:
    commands: list[Command] = field(default_factory=list)
    """Each of these must be allowed."""
    suspects: list[Command] = field(default_factory=list)
    """What they might run in turn. For rules that deny or ask only."""
    reads: list[str] = field(default_factory=list)
    writes: list[str] = field(default_factory=list)
    doubt: str | None = None
    """The first reason why `commands` may not be all that it does."""
    cut_short: bool = False
    """The budget ran out before all of it had been searched."""

    def distrust(self, why: str) -> None:
        self.doubt = self.doubt or why


class Exhausted(Exception):
    pass


class Budget:
    """Judging holds up the station, so its work is bounded. The unit is about one byte handled."""

    def __init__(self, units: int, cpu_seconds: float) -> None:
        self._left = units
        self._deadline = time.thread_time() + cpu_seconds

    @property
    def overdue(self) -> bool:
        """For the parser, whose work cannot be counted."""
        return time.thread_time() > self._deadline

    def spend(self, units: int) -> None:
        self._left -= units
        if self._left < 0:
            raise Exhausted
