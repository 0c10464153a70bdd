"""A user's repository, and the worktree program called in the test's own process."""

import json
import os
import subprocess
from itertools import count
from pathlib import Path

import msgspec

from waystation.contracts import worktrees as contract
from waystation.git import Trouble
from waystation.worktree.orders import obey

MESSAGE = "Do the task\n\nWaystation-Task: t1\n"
LINES = "".join(f"line {number}\n" for number in range(1, 21))
RESULTS = {
    "inspect": contract.Repository,
    "check_out": contract.Worktree,
    "adopt": list[str],
    "commit": contract.Committed,
    "tidy": contract.Tidied,
    "rebase": contract.Rebased,
    "land": contract.Landed,
    "propose": str,
    "diff": str,
    "remove": contract.Removed,
    "empty_pool": int,
}


def isolate(monkeypatch, folder: Path) -> None:
    """Keep this machine's config, and any repository above, out of the test."""
    for name in [name for name in os.environ if name.startswith("GIT_") or name == "EMAIL"]:
        monkeypatch.delenv(name)
    config = folder / "gitconfig"
    config.write_text(
        "[user]\nname = Ada\nemail = ada@example.com\nuseConfigOnly = true\n"
        "[init]\ndefaultBranch = main\n"
    )
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(config))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(folder))


def git(folder, *words, check=True) -> str:
    done = subprocess.run(["git", *words], cwd=folder, capture_output=True)
    assert not check or done.returncode == 0, done.stderr
    return os.fsdecode(done.stdout).rstrip("\n")


def put(folder, files: dict) -> None:
    """None deletes a file."""
    for name, content in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            path.unlink()
        else:
            path.write_bytes(os.fsencode(content))


def commit(folder, files: dict, message="Move on") -> str:
    put(folder, files)
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", message)
    return git(folder, "rev-parse", "HEAD")


def script(path: Path, text: str) -> None:
    put(path.parent, {path.name: f"#!/bin/sh\n{text}\n"})
    path.chmod(0o755)


class Yard:
    def __init__(self, folder: Path, files: dict | None = None) -> None:
        self.repo, self.folder = folder / "my repo", folder / "worktrees"
        self.repo.mkdir(parents=True)
        git(self.repo, "init", "-q", "--template=")
        commit(self.repo, {"a.txt": LINES, "b.txt": "b\n", ".gitignore": ".env\n"} | (files or {}))
        self.obey = obey
        self._ids = count()

    def order(self, verb, **fields):
        line = msgspec.json.encode({"id": str(next(self._ids)), "verb": verb, "fields": fields})
        answer = msgspec.json.decode(json.dumps(self.obey(json.loads(line))))
        if "failure" in answer:
            raise Trouble(**answer["failure"])
        return msgspec.convert(answer["result"], RESULTS[verb])

    def inspect(self, **fields):
        usual = {"folder": str(self.repo), "target": None, "branch": "task/t1", "proposes": False}
        return self.order("inspect", **usual | {"programs": {}} | fields)

    def check_out(self, name="t1", **fields) -> "Task":
        repository = contract.Repository(
            checkout=str(self.repo), git_dir=str(self.repo / ".git"), below="", target="main"
        )
        usual = {"repository": repository, "branch": f"task/{name}", "copy": [], "caches": None}
        usual |= {"folder": str(self.folder), "pool_size": 2, "confined": False, "restore": None}
        return Task(self, self.order("check_out", name=name, **usual | fields))

    def remove(self, name="t1", keep_branch=False, **more):
        where = {"folder": str(self.folder), "git_dir": str(self.repo / ".git")}
        return self.order(
            "remove", name=name, branch=f"task/{name}", keep_branch=keep_branch, **where, **more
        )

    def git(self, *words, check=True) -> str:
        return git(self.repo, *words, check=check)

    def leftovers(self) -> list[str]:
        refs = self.git("for-each-ref", "--format=%(refname)").split()
        records = [*self.repo.glob(".git/worktrees/*"), *self.repo.glob(".git/*waystation*")]
        names = [path.name for path in (*records, *self.folder.glob("*/*"))]
        return sorted([*(ref for ref in refs if ref != "refs/heads/main"), *names])


class Task:
    """Carries the base and the change from one order to the next, as the `tasks` plugin does."""

    def __init__(self, yard: Yard, worktree: contract.Worktree) -> None:
        self.yard, self.worktree = yard, worktree
        self.path, self.base, self.change = Path(worktree.path), worktree.base, None

    def _order(self, verb, **fields):
        result = self.yard.order(verb, worktree=self.worktree, **fields)
        self.base = getattr(result, "base", self.base)
        self.change = getattr(result, "change", None) or self.change
        return result

    def adopt(self):
        return self._order("adopt")

    def commit(self, files=None, message=MESSAGE, conflicts=()):
        put(self.path, files or {})
        return self._order("commit", base=self.base, message=message, conflicts=conflicts)

    def tidy(self, generated=(), keep=False):
        return self._order("tidy", change=self.change, generated=generated, keep=keep)

    def rebase(self):
        return self._order("rebase", change=self.change)

    def land(self):
        return self._order("land", change=self.change)

    def propose(self, title="Title", body="Body"):
        return self._order("propose", change=self.change, title=title, body=body)

    def diff(self):
        return self._order("diff", base=self.base, change=self.change)

    def remove(self, keep_branch=False):
        return self.yard.remove(self.worktree.name, keep_branch)

    def git(self, *words, check=True) -> str:
        return git(self.path, *words, check=check)

    def read(self, name) -> str:
        return (self.path / name).read_text()

    def files(self) -> list[str]:
        return [each.path for each in self.change.files]
