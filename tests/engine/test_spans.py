"""Each fact says where it belongs and who caused it."""

import pytest

from tests.support.puppet import Back, Double, Ping, Saw, Tick
from waystation.kernel.errors import WaystationError
from waystation.sdk import WorkerSpec


def record_within(span):
    def script(step):
        with step.within(span or step.meta.span):
            step.record(Saw("within"))

    return script


def test_all_that_follows_from_an_input_has_its_meta(harness, puppet):
    async def work(context):
        return 1

    def start(step):
        step.record(Saw("first"))
        step.publish(Ping(1))
        step.call(Double(1), then=Back())
        step.set_timer("t", 1, Tick())
        step.start_job("j", puppet.work(work), then=Back())

    harness.send(puppet.do(start))
    harness.restart()
    harness.advance(1)
    harness.send(puppet.do(lambda step: step.record(Saw("unrelated"))))
    *facts, unrelated = harness.facts()
    [meta] = {fact.meta for fact in facts}
    assert [fact.seq for fact in facts] == [2, 3, 4, 5, 6, 7]
    assert (meta.actor, meta.parent, meta.conversation) == ("user:test/harness", None, None)
    assert unrelated.meta.trace != meta.trace


def test_a_kept_span_takes_facts_from_a_later_step(harness, puppet):
    def open_two(step):
        step.record(Saw("root"))
        with step.within(outer := step.open_span(conversation="c")):
            return outer, step.open_span(run="r")

    outer, inner = harness.send(puppet.do(open_two))
    harness.restart()
    for span in (outer, inner):
        harness.send(puppet.do(record_within(span)))
    root, *metas = (fact.meta for fact in harness.facts())
    assert [(m.trace, m.request, m.span, m.parent, m.conversation, m.run) for m in metas] == [
        (root.trace, root.request, outer, root.span, "c", None),
        (root.trace, root.request, inner, outer, "c", "r"),
    ]


def test_a_plugin_may_stage_within_the_span_that_it_received(harness, puppet, other):
    def delegate(step):
        with step.within(span := step.open_span()):
            step.call(other.do(record_within(None)))
        return span

    span = harness.send(puppet.do(delegate))
    assert [(fact.phase, fact.meta.span) for fact in harness.facts()] == [("saw", span)]


def test_a_foreign_closed_or_made_up_span_is_refused(harness, puppet, other):
    kept, closed = harness.send(puppet.do(lambda step: [step.open_span(), step.open_span()]))
    harness.send(puppet.do(lambda step: step.close_span(closed)))
    harness.send(other.do(lambda step: step.close_span(kept)))
    for who, span in [(other, kept), (puppet, closed), (puppet, "0123456789abcdef")]:
        with pytest.raises(WaystationError, match="has no open span"):
            harness.send(who.do(record_within(span)))
    harness.send(puppet.do(record_within(kept)))
    assert [fact.meta.span for fact in harness.facts("saw")] == [kept]


def test_output_carries_the_span_last_bound_to_its_worker(harness, puppet):
    def start(step):
        with step.within(step.open_span(run="first")):
            return step.start_worker(WorkerSpec(["cat"], "/"))

    def bind(step):
        with step.within(step.open_span(run="second")):
            step.bind(worker)

    worker = harness.send(puppet.do(start))
    harness.output(worker, b"1")
    harness.send(puppet.do(bind))
    harness.output(worker, b"2")
    assert [(fact.meta.run, fact.meta.actor) for fact in harness.facts()] == [
        ("first", f"worker:{worker}"),
        ("second", f"worker:{worker}"),
    ]
