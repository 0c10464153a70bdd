"""Pending approvals as a view, and the two answers as actions."""

import difflib
import json
from itertools import takewhile
from operator import eq
from typing import Literal

from waystation.contracts import transcript
from waystation.contracts.gate import Approval, Decide, Decision, ListApprovals
from waystation.contracts.views import Block, Button, Diff, Line, Log, Page, Text
from waystation.plugins.gate.calls import decide, list_approvals
from waystation.plugins.gate.manifest import plugin
from waystation.sdk import Command, Deferred, Query, Step, View

COMPARED_LINES = 1000
"""`difflib` takes quadratic time, on the station's loop. A longer file gets one wide hunk."""


class Overview(Query[Page]):
    topic = "gate.overview"
    open_to_workers = True


class Approve(Command[Decision]):
    """Unlike `gate.decide`, it needs the digest: a button approves only what was drawn."""

    topic = "gate.approve"
    id: str
    digest: str
    remember: Literal["session", "folder"] | None = None


class Deny(Command[Decision]):
    topic = "gate.deny"
    id: str
    digest: str
    reason: str = ""


plugin.action("approvals.approve", "Let one call run", Approve)
plugin.action("approvals.deny", "Refuse one call", Deny)


@plugin.handles(Approve)
def approve(step: Step, answer: Approve) -> Deferred[Decision]:
    return decide(step, Decide(answer.id, True, answer.digest, remember=answer.remember))


@plugin.handles(Deny)
def deny(step: Step, answer: Deny) -> Deferred[Decision]:
    return decide(step, Decide(answer.id, False, answer.digest, answer.reason))


@plugin.view("approvals", "Pending approvals", Overview, changes=[Approval, Decision])
def overview(view: View, query: Overview) -> Page:
    blocks = [block for each in list_approvals(view, ListApprovals()) for block in _blocks(each)]
    return Page(blocks or [Text("No approval is pending.", "muted")])


def _blocks(approval: Approval) -> list[Block]:
    """All of what would be approved, in blocks that no face may cut."""
    bound = {"id": approval.id, "digest": approval.digest}
    buttons = [
        Button("approvals.approve", "Approve", bound),
        Button("approvals.deny", "Deny", bound),
    ]
    remarks = [] if approval.particulars else [f"in {approval.cwd}"]
    if approval.why:
        remarks.append(f"asked because {approval.why}")
    if approval.remember:
        remarks.append(f"always would allow {', '.join(approval.remember)}")
        buttons.insert(1, Button("approvals.approve", "Always", bound | {"remember": "session"}))
    return [
        Log(_call(approval), title=f"Approval {approval.id} in session {approval.session}"),
        *(Diff(_patch(diff)) for diff in approval.diffs),
        Log([Line(remark, tone="muted") for remark in remarks], buttons=buttons),
    ]


def _call(approval: Approval) -> list[Line]:
    rest, command = approval.input, approval.command
    head = f"{approval.kind}: {approval.title}" if command is None else f"$ {command}"
    # What a diff or the command shows already is not repeated.
    shown = [text for diff in approval.diffs for text in (diff.path, diff.old, diff.new) if text]
    texts = [path for path in approval.locations if path not in shown]
    if approval.particulars:
        texts += [f"{label}: {words}" for label, words in approval.particulars.items()]
    elif isinstance(rest, dict):
        texts += [
            f"{name}: {json.dumps(value, ensure_ascii=False)}"
            for name, value in rest.items()
            if value not in shown and (command is None or name != "command")
        ]
    elif rest is not None:
        texts.append(json.dumps(rest, ensure_ascii=False))
    return [Line(head, tone="warning"), *map(Line, texts)]


def _patch(diff: transcript.Diff) -> str:
    path = diff.path.replace("\n", r"\n")
    lines = [f"--- {'/dev/null' if diff.old is None else path}\n", f"+++ {path}\n"]
    lines += _hunks(_lines(diff.old or ""), _lines(diff.new))
    return "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines
    )


def _hunks(old: list[str], new: list[str]) -> list[str]:
    if max(len(old), len(new)) <= COMPARED_LINES:
        return list(difflib.unified_diff(old, new))[2:]
    start = _in_common(old, new)
    end = _in_common(old[start:][::-1], new[start:][::-1])
    gone, come = old[start : len(old) - end], new[start : len(new) - end]
    head = f"@@ -{start + bool(gone)},{len(gone)} +{start + bool(come)},{len(come)} @@\n"
    return [head, *(f"-{line}" for line in gone), *(f"+{line}" for line in come)]


def _in_common(old: list[str], new: list[str]) -> int:
    return sum(takewhile(bool, map(eq, old, new)))


def _lines(text: str) -> list[str]:
    """Not `splitlines`, which also breaks at characters that must be spelled out."""
    *whole, last = text.split("\n")
    return [f"{line}\n" for line in whole] + [last] * bool(last)
