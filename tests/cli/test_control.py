"""Continuing, steering, limiting and carrying on conversations, against a real station."""

import json
import stat

import pytest

from tests.support.world import ABLE, until


@pytest.fixture
def here(shared, tmp_path):
    """Runs a command in a folder of this test's own, for an agent that can do everything."""

    def run(*arguments, **options):
        return shared.cli(*arguments, **{"cwd": tmp_path, "env": {"ACTOR_SETUP": ABLE}} | options)

    run.json = lambda *arguments, **options: json.loads(run(*arguments, "--json", **options).stdout)
    return run


def last_sent(world, method):
    return [line["params"] for line in world.received() if line.get("method") == method][-1]


def test_continue_takes_the_latest_session_here_with_its_files_and_choices(shared, here, tmp_path):
    assert "no open session" in here("run", "-c", "pass", status=1).stderr
    session = here.json("run", "pass", "--model", "large")["session"]
    (tmp_path / "a.txt").write_text("café")
    (tmp_path / "b.gif").write_bytes(b"GIF89a")
    result = here.json("run", "-c", "say('two')", "-f", "a.txt", "-f", "b.gif", "--mode", "plan")
    assert (result["session"], result["outcome"], result["text"]) == (session, "succeeded", "two")
    sent = json.dumps(last_sent(shared, "session/prompt"), ensure_ascii=False)
    assert ("café" in sent, "R0lGODlh" in sent) == (True, True)
    assert "model large, mode plan\nactor's own id: theirs" in here("show").stdout
    assert "has mode ask from its next turn on" in here("set", "--mode", "ask").stdout
    here("run", "-c", "pass")
    assert shared.show(session)["mode"] == "ask"


def test_a_steering_prompt_follows_the_run_that_it_joined(here, tmp_path):
    first = here.json("run", "-d", "say('a'); touch('begun'); hold('steered'); say('b')")
    until((tmp_path / "begun").exists)
    second = here.json("run", "--steer", "faster")
    assert (second["run"], second["steered"], second["text"]) == (first["run"], True, "ab")


def test_a_timeout_ends_the_run(here):
    result = here.json("run", "cancelled.wait(); stop = 'cancelled'", "--timeout", "0.3", status=1)
    assert result["outcome"] == "timed_out"


def test_a_parked_run_shows_in_ls_and_goes_on_at_resume(shared, here):
    session = here.json("run", "-d", "raise Error(429, 'Slow down')")["session"]
    until(lambda: shared.show(session)["blocked"], "the rate limit")
    row, note = here("ls").stdout.partition(session)[2].splitlines()[:2]
    assert (row.split()[1], note.split()[1:3]) == ("parked", ["rate", "limit"])
    assert "rate limit" in here("wait", "--timeout", "0", status=3).stderr
    assert here("resume").stdout == f"Session {session} is resumed.\n"
    here("wait", status=None)
    assert "Continue where you left off" in str(last_sent(shared, "session/prompt"))


@pytest.mark.slow
@pytest.mark.parametrize("named", [True, False], ids=["session given", "left out"])
def test_a_handoff_streams_the_next_agent_which_gets_the_history(shared, here, named):
    first = here.json("run", "say('so' + ' far')")["session"]
    assert here("handoff", *[first] * named, "-a", "actor", "say('on')").stdout == "on\n"
    assert "so far" in str(last_sent(shared, "session/prompt"))
    assert shared.json("ls")[-1]["origin"] == {"how": "handoff", "session": first}


def test_a_mistyped_id_is_not_handed_over_as_a_prompt(here):
    assert "'3f2g'" in here("handoff", "3f2g", "-a", "actor", status=1).stderr


def test_fork_and_import_print_the_new_session(shared, here):
    here("run", "pass")
    for command, conversation in (["fork"], "copy"), (["import", "--last"], "new"):
        session = shared.show(here(*command).stdout.strip())
        assert (session["conversation"], session["state"]) == (conversation, "idle")


def test_an_agent_that_cannot_fork_is_named(here):
    here("run", "pass", env={})
    result = here("fork", env={}, status=1)
    assert (result.stdout, "actor cannot fork" in result.stderr) == ("", True)


def test_an_export_is_exact_in_a_file_and_harmless_on_stdout(shared, here, tmp_path):
    session = here.json("run", "say('red' + chr(27) + '[31m')")["session"]
    assert r"red\x1b[31m" in here("export").stdout
    here("export", "-o", "talk.md")
    assert "red\x1b[31m" in (tmp_path / "talk.md").read_text()
    assert stat.S_IMODE((tmp_path / "talk.md").stat().st_mode) == 0o600
    here("export", "-o", "facts.JSONL")
    lines = (tmp_path / "facts.JSONL").read_text().splitlines()
    assert list(map(json.loads, lines)) == shared.facts(session=session)
    assert "cannot be written" in here("export", "-o", "no/such", status=1).stderr
