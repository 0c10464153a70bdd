"""Reading a shell script for all that it may run, also through `sh -c`, `eval` and wrappers."""

from collections import deque

from waystation.policy import programs
from waystation.policy.script import Budget, Command, Exhausted, Script
from waystation.policy.syntax import parse

_UNITS = 2_000_000
_CPU_SECONDS = 0.5


def read_script(source: str | list[str]) -> Script:
    """Read a script, or an argv list that runs with no shell."""
    reader = _Reader()
    script = reader.found
    try:
        reader.read(source)
    except Exhausted:
        script.cut_short = True
        script.doubt = "it is too long or too deeply nested to be read whole"
    if not script.commands:
        script.distrust("it holds no command")
    return script


class _Reader:
    def __init__(self) -> None:
        self.found = Script()
        self._budget = Budget(_UNITS, _CPU_SECONDS)
        self._certain: deque[str] = deque()
        """Scripts that will run, and are still to be read."""
        self._possible: deque[str] = deque()
        """Texts that may be run as scripts. They yield only suspects."""

    def read(self, source: str | list[str]) -> None:
        if isinstance(source, str):
            self._certain.append(source)
        elif source:
            self._add_command(Command(tuple(source), len(source)))
        while self._certain:
            self._read_certain(self._certain.popleft())
        while self._possible:
            self._read_possible(self._possible.popleft())

    def _read_certain(self, source: str) -> None:
        script = self._parse(source)
        if script.doubt:
            self.found.distrust(script.doubt)
        for command in script.commands:
            self._add_command(command)

    def _read_possible(self, source: str) -> None:
        for command in self._parse(source).commands:
            self._add_suspect(command)

    def _parse(self, source: str) -> Script:
        script, hidden = parse(source, self._budget)
        self._possible += hidden
        self.found.reads += script.reads
        self.found.writes += script.writes
        for suspect in script.suspects:
            self._add_suspect(suspect)
        return script

    def _add_command(self, command: Command) -> None:
        if any("\0" in word for word in command.words):
            self.found.distrust("it has control characters")
        if (script := programs.plain_script(command)) is not None:
            self.found.suspects.append(command)
            self._certain.append(script)
            return
        self.found.commands.append(command)
        if not command.known:
            self.found.distrust("a command's name is only known at run time")
        if programs.evaluates(command):
            self.found.distrust(f"`{command.words[0]}` can change or evaluate what follows")
        self._search_arguments(command)

    def _add_suspect(self, command: Command) -> None:
        self.found.suspects.append(command)
        self._search_arguments(command)

    def _search_arguments(self, command: Command) -> None:
        self._spend_on(command)
        self._possible += programs.scripts_in_arguments(command)
        for wrapped in programs.wrapped_commands(command):
            self._spend_on(wrapped)
            self.found.suspects.append(wrapped)
            self._possible += programs.scripts_in_arguments(wrapped)

    def _spend_on(self, command: Command) -> None:
        self._budget.spend(sum(len(word) + 10 for word in command.words))
