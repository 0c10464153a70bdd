"""The screen for a terminal: finished blocks scroll away, and the growing one is redrawn."""

import time

from markdown_it import MarkdownIt
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.markdown import Markdown
from rich.padding import Padding
from rich.segment import SegmentLines
from rich.spinner import Spinner
from rich.text import Text

from waystation.faces.cli.output import as_text

REDRAW_SECONDS = 0.08
LONGEST_OPEN_BLOCK = 20_000
"""Past this many characters a block is printed as it stands, as each redraw parses all of it."""

# With HTML off, `Vec<T>` stays text. Rich would drop it as a tag.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"])


class TerminalScreen:
    def __init__(self, markdown: bool) -> None:
        self._console = Console(highlight=False, markup=False, emoji=False)
        self._live = Live(console=self._console, auto_refresh=False, transient=True)
        self._spinner = Spinner("dots", style="cyan")
        self._markdown = markdown
        self._open = ""
        """Text that may still grow, and so is only in the live area."""
        self._thinking = False
        self._after_prose = False
        self._drawn = 0.0

    @property
    def can_redraw(self) -> bool:
        return self._console.is_terminal and not self._console.is_dumb_terminal

    def __enter__(self) -> None:
        self._live.start()

    def __exit__(self, *error: object) -> None:
        self._settle()
        self._live.update(Text(), refresh=True)
        self._live.stop()

    def reply(self, text: str) -> None:
        self._grow(text, thinking=False)

    def thought(self, text: str) -> None:
        self._grow(text, thinking=True)

    def say(self, text: str, style: str | None = None, indent: int = 0) -> None:
        self._settle()
        if self._after_prose:
            self._console.print()
        self._after_prose = False
        line = Text(as_text(text), style or "", overflow="fold")
        self._console.print(Padding.indent(line, indent) if indent else line)

    def aside(self, text: str) -> None:
        self.say(text, "dim")

    def status(self, text: str) -> None:
        if time.monotonic() - self._drawn < REDRAW_SECONDS:
            return
        self._print_finished_blocks()
        self._spinner.text = Text(as_text(text), "dim", no_wrap=True)
        lines = (
            self._console.render_lines(self._render(self._open), pad=False) if self._open else []
        )
        # A live area taller than the terminal could not be erased.
        tail = SegmentLines(lines[-max(self._console.height - 4, 1) :], new_lines=True)
        self._live.update(Group(tail, self._spinner), refresh=True)
        self._drawn = time.monotonic()

    @property
    def _is_markdown(self) -> bool:
        return self._markdown and not self._thinking

    def _grow(self, text: str, *, thinking: bool) -> None:
        if thinking != self._thinking:
            self._settle()
        self._thinking = thinking
        self._open += text

    def _print_finished_blocks(self) -> None:
        if len(self._open) > LONGEST_OPEN_BLOCK or not self._is_markdown:
            finished, newline, rest = self._open.rpartition("\n")
            if newline:
                self._print(finished + newline, rest)
            elif len(rest) > LONGEST_OPEN_BLOCK:
                self._settle()
            return
        # The unfinished line may yet turn out to belong to the block before it.
        lines = self._open.split("\n")
        blocks = _PARSER.parse(as_text("\n".join(lines[:-1])))
        starts = [token.map[0] for token in blocks if token.level == 0 and token.map]
        if len(starts) > 1:
            self._print("\n".join(lines[: starts[-1]]), "\n".join(lines[starts[-1] :]))

    def _settle(self) -> None:
        if self._open:
            self._print(self._open, "")

    def _print(self, finished: str, rest: str) -> None:
        self._open = rest
        self._live.update(self._spinner)
        if self._is_markdown:
            self._console.print()
            self._console.print(self._render(finished))
            self._after_prose = True
        else:
            self._console.print(self._render(finished), soft_wrap=not self._thinking)

    def _render(self, source: str) -> RenderableType:
        text = as_text(source)
        if not self._is_markdown or len(text) > 2 * LONGEST_OPEN_BLOCK:
            return Text(text.removesuffix("\n"), "dim italic" if self._thinking else "")
        document = Markdown("", code_theme="ansi_dark", hyperlinks=False)
        document.parsed = _PARSER.parse(text)
        return document
