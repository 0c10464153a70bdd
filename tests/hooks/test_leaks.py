"""The side doors by which refused text could get on record."""

import pytest

from tests.support.desk import say
from tests.support.hooked import TEXT, hook, result
from waystation.contracts.sessions import Close
from waystation.policy.hooks import without_quotes
from waystation.sdk import Exit


def on_record(desk):
    return b" ".join(bytes(fact.payload) for fact in desk.facts()).decode()


@pytest.mark.parametrize("does", ["denies", "quotes", "raises"])
@pytest.mark.parametrize("phase", ["prompt", "reply", "tool.result"])
def test_refused_text_is_in_no_fact_later_hook_log_or_row(desk, tmp_path, caplog, phase, does):
    others = [hook(kind, kind, phase, order=1) for kind in ("guard", "auditor", "observer")]
    desk.hooks(hook("h", "guard", phase, does), *others)
    desk.raise_phase(phase)
    assert [fact.outcome for fact in desk.facts("text.decided")] == ["denied"]
    assert "sesame" not in on_record(desk) + caplog.text + repr(desk.asked[1:])
    desk.begin(Close(desk.session))
    if desk.workers:
        desk.obeys_stop()
    desk.restart()  # Which empties SQLite's log.
    assert not any(b"sesame" in path.read_bytes() for path in tmp_path.glob("journal*"))


@pytest.mark.parametrize(
    ("reason", "value", "kept"),
    [
        ("found <hunter2> in it", "my password is hunter2", "found <…> in it"),
        ("found 1234", "1234", "found …"),
        ("含有机密密码一二三四", "这是机密密码一二三四。", "含有…"),
        ("no keys here", "some keys", "no keys here"),
        ("make is slow", {"command": "make is slow"}, "make is slow"),
        ("x" * 600, "text", "x" * 500),
    ],
)
def test_a_reason_keeps_all_but_what_it_quotes_of_a_text(reason, value, kept):
    assert without_quotes(reason, value) == kept


@pytest.mark.parametrize("ending", ["stderr", "error", "stderr in the next turn"])
@pytest.mark.parametrize(
    ("phase", "message"),
    [
        ("reply", say(TEXT)),
        ("reply", say(TEXT, "agent_thought_chunk")),
        ("tool.result", result(TEXT)),
    ],
    ids=["reply", "thought", "result"],
)
def test_a_failing_agent_does_not_repeat_refused_text(desk, phase, message, ending):
    desk.hooks(hook("h", "guard", phase, "denies"))
    desk.open()
    desk.prints(message)
    desk.output(desk.worker, TEXT.encode(), stream="stderr")
    if ending == "stderr in the next turn":
        desk.ends_turn()
        desk.prompt()
    if ending == "error":
        desk.fails(-32603, f"choked on {TEXT}")
    else:
        desk.exit(desk.worker, Exit("exited", 1))
    assert desk.outcomes()[-1] == "failed"
    assert "sesame" not in on_record(desk)


def test_a_failure_keeps_its_details_while_nothing_was_withheld(desk):
    desk.hooks(hook("h", "guard", "reply"))
    desk.open()
    desk.prints(say(TEXT))
    desk.fails(-32603, "out of credit")
    assert desk.show().runs[0].reason == "bot: out of credit."


@pytest.mark.parametrize("phase", ["reply", "tool.result"])
@pytest.mark.parametrize("line", [b"log: open sesame", b'{"params": {"text": "open sesame'])
def test_a_stray_or_broken_line_is_not_kept_while_text_is_held(desk, phase, line):
    desk.hooks(hook("h", "guard", phase, "denies"))
    desk.open()
    desk.prints(line)
    assert desk.facts("agent.diagnostic", "agent.notice")
    assert "sesame" not in on_record(desk)


def test_what_is_said_between_turns_is_screened_too(desk):
    desk.hooks(hook("h", "guard", "reply", "denies"))
    desk.open()
    desk.ends_turn()
    desk.prints(say(TEXT))
    assert desk.notices() == ["A message was withheld: the guard `h` refused it: no."]
    assert "sesame" not in on_record(desk)


def test_a_result_whose_call_never_ends_is_screened_with_the_turn(desk):
    desk.hooks(hook("h", "guard", "tool.result", "denies"))
    desk.open()
    desk.prints(result(TEXT, "in_progress"))
    desk.ends_turn()
    assert (desk.effect("tool.result"), desk.called()) == ("indeterminate", ["h"])
    assert "sesame" not in on_record(desk)
