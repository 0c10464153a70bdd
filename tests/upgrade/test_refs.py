"""The refs in a user's repository, where people and later releases look for saved work."""

import pytest

from tests.support.repos import Yard, isolate, put
from tests.support.task_world import Project


def saved(git):
    """By name below `refs/waystation/`: the kind of object, and its `a.txt`."""
    rows = map(str.split, git("for-each-ref", "refs/waystation/").splitlines())
    return {
        ref.removeprefix("refs/waystation/"): (kind, git("show", f"{ref}:a.txt"))
        for _, kind, ref in rows
    }


@pytest.mark.slow
def test_a_turns_snapshots_keep_their_names_and_form(world):
    project = Project(world, {"a.txt": "one"})
    run = world.run("Edit\nwrite('a.txt', 'two')")
    world.cli("diff")
    turn = f"{run['session']}/{run['run']}"
    assert saved(project.git) == {
        f"{turn}/before": ("tree", "one"),
        f"{turn}/after": ("tree", "two"),
    }


def test_a_tasks_saved_work_keeps_its_names_and_form(monkeypatch, tmp_path):
    isolate(monkeypatch, tmp_path)
    yard = Yard(tmp_path)
    task = yard.check_out("t1")
    task.commit({"a.txt": "the agent's"})
    put(task.path, {"a.txt": "a check's"})
    task.tidy()
    put(task.path, {"a.txt": "a person's"})
    task.rebase()
    assert saved(yard.git) == {
        "churn/t1": ("commit", "a check's"),
        "edits/t1": ("commit", "a person's"),
    }
    task.remove()
    assert saved(yard.git) == {"tasks/t1": ("commit", "the agent's")}
