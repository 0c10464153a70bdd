"""How a running station is doing: at a glance for `status`, and in depth for `doctor`."""

import asyncio
import os
from dataclasses import dataclass
from pathlib import Path

from waystation.engine import copies, migrations
from waystation.engine.engine import Engine
from waystation.home import Home
from waystation.keeper import system
from waystation.kernel.wire import Json
from waystation.station import sandbox, storage
from waystation.station.config import Config
from waystation.station.keepers import Authority
from waystation.station.supervisor import Supervisor


@dataclass(frozen=True)
class Health:
    home: Home
    authority: Authority
    config: Config
    engine: Engine
    supervisor: Supervisor

    def warning(self) -> str | None:
        """What every client should be told at once."""
        if storage.free_bytes(self.home) < storage.LOW_DISK_BYTES:
            return f"The disk of {self.home.path} is full. Work is paused until there is room."
        if self.engine.paused:
            return f"Work is paused until the journal takes a commit: {self.engine.paused}."
        return None

    async def glance(self) -> Json:
        files = [self.home.journal, f"{self.home.journal}-wal"]
        problem = self.config.problem()
        return {
            "warning": self.warning(),
            "config": str(problem) if problem else None,
            "journal": {
                "format": len(migrations.MIGRATIONS),
                "facts": self.engine.journal.head,
                "bytes": sum(os.path.getsize(file) for file in files if os.path.exists(file)),
            },
            "disk": {"free_bytes": storage.free_bytes(self.home)},
            "backlog": {"inputs": self.engine.backlog, "output_bytes": self.supervisor.unread()},
            "dead_letters": len(self.engine.dead_letters.items(committed=True)),
            "unreachable_keepers": await self.supervisor.troubles(),
        }

    async def examine(self) -> Json:
        damage = await asyncio.to_thread(copies.damage, Path(self.home.journal))
        markers = await asyncio.to_thread(system.markers)
        ours = self.authority.marker("")
        attended = set(map(self.authority.marker, self.home.worker_ids()))
        leftovers = [
            pid for pid, mark in markers.items() if mark.startswith(ours) and mark not in attended
        ]
        no_sandbox = await asyncio.to_thread(sandbox.trouble)
        return await self.glance() | {
            "damage": damage,
            "sandbox": no_sandbox,
            "leftovers": leftovers,
        }
