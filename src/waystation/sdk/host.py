"""The in-process host: it turns the engine's data into calls of a `Plugin`'s handlers."""

from collections.abc import Callable
from typing import Any

import msgspec
from msgspec import Struct

from waystation.engine.ports import Reader
from waystation.kernel.staging import Input, Packet, Staging
from waystation.kernel.topics import Configured, Halting, Restored, result_type
from waystation.kernel.workers import Output, Skipped, Started
from waystation.sdk.plugin import JobContext, Plugin, Route
from waystation.sdk.step import Deferred, Step, View

_OPTIONAL = {
    Started.topic,
    Output.topic,
    Skipped.topic,
    Configured.topic,
    Restored.topic,
    Halting.topic,
}


class InProcessHost:
    def __init__(self, plugin: Plugin) -> None:
        self.manifest = plugin.manifest
        self._routes = dict(plugin._routes)

    def step(self, given: Input, reader: Reader) -> Staging:
        if given.packet.topic in _OPTIONAL and given.packet.topic not in self._routes:
            return []
        route, message = self._open(given.packet)
        step = Step(given, reader)
        if answer := given.answer:
            ending = answer.failure or msgspec.json.decode(answer.result, type=route.result)
            route.handler(step, message, ending)
        else:
            result = route.handler(step, message)
            if given.call and result != Deferred(given.call):
                step.reply(Deferred(given.call), result)
        return step._finish()

    def query(self, query: Packet, reader: Reader) -> bytes:
        route, message = self._open(query)
        return msgspec.json.encode(route.handler(View(reader), message))

    async def job(
        self,
        job: Packet,
        operation: str,
        progress: Callable[[Packet], None],
        settings: Callable[[], Struct],
    ) -> bytes:
        route, message = self._open(job)
        context = JobContext(operation, lambda note: progress(Packet.of(note)), settings)
        result = msgspec.json.encode(await route.handler(context, message))
        # Checked here, so that a wrong result reaches the waiting note as a failure.
        msgspec.json.decode(result, type=result_type(route.message))
        return result

    def _open(self, packet: Packet) -> tuple[Route, Any]:
        if (route := self._routes.get(packet.topic)) is None:
            raise LookupError(f"`{self.manifest.name}` has no handler for `{packet.topic}`")
        return route, msgspec.json.decode(packet.payload, type=route.message)
