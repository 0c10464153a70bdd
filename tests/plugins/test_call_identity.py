"""Agents reuse the ids of tool calls. No call passes for another, at the gate or in the audit."""

import pytest

from tests.support.desk import ask, update
from waystation.contracts.sessions import Cancel

CONFIG = """
default_agent = "bot"
agents.bot.command = "bot"
[policy]
allow = ["shell(git status*)", "edit(src/**)"]
deny = ["shell(rm -rf *)"]
"""


def asks(request, command=None, **call):
    fields = {"toolCallId": "c", "rawInput": command and {"command": command}} | call
    return ask(request, **fields)


def begins(command, status="pending"):
    fields = {"kind": "execute", "title": command, "rawInput": {"command": command}}
    return update("tool_call", toolCallId="c", status=status, **fields)


def done(**fields):
    return update("tool_call_update", toolCallId="c", status="completed", **fields)


@pytest.fixture
def ruled(desk):
    desk.load_config(CONFIG)
    desk.open(approve="none")
    return desk


@pytest.mark.parametrize("between", [[], [done()]], ids=["at once", "after its end"])
@pytest.mark.parametrize(
    ("first", "second"),
    [
        (asks(1, "git status"), asks(2, title="rm -rf x")),
        (
            asks(1, kind="edit", locations=[{"path": "src/a"}]),
            asks(2, kind="edit", rawInput={"target": "~/.bashrc"}),
        ),
    ],
    ids=["a command", "an edit"],
)
def test_a_second_question_inherits_nothing_from_the_first(ruled, first, between, second):
    for message in (first, *between, second):
        ruled.prints(message)
    assert ruled.verdicts() == [(1, "yes"), (2, "no")]
    assert [each["tool_call"] for each in ruled.payloads("approval.decided")] == ["c", "c#2"]


@pytest.mark.parametrize(
    ("messages", "gated", "alerts"),
    [
        pytest.param(
            [asks(1, "git status"), done(), asks(2, "git status -s"), done(), done()],
            [True, True],
            [],
            id="two allowed calls",
        ),
        pytest.param(
            [asks(1, "git status"), begins("git status", "in_progress"), done()],
            [True],
            [],
            id="announced once it is allowed",
        ),
        pytest.param(
            [asks(1, "git status"), done(rawInput={"command": ["bash", "-lc", "git status"]})],
            [True],
            [],
            id="the same command in its wrapper",
        ),
        pytest.param(
            [asks(1, "git status"), done(), begins("rm -rf x", "completed")],
            [True, False],
            ["bot ran `rm -rf x`, though the rule shell(rm -rf *) denies it."],
            id="an unasked one after an allowed one",
        ),
        pytest.param(
            [asks(1, "git status"), done(), asks(2, "make"), done()],
            [True, False],
            ["bot ran `make`, though it had not been allowed."],
            id="a denied one that ran",
        ),
        pytest.param(
            [asks(1, "git status"), done(rawInput={"command": "make"})],
            [False],
            ["bot ran `make`, though it had not been allowed."],
            id="another command than was allowed",
        ),
    ],
)
def test_each_call_is_audited_for_itself(ruled, messages, gated, alerts):
    for message in messages:
        ruled.prints(message)
    ruled.ends_turn()
    assert [each["gated"] for each in ruled.payloads("tool.ended")] == gated
    assert [each["text"] for each in ruled.payloads("alert.raised")] == alerts


def test_an_allowed_call_that_ends_after_its_turn_is_not_called_ungated(ruled):
    ruled.prints(asks(1, "git status"))
    ruled.ends_turn()
    ruled.prints(done())
    assert [fact.outcome for fact in ruled.facts("tool.ended", "tool.ungated")] == ["indeterminate"]


def test_a_large_input_is_not_recorded_again_with_each_update(desk):
    desk.open()
    progress = update("tool_call_update", toolCallId="c", status="in_progress")
    desk.prints(begins("make"), progress, progress, done(rawOutput="built"))
    calls = desk.payloads("tool.call")
    assert [bool(each["input"]) for each in calls] == [True, False, False, True]
    assert calls[-1]["output"] == "built"


def test_a_cancel_withdraws_what_was_asked_between_turns(desk):
    desk.open()
    desk.ends_turn()
    desk.prints(ask(1.5, toolCallId="c"))
    assert desk.show().state == "waiting"
    desk.send(Cancel(desk.session))
    assert (desk.verdicts(), desk.show().state) == ([(1.5, "cancelled")], "idle")
