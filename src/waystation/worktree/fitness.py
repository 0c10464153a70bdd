"""Whether a task could be done in a folder, found out before anything is made."""

import os
import shutil

from waystation.git import Trouble, spell
from waystation.worktree.checkout import Checkout
from waystation.worktree.proposing import find_gh, find_remote


def inspect(
    folder: str, target: str | None, branch: str, proposes: bool, programs: dict[str, str]
) -> dict[str, str]:
    top, git_dir = _locate(folder)
    git = Checkout(top)
    branches = {}
    for row in git.line("for-each-ref", "--format=%(HEAD)%(refname)", "refs/heads/").split("\n"):
        if row:
            branches[row[1:].removeprefix("refs/heads/")] = row[0] == "*"
    target = _choose_target(git, target, branches)
    _require_new(git, branch, branches)
    is_split = any(name.startswith("GIT_COMMITTER_") for name in git.variables)
    for role in ("COMMITTER", "AUTHOR") if is_split else ("COMMITTER",):
        if git.attempt("var", f"GIT_{role}_IDENT").returncode:
            raise _invalid(
                "Git does not know who you are, so it cannot commit.",
                "Set `user.name` and `user.email` with `git config --global`.",
            )
    if proposes:
        find_gh(git)
        find_remote(git, target)
    _require_installed(programs)
    below = os.path.relpath(os.path.realpath(folder), top)
    found = {"checkout": top, "git_dir": git_dir, "below": "" if below == "." else below}
    for name in (*found.values(), target):
        if name != name.encode(errors="replace").decode():
            raise _invalid(f"The name `{spell(name)}` is not UTF-8.", "Rename it.")
    return found | {"target": target}


def _require_installed(programs: dict[str, str]) -> None:
    if not all(map(os.path.isabs, os.get_exec_path())):
        return  # One may come to be in the worktree, as in `node_modules/.bin`.
    for program, advice in programs.items():
        if shutil.which(program) is None:
            raise _invalid(f"The program `{program}` was not found.", advice)


def _locate(folder: str) -> tuple[str, str]:
    if not os.path.isdir(folder):
        raise _invalid(f"The folder {folder} does not exist.", "Name a repository with `--repo`.")
    asked = [
        "--is-bare-repository",
        "--path-format=absolute",
        "--git-common-dir",
        "--show-toplevel",
    ]
    done = Checkout(folder).attempt("rev-parse", *asked)
    bare, _, paths = os.fsdecode(done.stdout).partition("\n")
    if bare == "true":
        raise _invalid(f"{folder} is a bare repository.", "Clone it, and name the clone.")
    if b"not a git repository" in done.stderr:
        raise _invalid(
            f"{folder} is not in a git repository.",
            "Name one with `--repo`, or run `git init` there and commit.",
        )
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().removeprefix("fatal: ").rstrip(".")
        raise _invalid(f"Git cannot work in {folder}: {said}.", "Name a checkout with `--repo`.")
    if paths.startswith("--path-format"):
        raise _invalid("This git is too old.", "Install git 2.31 or later.")
    if paths.count("\n") != 2:
        raise _invalid("The repository's path holds a line break.", "Rename its folder.")
    git_dir, top = paths.split("\n")[:2]
    return top, git_dir


def _choose_target(git: Checkout, target: str | None, branches: dict[str, bool]) -> str:
    if target in branches:
        return target
    if target is None and (current := [name for name in branches if branches[name]]):
        return current[0]
    if (not branches or target is None) and not git.resolve("HEAD")[0]:
        raise _invalid(f"{git.top} has no commit yet.", "Make a first commit there.")
    if target is None:
        raise _invalid(
            f"HEAD is detached in {git.top}, so there is no branch to merge into.",
            "Name one with `--target`, or run `git switch BRANCH`.",
        )
    raise _invalid(f"There is no local branch `{target}`.", "See `git branch`.")


def _require_new(git: Checkout, branch: str, branches: dict[str, bool]) -> None:
    is_odd = branch.startswith("-") or branch in ("HEAD", "@") or "\0" in branch
    is_plain = all(part.replace("-", "").isalnum() for part in branch.split("/"))
    if is_odd or not (is_plain or _is_a_ref(git, f"refs/heads/{branch}")):
        raise _invalid(
            f"{branch!r} cannot be the name of a branch.",
            "Choose one like `fix/login`, with no space and no `-` at its start.",
        )
    for other in branches:
        if f"{other}/".startswith(f"{branch}/") or branch.startswith(f"{other}/"):
            clash = "" if other == branch else f", so `{branch}` cannot"
            raise _invalid(
                f"The branch `{other}` exists already{clash}.", "Choose another with `--branch`."
            )


def _is_a_ref(git: Checkout, name: str) -> bool:
    return git.attempt("check-ref-format", name).returncode == 0


def _invalid(message: str, next_step: str) -> Trouble:
    return Trouble(message, next_step, "invalid")
