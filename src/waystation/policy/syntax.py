"""One script's syntax tree, walked for its simple commands.

Only a short list of constructs is vouched for. All else is a doubt, and is still searched for
commands, so that a deny rule sees as much as can be seen.
"""

import os
import re
from functools import cache
from operator import itemgetter
from typing import NamedTuple

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from waystation.policy.programs import SHELLS
from waystation.policy.script import Budget, Command, Exhausted, Script

# What the budget is charged, in proportion to the time that each takes.
_BYTE_COST = 10
_NODE_COST = 50
_SCRIPT_COST = 200

_CHUNK_BYTES = 256
_MAX_PIPES = 2000
"""A pipeline costs the parser quadratic time after its last read, where nothing can stop it."""

_CHAINS = {"list", "pipeline", "negated_command"}
_GROUPS = _CHAINS | {"program", "subshell", "compound_statement", "command_substitution"}
_PUNCTUATION = {";", "&", "&&", "||", "|", "|&", "(", ")", "{", "}", "!", "$(", "comment"}

# What may lie between two nodes. The grammar skips more than this, and bash does not.
_NOTHING = re.compile(rb"")
_BLANKS = re.compile(rb"(?:[ \t](?:\\\n)?)*")
_BLANK_LINES = re.compile(rb"(?:[ \t\n](?:\\\n)?)*")

_ODD_CHARACTER = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]|[^\S \t\n]")
_PLAIN_WORD = re.compile(r"(?:\\.|[^\s\\'\"`$;&|<>()])+")
_PLAIN_STRING = re.compile(r'"(?:\\.|[^\\"`$]|\$(?=["\s|]))*"')
_EXPANDING = re.compile(r"[*?\[{]|(?:^|[=:])~")
_ESCAPE = re.compile(r"\\(.)")
_ESCAPE_IN_STRING = re.compile(r"\\([$`\"\\])")
_QUOTING = re.compile(r"['\"\\]")
_SUBSTITUTION_START = re.compile(r"`|\$\(")
_OPERATORS = re.compile(r"[;&|()`\n]")

_CONSTRUCTS = {
    "ansi_c_string": "`$'...'` quoting",
    "command_substitution": "backticks",
    "declaration_command": "variable assignment",
    "expansion": "a variable",
    "heredoc_redirect": "a here-document",
    "herestring_redirect": "a here-string",
    "simple_expansion": "a variable",
    "string": "an expansion in double quotes",
    "word": "an unusual word",
}
"""For messages, where the grammar's own name would not do."""


class _Word(NamedTuple):
    text: str
    """Without its quoting."""
    literal: bool
    """Whether that is what the program will get."""


def parse(source: str, budget: Budget) -> tuple[Script, list[str]]:
    """What the script itself holds, and the texts in it that may be further scripts."""
    walk = _Walk(source.encode(errors="replace"), budget)
    if _ODD_CHARACTER.search(source):
        walk.found.distrust("it has control characters or unusual white space")
    walk.run()
    if walk.failed:
        walk.found.suspects += _rough_commands(source)
    return walk.found, walk.hidden


def _rough_commands(source: str) -> list[Command]:
    """Bash may well run what the grammar cannot read, so that is split up as plain text."""
    pieces = _OPERATORS.split(_QUOTING.sub("", source.replace("\\\n", "")))
    return [Command(tuple(words), len(words)) for piece in pieces if (words := piece.split())]


@cache
def _language() -> Language:
    return Language(tree_sitter_bash.language())


def _tree(data: bytes, budget: Budget) -> Node:
    """Some input costs the parser quadratic time, so it is fed in chunks while time remains."""

    def read(offset: int, _: object) -> bytes:
        return b"" if budget.overdue else data[offset : offset + _CHUNK_BYTES]

    budget.spend(_SCRIPT_COST + _BYTE_COST * len(data))
    if data.count(b"|") > _MAX_PIPES:
        raise Exhausted
    root = Parser(_language()).parse(read).root_node
    if budget.overdue:
        raise Exhausted
    return root


class _Walk:
    def __init__(self, data: bytes, budget: Budget) -> None:
        self.found = Script()
        self.hidden: list[str] = []
        self.failed = False
        self._data = data
        self._budget = budget
        self._pending: list[Node] = []
        """Statements still to visit. With no recursion, depth needs no limit of its own."""
        self._commands: list[tuple[int, Command]] = []
        """Each with its position."""

    def run(self) -> None:
        root = _tree(self._data, self._budget)
        before, after = self._data[: root.start_byte], self._data[root.end_byte :]
        if root.has_error or not _BLANK_LINES.fullmatch(before + after):
            self._fail()
        self._pending.append(root)
        while self._pending:
            self._statement(self._pending.pop())
        self.found.commands = [command for _, command in sorted(self._commands, key=itemgetter(0))]

    def _fail(self) -> None:
        self.failed = True
        self.found.distrust("it does not parse")

    def _text(self, node: Node) -> str:
        self._budget.spend(node.end_byte - node.start_byte)
        return self._data[node.start_byte : node.end_byte].decode(errors="replace")

    def _children(self, node: Node, between: re.Pattern[bytes]) -> list[Node]:
        """A node's children, with a doubt unless bash would split it in the same places."""
        self._budget.spend(_NODE_COST * node.child_count)
        position = node.start_byte
        for child in node.children:
            if not between.fullmatch(self._data, position, child.start_byte):
                self._fail()
            if child.type in ("comment", "{", "!") and not self._begins_word(child):
                self._fail()
            if child.type in ("{", "!") and not self._ends_word(child):
                self._fail()
            position = child.end_byte
        if not between.fullmatch(self._data, position, node.end_byte):
            self._fail()
        return node.children

    def _begins_word(self, node: Node) -> bool:
        return node.start_byte == 0 or self._data[node.start_byte - 1] in b" \t\n;&|("

    def _ends_word(self, node: Node) -> bool:
        return self._data[node.end_byte : node.end_byte + 1] in b" \t\n"

    # Statements.

    def _statement(self, node: Node) -> None:
        if node.type in _GROUPS:
            self._pending += reversed(self._children(node, _BLANK_LINES))
        elif node.type == "command":
            self._command(node, [])
        elif node.type == "redirected_statement":
            self._redirected(node)
        elif node.type not in _PUNCTUATION:
            self._unvouched(node)

    def _redirected(self, node: Node) -> None:
        """The grammar puts a redirect around a whole chain. It belongs to the last command."""
        body = node.child_by_field_name("body")
        redirects = [child for child in self._children(node, _BLANKS) if child != body]
        while body and body.type in _CHAINS:
            *earlier, body = self._children(body, _BLANK_LINES)
            self._pending += reversed(earlier)
        if body and body.type == "command":
            self._command(body, redirects)
            return
        strays = [word for redirect in redirects for word in self._redirect(redirect)]
        if strays or not body:
            self._fail()
        if body:
            self._pending.append(body)

    def _command(self, node: Node, redirects: list[Node]) -> None:
        parts = [*self._children(node, _BLANKS), *redirects]
        words = self._words(parts)
        if not words:
            self._fail()
            return
        if "=" in words[0].text:
            self.found.distrust("it uses variable assignment")
        if os.path.basename(words[0].text) in SHELLS:
            self._search_input(parts)
        known = next((n for n, word in enumerate(words) if not word.literal), len(words))
        command = Command(tuple(word.text for word in words), known)
        self._commands.append((node.start_byte, command))

    def _words(self, parts: list[Node]) -> list[_Word]:
        nodes: list[Node] = []
        for previous, part in zip([None, *parts], parts, strict=False):
            if previous and previous.end_byte == part.start_byte:
                self._fail()  # Bash may read these as one, as in `{PATH}>/dev/null`.
            if part.type == "variable_assignment":
                self._unvouched(part)
            elif part.type.endswith("_redirect"):
                nodes += self._redirect(part)
            else:
                nodes.append(part)
        return [self._word(node) for node in nodes]

    def _redirect(self, node: Node) -> list[Node]:
        """Note where a redirect leads. Returns the arguments that the grammar filed under it."""
        destinations = node.children_by_field_name("destination")
        if node.type != "file_redirect" or not destinations:
            self._unvouched(node)
            return node.children_by_field_name("argument")
        operator = "".join(self._text(c) for c in self._children(node, _BLANKS) if not c.is_named)
        descriptor = node.child_by_field_name("descriptor")
        target, strays = self._word(destinations[0]), destinations[1:]
        harmless = target.text in ("1", "2") if operator == ">&" else target.text == "/dev/null"
        if not (target.literal and harmless):
            self.found.distrust("it redirects to or from a file")
            (self.found.reads if operator == "<" else self.found.writes).append(target.text)
        if strays or (descriptor and self._text(descriptor) not in ("1", "2")):
            self.found.distrust("it has an unusual redirect")
        return strays

    def _word(self, node: Node) -> _Word:
        if node.type in ("command_name", "concatenation"):
            parts = [self._word(child) for child in self._children(node, _NOTHING)]
            return _Word("".join(p.text for p in parts), all(p.literal for p in parts))
        text = self._text(node)
        if node.type in ("word", "number") and _PLAIN_WORD.fullmatch(text):
            expands = _EXPANDING.search(_ESCAPE.sub("_", text))
            return _Word(_ESCAPE.sub(r"\1", text), not expands)
        if node.type == "raw_string":
            return _Word(text[1:-1], True)
        if node.type == "string" and _PLAIN_STRING.fullmatch(text):
            return _Word(_ESCAPE_IN_STRING.sub(r"\1", text[1:-1]), True)
        if node.type == "command_substitution" and re.match(r"\$\((?!\()", text):
            self._pending.append(node)
            return _Word(text, False)
        self._unvouched(node)
        if node.type == "string":
            return _Word(_ESCAPE_IN_STRING.sub(r"\1", text[1:-1]), False)
        return _Word(text[2:-1] if node.type == "ansi_c_string" else text, False)

    # What is not vouched for is searched all the same.

    def _unvouched(self, node: Node) -> None:
        if node.type in ("word", "simple_expansion") and "\n" in self._text(node):
            self._fail()  # The grammar has run two lines together.
        construct = _CONSTRUCTS.get(node.type, node.type.replace("_", " "))
        self.found.distrust(f"it uses {construct}")
        self._search(node)

    def _search(self, node: Node) -> None:
        inside = [node]
        while inside:
            part = inside.pop()
            self._budget.spend(_NODE_COST)
            if part.type == "command_substitution" and self._data[part.start_byte] == ord("`"):
                self._search_text(part)
            if part.type in ("command", "redirected_statement"):
                self._pending.append(part)
            elif part.children and part.type != "heredoc_body":
                inside += (child for child in part.children if not self._is_inert(child, part))
            elif part.is_named:
                self._search_text(part)

    def _is_inert(self, node: Node, parent: Node) -> bool:
        """Text in which the shell expands nothing."""
        if node.type == "heredoc_body":
            starts = (child for child in parent.children if child.type == "heredoc_start")
            return any(_QUOTING.search(self._text(start)) for start in starts)
        # In `"${a:-'...'}"` the single quotes are plain characters.
        return node.type == "comment" or (node.type == "raw_string" and parent.type != "expansion")

    def _search_text(self, node: Node) -> None:
        """The grammar misses substitutions in here-documents, backticks and `${a:-...}`."""
        for piece in _SUBSTITUTION_START.split(self._text(node))[1:]:
            self.hidden.append(piece.partition(")")[0].rstrip("\\"))

    def _search_input(self, parts: list[Node]) -> None:
        """A shell runs its here-document or here-string."""
        for part in parts:
            if part.type == "herestring_redirect":
                self.hidden.append(self._text(part.children[-1]).strip("'\""))
            elif part.type == "heredoc_redirect":
                self.hidden += [self._text(c) for c in part.children if c.type == "heredoc_body"]
