"""What is printed with no terminal, and that no command lets an escape code through."""

import json

import pytest

CODE, SHOWN = "\x1b]0;owned\x07", r"\x1b]0;owned\x07"


def test_piped_stdout_holds_only_the_reply_as_it_was_sent(shared):
    script = r"""
update('agent_thought_chunk', content={'type': 'text', 'text': 'hmm'})
say('# A **b**\n')
update('tool_call', toolCallId='1', title='Read a', status='completed')
say('- c')
"""
    result = shared.cli("run", script)
    assert (result.stdout, result.stderr) == ("# A **b**\n- c\n", "✓ Read a\n")


def test_a_line_end_cut_in_two_is_still_a_line_end(shared):
    run = shared.spawn("run", r"say('a\r'); hold('cut'); say('\nb')")
    assert run.stdout.read(1) == "a"
    shared.release("cut")
    assert run.stdout.read() == "\nb\n"


def test_a_detached_run_prints_only_its_session_on_stdout(shared):
    assert shared.cli("run", "pass", "--detach").stdout == f"{shared.json('ls')[-1]['id']}\n"


def test_a_reader_that_leaves_early_causes_no_traceback(shared):
    run = shared.spawn("run", r"say('a\n'); hold('gone'); say('b\n')")
    assert run.stdout.readline() == "a\n"
    run.stdout.close()
    shared.release("gone")
    assert (run.stderr.read(), run.wait()) == ("", 1)


@pytest.fixture(scope="module")
def outputs(shared):
    """The output of each command, about a session with an escape code in all that it can hold."""
    (shared.folder / CODE).mkdir()
    script = f"code = '{CODE}'; say(code); ask(code); raise Error(1, code)"
    ran = {"run": shared.cli("run", script, "--cwd", CODE, status=3)}
    approval = shared.approval()
    ran["approvals"] = shared.cli("approvals")
    ran["approve"] = shared.cli("approve", approval["id"])
    for command in ("wait", "show", "cancel", "close", "attach"):
        ran[command] = shared.cli(command, approval["session"], status=None)
    ran |= {"ls": shared.cli("ls"), "events": shared.cli("events")}
    ran["call"] = shared.cli("call", "sessions.list")
    ran["json"] = shared.cli("show", approval["session"], "--json")
    ran["usage"] = shared.cli("ls", CODE, status=2)
    shared.configure(command=[CODE])
    ran["doctor"] = shared.cli("doctor", status=1)
    shared.configure()
    return {name: result.stdout + result.stderr for name, result in ran.items()}


def test_every_command_shows_escape_codes_as_text(outputs):
    assert [name for name, text in outputs.items() if {"\x1b", "\x07"} & set(text)] == []
    spelled_as_json = ["events", "call", "json"]
    assert [name for name, text in outputs.items() if SHOWN not in text] == spelled_as_json


def test_json_keeps_the_reply_exactly_as_sent(outputs):
    assert json.loads(outputs["json"])["runs"][0]["text"] == CODE
