"""Rules at work on an agent's questions and reports, with no processes."""

import pytest

from tests.support.desk import HELLO, OPENED, Desk, ask, update
from waystation.contracts.gate import Decide, ListRules
from waystation.contracts.sessions import Close, Prompt
from waystation.sdk import Exit, Refused


@pytest.fixture
def desk(tmp_path):
    with Desk(tmp_path) as desk:
        yield desk
        assert desk.dead_letters == []


def set_policy(desk, policy, agent=""):
    desk.load_config(
        f'default_agent = "bot"\n[agents.bot]\ncommand = "bot"\n{agent}\n[policy]\n{policy}'
    )


def deciders(desk):
    return [(each["by"], each["rule"]) for each in desk.payloads("approval.decided")]


@pytest.mark.parametrize(
    ("approve", "answers"),
    [
        ("ask", {"allowed": "yes", "denied": "no"}),
        ("all", {"allowed": "yes", "denied": "no", "asked": "yes", "other": "yes"}),
        ("none", {"allowed": "yes", "denied": "no", "asked": "no", "other": "no", "big": "no"}),
    ],
)
def test_an_approve_mode_settles_only_what_the_rules_leave_open(desk, approve, answers):
    set_policy(desk, 'allow = ["shell(ls)"]\nask = ["shell(mv *)"]\ndeny = ["shell(rm *)"]')
    desk.open(approve=approve)
    commands = {"allowed": "ls", "denied": "rm a", "asked": "mv a b", "other": "make"}
    commands["big"] = "ls " + "x" * 300_000 + "; rm a"
    desk.prints(*(ask(id, command) for id, command in commands.items()))
    assert dict(desk.verdicts()) == answers
    assert {each.tool_call for each in desk.approvals()} == commands.keys() - answers.keys()


@pytest.mark.parametrize(
    ("agent", "answers"),
    [("command_in_title = true", {"a": "yes", "b": "no"}), ("", {"b": "no"})],
)
def test_a_title_allows_only_with_command_in_title(desk, agent, answers):
    set_policy(desk, 'allow = ["shell(ls)"]\ndeny = ["shell(rm *)"]', agent)
    desk.open()
    desk.prints(ask("a", title="ls", rawInput=None), ask("b", title="rm a", rawInput=None))
    assert dict(desk.verdicts()) == answers


@pytest.mark.parametrize(
    ("remember", "cwd", "spared"),
    [("session", "/project", False), ("folder", "/project", True), ("folder", "/proj", False)],
)
def test_only_a_rule_for_good_reaches_the_folders_next_session(desk, remember, cwd, spared):
    desk.open()
    desk.prints(ask())
    desk.send(Decide(desk.approvals()[0].id, True, remember=remember))
    desk.ends_turn()
    desk.begin(Close(desk.session))
    desk.exit(desk.worker, Exit("stopped", -15))
    assert len(desk.send(ListRules())) == (remember == "folder")

    desk.send(Prompt("go", None, cwd=cwd))
    desk.started(desk.worker)
    desk.answers(HELLO, OPENED)
    desk.prints(ask())
    assert desk.verdicts() == ([("q", "yes")] if spared else [])


def test_always_is_refused_where_an_ask_rule_would_ask_again(desk):
    set_policy(desk, 'ask = ["shell(make)"]')
    desk.open()
    desk.prints(ask())
    [approval] = desk.approvals()
    with pytest.raises(Refused, match="No rule would spare this question"):
        desk.send(Decide(approval.id, True, remember="session"))
    assert (desk.approvals(), desk.verdicts()) == ([approval], [])


def test_an_approval_that_expires_is_denied_also_after_a_restart(desk):
    set_policy(desk, "expire_after = 60")
    desk.open()
    desk.prints(ask("answered"), ask("left"))
    answered, left = sorted(desk.approvals(), key=lambda each: each.tool_call)
    desk.advance(30)
    desk.send(Decide(answered.id, True))
    desk.restart()
    assert desk.approvals() == [left]
    desk.advance(61)
    assert desk.verdicts() == [("answered", "yes"), ("left", "no")]
    assert [fact.outcome for fact in desk.facts("approval.decided")] == ["succeeded", "timed_out"]
    with pytest.raises(Refused, match="already denied by expiry"):
        desk.send(Decide(left.id, True))


def test_a_new_deny_rule_ends_the_open_approvals_that_it_matches(desk):
    desk.open()
    desk.prints(ask("a", "rm a"), ask("b", "make"))
    set_policy(desk, 'allow = ["shell(make)"]\ndeny = ["shell(rm *)"]')
    assert (desk.verdicts(), deciders(desk)) == ([("a", "no")], [("rule", "shell(rm *)")])
    assert [each.tool_call for each in desk.approvals()] == ["b"]


@pytest.mark.parametrize(
    ("command", "asks", "status", "ungated", "alerts"),
    [
        pytest.param("ls", True, "completed", [], [], id="allowed"),
        pytest.param("rm a", True, "failed", [], [], id="denied, and left alone"),
        pytest.param("ls", False, "completed", [None], [], id="unasked"),
        pytest.param("rm a", False, "completed", ["shell(rm *)"], ["ran"], id="unasked, denied"),
        pytest.param("rm a", False, "failed", ["shell(rm *)"], ["tried"], id="and it failed"),
        pytest.param("rm a", True, "completed", ["shell(rm *)"], ["ran"], id="denied, yet run"),
    ],
)
def test_a_call_made_without_leave_is_put_on_record(desk, command, asks, status, ungated, alerts):
    set_policy(desk, 'allow = ["shell(ls)"]\ndeny = ["shell(rm *)"]')
    desk.open()
    desk.prints(update("tool_call", toolCallId="q", kind="execute", rawInput={"command": command}))
    if asks:
        desk.prints(ask("q", command))
    desk.prints(update("tool_call_update", toolCallId="q", status=status))
    desk.ends_turn()
    assert [each["rule"] for each in desk.payloads("tool.ungated")] == ungated
    assert [each["text"] for each in desk.payloads("alert.raised")] == [
        f"bot {did} `rm a`, though the rule shell(rm *) denies it." for did in alerts
    ]
