"""The inputs that wait for a step, oldest first."""

from collections import deque
from collections.abc import Callable, Collection
from functools import partial
from itertools import count

from msgspec import Struct

from waystation.engine.draft import Draft, Ledger
from waystation.kernel.staging import Input


class Delivery(Struct, frozen=True):
    plugin: str
    input: Input


Claim = Callable[[], Delivery | None]
"""Takes one input from its source by moving that source's cursor in the draft.

The step that follows lands in the same draft, so both commit or neither does. None means that
the input went stale while it waited.
"""


class Inbox:
    def __init__(self, draft: Draft, absent: Collection[str] = ()) -> None:
        self.absent = absent
        """The plugins that failed to load. Their messages stay stored, for a later station."""
        self._draft = draft
        self._messages = Ledger(draft, "messages", Delivery)
        self.claims: deque[Claim] = deque()
        stored = self._messages.items()
        self._numbers = count(int(stored[-1][0]) + 1 if stored else 1)
        self.claims.extend(
            partial(self._take, key, each) for key, each in stored if each.plugin not in absent
        )

    def offer(self, claim: Claim) -> None:
        """Queue an input whose source will offer it again if the station dies first."""
        self.claims.append(claim)
        self._draft.on_undo(self.claims.pop)

    def post(self, plugin: str, message: Input) -> None:
        """Queue a durable message. One that is handled before the commit never reaches disk."""
        key, delivery = f"{next(self._numbers):016}", Delivery(plugin, message)
        self._messages.put(key, delivery)
        if plugin not in self.absent:
            self.offer(partial(self._take, key, delivery))

    def _take(self, key: str, delivery: Delivery) -> Delivery:
        self._messages.delete(key)
        return delivery
