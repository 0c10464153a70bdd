"""Named timers, on a clock that runs only while steps can: downtime times nobody out."""

import asyncio
import math
import time
from functools import partial

from msgspec import Struct

from waystation.engine.draft import Draft, Ledger
from waystation.engine.inbox import Delivery, Inbox
from waystation.kernel.facts import new_id
from waystation.kernel.staging import Input


class Timer(Struct, frozen=True):
    due: float
    setting: str
    """Tells this timer from an earlier one of the same name."""
    delivery: Delivery


class Timers:
    def __init__(self, draft: Draft, inbox: Inbox) -> None:
        self._draft = draft
        self._inbox = inbox
        self._timers = Ledger(draft, "timers", Timer)
        self._clock = Ledger(draft, "clock", float)
        self._elapsed = self._clock.get("elapsed") or 0.0
        self._running_since: float | None = None
        self._holds = 1  # Until the engine starts.
        self._alarms: dict[str, asyncio.TimerHandle] = {}

    def now(self) -> float:
        if self._running_since is None:
            return self._elapsed
        return self._elapsed + time.monotonic() - self._running_since

    def hold(self) -> None:
        """Stop the clock until as many calls of `release`."""
        self._holds += 1
        self._elapsed, self._running_since = self.now(), None
        while self._alarms:
            self._alarms.popitem()[1].cancel()

    def release(self) -> None:
        self._holds -= 1
        if self._holds == 0:
            self._running_since = time.monotonic()
            for key, timer in self._timers.items(committed=True):
                self._arm(key, timer)

    def skip(self, seconds: float) -> None:
        """Move a held clock on, and ring what is then due."""
        self._elapsed += seconds
        self._clock.put("elapsed", self._elapsed)
        for key, timer in sorted(self._timers.items(committed=True), key=lambda row: row[1].due):
            if timer.due <= self._elapsed:
                self._inbox.offer(partial(self._take, key, timer))

    def next_in(self) -> float:
        """Seconds until the first timer is due."""
        dues = (timer.due for _, timer in self._timers.items(committed=True))
        return max(min(dues, default=math.inf) - self.now(), 0.0)

    def save_clock(self) -> None:
        """Let the next station's clock go on from here."""
        if self._alarms:
            self._clock.put("elapsed", self.now())

    def set(self, plugin: str, name: str, seconds: float, note: Input) -> None:
        if not math.isfinite(seconds):
            raise ValueError(f"timer {name!r} would never fire")
        key, timer = (
            f"{plugin}/{name}",
            Timer(self.now() + seconds, new_id(), Delivery(plugin, note)),
        )
        self._timers.put(key, timer)
        self._clock.put("elapsed", self.now())
        self._draft.after_commit(partial(self._arm, key, timer))

    def cancel(self, plugin: str, name: str) -> None:
        self._timers.delete(f"{plugin}/{name}")
        self._draft.after_commit(partial(self._disarm, f"{plugin}/{name}"))

    def _arm(self, key: str, timer: Timer) -> None:
        self._disarm(key)
        if self._running_since is not None:
            loop = asyncio.get_running_loop()
            self._alarms[key] = loop.call_later(timer.due - self.now(), self._ring, key, timer)

    def _disarm(self, key: str) -> None:
        if alarm := self._alarms.pop(key, None):
            alarm.cancel()

    def _ring(self, key: str, timer: Timer) -> None:
        del self._alarms[key]
        self._inbox.offer(partial(self._take, key, timer))

    def _take(self, key: str, timer: Timer) -> Delivery | None:
        current = self._timers.get(key)
        if current is None or current.setting != timer.setting:
            return None
        self._timers.delete(key)
        return timer.delivery
