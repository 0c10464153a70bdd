"""What a tool call would do, read from its input and never from the words of its title."""

import shlex
from dataclasses import dataclass
from typing import Any

from waystation.contracts.transcript import ToolCall

_KINDS = {"execute": "shell", "read": "read", "search": "read", "fetch": "fetch"}
_KINDS |= dict.fromkeys(["edit", "delete", "move"], "edit")

_PATH_KEYS = {"file", "files", "paths", "dir", "directory", "source", "destination", "from", "to"}
_FOLDER_KEYS = ("cwd", "workdir", "dir_path", "directory")


@dataclass(frozen=True)
class Deed:
    kind: str
    """The kind of rule that can allow it."""
    command: str | list[str] | None
    paths: list[str]
    url: str | None
    folder: str | None
    """Where a command asks to run."""
    sets_environment: bool


def deed_of(call: ToolCall) -> Deed:
    fields: dict[str, Any] = call.input if isinstance(call.input, dict) else {}
    command = fields.get("command")
    is_argv = isinstance(command, list) and all(isinstance(word, str) for word in command)
    paths = [*call.locations, *(diff.path for diff in call.diffs), *_paths_in(fields)]
    return Deed(
        kind=_KINDS.get(call.kind, "tool"),
        command=command if is_argv or isinstance(command, str) else None,
        paths=list(dict.fromkeys(filter(None, paths))),
        url=fields["url"] if isinstance(fields.get("url"), str) else None,
        folder=next((str(fields[key]) for key in _FOLDER_KEYS if fields.get(key)), None),
        sets_environment=bool(fields.get("env")),
    )


def command_text(call: ToolCall) -> str | None:
    command = deed_of(call).command
    return shlex.join(command) if isinstance(command, list) else command


def _paths_in(fields: dict[str, Any]) -> list[str]:
    paths: list[str] = []
    for key, value in fields.items():
        values = value if isinstance(value, list) else [value]
        if key.lower().endswith("path") or key in _PATH_KEYS:
            paths += [each for each in values if isinstance(each, str)]
        if key == "changes" and isinstance(value, dict):  # A patch, by file.
            paths += value
            values = list(value.values())
        for each in values:
            if isinstance(each, dict):
                paths += _paths_in(each)
    return paths
