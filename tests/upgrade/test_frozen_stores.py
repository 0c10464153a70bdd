"""Backups, exports, installed packages, an embedded agent's store and its recordings."""

import asyncio
import json
import sqlite3
from contextlib import closing

import pytest

from tests.fixtures import lived_in
from tests.fixtures.embedded import DEPLOYED, deployer
from tests.support.frozen import FORMATS, missing
from waystation.contracts.sessions import ListSessions
from waystation.runtime import Recording, replay
from waystation.worktree.record import Record

each_format = pytest.mark.parametrize("fixture", FORMATS, ids=lambda path: path.name)


def lines(text):
    return list(map(json.loads, text.splitlines()))


@pytest.mark.slow
@each_format
def test_a_backup_gives_the_same_answers_and_exports_once_restored(fixture, world):
    lived_in.restore(home := fixture / "lived-in", world)
    frozen = json.loads((home / "answers.json").read_text())
    assert list(missing(frozen, {each: lived_in.answer(world, each) for each in frozen})) == []
    exported = lines(world.cli("audit", "export").stdout)
    assert list(missing(lines((home / "audit.jsonl").read_text()), exported)) == []

    world.cli("workspace", "add", "new", world.root / "user")
    world.cli("memory", "import", home / "memory.jsonl", "--workspace=new")
    kept = ("text", "kind", "status", "source")
    before = lines((home / "memory.jsonl").read_text())
    after = lines(world.cli("memory", "export", "--workspace=new").stdout)
    assert [[e[k] for k in kept] for e in after] == [[e[k] for k in kept] for e in before] != []
    world.cli("audit", "verify")
    assert world.json("station", "status")["dead_letters"] == 0


@each_format
def test_a_worktrees_record_is_read_whole(fixture):
    frozen = json.loads((fixture / "lived-in" / "worktree.json").read_text())
    record = Record.load(str(fixture / "lived-in"), "worktree")
    assert {
        name: getattr(record, name) for name in Record.__annotations__ if name in frozen
    } == frozen


@each_format
def test_an_embedded_agent_goes_on_from_its_open_approval(fixture, tmp_path):
    with closing(sqlite3.connect(tmp_path / "agent.db")) as db:
        db.executescript((fixture / "embedded" / "store.sql").read_text())

    async def go_on(agent):
        [session] = await agent.send(ListSessions())
        assert await agent.state(session.id, DEPLOYED) == "1 é"
        [approval] = (await agent.resume(session.id)).approvals
        assert (await agent.approve(approval.id)).text == "Deployed again."
        assert await agent.state(session.id, DEPLOYED) == "2"

    asyncio.run(go_on(deployer(tmp_path / "agent.db")))


@each_format
def test_a_recording_replays(fixture):
    recording = Recording.load(fixture / "embedded" / "recording.json")
    assert [(len(run.approvals), len(run.answers)) for run in recording.runs] == [(1, 1)]
    asyncio.run(replay(deployer(), recording))
