"""An approval stands for one exact call, and is decided once."""

import pytest

from tests.support.desk import OPTIONS, ask, say, update
from waystation.contracts.gate import Decide, Review
from waystation.contracts.sessions import Cancel, Close
from waystation.contracts.transcript import ToolCall
from waystation.sdk import Exit, Refused

ALWAYS, ONCE, REJECT = OPTIONS


@pytest.mark.parametrize(("approve", "verdict"), [("all", "yes"), ("none", "no")])
def test_an_approve_mode_stays_with_its_session_until_it_is_changed(desk, approve, verdict):
    desk.open(approve=approve)
    for id, later in [("a", {}), ("b", {"approve": "ask"})]:
        desk.prints(ask(id))
        desk.ends_turn()
        desk.prompt(**later)
    desk.prints(ask("c"))
    assert desk.verdicts() == [("a", verdict), ("b", verdict)]
    assert [each["by"] for each in desk.payloads("approval.decided")] == [
        f"--approve {approve}"
    ] * 2
    assert ([each.tool_call for each in desk.approvals()], desk.show().state) == (["c"], "waiting")


@pytest.mark.parametrize("rewritable", [False, True])
def test_no_words_stand_for_a_call_that_a_hook_may_change(desk, rewritable):
    run, words = desk.open(), {"Runs on": "lab"}
    call = ToolCall(id="c", kind="execute", title="on lab: make", input={"command": "make"})
    asked = {"session": desk.session, "run": run, "ticket": "t", "call": call}
    desk.begin(Review(**asked, rewritable=rewritable, particulars=words))
    desk.settle()
    assert [each.particulars for each in desk.approvals()] == [{} if rewritable else words]
    assert desk.show().blocked.text == ("make" if rewritable else "on lab: make")


def test_an_approve_mode_does_not_reach_another_session(desk):
    desk.open(approve="all")
    desk.exit(desk.worker, Exit("exited", 0))
    desk.session = None
    desk.open()
    desk.prints(ask())
    assert (desk.verdicts(), len(desk.approvals())) == ([], 1)


@pytest.mark.parametrize(
    ("options", "allow", "verdict"),
    [
        pytest.param(OPTIONS, True, "yes", id="allowed once"),
        pytest.param(OPTIONS, False, "no", id="denied"),
        pytest.param([ALWAYS, REJECT], True, "no", id="never for always"),
        pytest.param([ONCE], False, "cancelled", id="no way to reject"),
    ],
)
def test_the_first_decision_reaches_the_agent_once(desk, options, allow, verdict):
    desk.open()
    desk.prints(ask(options=options))
    [approval] = desk.approvals()
    desk.restart()
    desk.send(Decide(approval.id, allow))
    with pytest.raises(Refused, match=r"already (approved|denied) by user:test"):
        desk.send(Decide(approval.id, not allow))
    assert (desk.verdicts(), desk.show().state) == ([("q", verdict)], "running")


def test_a_decision_for_another_digest_leaves_the_approval_pending(desk):
    desk.open()
    desk.prints(ask("a", "ls"), ask("b", "rm x"))
    harmless, risky = desk.approvals()
    with pytest.raises(Refused, match="another digest"):
        desk.send(Decide(risky.id, True, harmless.digest))
    assert desk.verdicts() == []
    desk.send(Decide(risky.id, True, risky.digest))
    assert desk.verdicts() == [("b", "yes")]


def test_a_digest_covers_all_that_a_call_does_and_its_run(desk):
    diff = {"type": "diff", "path": "/a", "newText": "1"}
    variants = [
        {"rawInput": {"a": 1, "b": 2}},
        {"rawInput": {"b": 2, "a": 1}},
        {},
        {"command": "make "},
        {"kind": "edit"},
        {"title": "other"},
        {"locations": [{"path": "/a"}]},
        {"content": [diff]},
        {"content": [diff | {"newText": "2"}]},
    ]
    desk.open()
    desk.prints(*(ask(str(number), **call) for number, call in enumerate(variants)))
    desk.ends_turn()
    desk.prompt()
    desk.prints(ask())
    first, reordered, *others = (each["digest"] for each in desk.payloads("approval.requested"))
    assert first == reordered
    assert len({first, *others}) == 9


def test_an_approval_holds_the_call_as_it_was_when_asked(desk):
    desk.open()
    desk.prints(
        update("tool_call", toolCallId="q", title="List", rawInput={"command": ["ls", "a b"]})
    )
    desk.prints(ask(rawInput=None))
    desk.prints(update("tool_call_update", toolCallId="q", rawInput={"command": "rm x"}))
    assert [(each.title, each.command) for each in desk.approvals()] == [("List", "ls 'a b'")]


def test_a_call_with_no_id_borrows_nothing_from_another(desk):
    desk.open()
    desk.prints(ask("a", "ls", toolCallId=""), ask("b", toolCallId="", rawInput=None))
    assert [each.command for each in desk.approvals()] == ["ls", None]


@pytest.mark.parametrize(("in_title", "command"), [(True, "ls"), (False, None)])
def test_a_title_is_the_command_only_where_the_config_says_so(desk, in_title, command):
    desk.configure(command_in_title=in_title)
    desk.open()
    desk.prints(ask(title="ls", rawInput=None))
    assert [each.command for each in desk.approvals()] == [command]


@pytest.mark.parametrize(
    "cause",
    [
        pytest.param(lambda desk: desk.begin(Cancel(desk.session)), id="cancel"),
        pytest.param(lambda desk: desk.begin(Close(desk.session)), id="close"),
        pytest.param(lambda desk: desk.exit(desk.worker, Exit("lost")), id="the agent's death"),
    ],
)
def test_a_void_approval_cannot_be_granted(desk, cause):
    desk.open()
    desk.prints(ask())
    [approval] = desk.approvals()
    cause(desk)
    with pytest.raises(Refused, match="already withdrawn"):
        desk.send(Decide(approval.id, True))
    assert [fact.outcome for fact in desk.facts("approval.decided")] == ["cancelled"]


def test_nothing_is_allowed_after_a_cancel(desk):
    desk.open(approve="all")
    desk.begin(Cancel(desk.session))
    desk.prints(ask())
    assert desk.verdicts() == [("q", "cancelled")]


@pytest.mark.parametrize(
    ("then", "stop", "outcome"),
    [
        ([], "cancelled", "denied"),
        ([], "end_turn", "denied"),
        ([update("tool_call_update", toolCallId="q", status="failed")], "end_turn", "denied"),
        ([say("I did without.")], "end_turn", "succeeded"),
    ],
)
def test_a_turn_that_stops_at_a_denial_is_denied(desk, then, stop, outcome):
    desk.open(approve="none")
    for message in [ask(), *then]:
        desk.prints(message)
    desk.ends_turn(stop)
    assert desk.outcomes() == [outcome]
