"""The count of a home's starts. It is kept outside the journal, so no older copy can undo it."""

import os
from dataclasses import dataclass

from waystation.home import Home
from waystation.kernel.errors import Refused


@dataclass
class Epochs:
    path: str
    current: int
    committed: int
    """The latest epoch that is known to have reached the journal."""

    @classmethod
    def read(cls, home: Home) -> "Epochs":
        try:
            with open(home.epoch, "rb") as file:
                current, committed, *_ = [*map(int, file.read(100).split()), 0, 0]
        except FileNotFoundError:
            current = committed = 0
        except ValueError:
            raise Refused(
                f"{home.epoch} does not hold a number.",
                next_step="Write one into it that is higher than any epoch in the station's log.",
            ) from None
        return cls(home.epoch, current, committed)

    def take_next(self, journals: int) -> None:
        self.current = max(self.current, journals) + 1
        self._save()

    def note_committed(self) -> None:
        self.committed = self.current
        self._save()

    def _save(self) -> None:
        descriptor = os.open(self.path, os.O_CREAT | os.O_WRONLY, 0o600)
        try:
            # In place and of one width, which works on a full disk.
            os.pwrite(descriptor, b"%020d %020d\n" % (self.current, self.committed), 0)
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
