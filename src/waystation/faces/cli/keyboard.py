"""Single key presses from the terminal, which is always left as it was found."""

import os
import select
import termios
import tty
from contextlib import suppress
from typing import Any

CTRL_D = "\x04"


class Keyboard:
    def __init__(self, terminal: int) -> None:
        self._terminal = terminal
        self._found: list[Any] | None = None

    @property
    def in_foreground(self) -> bool:
        """A background job that touched the terminal would be stopped."""
        try:
            return os.tcgetpgrp(self._terminal) == os.getpgrp()
        except OSError:  # It is not our controlling terminal, so job control does not apply.
            return True

    def pressed(self) -> str | None:
        """The lone key typed since the last look. Pasted or hasty words are no answer."""
        if not self.in_foreground:
            return None
        try:
            self._take()
            if not select.select([self._terminal], [], [], 0)[0]:
                return None
            typed = os.read(self._terminal, 4096).decode(errors="replace") or CTRL_D
        except (OSError, termios.error):  # The terminal has gone.
            return CTRL_D
        word = typed.strip().lower()
        return word[0] if len(word) == 1 or word in ("yes", "no") else None

    def release(self) -> None:
        if self._found and self.in_foreground:
            with suppress(termios.error):
                termios.tcsetattr(self._terminal, termios.TCSAFLUSH, self._found)
        self._found = None

    def _take(self) -> None:
        """At each look, because a shell puts its own settings back when it stops a job."""
        settings = termios.tcgetattr(self._terminal)
        if settings[tty.LFLAG] & termios.ICANON:
            self._found = self._found or settings
            tty.setcbreak(self._terminal)
