"""Single key presses from the terminal, which is always left as it was found."""

import os
import select
import signal
import sys
import termios
import tty
from collections.abc import Iterator
from contextlib import contextmanager, suppress


class Keyboard:
    def __init__(self, terminal: int) -> None:
        self._terminal = terminal

    @classmethod
    @contextmanager
    def if_in_foreground(cls) -> Iterator["Keyboard | None"]:
        """None for a background job, which touching the terminal would stop."""
        terminal = sys.stdin.fileno()
        if _in_background(terminal):
            yield None
            return
        before = termios.tcgetattr(terminal)
        handlers = {
            signal.SIGTERM: signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number)),
            # After Ctrl-Z the shell has put its own settings back.
            signal.SIGCONT: signal.signal(signal.SIGCONT, lambda *_: tty.setcbreak(terminal)),
        }
        try:
            tty.setcbreak(terminal)
            yield cls(terminal)
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)
            with suppress(termios.error):  # The terminal may have gone.
                termios.tcsetattr(terminal, termios.TCSAFLUSH, before)

    def pressed(self) -> str | None:
        """The lone key typed since the last look. Pasted or hasty words are no answer."""
        if not select.select([self._terminal], [], [], 0)[0]:
            return None
        typed = os.read(self._terminal, 4096).decode(errors="replace") or "\x04"
        word = typed.strip().lower()
        return word[0] if len(word) == 1 or word in ("yes", "no") else None


def _in_background(terminal: int) -> bool:
    try:
        return os.tcgetpgrp(terminal) != os.getpgrp()
    except OSError:  # It is not our controlling terminal, so job control does not apply.
        return False
