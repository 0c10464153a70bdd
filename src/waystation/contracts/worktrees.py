"""Isolated checkouts, and the git steps between one and its repository.

Every command can be repeated safely. Whatever one discards is first saved under a ref.
"""

from typing import Literal

from msgspec import Struct

from waystation.kernel.topics import Command

__all__ = ["EmptyPool", "FileStat"]


class Repository(Struct, frozen=True, kw_only=True):
    checkout: str
    """The top of the user's own checkout."""
    git_dir: str
    """The common one, which all its worktrees share."""
    below: str
    """The folder that was asked about, from the top. Empty for the top itself."""
    target: str


class Worktree(Struct, frozen=True, kw_only=True):
    name: str
    repository: Repository
    path: str
    branch: str
    base: str
    """The target's commit when it was made."""
    confined: bool = False
    """A sandboxed agent works in it: no hook is run there, and it never joins the pool."""
    warm: bool = False
    warnings: list[str] = []


class FileStat(Struct, frozen=True):
    path: str
    added: int | None
    removed: int | None
    """Both are None for a binary file."""


class Change(Struct, frozen=True, kw_only=True):
    """All the work, as one commit on `base`."""

    base: str
    commit: str
    digest: str
    """Of what it adds and removes. It stays the same through a rebase that only moves lines."""
    files: list[FileStat]


class Inspect(Command[Repository], kw_only=True):
    """Refuses a folder in which no commit could be made, or a branch that cannot be."""

    topic = "worktrees.inspect"
    name: str
    environment: str
    folder: str
    target: str | None = None
    """By default, the branch that is checked out."""
    branch: str
    """It must not exist yet."""
    proposes: bool = False
    """A pull request will be opened, which needs `gh` and a remote."""
    programs: dict[str, str] = {}
    """Others that must be found in that environment, each with what to say if it is not."""


class CheckOut(Command[Worktree], kw_only=True):
    topic = "worktrees.check_out"
    name: str
    environment: str
    repository: Repository
    branch: str
    copy: list[str] = []
    """Patterns of ignored files to bring along, from `below`."""
    caches: list[str] | None = None
    """Ignored folders that are kept between uses. By default, the usual ones that are there."""
    confined: bool = False
    restore: str | None = None
    """What an earlier `Remove` saved. The worktree then has those files, on their old base."""


class Adopt(Command[list[str]], kw_only=True):
    """Setup has run. The new files that it made stay, but never enter a commit.

    Its changes to other files are put back. The reply names those.
    """

    topic = "worktrees.adopt"
    environment: str
    worktree: Worktree


class Committed(Struct, frozen=True, kw_only=True):
    how: Literal["committed", "unchanged", "rejected", "unresolved"]
    change: Change | None = None
    output: str = ""
    """What the hook said that rejected it."""
    files: list[str] = []
    """Those that still hold conflict markers."""


class Commit(Command[Committed], kw_only=True):
    """Make all that differs from `base`, committed or not, one commit. Its hooks run."""

    topic = "worktrees.commit"
    environment: str
    worktree: Worktree
    base: str
    message: str
    conflicts: list[str] = []
    """The files to look for conflict markers in."""


class Tidied(Struct, frozen=True, kw_only=True):
    change: Change
    added: list[str] = []
    churn: list[str] = []
    """What else differed, and has been put back."""


class Tidy(Command[Tidied], kw_only=True):
    """Make the worktree exactly `change` again. New files that match `generated` join it."""

    topic = "worktrees.tidy"
    environment: str
    worktree: Worktree
    change: Change
    generated: list[str] = []
    keep: bool = False
    """What differs may be a person's, and so outlasts a merge."""


class Rebased(Struct, frozen=True, kw_only=True):
    how: Literal["current", "rebased", "conflict", "empty"]
    """`empty`: the target has all of it already."""
    base: str
    change: Change | None = None
    text: list[str] = []
    """Conflicts, left in the worktree with markers, on the new `base`."""
    binary: list[str] = []
    """Conflicts that no merge driver has settled. `Commit` takes each once it has been touched."""


class Rebase(Command[Rebased], kw_only=True):
    """Put `change` on the target's present commit."""

    topic = "worktrees.rebase"
    environment: str
    worktree: Worktree
    change: Change


class Landed(Struct, frozen=True, kw_only=True):
    how: Literal["landed", "behind", "blocked"]
    files: list[str] = []
    """The user's uncommitted ones that are in the way."""
    reason: str = ""


class Land(Command[Landed], kw_only=True):
    """Fast-forward the target from `change.base`: in its checkout, if it has one."""

    topic = "worktrees.land"
    environment: str
    worktree: Worktree
    change: Change


class Propose(Command[str], kw_only=True):
    """Push the branch, and give the address of its pull request. One is opened if none is."""

    topic = "worktrees.propose"
    environment: str
    worktree: Worktree
    change: Change
    title: str
    body: str


class Clone(Struct, frozen=True):
    path: str
    target: str


class Fetch(Command[Clone], kw_only=True):
    """Bring one branch up to date in the station's own clone of a remote, made if need be."""

    topic = "worktrees.fetch"
    environment: str
    url: str
    target: str | None = None
    """By default, the remote's own."""
    branch: str
    """What will be pushed. The remote must not have it yet."""


class Push(Command[None], kw_only=True):
    """Make a new branch on the remote from one of the clone's, which then goes.

    It moves no branch that is there. The failure `unreachable` leaves open whether it was made.
    """

    topic = "worktrees.push"
    environment: str
    url: str
    source: str
    commit: str
    branch: str


class Removed(Struct, frozen=True, kw_only=True):
    saved: str | None = None
    """The ref that holds what was not merged, if anything was not."""
    branch_kept: bool = False
    has_landed: bool = False


class Landing(Struct, frozen=True):
    commit: str
    target: str


class Remove(Command[Removed], kw_only=True):
    """Delete the worktree or return it to the pool, however far its `CheckOut` had come."""

    topic = "worktrees.remove"
    name: str
    environment: str
    keep_branch: bool = False
    """If it has commits of its own."""
    landing: Landing | None = None
    """One whose end was not heard. The reply tells whether it took place."""


class EmptyPool(Command[int]):
    """Delete the pooled worktrees that are not in use, with their caches. Gives their number."""

    topic = "worktrees.empty_pool"


class Diff(Command[str], kw_only=True):
    """The patch of `change`. With none, of the worktree as it is now, from `base`."""

    topic = "worktrees.diff"
    environment: str | None = None
    worktree: Worktree
    base: str
    change: Change | None = None
