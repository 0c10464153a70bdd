"""The count of a home's starts, and how far its journal has come.

Both are kept outside the journal, so that an older copy of it cannot undo them, and is noticed.
"""

import os
from dataclasses import dataclass

from waystation.engine.journal import Journal
from waystation.home import Home
from waystation.kernel.errors import Refused


@dataclass
class Epochs:
    path: str
    current: int
    committed: int
    """The latest epoch that is known to have reached the journal."""
    facts: int
    """How many the journal is known to have had in that epoch."""

    @classmethod
    def read(cls, home: Home) -> "Epochs":
        try:
            with open(home.epoch, "rb") as file:
                current, committed, facts, *_ = [*map(int, file.read(100).split()), 0, 0, 0]
        except FileNotFoundError:
            current = committed = facts = 0
        except ValueError:
            raise Refused(
                f"{home.epoch} does not hold a number.",
                next_step="Write one into it that is higher than any epoch in the station's log.",
            ) from None
        return cls(home.epoch, current, committed, facts)

    def are_ahead_of(self, journal: Journal) -> bool:
        """Progress is noted only after its commit, so no crash can make this true."""
        return journal.epoch > 0 and (journal.epoch, journal.head) < (self.committed, self.facts)

    def take_next(self, journals: int) -> None:
        self.current = max(self.current, journals) + 1
        try:
            self._save(sync=True)
        except OSError as error:
            raise Refused(
                f"{self.path} cannot be written: {error.strerror}.", next_step="Free some space."
            ) from None

    def note_committed(self, facts: int) -> None:
        """Synced once an epoch: a note that a power cut loses only leaves the file behind."""
        is_first = self.committed != self.current
        if is_first or facts != self.facts:
            self.committed, self.facts = self.current, facts
            self._save(sync=is_first)

    def _save(self, *, sync: bool) -> None:
        descriptor = os.open(self.path, os.O_CREAT | os.O_WRONLY, 0o600)
        try:
            # In place and of one width, which works on a full disk.
            numbers = (self.current, self.committed, self.facts)
            os.pwrite(descriptor, b"%020d %020d %020d\n" % numbers, 0)
            if sync:
                os.fsync(descriptor)
        finally:
            os.close(descriptor)
