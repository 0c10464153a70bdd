"""`run` and `attach` on a real pseudo-terminal: keys, signals, and the state it is left in."""

import os
import re
import signal
import subprocess

import pytest

from tests.support.world import until

CTRL_C, CTRL_D = "\x03", "\x04"
ASK = "say('the answer was ' + ask('make  all', title='Something harmless'))"


def session_of(screen):
    return re.search(r"waystation (?:attach|run -s) (\w+)", screen.text())[1]


def test_a_reply_is_drawn_as_markdown_while_it_streams(shared, terminal):
    screen = terminal("run", r"say('# Title\n\nSome **bold'); hold('rest'); say('** text.')")
    screen.expect("Some **bold")
    screen.expect("working · Ctrl-C cancels · Ctrl-D detaches")
    shared.release("rest")
    lines = screen.finish()
    assert lines[:4] == ["Title", "", "Some bold text.", ""]
    assert re.fullmatch(r"Done in [\d.]+ s\.", lines[4])
    assert lines[5:] == [f'Continue with: waystation run -s {session_of(screen)} "…"']
    assert screen.screen.buffer[2][5].bold


def test_a_reply_taller_than_the_screen_leaves_each_line_once(shared, terminal):
    script = r"say(''.join(f'- item {n}\n' for n in range(30))); hold('tall'); say('- last')"
    screen = terminal("run", script, rows=10)
    screen.expect("item 29")
    shared.release("tall")
    assert screen.finish()[:-3] == [*(f" • item {n}" for n in range(30)), " • last"]


@pytest.mark.parametrize(
    ("key", "told", "answer"),
    [("y", "Approved.", "yes"), ("n", "✗ Something harmless (denied)", "no")],
)
def test_the_prompt_shows_the_exact_command_and_takes_one_key(shared, terminal, key, told, answer):
    screen = terminal("run", ASK, columns=200)
    screen.expect("Allow it? [y/n]")
    screen.type(key)
    assert screen.finish()[1:8] == [
        "  $ make  all",
        f"  in {shared.folder}",
        "  always would allow shell(make all)",
        "Allow it? [y/n], or a for always in this session",
        told,
        "",
        f"the answer was {answer}",
    ]


def test_a_prompt_piped_in_still_asks_on_the_terminal(terminal):
    screen = terminal("run", "-", stdin=subprocess.PIPE)
    screen.process.stdin.write(ASK)
    screen.process.stdin.close()
    screen.expect("Allow it?")
    screen.type("y")
    assert "the answer was yes" in screen.finish()


def test_a_key_typed_before_the_question_is_not_its_answer(shared, terminal):
    screen = terminal("run", f"touch('early'); hold('typed'); {ASK}", stdout=subprocess.PIPE)
    shared.reached("early")
    screen.type("y\n")
    shared.release("typed")
    screen.expect("Allow it?")
    screen.type("n")
    screen.finish()
    assert screen.process.stdout.read() == "the answer was no\n"


def test_an_approval_answered_elsewhere_ends_the_question(shared, terminal):
    screen = terminal("run", ASK)
    screen.expect("Allow it?")
    shared.cli("approve", shared.approval()["id"])
    assert "the answer was yes" in screen.finish()
    assert "Approved elsewhere, by user:" in screen.text()


def test_ctrl_c_in_run_says_that_it_cancels_and_does(shared, terminal):
    screen = terminal("run", "say('begun'); cancelled.wait(); stop = 'cancelled'")
    screen.expect("begun")
    screen.type(CTRL_C)
    assert "Cancelling the run. Press Ctrl-C again to detach." in screen.finish(status=1)
    assert shared.show(session_of(screen))["runs"][0]["outcome"] == "cancelled"


def test_a_second_ctrl_c_detaches_from_an_agent_that_is_slow_to_stop(shared, terminal):
    screen = terminal("run", "say('begun'); hold('never')")
    screen.expect("begun")
    screen.type(CTRL_C)
    screen.expect("cancelling · Ctrl-C detaches")
    screen.type(CTRL_C)
    assert screen.finish(status=3)[-1].startswith("Detached; the work goes on.")


def test_ctrl_d_in_run_and_ctrl_c_in_attach_leave_the_run_going(shared, terminal):
    screen = terminal("run", "say('begun'); hold('left')")
    screen.expect("begun")
    screen.type(CTRL_D)
    screen.finish(status=3)
    session = session_of(screen)
    screen = terminal("attach", session)
    screen.expect("working · Ctrl-C detaches")
    screen.type(CTRL_C)
    assert screen.finish()[:3] == ["> say('begun'); hold('left')", "", "begun"]
    shared.release("left")
    assert shared.finish(session)["outcome"] == "succeeded"


def test_ctrl_z_hands_the_terminal_back_and_fg_carries_on(terminal):
    job = 'waystation run "$0"; echo stopped; read line; fg >/dev/null'
    screen = terminal("-mc", job, ASK, program="/bin/sh")
    screen.expect("y allows")
    screen.type("\x1a")
    screen.expect("stopped")
    assert screen.settings() == screen.found
    assert "y allows" not in screen.text()
    screen.type("\n")
    screen.expect("y allows")
    screen.type("y")
    assert "the answer was yes" in screen.finish()


def test_run_rides_through_a_kill_inside_a_code_block_and_another_at_the_prompt(shared, terminal):
    script = rf"say('```\na = 1\n'); hold('killed'); say('# __b__\n```\n'); {ASK}"
    screen = terminal("run", script)
    screen.expect("a = 1")
    shared.kill_station()
    screen.expect("A new station has taken over.")
    shared.release("killed")
    screen.expect("Allow it?")
    shared.kill_station()
    until(lambda: screen.text().count("A new station") == 2, "the second takeover")
    screen.type("y")
    assert screen.finish().count("the answer was yes") == 1
    assert "\na = 1\n# __b__\n" in screen.text()
    assert screen.text().count("Allow it?") == 1


def test_with_no_station_ctrl_c_says_that_it_cannot_cancel(shared, terminal):
    shared.cli("station", "start")
    screen = terminal("run", "say('begun'); hold('never')", env={"WAYSTATION_AUTOSTART": "0"})
    screen.expect("begun")
    shared.kill_station()
    screen.expect("waiting for a station")
    screen.type(CTRL_C)
    assert "The run cannot be cancelled without a station." in screen.finish(status=3)


@pytest.mark.parametrize(
    ("leave", "status"),
    [
        pytest.param(lambda screen: screen.type("y"), 0, id="the run ends"),
        pytest.param(lambda screen: screen.type(CTRL_D), 3, id="Ctrl-D"),
        pytest.param(lambda screen: os.kill(screen.process.pid, signal.SIGTERM), 143, id="TERM"),
    ],
)
def test_the_terminal_is_left_as_it_was_found(shared, terminal, leave, status):
    screen = terminal("run", ASK)
    screen.expect("y allows")
    assert screen.settings() != screen.found
    leave(screen)
    screen.finish(status)
    for approval in shared.json("approvals"):
        shared.cli("deny", approval["id"])
    assert screen.settings() == screen.found
    cursor = screen.screen.cursor
    assert (cursor.hidden, cursor.x, cursor.attrs) == (False, 0, screen.screen.default_char)
    assert "y allows" not in screen.text()


@pytest.mark.parametrize(
    ("env", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)]
)
def test_colour_is_used_only_where_it_is_wanted(terminal, env, coloured):
    run = terminal("run", r"say('`a`\n```python\nimport os\n```'); stop = 'refusal'", env=env)
    run.finish(status=1)
    doctor = terminal("doctor", env=env)
    doctor.finish()
    colour = re.compile(rb"\x1b\[(\d+;)*[349]\d[;m]")
    assert [bool(colour.search(each.raw)) for each in (run, doctor)] == [coloured, coloured]


def test_escape_codes_from_an_agent_do_not_reach_the_terminal(terminal):
    script = r"""
code = '\x1b]0;owned\x07'
update('agent_thought_chunk', content={'type': 'text', 'text': code})
update('plan', entries=[{'content': code}])
say(f'{code}\n\n<xx://y/%1b]0;owned%07>\n\n```\n{code}\n```')
ask(code, content=[{'type': 'diff', 'path': code, 'newText': code}])
raise Error(1, code)
"""
    screen = terminal("run", script)
    screen.expect("Allow it?")
    screen.type("n")
    screen.finish(status=1)
    assert screen.screen.title == ""
    assert screen.text().count(r"\x1b]0;owned\x07") == 11
