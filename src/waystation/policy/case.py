"""A call as the rules see it: the script that it runs, and the places that it touches."""

from functools import cached_property

from waystation.contracts.transcript import ToolCall
from waystation.policy.calls import command_text, deed_of
from waystation.policy.places import Folder, Readings
from waystation.policy.script import Script
from waystation.policy.shell import read_script

MAX_PATHS = 1000
MAX_PATH_LENGTH = 4096
_MAX_PATH_PARTS = 20_000
"""In all of a list of paths. Each part costs a system call."""


class Case:
    def __init__(self, call: ToolCall, folder: Folder) -> None:
        self.call = call
        self.deed = deed_of(call)
        self.folder = folder
        self.text = command_text(call)
        self.script = None if self.deed.command is None else read_script(self.deed.command)

    @cached_property
    def suspected(self) -> Script:
        """The script, or else the title read as one. A title can stop a call, never pass one."""
        if self.script is not None:
            return self.script
        return read_script(self.call.title) if self.deed.kind in ("shell", "tool") else Script()

    @property
    def title_words(self) -> list[str]:
        return [word.strip("'\"`,:") for word in self.call.title.split()]

    def touched(self, kind: str) -> list[str]:
        """The paths that it may `read` or `edit`."""
        paths = self.suspected.reads if kind == "read" else self.suspected.writes
        if kind == self.deed.kind:
            paths = paths + (self.deed.paths or self.title_words)
        return list(dict.fromkeys(paths))

    @cached_property
    def arguments(self) -> list[str]:
        """The words of its commands that could be paths, also as in `--file=PATH`."""
        words = [word for command in self.suspected.commands for word in command.words[1:]]
        values = [word.partition("=")[2] for word in words]
        return [word for word in dict.fromkeys(words + values) if 0 < len(word) <= MAX_PATH_LENGTH]

    def locate(self, path: str) -> Readings:
        """A command's paths begin where it asks to run."""
        start = self.deed.folder if self.deed.kind == "shell" else None
        return self.folder.locate(path, start or "")

    def can_locate(self, paths: list[str]) -> bool:
        """Whether they are few and short enough to be resolved without holding up the station."""
        start = self.deed.folder or ""
        return (
            len(paths) <= MAX_PATHS
            and all(len(start) + len(path) <= MAX_PATH_LENGTH for path in paths)
            and sum(start.count("/") + path.count("/") for path in paths) <= _MAX_PATH_PARTS
        )
