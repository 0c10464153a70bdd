"""`station logs`: the end of the log, and what is added to it, across rotations."""

import os
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress

from waystation.faces.cli.context import Context
from waystation.faces.cli.output import as_text

_POLL_SECONDS = 0.2


def logs(context: Context) -> None:
    path, count = context.home.log, max(context.arguments.lines, 0)
    last: deque[str] = deque(maxlen=count)
    with suppress(FileNotFoundError), open(f"{path}.1", "rb") as older:
        last.extend(map(_text, older))
    lines = _lines(path)
    last.extend(iter(lambda: next(lines), None))
    if not context.arguments.follow:
        context.report(list(last), lambda found: print(as_text("\n".join(found))))
        return
    while True:
        for line in last:
            context.report(line, lambda text: print(as_text(text), flush=True))
        time.sleep(_POLL_SECONDS)
        last = deque(iter(lambda: next(lines), None))


def _lines(path: str) -> Iterator[str | None]:
    """Each whole line for ever, and None whenever there is no more so far."""
    while True:
        with suppress(FileNotFoundError), open(path, "rb") as log:
            while True:
                # Looked at first, so that a file which has been replaced is read to its end.
                replaced = (
                    not os.path.exists(path)
                    or os.stat(path).st_ino != os.fstat(log.fileno()).st_ino
                )
                while (line := log.readline()).endswith(b"\n"):
                    yield _text(line)
                log.seek(-len(line), os.SEEK_CUR)
                if replaced:
                    break
                yield None
        yield None


def _text(line: bytes) -> str:
    return line.decode(errors="replace").rstrip("\n")
