"""Following, reviewing and comparing tasks, as a person and as a script."""

import hashlib
import json
import signal
from contextlib import closing

import pytest

from tests.support.task_world import Project, prompt
from tests.support.terminal import Terminal
from tests.support.world import ACTOR, World, until


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    world = World(tmp_path_factory.mktemp("shared"))
    other = f"[agents.other]\ncommand = {json.dumps(ACTOR)}"
    other += "\n[agents.critic]\ncommand = ['critic']"
    world.configure(more=f"{other}\n[policy]\nask = ['shell(sync)']")
    yield world
    world.close()


@pytest.fixture
def project(shared, request):
    return Project(shared, {"a.txt": "one\n"}, name=request.node.name[:40])


def terminal(project, *arguments):
    return closing(Terminal(project.world, "task", *arguments, columns=200, cwd=project.path))


def test_a_person_approves_revises_and_accepts_in_place(project):
    script = "told or ask('make all'); write('a.txt', told or 'two\\x1b[2J\\n')"
    with terminal(project, "run", prompt("Count on", script), "--verify=sync") as seen:
        seen.expect("Allow it?")
        seen.type("y")
        seen.expect("always would allow shell(make all)")
        until(lambda: seen.text().count("Allow it?") == 2)
        seen.type("y")
        seen.expect("-one\n+two\\x1b[2J\n\n1 file +1 -1\nAccept it")
        seen.type("r")
        seen.expect("\n>")
        seen.type("Be brief\na.txt:1: Why two?\n\n")
        until(lambda: seen.text().count("Accept it") == 2)
        seen.type("a")
        assert "It was merged into main." in seen.finish()
        assert seen.settings() == seen.found
    assert (project.path / "a.txt").read_text().endswith("Be brief\n\n- a.txt:1: Why two?")


def test_a_reviewer_that_the_caller_cannot_start_is_named_before_any_work(shared, project):
    work = ("Count on", "write('a.txt', 'two')", "--review=critic", "--verify=true")
    error = project.run(*work, status=2)["error"]
    assert error["message"] == "The program `critic` was not found."
    assert error["next_step"].startswith("critic cannot review the task without it. Check PATH")
    assert project.git("branch", "--list", "waystation/*") == ""

    (own := shared.root / "own-bin").mkdir()
    (own / "critic").symlink_to("/bin/false")
    for entry in (own, "in/the/worktree"):
        held = project.run(*work, env={"PATH": f"{entry}:{shared.env['PATH']}"}, status=3)
        assert "critic gave no verdict" in str(held["hold"])
        project.task("cancel", held["task"], status=None)


def test_ctrl_c_leaves_the_task_running_and_a_script_can_see_it_through(shared, project):
    go = shared.root / "go"
    work = prompt("Count on", f"hold('{go}'); write('a.txt', 'two\\n')")
    with terminal(project, "run", work, "--verify=printf 'fine\\r\\n'") as seen:
        seen.expect("Working")
        seen.type("\x03")
        lines = seen.finish(status=3)
    task = lines[0].removeprefix("Task ")
    assert lines[-1].endswith(f"the task goes on. Return with `waystation task wait {task}`.")
    assert project.task("wait", task, "--timeout=0", status=3)["hold"] is None
    go.touch()

    held = project.task("wait", task, status=3)
    assert held["hold"]["kind"] == "review"
    assert f"{task}  actor  review" in shared.cli("ls").stdout
    log = shared.cli("task", "logs", task, text=False).stdout
    assert (log, hashlib.sha256(log).hexdigest()) == (b"fine\r\n", held["checks"][0]["digest"])
    assert "another change" in shared.cli("task", "accept", task, "--change=x", status=1).stderr

    (project.path / "a.txt").write_text("mine\n")
    assert project.task("accept", task, status=3)["hold"]["files"] == ["a.txt"]
    project.git("restore", "a.txt")
    retried = shared.cli("task", "retry", task, status=None)
    assert retried.returncode in (0, 1)  # It is refused if the task has gone on by itself.
    assert project.task("wait", task)["commit"] == project.git("rev-parse", "main")
    assert shared.cli("task", "diff", task).stdout.endswith("-one\n+two\n")


@pytest.mark.slow
def test_a_key_accepts_only_the_change_that_was_shown(project):
    with terminal(project, "run", prompt("Count on", "write('a.txt', told or 'two')")) as seen:
        seen.expect("Accept it")
        task = seen.lines()[0].removeprefix("Task ")
        seen.process.send_signal(signal.SIGSTOP)
        project.task("revise", task, "Unseen", status=3)
        seen.type("a")
        seen.process.send_signal(signal.SIGCONT)
        until(lambda: seen.text().count("Accept it") == 2 or "Accepted" in seen.text())
        assert [each["approved"] for each in project.show(task)["reviews"]] == [False]
        seen.type("l")
        seen.finish(status=3)


@pytest.mark.slow
def test_rivals_are_compared_and_accepting_one_cancels_the_other(shared, project):
    work = prompt("Sign it", "write('a.txt', os.path.basename(os.getcwd()))")
    compared = shared.cli(
        *("task", "run", work, "--agent=actor,other", "--verify=true", "--review=none"),
        cwd=project.path,
        status=3,
    )
    rows = [line.split() for line in compared.stdout.splitlines()[2:4]]
    assert [row[1:3] for row in rows] == [["actor", "ready"], ["other", "ready"]]
    loser, winner = (row[0] for row in rows)

    folder = project.task("show", winner)["worktree"].rpartition("/")[2]
    project.task("accept", winner)

    assert (project.path / "a.txt").read_text() == folder
    project.task("wait", loser, status=1)
    assert [each["outcome"] for each in project.task("compare", loser)] == [
        *("cancelled", "succeeded")
    ]


@pytest.mark.slow
def test_a_session_in_a_worktree_leaves_the_checkout_alone(shared, project):
    ref = shared.run(prompt("Try", "write('a.txt', 'two')"), "--worktree", cwd=project.path)
    assert project.git("-C", ref["cwd"], "status", "--porcelain") == "M a.txt"
    assert project.git("status", "--porcelain") == ""


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["task", "run"], "needs a prompt"),
        (["task", "run", "Fix", "it"], "Put quotes around a prompt."),
        (["task", "run", "Fix", "--repo=nowhere"], "Check --repo."),
        (["task", "run", "Fix", "--attempts=0"], "from 1 to 100"),
        (["task", "show", "3f", "--verify=true"], "`task show` does not take --verify."),
        (["task", "revise", "3f"], "needs to know what should change"),
        (["task", "revise", "3f", "--comment=a.txt:why"], "is not FILE:LINE:TEXT"),
        (["run", "Fix", "--worktree", "-c"], "--worktree opens a new session."),
    ],
)
def test_bad_usage_exits_2_and_says_why(shared, arguments, message):
    assert message in shared.cli(*arguments, status=2).stderr
