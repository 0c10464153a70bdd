"""The clock of timers. It runs only while steps can, so downtime times nobody out."""

import time

PULSE_SECONDS = 1.0
"""While a timer is set, the clock is read at least this often."""
_LONGEST_GAP = 1.5 * PULSE_SECONDS


class Clock:
    """A longer gap between readings counts for nothing: the process was frozen."""

    def __init__(self, elapsed: float) -> None:
        self._elapsed = elapsed
        self._read_at = time.monotonic()
        self._holds = 1  # Until the engine starts.

    @property
    def running(self) -> bool:
        return self._holds == 0

    def now(self) -> float:
        read_before, self._read_at = self._read_at, time.monotonic()
        if self.running and (gap := self._read_at - read_before) <= _LONGEST_GAP:
            self._elapsed += gap
        return self._elapsed

    def hold(self) -> None:
        self.now()
        self._holds += 1

    def release(self) -> None:
        self.now()
        self._holds -= 1

    def skip(self, seconds: float) -> None:
        self._elapsed += seconds
