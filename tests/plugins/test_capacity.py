"""`max_agents`: who waits, in what order, and who is put to sleep to make room."""

import json
import random

import pytest

from tests.support.crowd import Crowd
from tests.support.desk import ask
from waystation.contracts.gate import Decide
from waystation.contracts.sessions import Cancel, Close, ListSessions
from waystation.plugins.sessions.catalog import Settings
from waystation.sdk import Exit


@pytest.fixture
def crowd(tmp_path):
    with Crowd(tmp_path) as crowd:
        yield crowd
        assert crowd.dead_letters == []


def test_the_default_cap_is_200():
    assert Settings().max_agents == 200


def test_runs_over_the_cap_are_told_so_and_start_in_their_order(crowd):
    crowd.limit(1)
    crowd.ask(*"adcb")
    assert crowd.waiting() == ["d", "c", "b"]
    assert [text.partition(",")[0] for text in crowd.notices()] == ["Queued: `max_agents` is 1"] * 3
    for name in "adcb":
        crowd.restart()
        assert list(crowd.agents()) == [name]
        crowd.finish(name)
        if name != "b":
            crowd.leave(name)
    assert (crowd.stopping(), crowd.waiting()) == ([], [])


def test_room_is_made_by_the_agent_that_has_been_idle_longest_and_can_reopen(crowd):
    crowd.limit(4)
    crowd.forgetful.add("a")
    crowd.ask(*"abcd")
    crowd.finish(*"acb")
    crowd.ask("e")
    assert (crowd.stopping(), crowd.waiting()) == (["c"], ["e"])
    crowd.leave("c")
    assert (sorted(crowd.agents()), crowd.stopping()) == (["a", "b", "d", "e"], [])


def test_an_agent_that_is_never_to_sleep_does_not_make_room(crowd):
    crowd.limit(1, sleep_after=0)
    crowd.ask("a")
    crowd.finish("a")
    crowd.ask("b")
    assert (crowd.stopping(), crowd.waiting()) == ([], ["b"])


def test_another_makes_room_when_the_first_is_woken_as_it_stops(crowd):
    crowd.limit(2)
    crowd.ask(*"ab")
    crowd.finish(*"ab")
    crowd.ask("c", "a")
    crowd.leave("a", "b")
    assert sorted(crowd.agents()) == ["a", "c"]


def test_an_idle_agent_with_an_open_approval_makes_room_once_that_is_decided(crowd):
    crowd.limit(1)
    crowd.ask("a")
    crowd.finish("a")
    crowd.output(crowd.worker, json.dumps({"jsonrpc": "2.0", **ask()}).encode())
    crowd.ask("b")
    assert crowd.stopping() == []
    crowd.send(Decide(id=crowd.approvals()[0].id, allow=False))
    assert crowd.stopping() == ["a"]


def test_raising_the_cap_admits_as_many_as_fit(crowd):
    crowd.limit(1)
    crowd.ask(*"abcd")
    crowd.limit(3)
    assert (sorted(crowd.agents()), crowd.waiting()) == (["a", "b", "c"], ["d"])


def test_below_a_lowered_cap_as_many_sleep_as_it_takes(crowd):
    crowd.limit(3)
    crowd.ask(*"abc")
    crowd.finish(*"abc")
    crowd.limit(2)
    assert crowd.stopping() == []
    crowd.ask("d")
    crowd.leave("a", "b")
    assert sorted(crowd.agents()) == ["c", "d"]


@pytest.mark.parametrize("command", [Cancel, Close])
def test_a_waiting_run_that_is_ended_never_starts_and_gives_up_its_turn(crowd, command):
    crowd.limit(1)
    crowd.ask(*"abc")
    crowd.send(command(crowd.ids["b"]))
    assert (crowd.outcomes_of("b"), crowd.waiting()) == (["cancelled"], ["c"])
    crowd.finish("a")
    crowd.leave("a")
    assert list(crowd.agents()) == ["c"]


def play(crowd, dice):
    """One random event."""
    sessions = {each.cwd[1:]: each for each in crowd.send(ListSessions())}
    name = dice.choice("abcde")
    worker, event = crowd.agents().get(name), dice.random()
    if name not in crowd.ids or event < 0.3:
        crowd.ask(name)
    elif event < 0.38:
        crowd.begin(Cancel(crowd.ids[name]))
    elif event < 0.42:
        crowd.begin(Close(crowd.ids.pop(name)))
        if worker:
            crowd.leave(name)
    elif event < 0.46:
        crowd.restart()
    elif event < 0.5:
        crowd.advance(dice.choice([11, 100]))
    elif worker and event < 0.58:
        crowd.exit(worker, dice.choice([Exit("exited", 1), Exit("lost"), Exit("lost", reached=3)]))
    elif name in crowd.stopping():
        crowd.leave(name)
    elif worker and sessions[name].state == "running":
        crowd.finish(name)
    crowd.greet()


@pytest.mark.parametrize("seed", range(6))
def test_the_cap_is_never_passed_and_no_run_waits_while_there_is_room(crowd, seed):
    dice, cap = random.Random(seed), 1 + seed % 3
    crowd.limit(cap, sleep_after=60)
    for _ in range(120):
        play(crowd, dice)
        agents, waiting = crowd.agents(), crowd.waiting()
        idle = {each.cwd[1:] for each in crowd.send(ListSessions()) if each.state == "idle"}
        leaving = idle & set(crowd.stopping())
        assert len(crowd.workers) <= cap
        assert not waiting or len(agents) == cap
        assert len(leaving) >= min(len(waiting), len(idle & set(agents)))

    for _ in range(200):
        running = [each.cwd[1:] for each in crowd.send(ListSessions()) if each.state == "running"]
        if stopping := crowd.stopping():
            crowd.leave(stopping[0])
        elif busy := [name for name in running if name in crowd.agents()]:
            crowd.finish(busy[0])
        else:
            break
    assert running == []
    assert len(crowd.facts("run.ended")) == len(crowd.facts("run.queued"))
