"""Waiting for facts, hearing of the config, and going back to a span."""

import pytest
from msgspec import Struct

from tests.support.puppet import Saw, Tick, seen
from waystation.kernel.errors import WaystationError
from waystation.sdk import Configured, Harness, Plugin, Record


class Rang(Record):
    phase = "rang"


def ring(step):
    step.record(Rang())


def waiting(note, ahead=0):
    return lambda step: step.await_facts("w", Rang, after=step.head + ahead, then=Tick(note))


@pytest.mark.parametrize("restarts", [False, True])
def test_a_wait_ends_once_with_a_later_fact_of_its_type(harness, puppet, restarts):
    harness.send(puppet.do(ring))
    harness.send(puppet.do(waiting("replaced")))
    harness.send(puppet.do(waiting("woken")))
    for script in (lambda step: step.record(Saw("other")), ring, ring):
        if restarts:
            harness.restart()
        harness.send(puppet.do(script))
    assert seen(harness) == ["other", "woken"]


def test_a_wait_for_a_fact_that_is_there_already_ends_at_once(harness, puppet):
    harness.send(puppet.do(ring))
    harness.send(puppet.do(waiting("woken", ahead=-1)))
    assert seen(harness) == ["woken"]


def test_a_wait_sees_a_fact_of_its_own_commit(harness, puppet):
    harness.send(puppet.do(lambda step: [waiting("woken")(step), ring(step)]))
    assert seen(harness) == ["woken"]


def test_a_fact_before_the_cursor_ends_no_wait(harness, puppet):
    harness.send(puppet.do(waiting("woken", ahead=100)))
    harness.send(puppet.do(ring))
    assert seen(harness) == []


def test_a_plugin_hears_of_its_config_at_each_start_and_each_change(tmp_path):
    class Settings(Struct):
        size: int = 0

    plugin = Plugin("sized", settings=Settings)
    plugin.on(Configured)(lambda step, note: step.record(Saw(step.settings(Settings).size)))
    with Harness(tmp_path, plugin) as harness:
        for config in ("size = 1", "size = 1", "size = 2"):
            harness.load_config(config)
        harness.restart()
        assert seen(harness) == [0, 1, 2, 2]


def test_a_branch_of_a_kept_span_is_the_same_span_in_any_step(harness, puppet):
    def in_branches(step, *names):
        for name in names:
            with step.branch(name):
                step.record(Saw(name))

    def first(step):
        step.record(Saw("root"))
        in_branches(step, "a", "b")
        return step.keep_span()

    def later(step):
        with step.within(kept):
            step.record(Saw("root"))
            in_branches(step, "a")
            with step.branch("a"):
                in_branches(step, "a")
        step.close_span(kept)

    kept = harness.send(puppet.do(first))
    harness.restart()
    harness.send(puppet.do(later))
    root, a, b, root_again, a_again, below_a = (fact.meta for fact in harness.facts())
    assert (root_again, a_again) == (root, a)
    assert (a.parent, b.parent, below_a.parent) == (root.span, root.span, a.span)
    assert len({root.span, a.span, b.span, below_a.span}) == 4
    with pytest.raises(WaystationError, match="has no open span"):
        harness.send(puppet.do(later))
