"""Processes that stand still: all of them, as in a laptop's sleep, or just one keeper."""

import time
from types import SimpleNamespace

import pytest

from tests.support.mishaps import at_rest, call, frozen, prompt, runs, setup_line, show
from tests.support.world import alive, until
from waystation.engine.clock import Clock

pytestmark = pytest.mark.slow

LIMIT = 5


@pytest.mark.parametrize(("gap", "counted"), [(0.25, 0.25), (1.25, 1.25), (2, 0), (36000, 0)])
def test_a_freeze_takes_not_even_a_timers_last_moment(monkeypatch, gap, counted):
    machine = SimpleNamespace(now=0.0, monotonic=lambda: machine.now)
    monkeypatch.setattr("waystation.engine.clock.time", machine)
    clock = Clock(0)
    clock.release()
    machine.now += gap
    assert clock.now() == counted


def test_a_laptops_sleep_expires_nothing(world):
    world.configure(
        f"start_timeout = {LIMIT}\nstall_after = {LIMIT}\n" + setup_line("hold('ready')"),
        more=f"[policy]\nexpire_after = {LIMIT}",
    )
    world.release("ready")
    world.cli("station", "start")
    asking = prompt(world, "touch('up'); hold('ask'); say(ask())")
    world.reached("up")
    (world.folder / "ready").unlink()
    starting = prompt(world, "say('started')")
    world.release("ask")
    [approval] = until(lambda: call(world, "gate.approvals"))
    keepers = [
        until(lambda s=s: show(world, s)["worker"])["keeper_pid"] for s in (asking, starting)
    ]

    with frozen(world.station()["pid"], *keepers):
        morning = time.monotonic() + 1.3 * LIMIT
        until(lambda: time.monotonic() > morning)
    assert call(world, "gate.approvals") == [approval]
    world.release("ready")
    call(world, "gate.decide", id=approval["id"], allow=True)

    assert at_rest(world, asking) == [("succeeded", "yes")]
    assert at_rest(world, starting) == [("succeeded", "started")]
    assert world.facts("agent.notice") == []


def test_a_frozen_keeper_holds_up_nothing_is_named_and_can_be_closed(world):
    stuck = world.start("tool = subprocess.Popen(['sleep', '600']); say(str(tool.pid)); hold('no')")
    other = prompt(world, "say('before'); hold('go'); say(' after')")
    tool = int(until(lambda: runs(world, stuck)[0][1]))
    worker = show(world, stuck)["worker"]

    with frozen(worker["keeper_pid"]):
        world.kill_station()
        world.cli("station", "start")
        world.release("go")
        assert at_rest(world, other) == [("succeeded", "before after")]
        assert at_rest(world, prompt(world, "say('new')")) == [("succeeded", "new")]
        status = world.cli("station", "status").stdout
        assert f"it does not answer (it serves {stuck})" in status
        assert other not in status

        closed = world.json("close", stuck)

        assert (closed["state"], closed["runs"][0]["outcome"]) == ("closed", "cancelled")
        assert not any(map(alive, [tool, *worker.values()]))
    assert world.json("station", "status")["unreachable_keepers"] == {}
