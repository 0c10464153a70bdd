"""Hooks on replies see an agent's words by whichever way they come."""

import pytest

from tests.support.desk import Desk, say
from waystation.sdk import Exit

KEY = "ghp_" + "a" * 36
REDACTING = 'default_agent = "bot"\nagents.bot.command = "bot"\nhooks.secrets.use = "redact"'


@pytest.fixture
def desk(tmp_path):
    with Desk(tmp_path) as desk:
        yield desk


def in_an_error(desk):
    desk.fails(1, f"bad key {KEY}")


def on_stderr(desk):
    desk.output(desk.worker, f"bad key {KEY}".encode(), stream="stderr")
    desk.exit(desk.worker, Exit("exited", 1))


@pytest.mark.parametrize("tell", [in_an_error, on_stderr])
def test_the_reason_for_a_failure_is_screened(desk, tell):
    desk.load_config(REDACTING)
    desk.open()
    tell(desk)
    [run] = desk.show().runs
    assert (run.outcome, "bad key [redacted]" in run.reason) == ("failed", True)
    assert KEY not in str(desk.payloads())


def test_a_hook_that_is_added_between_turns_holds_at_once(desk):
    desk.open()
    desk.ends_turn()
    desk.load_config(REDACTING)
    desk.prints(say(KEY))
    assert [each["text"] for each in desk.payloads("reply.text")] == ["[redacted]"]
