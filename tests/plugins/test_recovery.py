"""After an agent's process has gone: its cost, its sleep, and prompts that never reached it."""

import pytest

from tests.support.crowd import RESUMES
from tests.support.desk import HELLO, OPENED, ask, say, update
from waystation.contracts.gate import Decide
from waystation.contracts.sessions import Cancel
from waystation.sdk import Exit

LOADS = HELLO | {"agentCapabilities": {"loadSession": True}}
BOTH = HELLO | {"agentCapabilities": {"loadSession": True, "sessionCapabilities": {"resume": {}}}}


def cost(amount):
    return update("usage_update", used=1, size=2, cost={"amount": amount, "currency": "USD"})


def take_a_turn(desk, hello=RESUMES, *messages):
    desk.prompt("first")
    desk.started(desk.worker)
    desk.answers(hello, OPENED)
    desk.prints(say("old"), *messages)
    desk.ends_turn()


def last_prompt(desk):
    return [block["text"].strip() for block in desk.awaited()["params"]["prompt"]]


@pytest.mark.parametrize("hello", [RESUMES, LOADS], ids=["resume", "load"])
@pytest.mark.parametrize(
    ("later", "totals"),
    [
        pytest.param([0.75, 1.0], [0.25, 0.5, 0.75, 1.0], id="its total goes on"),
        pytest.param([0.125, 1.0], [0.25, 0.5, 0.625, 1.5], id="its total starts from zero"),
    ],
)
def test_a_replay_adds_nothing_and_the_cost_never_falls(desk, hello, later, totals):
    take_a_turn(desk, hello, cost(0.25), cost(0.5))
    desk.exit(desk.worker, Exit("lost"))
    desk.prompt("second")
    desk.answers(hello)
    replay = [say("old"), cost(0.25), cost(0.5)]

    desk.prints(*replay, {"id": desk.awaited()["id"], "result": {}}, *replay)
    desk.prints(say("new"), *map(cost, later))

    assert [run.text for run in desk.show().runs] == ["old", "new"]
    assert [usage["cost"] for usage in desk.payloads("usage.updated")] == totals
    assert (desk.show().cost, desk.show().currency) == (totals[-1], "USD")


def test_a_resume_that_fails_is_followed_by_a_load(desk):
    take_a_turn(desk, BOTH)
    desk.advance(1800)
    desk.obeys_stop()
    desk.prompt("second")
    desk.answers(BOTH)
    desk.fails(-32601, "Method not found")
    desk.answers({})
    assert desk.methods() == ["initialize", "session/resume", "session/load", "session/prompt"]
    assert desk.notices() == []


@pytest.mark.parametrize(
    ("hello", "sleep_after", "sleeps"),
    [(RESUMES, 60, True), (LOADS, 60, True), (HELLO, 60, False), (RESUMES, 0, False)],
    ids=["it resumes", "it loads", "it would forget", "it is told not to"],
)
def test_an_idle_agent_sleeps_only_if_it_can_reopen(desk, hello, sleep_after, sleeps):
    desk.configure(sleep_after=sleep_after)
    take_a_turn(desk, hello)
    desk.advance(59)
    assert not desk.is_stopping(desk.worker)
    desk.advance(2)
    assert desk.is_stopping(desk.worker) == sleeps


def test_the_time_to_sleep_counts_from_the_end_of_the_last_turn(desk):
    desk.configure(sleep_after=60)
    take_a_turn(desk)
    desk.advance(50)
    desk.prompt()
    desk.advance(100)
    desk.ends_turn()
    desk.advance(59)
    assert not desk.is_stopping(desk.worker)
    desk.advance(2)
    assert desk.is_stopping(desk.worker)


@pytest.mark.parametrize("asleep", [True, False], ids=["asleep", "still stopping"])
def test_the_next_prompt_wakes_an_agent_with_its_conversation(desk, asleep):
    take_a_turn(desk)
    desk.advance(1800)
    if asleep:
        desk.obeys_stop()
        assert (desk.show().state, desk.show().worker) == ("idle", None)
    desk.prompt("second")
    if not asleep:
        assert desk.methods().count("session/prompt") == 1
        desk.obeys_stop()
    desk.answers(RESUMES, {})
    assert desk.methods() == ["initialize", "session/resume", "session/prompt"]
    assert last_prompt(desk) == ["second"]
    desk.ends_turn()
    assert (desk.outcomes(), desk.notices()) == (["succeeded", "succeeded"], [])


@pytest.mark.parametrize(
    ("exit", "cancelled", "outcome"),
    [
        pytest.param(Exit("lost", reached=4), False, None, id="it never left"),
        pytest.param(Exit("exited", 1, reached=4), False, None, id="it never left, exit seen"),
        pytest.param(Exit("lost", reached=5), False, "indeterminate", id="it may have left"),
        pytest.param(Exit("lost"), False, "indeterminate", id="nobody knows"),
        pytest.param(Exit("lost", reached=4, ahead=True), False, "indeterminate", id="restored"),
        pytest.param(Exit("exited", 1, reached=4), True, "cancelled", id="it is not wanted"),
    ],
)
def test_only_a_prompt_that_certainly_never_left_goes_to_a_new_process(
    desk, exit, cancelled, outcome
):
    desk.prompt("first")
    desk.answers(RESUMES, OPENED)
    desk.prints(ask())
    desk.send(Decide(id=desk.approvals()[0].id, allow=False, reason="Not now"))
    desk.ends_turn()
    desk.prompt("second")
    assert len(desk.heard()) == 5
    sent = last_prompt(desk)
    if cancelled:
        desk.begin(Cancel(desk.session))

    desk.exit(desk.worker, exit)

    assert (desk.outcomes()[1], len(desk.workers)) == (outcome, outcome is None)
    if outcome is None:
        desk.answers(RESUMES, {})
        assert (last_prompt(desk), len(sent)) == (sent, 2)


def test_an_agent_that_ignores_cancel_is_stopped_and_the_next_prompt_resumes(desk):
    take_a_turn(desk)
    desk.prompt("ignored")
    desk.prompt("third")
    desk.begin(Cancel(desk.session))
    desk.advance(9)
    assert not desk.is_stopping(desk.worker)
    desk.advance(1)
    desk.obeys_stop()
    desk.answers(RESUMES, {})
    assert desk.show().runs[1].reason == "bot ignored the cancel for 10 s, and was stopped."
    assert (desk.outcomes(), last_prompt(desk)) == (["succeeded", "cancelled", None], ["third"])


def test_silence_is_told_once_as_a_stall_which_ends_when_the_agent_speaks(desk):
    desk.open()
    desk.advance(299)
    assert not desk.show().stalled
    desk.advance(3000)
    assert (desk.show().stalled, len(desk.notices())) == (True, 1)
    assert (desk.is_stopping(desk.worker), desk.outcomes()) == (False, [None])
    desk.prints(say("here"))
    desk.advance(299)
    assert not desk.show().stalled


@pytest.mark.parametrize("message", [ask(), {"id": 3, "result": {"stopReason": "end_turn"}}])
def test_an_agent_that_waits_for_the_user_is_not_stalled(desk, message):
    desk.open()
    desk.prints(message)
    desk.advance(3000)
    assert (desk.show().stalled, desk.notices()) == (False, [])
