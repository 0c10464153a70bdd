"""Telling a person: through ntfy, the desktop's notifier or a command."""

import json
import sys
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.support.world import until
from waystation.plugins.exporters.programs import notifier
from waystation.sdk import Exit

COMMAND = '[exporters.mine]\ntype = "command"\ncommand = "tell --me"\n'


def told(depot):
    [worker] = depot.workers
    return worker, json.loads(b"".join(depot.stdin(worker)))["message"]


@pytest.mark.parametrize(
    ("text", "body"),
    [
        ("你好🙂", "你好🙂"),
        ("a\r\nClick: b", "a Click: b"),
        ("\x1b[2J\x00\u202e", r"\x1b[2J\x00\u202e"),
        pytest.param("x" * 9000, "x" * 199 + "…", id="long"),
    ],
)
def test_ntfy_gets_one_plain_line_and_the_token(depot, receiver, text, body):
    depot.load_config(
        f'[exporters.n]\ntype = "ntfy"\nurl = "{receiver.url}/me?tags=x"\ntoken = "t"'
    )
    depot.alert(text)
    depot.rest()
    [request] = receiver.requests
    url = urlsplit(request.path)
    assert (url.path, request.body.decode()) == ("/me", body)
    assert request.headers["Authorization"] == "Bearer t"
    assert parse_qs(url.query) == {
        "tags": ["x"],
        "title": ["Waystation raised an alert"],
        "priority": ["high"],
    }


@pytest.mark.parametrize(
    ("platform", "program", "message"),
    [
        ("linux", "notify-send", r'-u &lt;b&gt;"a" &amp; \\n'),
        ("darwin", "osascript", r'-u <b>"a" & \n'),
    ],
)
def test_the_desktop_gets_text_only_as_data(platform, program, message):
    argv = notifier(platform, "-title", r'-u <b>"a" & \n')
    assert (argv[0], argv[-3:]) == (program, ["--", "-title", message])
    assert argv[:-2] == notifier(platform, "", "")[:-2]


@pytest.mark.parametrize(
    ("exit", "next_told", "parked"),
    [
        pytest.param(Exit("exited", 0), "b", 0, id="delivered"),
        pytest.param(Exit("exited", 65), "b", 1, id="rejected"),
        pytest.param(Exit("exited", 1), "a", 0, id="failed"),
        pytest.param(Exit("not_started", reason="No such file"), "a", 0, id="missing"),
        pytest.param(Exit("lost"), "a", 0, id="lost"),
    ],
)
def test_a_commands_exit_decides_what_it_is_told_next(depot, exit, next_told, parked):
    depot.load_config(COMMAND)
    depot.alert("a", "b")
    depot.restart()
    worker, message = told(depot)
    assert (depot.spec(worker).argv, message) == (["tell", "--me"], "a")
    depot.exit(worker, exit)
    depot.advance(1)
    assert (told(depot)[1], len(depot.consumer().dead_letters)) == (next_told, parked)


def test_a_command_that_hangs_is_stopped_and_run_again(depot):
    depot.load_config(COMMAND)
    depot.alert("a")
    worker, _ = told(depot)
    depot.advance(15)
    assert depot.is_stopping(worker)
    depot.exit(worker, Exit("stopped", -15))
    depot.advance(1)
    assert told(depot)[1] == "a"


def test_the_command_of_a_removed_consumer_is_stopped_and_settles_nothing(depot):
    depot.load_config(COMMAND)
    depot.alert("a")
    old, _ = told(depot)
    depot.load_config("")
    depot.advance(5)
    assert depot.is_stopping(old)
    depot.load_config(COMMAND)
    depot.alert("b")
    depot.exit(old, Exit("exited", 0))
    assert (told(depot)[1], depot.consumer().backlog) == ("b", 1)


def test_a_command_is_not_told_of_what_it_has_caused(depot):
    depot.load_config(COMMAND)
    depot.alert("a")
    worker, _ = told(depot)
    depot.alert("echo", worker=worker)
    depot.exit(worker, Exit("exited", 0))
    assert (depot.workers, depot.consumer().backlog) == ([], 0)


def test_a_remote_runs_approval_is_told_with_its_device(world, receiver):
    world.configure(more=f'[exporters.n]\ntype = "ntfy"\nurl = "{receiver.url}/me"')
    world.cli("exec", "--device=local", "--", "date", status=3)
    assert until(lambda: receiver.requests)[0].body == b"on local: date"


def test_real_programs_hear_of_an_approval_and_of_the_end(world):
    programs, events, shown = (world.root / name for name in ("bin", "events", "shown"))
    programs.mkdir()
    stand_in = programs / notifier(sys.platform, "", "")[0]
    stand_in.write_text(f'#!/bin/sh\nshift $(($# - 2))\necho "$1|$2" >> "{shown}"\n')
    stand_in.chmod(0o755)
    world.env["PATH"] = f"{programs}:{world.env['PATH']}"
    world.configure(
        more=f"""
        [exporters.desk]
        type = "desktop"
        [exporters.mine]
        type = "command"
        command = ["sh", "-c", 'cat >> "$0"', "{events}"]
        """
    )
    session = world.start("ask('echo $(date)')")
    id = world.approval()["id"]
    world.cli("approve", id)
    world.finish(session)
    until(lambda: not any(each["backlog"] for each in world.json("outbox", "ls")))
    lines = [
        f"actor needs approval {id}|echo $(date)",
        "actor finished: succeeded|ask('echo $(date)')",
    ]
    assert shown.read_text().splitlines() == lines
    heard = map(json.loads, events.read_text().splitlines())
    assert [f"{event['title']}|{event['message']}" for event in heard] == lines
