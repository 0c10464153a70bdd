"""Help, bad usage, and the cost of a call."""

import json
import sys

import pytest

import waystation
from waystation.faces import cli

NAMES = [name for group in cli.COMMANDS.values() for name in group]


@pytest.mark.parametrize("name", NAMES)
def test_every_command_has_help_and_takes_json(name, capsys):
    with pytest.raises(SystemExit, match="0"):
        cli.main(["help", name], stations=None)
    assert "--json" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["aprove"], "Did you mean `approve`?"),
        (["run"], "required: PROMPT. See `waystation run --help`."),
        (["run", "a", "b"], "unrecognized arguments: b"),
        (["run", " "], "The prompt is empty."),
        (["run", "-"], "The prompt is empty."),
        (["run", "a", "--approve", "yes"], "invalid choice: 'yes'"),
        (["run", "a", "--agent", "claud"], "Did you mean `claude`?"),
        (["run", "\udcff"], "UTF-8"),
        (["wait", "a", "--timeout", "nan"], "--timeout"),
        (["events", "--after", "x"], "--after"),
        (["events", "--after", "9" * 30], "after"),
        (["station", "begin"], "invalid choice: 'begin'"),
        (["station", "start", "--all"], "does not take"),
        (["call", "sessions.list", "{"], "JSON"),
        (["call", "sessions.list", "[]"], "object"),
        (["call", "sessions.show", "{}"], "`session`"),
    ],
)
def test_bad_usage_exits_2_and_says_why(shared, arguments, message):
    result = shared.cli(*arguments, "--json", status=2)
    assert message in result.stderr
    assert json.loads(result.stdout)["error"]["code"] in ("invalid", "config")


@pytest.mark.parametrize(
    ("prompt", "message"),
    [(b"caf\xe9", b"not UTF-8 text (at byte 3)"), (b"x" * (9 << 20), b"limit of 8 MiB")],
    ids=["Latin-1", "too large"],
)
def test_a_bad_prompt_on_stdin_is_refused(shared, prompt, message):
    assert message in shared.cli("run", "-", input=prompt, status=2).stderr


def test_an_unknown_topic_names_the_nearest(shared):
    result = shared.cli("call", "sessions.lst", status=None)
    assert result.returncode != 0
    assert "`sessions.list`" in result.stderr


def test_json_may_also_come_before_the_command(shared):
    assert shared.cli("--json", "approvals").stdout == "[]\n"


def test_python_dash_m_is_the_same_program(shared):
    result = shared.cli("--version", program=[sys.executable, "-m", "waystation"])
    assert result.stdout == f"waystation {waystation.__version__}\n"


def test_ls_imports_nothing_heavy(shared):
    shared.run("pass")
    report = shared.cli("ls", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    imported = {line.rpartition("|")[2].strip() for line in report.splitlines()}
    assert "waystation.client.connection" in imported
    assert imported & {"asyncio", "msgspec", "rich", "sqlite3"} == set()
