"""200-byte ACP updates into the journal, against the official SDK's client storing nothing.

Each side is timed from its prompt to an agent that is up until it has every update. Ours joins
the chunks of a batch into one fact, and is read back afterwards to check that none is missing.
"""

import asyncio
import time
from typing import Any, cast

import acp
from acp.schema import TextContentBlock

from benchmarks.comparing import Result, Target, medians
from benchmarks.flooding_agent import chunk
from benchmarks.scratch import AGENT, PATIENCE, Scratch, scratch_station
from waystation.contracts.transcript import Text

UPDATES = 30_000


def into_journal(station: Scratch) -> float:
    client, session = station.client, station.open_session().id
    began = time.perf_counter()
    client.run(str(UPDATES), session=session)
    outcome = client.wait(session, PATIENCE).runs[-1].outcome
    seconds = time.perf_counter() - began

    stored = [fact.read(Text).text for fact in client.events(session) if fact.phase == Text.phase]
    assert outcome == "succeeded", outcome
    assert "".join(stored) == "".join(map(chunk, range(UPDATES))), "the journal is not whole"
    client.close(session)
    return UPDATES / seconds


class Counter:
    def __init__(self) -> None:
        self.updates = 0
        self.has_all = asyncio.Event()

    async def session_update(self, session_id: str, update: object, **more: Any) -> None:
        self.updates += 1
        if self.updates == UPDATES:
            self.has_all.set()


async def into_sdk() -> float:
    counter = Counter()
    async with acp.spawn_agent_process(cast(acp.Client, counter), *AGENT) as (agent, _):
        await agent.initialize(protocol_version=1)
        session = (await agent.new_session(cwd="/", mcp_servers=[])).session_id
        began = time.perf_counter()
        async with asyncio.timeout(PATIENCE):
            await agent.prompt(
                session_id=session, prompt=[TextContentBlock(type="text", text=str(UPDATES))]
            )
            await counter.has_all.wait()
        return UPDATES / (time.perf_counter() - began)


def measure() -> Result:
    with scratch_station() as station:
        rates = medians(lambda: into_journal(station), lambda: asyncio.run(into_sdk()), rounds=9)
    return Result("updates/s", *rates, Target("at least", 3))
