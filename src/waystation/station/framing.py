"""Cutting a stream's bytes into batches of whole lines, each with the cursor after it."""

from dataclasses import dataclass

from waystation.engine.steps import HEAD_BYTES
from waystation.engine.workers import Cursor


@dataclass(frozen=True)
class Batch:
    cursor: Cursor
    lines: list[bytes]
    too_long: bytes | None = None
    """The head of a line that is being skipped."""


class LineFramer:
    def __init__(self, cursor: Cursor, limit: int) -> None:
        self._offset = cursor.offset
        self._skipping = cursor.skipping
        self._limit = limit
        self._partial = bytearray()

    def feed(self, data: bytes) -> list[Batch]:
        """Take the next bytes, which must be no more than the limit."""
        self._offset += len(data)
        batches = []
        first, newline, rest = data.partition(b"\n")
        if not self._skipping:
            self._partial += first
        if len(self._partial) > self._limit:
            # The cursor moves on inside the line, or one larger than the spool could never end.
            inside = Cursor(self._offset - len(newline) - len(rest), skipping=True)
            batches.append(Batch(inside, [], bytes(self._partial[:HEAD_BYTES])))
            self._partial.clear()
            self._skipping = True
        if newline:
            *lines, unfinished = rest.split(b"\n")
            if not self._skipping:
                lines.insert(0, bytes(self._partial))
            self._partial, self._skipping = bytearray(unfinished), False
            batches.append(Batch(Cursor(self._offset - len(unfinished)), lines))
        elif self._skipping and not batches:
            batches.append(Batch(Cursor(self._offset, skipping=True), []))
        return batches

    def finish(self) -> list[Batch]:
        """The last line, if the stream ended without its line end."""
        last, self._partial = bytes(self._partial), bytearray()
        return [Batch(Cursor(self._offset), [last])] if last else []
