"""Lines come out the same however the bytes are cut, and wherever reading is resumed."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from waystation.engine.workers import Cursor
from waystation.station.framing import LineFramer

LIMIT = 8
SKIPPED = "skipped"

lines = st.lists(st.binary(max_size=3 * LIMIT).map(lambda line: line.replace(b"\n", b"\r")))
cuts = st.lists(st.integers(1, LIMIT), min_size=1)


def frame(stream, sizes, cursor):
    framer, offset, batches = LineFramer(cursor, LIMIT), cursor.offset, []
    while offset < len(stream):
        size, *rest = sizes
        batches += framer.feed(stream[offset : offset + size])
        offset, sizes = offset + size, [*rest, size]
    return batches + framer.finish()


def told(batches):
    return [item for batch in batches for item in ([SKIPPED] if batch.too_long else batch.lines)]


@pytest.mark.parametrize(
    ("stream", "expected"),
    [
        pytest.param(b"a\n\nb\r\n", [b"a", b"", b"b\r"], id="blank lines and CR are kept"),
        pytest.param(b"a\nb", [b"a", b"b"], id="the last line needs no end"),
        pytest.param(b"12345678\n", [b"12345678"], id="at the limit"),
        pytest.param(b"123456789\nb\n", [SKIPPED, b"b"], id="one past the limit"),
        pytest.param(b"a\n" + b"x" * 50, [b"a", SKIPPED], id="too long and never ended"),
    ],
)
@pytest.mark.parametrize("size", [1, LIMIT])
def test_a_stream_is_cut_into_lines_within_the_limit(stream, expected, size):
    assert told(frame(stream, [size], Cursor())) == expected


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(lines, cuts, cuts)
def test_any_cut_and_a_resume_from_any_cursor_give_each_line_once(lines, before, after):
    stream = b"\n".join(lines)
    whole = lines[:-1] if lines[-1:] == [b""] else lines
    expected = [SKIPPED if len(line) > LIMIT else line for line in whole]
    batches = frame(stream, before, Cursor())
    assert told(batches) == expected
    for done, batch in enumerate(batches, 1):
        assert told(batches[:done]) + told(frame(stream, after, batch.cursor)) == expected


def test_the_cursor_moves_on_inside_an_endless_line_so_its_spool_can_be_released():
    assert frame(b"x" * 100, [5], Cursor())[-1].cursor == Cursor(100, skipping=True)
