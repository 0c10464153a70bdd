"""Hooks that run the user's own command under a keeper, with one JSON object on its stdin."""

import os
from typing import Any, Literal

import msgspec
from msgspec import Struct

from waystation.contracts.hooks import Audit, Guard, Observe, Rewrite, Ruling, Transform
from waystation.sdk import (
    Deferred,
    Exit,
    Exited,
    Failure,
    Note,
    Output,
    Plugin,
    Step,
    Table,
    WorkerSpec,
)

plugin = Plugin("command-hooks", capabilities=["workers"])

COMMAND = {"use": "command"}
ANSWER_BYTES = 64 * 1024 * 1024
STDERR_TAIL = 500

Ask = Transform | Guard | Audit | Observe
_KINDS = {Transform: "transformer", Guard: "guard", Audit: "auditor", Observe: "observer"}


class Invocation(Struct):
    kind: str
    owed: Deferred[Any]
    may_quote_stderr: bool
    """Not where the value is text that may have to be kept out of the journal."""
    size: int = 0
    stderr: bytes = b""


class Said(Struct, forbid_unknown_fields=True):
    """What a command may print. A misspelt key must not pass for consent."""

    verdict: Literal["pass", "allow", "ask", "deny"] = "pass"
    reason: str = ""
    value: Any = None


class OutOfTime(Note):
    topic = "command-hooks.out_of_time"
    worker: str


INVOCATIONS = Table("invocations", Invocation)
STDOUT = Table("stdout", bytes)
"""By `worker/offset`."""


@plugin.handles(Transform, where=COMMAND)
@plugin.handles(Guard, where=COMMAND)
@plugin.handles(Audit, where=COMMAND)
@plugin.handles(Observe, where=COMMAND)
def invoke(step: Step, ask: Ask) -> Deferred[Any]:
    fields, kind = msgspec.to_builtins(ask), _KINDS[type(ask)]
    given = {"kind": kind, **fields.pop("occasion"), **fields}
    del given["use"], given["command"]
    # Not in the session's folder, where the agent could swap a relative script for its own.
    worker = step.start_worker(
        WorkerSpec(ask.occasion.command, os.path.expanduser("~"), lines=False)
    )
    step.write(worker, msgspec.json.encode(given) + b"\n")
    step.close_stdin(worker)
    step.set_timer(worker, ask.occasion.timeout, OutOfTime(worker))
    owed: Deferred[Any] = step.defer(ask)
    step.state[INVOCATIONS][worker] = Invocation(kind, owed, ask.occasion.phase == "tool.call")
    return owed


@plugin.on(Output)
def collect(step: Step, output: Output) -> None:
    invocation, data = step.state[INVOCATIONS][output.worker], b"".join(output.items)
    if output.stream == "stderr":
        invocation.stderr = (invocation.stderr + data)[-STDERR_TAIL:]
    elif invocation.size > ANSWER_BYTES:
        step.stop_worker(output.worker, grace=0)
    elif invocation.kind in ("transformer", "guard"):
        step.state[STDOUT][f"{output.worker}/{invocation.size:012}"] = data
        invocation.size += len(data)


@plugin.on(OutOfTime)
def stop(step: Step, note: OutOfTime) -> None:
    step.stop_worker(note.worker, grace=1)


@plugin.on(Exited)
def answer(step: Step, exited: Exited) -> None:
    invocation = step.state[INVOCATIONS].pop(exited.worker)
    assert invocation
    printed = b"".join(step.state[STDOUT].values(f"{exited.worker}/"))
    step.state[STDOUT].clear(f"{exited.worker}/")
    step.cancel_timer(exited.worker)
    step.reply(invocation.owed, _read(invocation, exited.exit, printed))


def _read(invocation: Invocation, exit: Exit, printed: bytes) -> Rewrite | Ruling | Failure | None:
    if exit.how != "exited":
        return Failure("failed", exit.reason or "it was stopped")
    if exit.status:
        stderr = (
            invocation.stderr.decode(errors="replace").strip()
            if invocation.may_quote_stderr
            else ""
        )
        reason = stderr or f"it exited with status {exit.status}"
        return Ruling("deny", reason) if invocation.kind == "guard" else Failure("failed", reason)
    try:
        said = msgspec.json.decode(printed.decode("utf-8-sig").strip() or "{}", type=Said)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return Failure(
            "failed", "it printed something other than an object of verdict, reason, value"
        )
    if invocation.kind == "guard":
        return Ruling("pass" if said.verdict == "allow" else said.verdict, said.reason)
    if invocation.kind == "transformer" and said.verdict in ("ask", "deny"):
        return Failure("failed", "it gave a verdict, which only a guard can")
    return Rewrite(said.value) if invocation.kind == "transformer" else None
