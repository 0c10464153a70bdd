"""Reading a shell script for the commands in it, and for what cannot be known before it runs.

Only a short list of constructs is vouched for. All else is a doubt, and is still searched for
commands, so that a deny rule sees as much as can be seen.
"""

import os
import re
from dataclasses import dataclass, field
from functools import cache

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

MAX_SCRIPT_BYTES = 256 * 1024
MAX_DEPTH = 40

_STRUCTURE = {"program", "list", "pipeline", "subshell", "compound_statement", "negated_command"}
_PUNCTUATION = {";", "&", "&&", "||", "|", "|&", "(", ")", "{", "}", "!", "$(", "comment"}
_SHELLS = {"sh", "bash", "dash", "zsh", "ksh", "ash"}
_SYSTEM_FOLDERS = {"", "/bin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin"}
_SHELL_FLAGS = re.compile(r"-[leu]*c[leu]*")

# Programs that run their arguments as a command.
_WRAPPERS = set(
    """builtin busybox chroot command coproc doas env exec find flock ionice nice nohup parallel
    setsid stdbuf strace sudo time timeout watch xargs""".split()  # noqa: SIM905
)
# Words of the shell's own that change what later words mean, or evaluate text as code.
_EVALUATING = set(
    """. [ [[ ]] ! { } alias bind builtin case command compgen complete coproc declare do done elif
    else enable esac eval exec export fc fi for function getopts hash history if jobs let local
    mapfile read readarray readonly select set shopt source then time trap typeset unset until
    wait while""".split()  # noqa: SIM905
)
# Where the grammar and bash are known to split words differently.
_AMBIGUOUS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]|\\\s|\\$|[^\S \t\n]")
_PLAIN_WORD = re.compile(r"(?:\\.|[^\s\\'\"`$;&|<>()])+", re.DOTALL)
_EXPANDING = re.compile(r"[*?\[{]|(?:^|[=:])~")
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)
_QUOTED_ESCAPE = re.compile(r"\\([$`\"\\])")
_HIDING_PLACES = re.compile(r"\\*`|\$\(")


@dataclass(frozen=True)
class Command:
    words: tuple[str, ...]
    known: int
    """How many of the first words are literal. The shell makes the rest at run time."""

    @property
    def open_ended(self) -> bool:
        return self.known < len(self.words)


@dataclass
class Script:
    commands: list[Command] = field(default_factory=list)
    """Each of these must be allowed."""
    suspects: list[Command] = field(default_factory=list)
    """What they might run in turn. For rules that deny or ask only."""
    reads: list[str] = field(default_factory=list)
    writes: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)


def read_script(source: str | list[str]) -> Script:
    """Read a script, or an argv list that runs with no shell."""
    reader = _Reader()
    if isinstance(source, str):
        reader.script(source)
    else:
        reader.command(Command(tuple(source), len(source)))
    if not reader.found.commands and not reader.found.doubts:
        reader.doubt("it holds no command")
    return reader.found


@cache
def _parser() -> Parser:
    return Parser(Language(tree_sitter_bash.language()))


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


class _Reader:
    def __init__(self) -> None:
        self.found = Script()
        self._depth = 0
        self._budget = 4 * MAX_SCRIPT_BYTES

    def doubt(self, why: str) -> None:
        if why not in self.found.doubts:
            self.found.doubts.append(why)

    def script(self, source: str) -> None:
        data = source.encode(errors="replace")
        self._budget -= len(data) + 100
        if len(data) > MAX_SCRIPT_BYTES or self._budget < 0:
            self.doubt(f"it is longer than {MAX_SCRIPT_BYTES >> 10} KiB")
            data = data[: MAX_SCRIPT_BYTES if self._budget >= 0 else 0]
        if _AMBIGUOUS.search(source):
            self.doubt("it has control characters or escaped white space")
            data = data.replace(b"\\\n", b"")
        root = _parser().parse(data).root_node
        if root.has_error:
            self.doubt("it does not parse")
        if data[: root.start_byte].strip() or data[root.end_byte :].strip():
            self.doubt("it does not parse")
        self._statement(root)

    def command(self, command: Command) -> None:
        if not command.known:
            self.doubt("a command's name is only known at run time")
        if not command.words:
            return
        folder, program = os.path.split(command.words[0])
        arguments = command.words[1:]
        if (
            program in _SHELLS
            and folder in _SYSTEM_FOLDERS
            and len(arguments) == 2
            and _SHELL_FLAGS.fullmatch(arguments[0])
            and not arguments[1].startswith(("-", "+"))
            and not command.open_ended
        ):
            self.found.suspects.append(command)
            self._nested(arguments[1])
            return
        self.found.commands.append(command)
        if command.words[0] in _EVALUATING or (
            program in ("printf", "test")
            and (command.open_ended or any(a.startswith("-v") for a in arguments))
        ):
            self.doubt(f"`{program}` can change or evaluate what follows")
        self._suspect_arguments(command)

    def _suspect_arguments(self, command: Command) -> None:
        words = command.words
        starts = range(min(len(words), 64)) if os.path.basename(words[0]) in _WRAPPERS else [0]
        for start in starts:
            program = os.path.basename(words[start])
            if start:
                self.found.suspects.append(Command(words[start:], max(command.known - start, 0)))
            if program == "eval":
                self._search_text(" ".join(words[start + 1 :]))
            elif program in _SHELLS or program in ("trap", "su", "watch"):
                for argument in words[start + 1 : start + 9]:
                    self._search_text(argument)

    def _nested(self, source: str) -> None:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            self.doubt("it nests too deeply")
        else:
            self.script(source)
        self._depth -= 1

    def _search_text(self, source: str) -> None:
        """Read text that may be run, for suspects only."""
        outer, self.found = self.found, Script()
        self._nested(source)
        outer.suspects += self.found.commands + self.found.suspects
        outer.reads += self.found.reads
        outer.writes += self.found.writes
        self.found = outer

    def _statement(self, node: Node) -> None:
        self._depth += 1
        # A long `a && b && c` nests to the left, which is no reason to give up on it.
        pending = [node]
        while pending:
            node = pending.pop()
            if self._depth > MAX_DEPTH:
                self.doubt("it nests too deeply")
            elif node.type in _STRUCTURE:
                self._check_gaps(node)
                pending += reversed(node.children)
            elif node.type == "command":
                self._simple_command(node, [])
            elif node.type == "redirected_statement":
                self._redirected(node)
            elif node.type not in _PUNCTUATION:
                self._unvouched(node)
        self._depth -= 1

    def _check_gaps(self, node: Node, blank: bytes = b" \t\n") -> None:
        """The grammar skips some characters that bash does not."""
        data, position = node.text or b"", 0
        for child in node.children:
            gap = data[position : child.start_byte - node.start_byte]
            glued_comment = child.type == "comment" and position and not gap
            if gap.strip(blank) or glued_comment:
                self.doubt("it does not parse")
            position = child.end_byte - node.start_byte

    def _unvouched(self, node: Node) -> None:
        self.doubt(
            f"it uses {node.type.replace('_', ' ').lower()}".replace("uses error", "does not parse")
        )
        self._search(node)

    def _search(self, node: Node) -> None:
        pending = list(node.children) or [node]
        while pending:
            inner = pending.pop()
            if inner.type in ("command", "redirected_statement") and inner != node:
                self._statement(inner)
            elif inner.children and inner.type != "heredoc_body":
                pending += inner.children
            elif inner.is_named and inner.type not in ("raw_string", "comment"):
                # The grammar misses substitutions in here-documents and in `${a:-...}`.
                for piece in _HIDING_PLACES.split(_text(inner))[1:]:
                    self._search_text(piece.partition(")")[0])

    def _redirected(self, node: Node) -> None:
        self._check_gaps(node, b" \t")
        body = node.child_by_field_name("body")
        strays = [
            word for child in node.children if child != body for word in self._redirect(child)
        ]
        last = body
        while last and last.type in ("list", "pipeline", "negated_command"):
            self._check_gaps(last)
            for child in last.children[:-1]:
                self._statement(child)
            last = last.children[-1]
        if last and last.type == "command":
            self._simple_command(last, strays)
            if os.path.basename(_text(last.children[0])) in _SHELLS:
                self._search_input(node)
            return
        if strays or not last:
            self.doubt("it does not parse")
        if last:
            self._statement(last)

    def _search_input(self, node: Node) -> None:
        for redirect in node.children:
            for part in redirect.children:
                if part.type == "heredoc_body":
                    self._search_text(_text(part))

    def _redirect(self, node: Node) -> list[Node]:
        """Note where a redirect leads. Returns the arguments that the grammar filed under it."""
        if node.type != "file_redirect":
            self._unvouched(node)
            return []
        self._check_gaps(node, b" \t")
        operator = next((child.type for child in node.children if not child.is_named), "")
        target, *strays = node.children_by_field_name("destination") or [node]
        path, literal = self._word(target) if target != node else ("", False)
        harmless = path in ("1", "2") if operator == ">&" else path == "/dev/null"
        descriptor = node.child_by_field_name("descriptor")
        if strays or not (literal and harmless) or (descriptor and _text(descriptor) not in "12"):
            self.doubt("it redirects to or from a file")
            (self.found.reads if operator == "<" else self.found.writes).append(path)
        return strays

    def _simple_command(self, node: Node, strays: list[Node]) -> None:
        self._check_gaps(node, b" \t")
        words: list[tuple[str, bool]] = []
        end = -1
        for child in [*node.children, *strays]:
            if child.type == "variable_assignment":
                self._unvouched(child)
            elif child.type.endswith("_redirect"):
                words += map(self._word, self._redirect(child))
            else:
                if child.start_byte == end:
                    self.doubt("it does not parse")  # One word to bash, and two to the grammar.
                words.append(self._word(child))
                end = child.end_byte
        if words and "=" in words[0][0]:
            self.doubt("it uses variable assignment")
        known = next((n for n, (_, literal) in enumerate(words) if not literal), len(words))
        self.command(Command(tuple(text for text, _ in words), known))

    def _word(self, node: Node) -> tuple[str, bool]:
        """A word without its quoting, and whether that is what the program will get."""
        text = _text(node)
        if node.type in ("word", "number") and not node.children and _PLAIN_WORD.fullmatch(text):
            return _ESCAPE.sub(r"\1", text), not _EXPANDING.search(_ESCAPE.sub("", text))
        if node.type == "raw_string":
            return text[1:-1], True
        if node.type == "string" and not re.search(r"[$`]", _ESCAPE.sub("", text)):
            return _QUOTED_ESCAPE.sub(r"\1", text[1:-1]), True
        if node.type in ("command_name", "concatenation"):
            self._check_gaps(node, b"")
            parts = [self._word(child) for child in node.children]
            return "".join(part for part, _ in parts), all(literal for _, literal in parts)
        if (
            node.type == "command_substitution"
            and text.startswith("$(")
            and not text.startswith("$((")
        ):
            self._check_gaps(node)
            for child in node.children:
                self._statement(child)
            return text, False
        self._unvouched(node)
        return text.strip('"') if node.type == "string" else text.removeprefix("$'").strip(
            "'"
        ), False
