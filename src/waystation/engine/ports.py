"""What the engine needs from a plugin's host, and what it lends to a handler."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Protocol

from msgspec import Struct

from waystation.engine.draft import Rows
from waystation.engine.journal import Journal
from waystation.kernel.facts import Fact, FactFilter
from waystation.kernel.manifest import Manifest
from waystation.kernel.staging import Input, Packet, Staging


class Settings(Protocol):
    def of(self, plugin: str, *, last_good: bool) -> Struct:
        """The plugin's config. While that is broken: refuse, or give the last that was good."""


@dataclass(frozen=True)
class Reader:
    """All that one plugin may read."""

    plugin: str
    _rows: Rows
    _journal: Journal
    _settings: Settings

    def get(self, table: str, key: str) -> bytes | None:
        return self._rows.get((self.plugin, table), key)

    def scan(self, table: str, start: str, stop: str | None, limit: int) -> list[tuple[str, bytes]]:
        return self._rows.scan((self.plugin, table), start, stop, limit)

    def facts(self, wanted: FactFilter) -> Iterator[Fact]:
        return self._journal.facts(wanted)

    def settings(self, *, last_good: bool) -> Struct:
        return self._settings.of(self.plugin, last_good=last_good)


class Host(Protocol):
    """Runs one plugin's code. Data goes in and data comes out."""

    @property
    def manifest(self) -> Manifest: ...

    def step(self, given: Input, reader: Reader) -> Staging: ...

    def query(self, query: Packet, reader: Reader) -> bytes: ...

    async def job(
        self, job: Packet, operation: str, progress: Callable[[Packet], None]
    ) -> bytes: ...
