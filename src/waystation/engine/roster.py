"""What each plugin last offered, so that one that fails to load is waited for and not forgotten."""

import asyncio
from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct

from waystation.engine.draft import Draft, Ledger
from waystation.engine.journal import Journal
from waystation.engine.ports import Host
from waystation.kernel.errors import Refused
from waystation.kernel.manifest import Manifest, Offer
from waystation.kernel.staging import Staging


class Sketch(Struct, frozen=True):
    """As much of a manifest as outlasts the plugin's code."""

    offers: list[tuple[str, int, dict[str, str]]] = []
    """Each with its topic, rank and selector."""
    config_keys: list[str] = []


class Unloaded:
    """Holds the place of a plugin that is installed but failed to load. It is given no step."""

    def __init__(self, name: str, error: str) -> None:
        self.manifest = Manifest(name)
        self.topics: set[str] = set()
        self.refusal = Refused(
            f"The plugin `{name}` failed to load: {error}. Its work waits, and nothing is lost.",
            next_step="Repair it, then run `waystation station restart`.",
        )

    def step(self, *arguments: object) -> Staging:
        raise self.refusal

    def query(self, *arguments: object) -> bytes:
        raise self.refusal

    async def job(self, *arguments: object) -> bytes:
        """Never ends, so the job is still open for the next station."""
        return await asyncio.Future[bytes]()


def remember(draft: Draft, hosts: Sequence[Host]) -> None:
    sketches = _sketches(draft)
    for manifest in (host.manifest for host in hosts if not isinstance(host, Unloaded)):
        sketch = Sketch(
            [(offer.topic.name, offer.rank, dict(offer.where)) for offer in manifest.offers],
            list(manifest.settings.__struct_fields__) if manifest.settings else [],
        )
        if sketches.get(manifest.name) != sketch:
            sketches.put(manifest.name, sketch)


def recall(journal: Journal, hosts: Sequence[Host]) -> list[Host]:
    """The hosts, each unloaded one with its old claims on messages and on keys of the config."""
    sketches = _sketches(Draft(journal, on_change=lambda: None))
    unloaded = [host for host in hosts if isinstance(host, Unloaded)]
    loaded = [host for host in hosts if not isinstance(host, Unloaded)]
    sendable = {topic.name: topic for host in loaded for topic in host.manifest.uses}
    for host in unloaded:
        sketch = sketches.get(host.manifest.name) or Sketch()
        offers = tuple(
            Offer(sendable[name], rank, where)
            for name, rank, where in sketch.offers
            if name in sendable and set(where) <= set(sendable[name].payload.__struct_fields__)
        )
        anything = msgspec.defstruct("Anything", [(key, Any, None) for key in sketch.config_keys])
        host.manifest = Manifest(host.manifest.name, offers, settings=anything)
        host.topics = {name for name, _, _ in sketch.offers}
    return [*unloaded, *loaded]  # For a config key that two share, the later type holds.


def _sketches(draft: Draft) -> Ledger[Sketch]:
    return Ledger(draft, "plugins", Sketch)
