"""Which hooks run, in which order, and what they can do to each other's verdicts."""

import pytest

from tests.support.desk import ask, say
from tests.support.hooked import hook, result
from waystation.contracts.sessions import Prompt
from waystation.sdk import Refused


def test_hooks_run_by_kind_then_order_then_id(desk):
    desk.hooks(
        hook("auditor", "auditor", "prompt", order=-9),
        hook("guard", "guard", "prompt", order=-5),
        hook("b", "transformer", "prompt", "appends"),
        hook("a", "transformer", "prompt", "appends"),
        hook("z", "transformer", "prompt", "appends", order=-1),
    )
    desk.raise_phase("prompt")
    assert desk.called() == ["z", "a", "b", "guard", "auditor"]
    assert [each.value for each in desk.asked[3:]] == ["open sesame z a b"] * 2


@pytest.mark.parametrize("kind", ["guard", "observer"])
@pytest.mark.parametrize(
    ("scope", "called"),
    [
        ({"agents": ["BOT"]}, ["h"]),
        ({"agents": ["claude"]}, []),
        ({"folders": ["/"]}, ["h"]),
        ({"folders": ["/project/"]}, ["h"]),
        ({"folders": ["/proj", "/project/sub"]}, []),
        ({"folders": ["/project"], "agents": ["claude"]}, []),
    ],
)
def test_a_hook_runs_only_in_its_scope(desk, kind, scope, called):
    desk.hooks(hook("h", kind, "prompt", **scope))
    desk.raise_phase("prompt")
    assert desk.called() == called


@pytest.mark.parametrize("name", ["link", "other/../guarded"])
def test_another_name_for_a_folder_does_not_escape_its_hooks(desk, tmp_path, name):
    (tmp_path / "guarded").mkdir()
    (tmp_path / "link").symlink_to("guarded")
    desk.hooks(hook("h", "guard", "prompt", "denies", folders=[str(tmp_path / "guarded")]))
    assert desk.send(Prompt("go", cwd=f"{tmp_path}/{name}")).refusal


@pytest.mark.parametrize(
    ("table", "complaint"),
    [
        (hook("h", "guard", "approval.decision"), "takes no guard, only: auditor, observer"),
        (hook("h", "auditor", "approval.request"), "takes no auditor"),
        (hook("h", "transformer", "remote.run"), "takes no transformer"),
        (hook("h", "guard", "model.response"), "takes no guard"),
        (hook("h", "guard", "tool.cal"), "Did you mean `tool.call`"),
        (hook("h", "gaurd", "reply"), "Did you mean `guard`"),
        (hook("h", "guard", "reply", timeout=0), "above 0"),
        (hook("h", "guard", "reply", folders=["src"]), "absolute"),
        (hook("h", "guard", "reply", use="command"), "needs a `command`"),
        (hook("h", "observer", "reply", use="redact"), "transformer or a guard"),
        (hook("h", "guard", "reply", use="redact", patterns=["("]), "does not parse"),
        (hook("h", "guard", "reply", patterns=["x"]), "only for the redactor"),
        (hook("h", "guard", "reply", required=False), "only an auditor"),
        (hook("h", "guard", "reply", use="command", command="a 'b"), "cannot be split"),
    ],
)
def test_a_hook_that_makes_no_sense_is_refused_when_it_registers(desk, table, complaint):
    with pytest.raises(Refused, match=complaint):
        desk.hooks(table)


def test_a_guard_that_no_plugin_provides_denies(desk):
    desk.hooks(hook("h", "guard", "tool.call", use="missing"))
    desk.raise_phase("tool.call")
    assert desk.effect("tool.call") == "no"


@pytest.mark.parametrize(
    ("guards", "rule", "approve", "effect", "called"),
    [
        (["denies", "passes"], "allow", "all", "no", 1),
        (["asks", "passes"], "allow", "ask", "asks", 2),
        (["asks", "denies"], "allow", "ask", "no", 2),
        (["asks"], "deny", "all", "no", 1),
        (["asks"], "allow", "none", "no", 1),
        (["asks"], "allow", "all", "yes", 1),
        (["passes"], "ask", "ask", "asks", 1),
        (["passes"], "deny", "ask", "no", 1),
    ],
)
def test_verdicts_only_tighten(desk, guards, rule, approve, effect, called):
    tables = [hook(f"g{n}", "guard", "tool.call", does) for n, does in enumerate(guards)]
    desk.hooks(*tables, policy=f'{rule} = ["shell(make)"]')
    desk.open(approve=approve)
    desk.prints(ask())
    assert (desk.effect("tool.call"), len(desk.asked)) == (effect, called)


def test_a_late_answer_is_not_taken_for_the_next_hooks(desk):
    first = hook("a", "auditor", "tool.call", "hangs", required=False)
    desk.hooks(first, hook("b", "auditor", "tool.call", "hangs"))
    desk.raise_phase("tool.call")
    desk.advance(5)
    desk.release("a")
    assert desk.effect("tool.call") == "waits"


def test_a_required_auditor_overrules_a_person_and_later_auditors_hear_of_it(desk):
    desk.hooks(hook("a", "auditor", "tool.call", "refuses"), hook("b", "auditor", "tool.call"))
    desk.raise_phase("approval.request")
    decision = desk.approve().result()
    assert (decision.allowed, decision.by, decision.unaudited) == (False, "hook:a", True)
    assert [(each.outcome, each.by) for each in desk.asked] == [
        ("succeeded", "user:test/harness"),
        ("denied", "hook:a"),
    ]
    assert {each.digest for each in desk.asked} == {decision.digest}


def test_a_failed_call_stays_failed_when_its_auditor_fails_too(desk):
    desk.hooks(hook("h", "auditor", "tool.result", "refuses"))
    desk.raise_phase("tool.call")
    desk.prints(result("oops", "failed"))
    assert desk.effect("tool.result") == "failed oops unaudited"


def test_a_call_that_is_withdrawn_while_its_guard_is_out_is_decided_once(desk):
    desk.hooks(hook("h", "guard", "tool.call", "hangs"))
    desk.raise_phase("tool.call")
    desk.ends_turn()
    desk.release("h", {})
    desk.advance(60)
    assert [fact.outcome for fact in desk.facts("approval.decided")] == ["cancelled"]
    assert (desk.verdicts(), desk.dead_letters) == ([("q", "cancelled")], [])


def test_a_session_waits_for_its_hook_and_others_go_on(desk):
    desk.hooks(hook("h", "guard", "prompt", "hangs", folders=["/project"]))
    waiting = desk.begin(Prompt("first", cwd="/project"))
    desk.send(Prompt("second", cwd="/elsewhere"))
    assert not waiting.done()
    assert [each["prompt"] for each in desk.payloads("run.queued")] == ["second"]


@pytest.mark.parametrize(
    ("kind", "early", "pieces"),
    [
        ("observer", "a", ["a", "b"]),
        ("transformer", "", ["ab"]),
        ("guard", "", ["ab"]),
        ("auditor", "", ["ab"]),
    ],
)
def test_a_hook_that_needs_the_whole_reply_turns_it_buffered(desk, kind, early, pieces):
    desk.hooks(hook("h", kind, "reply"))
    desk.open()
    desk.prints(say("a"))
    desk.restart()
    assert desk.show().runs[0].text == early
    desk.prints(say("b"))
    desk.ends_turn()
    assert [each["text"] for each in desk.payloads("reply.text")] == pieces
    assert desk.facts()[-1].phase == "run.ended"


def test_a_new_observer_begins_with_the_facts_to_come_and_sees_them_in_order(desk):
    desk.open()
    desk.prints(say("before"))
    desk.hooks(hook("h", "observer", "reply", "hangs"))
    for number in range(3):
        desk.prints(say(str(number)))
    desk.restart()
    for _ in range(3):
        desk.release("h")
    desk.hooks()
    desk.prints(say("after"))
    assert [each.fact["payload"]["text"] for each in desk.asked] == ["0", "1", "2"]
