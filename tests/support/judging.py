"""Calls to put before the pure `judge`."""

import os

from waystation.contracts.transcript import ToolCall
from waystation.policy.judge import judge
from waystation.policy.settings import Policy


def call(kind, **fields):
    return ToolCall(id="call", kind=kind, **fields)


def shell(command, **more):
    return call("execute", input={"command": command, **more})


def judged(subject, cwd="/project", remembered=(), **rules):
    """`subject` is a call, or a command."""
    subject = subject if isinstance(subject, ToolCall) else shell(subject)
    return judge(subject, str(cwd), Policy(**rules), os.path.realpath, remembered)
