"""What a plugin declares, and the registry that picks who gets each message."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from msgspec import Struct

from waystation.kernel.errors import Refused, suggest
from waystation.kernel.topics import Message, Topic

Capability = Literal["workers", "erase"]


@dataclass(frozen=True)
class Offer:
    """A plugin's offer to handle a topic, for payloads whose fields equal `where`."""

    topic: Topic
    rank: int = 0
    where: Mapping[str, str] = field(default_factory=dict)

    def covers(self, payload: Message) -> bool:
        return all(getattr(payload, name) == value for name, value in self.where.items())


@dataclass(frozen=True)
class Manifest:
    name: str
    offers: tuple[Offer, ...] = ()
    uses: tuple[Topic, ...] = ()
    """The commands that it may call and the events that it may publish."""
    capabilities: frozenset[Capability] = frozenset()
    settings: type[Struct] | None = None
    """Its fields are the top-level config keys that the plugin owns."""


class Registry:
    def __init__(self, manifests: Iterable[Manifest]) -> None:
        self.manifests: dict[str, Manifest] = {}
        self._topics: dict[str, Topic] = {}
        self._offers: dict[str, list[tuple[str, Offer]]] = defaultdict(list)
        for manifest in manifests:
            self._add(manifest)

    def _add(self, manifest: Manifest) -> None:
        if not manifest.name or manifest.name in self.manifests:
            raise Refused(f"The plugin name {manifest.name!r} is taken.", code="conflict")
        self.manifests[manifest.name] = manifest
        for topic in (*manifest.uses, *(offer.topic for offer in manifest.offers)):
            if self._topics.setdefault(topic.name, topic) != topic:
                raise Refused(
                    f"Plugin `{manifest.name}` gives the topic `{topic.name}` a second schema.",
                    next_step="Import the existing type, or choose another topic name.",
                    code="conflict",
                )
        for offer in manifest.offers:
            fields = offer.topic.payload.__struct_fields__
            for name in offer.where.keys() - set(fields):
                raise Refused(
                    f"Plugin `{manifest.name}` selects on `{name}`, "
                    f"which is no field of `{offer.topic.name}`.",
                    next_step=suggest(name, fields),
                    code="invalid",
                )
            offers = self._offers[offer.topic.name]
            offers.append((manifest.name, offer))
            offers.sort(key=lambda entry: (-entry[1].rank, entry[0]))

    def topic(self, name: str) -> Topic:
        if name not in self._topics:
            raise Refused(
                f"There is no topic `{name}`.",
                next_step=suggest(name, self._topics),
                code="not_found",
            )
        return self._topics[name]

    def is_confidential(self, name: str) -> bool:
        return name in self._topics and self._topics[name].payload.confidential

    def subscribers(self, payload: Message) -> list[str]:
        """Every plugin whose offer covers the payload: highest rank first, then by name."""
        return [name for name, offer in self._offers[payload.topic] if offer.covers(payload)]

    def provider(self, payload: Message) -> str:
        for name in self.subscribers(payload):
            return name
        offers = [offer for _, offer in self._offers[payload.topic]]
        wanted = {name: getattr(payload, name) for offer in offers for name in offer.where}
        known = " or ".join(_spell(offer.where) for offer in offers)
        raise Refused(
            f"No plugin provides `{payload.topic}`"
            + (f" for {_spell(wanted)}." if wanted else "."),
            next_step=f"There is one for {known}." if known else "",
            code="not_started",
        )


def _spell(fields: Mapping[str, object]) -> str:
    return ", ".join(f"{name} {value!r}" for name, value in fields.items())
