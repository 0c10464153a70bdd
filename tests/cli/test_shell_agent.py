"""The bundled `shell` agent. One session serves all, as its start is slow."""

import pytest

from tests.support.world import alive, until


@pytest.fixture(scope="module")
def session(shared):
    return shared.run("true", "--agent", "shell", "--approve", "all")["session"]


@pytest.fixture
def shell(shared, session):
    def run(command, *flags, approve="all", status=0):
        return shared.run(command, "-s", session, "--approve", approve, *flags, status=status)

    return run


def test_both_streams_are_the_reply_in_order(shared, shell):
    result = shell(r"pwd; echo b >&2; cat; printf '你\377'")
    assert result["text"] == f"{shared.folder}\nb\n你\ufffd"


def test_a_script_saved_on_windows_runs_the_same(shell):
    assert shell("echo a\r\necho b\r\n")["text"] == "a\nb\n"


def test_large_output_is_complete(shell):
    assert shell("seq 100000")["text"].split() == [str(n) for n in range(1, 100001)]


@pytest.mark.parametrize(
    ("command", "reason"),
    [("exit 7", "exited with status 7"), ("kill -9 $$", "ended by signal 9"), ("a\0", "NUL")],
)
def test_a_failing_command_fails_the_run_and_says_how(shell, command, reason):
    result = shell(command, status=1)
    assert result["outcome"] == "failed"
    assert reason in result["reason"]


def test_a_denied_command_does_not_run(shared, session, shell):
    shell("touch denied", approve="ask", status=3)
    approval = shared.approval()
    assert approval["input"] == {"command": "touch denied"}
    shared.cli("deny", approval["id"])
    assert shared.finish(session, status=1)["outcome"] == "denied"
    assert not (shared.folder / "denied").exists()


def test_cancel_ends_the_command_and_its_children(shared, session, shell):
    shell("trap '' TERM; sleep 600 & echo $$ $!; wait", "--detach")
    shared.await_text(session, "\n")
    run = shared.json("cancel", session)["runs"][-1]
    assert run["outcome"] == "cancelled"
    until(lambda: not any(alive(int(pid)) for pid in run["text"].split()), "the command's end")


def test_a_background_child_outlives_its_run_and_may_go_on_printing(shared, shell):
    child = "until [ -e go ]; do sleep 0.02; done; seq 100000 && touch survived"
    assert shell(f"({child}) & echo started")["text"] == "started\n"
    shared.release("go")
    shared.reached("survived")
    assert shell("echo next")["text"] == "next\n"


def test_a_3_mb_command_is_carried_whole(shell):
    assert shell(f"wc -c <<END\n{'x' * 3_000_000}\nEND")["text"].strip() == "3000001"


def test_close_ends_background_children(shared):
    result = shared.run("sleep 600 & echo $!", "--agent", "shell", "--approve", "all")
    assert alive(int(result["text"]))
    shared.cli("close", result["session"])
    assert not alive(int(result["text"]))
