"""From any id to the request that caused it."""

import re

import pytest

from tests.support.desk import ask, update
from tests.support.hooked import hook, result
from waystation.contracts.audit import ShowTrace
from waystation.contracts.sessions import Close, Prompt
from waystation.sdk import Refused


def outline(desk, id):
    """Each span as its depth, phase and outcome. Fails unless each comes after its parent."""
    trace, depths = desk.send(ShowTrace(id)), {None: -1}
    for span in trace.spans:
        depths[span.span] = depths[span.parent] + 1
    return [(depths[span.span], span.phase, span.outcome) for span in trace.spans]


@pytest.fixture
def ids(desk):
    run = desk.open()
    desk.prints(ask("zq-call", "other"))
    approval = desk.approve().result().id
    desk.prints(result("done", id="zq-call"))
    desk.ends_turn()
    meta = desk.facts("run.queued")[0].meta
    names = {name: getattr(meta, name) for name in ("request", "trace", "span")}
    return names | {"session": desk.session, "run": run, "call": "zq-call", "approval": approval}


@pytest.mark.parametrize(
    ("kind", "phase"),
    [
        ("request", "request.accepted"),
        ("trace", "request.accepted"),
        ("span", "run.queued"),
        ("session", "run.queued"),
        ("run", "run.queued"),
        ("call", "tool.call"),
        ("approval", "approval.requested"),
    ],
)
def test_each_kind_of_id_leads_to_the_whole_tree_and_to_its_own_span(desk, ids, kind, phase):
    desk.begin(Close(desk.session))
    desk.obeys_stop()
    for id in (ids[kind], ids[kind][:6], f" {ids[kind].upper()} "):
        assert outline(desk, id) == [
            (0, "request.accepted", "succeeded"),
            (1, "session.opened", "succeeded"),
            (1, "run.queued", "succeeded"),
            (2, "tool.call", "succeeded"),
            (3, "approval.requested", "succeeded"),
        ]
        trace = desk.send(ShowTrace(id))
        assert [span.phase for span in trace.spans if span.span == trace.found] == [phase]


def test_a_session_leads_to_its_latest_run(desk, ids):
    desk.prompt("again")
    assert outline(desk, desk.session) == [
        (0, "request.accepted", "succeeded"),
        (1, "run.queued", None),
    ]


@pytest.mark.parametrize(
    ("id", "complaint"), [("", "Nothing"), ("%", "Nothing"), ("zz", "Nothing"), ("z", "More than")]
)
def test_an_unknown_or_ambiguous_id_is_refused(desk, id, complaint):
    desk.open()
    desk.prints(update("tool_call", toolCallId="za"), update("tool_call", toolCallId="zb"))
    with pytest.raises(Refused, match=complaint):
        desk.send(ShowTrace(id))


def test_a_call_between_turns_hangs_below_the_last_run(desk):
    desk.open()
    desk.ends_turn()
    desk.prints(ask("zq"))
    desk.prints(result("done", id="zq"))
    assert outline(desk, "zq")[2:] == [
        (1, "run.queued", "succeeded"),
        (2, "tool.call", "succeeded"),
        (3, "approval.decided", "succeeded"),
    ]


def test_a_refused_result_does_not_pass_for_the_end_of_its_call(desk):
    desk.hooks(hook("h", "guard", "tool.result", "denies"))
    desk.raise_phase("tool.result")
    assert outline(desk, "q")[3:] == [
        (2, "tool.call", "succeeded"),
        (3, "approval.decided", "succeeded"),
        (3, "text.decided", "denied"),
    ]
    assert [span.actor for span in desk.send(ShowTrace("q")).spans[4:]] == ["rule", "hook:h"]


def test_a_run_is_found_though_its_latest_fact_is_a_request_of_its_agent(desk):
    run = desk.open()
    desk.send(Prompt("help", cwd="/project"), worker=desk.worker)
    for id in (run, desk.session):
        trace = desk.send(ShowTrace(id))
        assert [span.id for span in trace.spans if span.span == trace.found] == [run]


def test_the_tree_is_drawn_from_the_users_request_down_to_a_command_of_the_agent(world):
    world.configure(more='[policy]\nallow = ["shell(make)"]\ndeny = ["shell(rm *)"]')
    world.run("""
        ask("make", toolCallId="one"); update("tool_call", toolCallId="one", status="completed")
        ask("rm \\x1b[2J", toolCallId="two"); say("ok")
        subprocess.run(["waystation", "run", "say('hi')"], capture_output=True, check=True)
    """)
    drawn = world.cli("trace", "one").stdout
    for pattern, plain in [
        (r"\b[0-9a-f]{12,32}\b", "ID"),
        (r"[\d.]+ m?s, ", ""),
        (r"user:[^/]+", "user"),
        (r'ask\("make.*…', "PROMPT"),
        (r"by rule, .*(shell\(.*\)).*", r"by rule, \1"),
    ]:
        drawn = re.sub(pattern, plain, drawn)
    assert drawn.splitlines() == [
        "trace ID",
        "request ID  sessions.prompt  succeeded  by user/cli",
        "├─ session ID  actor  succeeded  by user/cli",
        "└─ run ID  PROMPT  succeeded  by user/cli",
        "   ├─ tool one  make  succeeded  by worker:ID  ←",
        "   │  └─ approval ID  make  succeeded  by rule, shell(make)",
        "   ├─ tool two  rm \\x1b[2J  denied  by worker:ID",
        "   │  └─ approval ID  rm \\x1b[2J  denied  by rule, shell(rm *)",
        "   └─ request ID  sessions.prompt  succeeded  by worker:ID/cli",
        "      ├─ session ID  actor  succeeded  by worker:ID/cli",
        "      └─ run ID  say('hi')  succeeded  by worker:ID/cli",
    ]
