"""The journal of every format opens whole, verifies, and can be carried on."""

import pytest

from tests.support.frozen import FIXTURES, FORMATS, POLICY, prepare, thaw
from tests.support.world import until
from waystation.contracts import gate, sessions
from waystation.engine.migrations import MIGRATIONS
from waystation.plugins import acp, audit
from waystation.plugins import gate as gate_plugin
from waystation.plugins import sessions as sessions_plugin
from waystation.sdk import Harness

each_format = pytest.mark.parametrize("fixture", FORMATS, ids=lambda path: path.name)


def test_every_format_has_its_fixtures():
    assert set(FORMATS) == {FIXTURES / f"format-{n + 1}" for n in range(len(MIGRATIONS))}


@each_format
def test_its_state_is_read_whole_and_its_timer_still_rings(fixture, tmp_path):
    thaw(fixture, tmp_path, {})
    plugins = [each.plugin for each in (acp, audit, gate_plugin, sessions_plugin)]
    with Harness(tmp_path, *plugins) as station:
        station.load_config(f'[agents.actor]\ncommand = ["actor"]\n{POLICY}')
        runs = {
            each.state: [
                (r.outcome, r.text) for r in station.send(sessions.ShowSession(each.id)).runs
            ]
            for each in station.send(sessions.ListSessions())
        }
        assert runs == {
            "closed": [("succeeded", "closed")],
            "idle": [("succeeded", "yes")],
            "waiting": [(None, "before é, "), (None, "")],
        }
        station.advance(3000)
        assert [each.title for each in station.send(gate.ListApprovals())] == ["make deploy"]
        station.advance(600)
        assert station.send(gate.ListApprovals()) == []


@each_format
def test_it_verifies_and_is_carried_on_as_after_a_reboot(fixture, world):
    prepare(world)
    thaw(fixture, world.home, world.env)
    world.cli("audit", "verify")
    by_title = {each["title"][:12]: each["id"] for each in world.json("ls")}
    idle, waiting = by_title["say(ask('mak"], by_title["say('before "]

    until(lambda: world.show(waiting)["state"] == "idle", "the queued run's end")
    runs = [(run["outcome"], run["text"]) for run in world.show(waiting)["runs"]]
    assert runs == [("indeterminate", "before é, "), ("succeeded", "queued")]
    remembered = world.run("say(ask('make lint'))", "--session", idle)
    assert remembered["text"] == "yes"
    world.cli("audit", "verify")
    assert world.json("station", "status")["dead_letters"] == 0
