"""Staying connected to one keeper for as long as it lives, and sending it what is committed."""

import asyncio
import os
from collections.abc import Callable
from contextlib import suppress

from waystation.engine.workers import Workers
from waystation.keeper import folder, protocol
from waystation.station import keepers
from waystation.station.keepers import Authority, KeeperLink, Progress

RECONNECT_SECONDS = (0.005, 1.0)
"""The first pause between tries to reach a live keeper, and the longest."""
PING_SECONDS = 1.0


class AheadOfJournal(Exception):
    """The keeper has done things that this journal never committed."""


class Tether:
    def __init__(
        self, books: Workers, path: str, authority: Authority, on_news: Callable[[], None]
    ) -> None:
        self.vetted = asyncio.Event()
        """Set once the keeper has shown that it is not ahead of the journal."""
        self.keeper_gone = False
        self.highest_sent = 0
        """The number of the last write that has left for the keeper by this tether."""
        self._books = books
        self._path = path
        self._id = os.path.basename(path)
        self._authority = authority
        self._on_news = on_news
        self._link: KeeperLink | None = None
        self._sent = 0
        self._heard = asyncio.Event()
        self._refusal: str | None = None

    async def hold(self) -> None:
        """Returns when the keeper has ended."""
        pause, longest = RECONNECT_SECONDS
        while folder.is_locked(os.path.join(self._path, folder.LOCK)):
            try:
                await self._converse()
            except OSError as error:
                self._refusal = str(error)
            if self._link:
                self._link, pause = None, RECONNECT_SECONDS[0]
            self._on_news()
            await asyncio.sleep(pause)
            pause = min(2 * pause, longest)
        self._vet(keepers.read_slot(self._path, folder.EXIT, Progress) or Progress())
        self.keeper_gone = True
        self._heard.set()
        self._on_news()

    def send_orders(self) -> None:
        """Send what has been committed for the keeper and not yet sent."""
        worker = self._books.get(self._id)
        if self._link is None or worker is None:
            return
        if worker.grace is not None:
            self._link.send("stop", grace=worker.grace)
            return
        while (data := self._books.committed_write(self._id, self._sent + 1)) is not None:
            self._sent += 1
            self.highest_sent = max(self.highest_sent, self._sent)
            self._link.send("write", data, number=self._sent)

    def release(self) -> None:
        """Let the keeper delete the output that has been committed."""
        if self._link and (worker := self._books.get(self._id)):
            for stream, cursor in worker.cursors.items():
                self._link.send("release", stream=stream, offset=cursor.offset)

    async def trouble(self) -> str | None:
        """Why the keeper takes no orders, if it takes none."""
        if self.keeper_gone:
            return None
        self._heard.clear()
        if self._link:
            self._link.send("ping")
        with suppress(TimeoutError):
            await asyncio.wait_for(self._heard.wait(), PING_SECONDS)
            return None
        return self._refusal or "it does not answer"

    async def _converse(self) -> None:
        link = await KeeperLink.open(self._path, self._authority)
        try:
            self._greet(await link.receive(), link)
            while True:
                self._heard.set()
                message = await link.receive()
                if message.kind == "written":
                    self._books.acknowledge(self._id, message.number)
                elif message.kind == "output":
                    self._on_news()
        finally:
            link.close()

    def _greet(self, hello: keepers.Message, link: KeeperLink) -> None:
        if hello.kind == "refused":
            raise ConnectionRefusedError(f"it refuses this station: {hello.reason}")
        if hello.protocol > protocol.VERSION:
            raise ConnectionRefusedError(
                f"it speaks protocol {hello.protocol}, and this release stops at {protocol.VERSION}"
            )
        self._vet(hello)
        self._link, self._sent, self._refusal = link, hello.written, None
        self._books.acknowledge(self._id, hello.written)
        self.release()
        self.send_orders()
        self._on_news()

    def _vet(self, keeper: Progress) -> None:
        if worker := self._books.get(self._id):
            read = {str(stream): cursor.offset for stream, cursor in worker.cursors.items()}
            released = any(n > read.get(stream, 0) for stream, n in keeper.released.items())
            if released or keeper.written > worker.writes:
                raise AheadOfJournal
        self.vetted.set()
