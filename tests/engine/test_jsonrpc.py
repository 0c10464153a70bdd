"""What the SDK makes of a line that a worker prints."""

import tracemalloc

import pytest

from waystation.sdk.jsonrpc import (
    Error,
    Noise,
    Notification,
    Request,
    Response,
    Unreadable,
    parse,
    unreadable,
)

REPLY = b'{"jsonrpc":"2.0","id":1,"result":2}'
DEEP = "it nests deeper than 100 levels"


@pytest.mark.parametrize(
    ("line", "parsed"),
    [
        (REPLY, [Response(1, 2)]),
        (b" " + REPLY + b"\r", [Response(1, 2)]),
        (b"\x1b]0;{x}\x07" + REPLY, [Noise("\x1b]0;{x}\x07"), Response(1, 2)]),
        (REPLY + b"\x1b[0m", [Response(1, 2), Noise("\x1b[0m")]),
        (b'{"jsonrpc":"2.0","id":1}', [Response(1, None)]),
        (b'{"id":1,"error":"no"}', [Response(1, error=Error(-32603, "no"))]),
        (b'{"id":"a","method":"m"}', [Request("a", "m")]),
        (b'{"id":true,"method":"m"}', [Notification("m")]),
        (b'{"id":1,"result":"a\xff\\ud83d"}', [Response(1, "a\ufffd\ufffd")]),
        (b'{"id":1,"level":"info"}', [Noise('{"id":1,"level":"info"}')]),
        (b"42", [Noise("42")]),
        (b"} {", [Noise("} {")]),
        (b"\xff", [Noise("\\xff")]),
        (b" \r", []),
    ],
)
def test_a_line_is_read_for_what_it_holds(line, parsed):
    assert parse(line) == parsed


@pytest.mark.parametrize("depth", [100, 100_000])
@pytest.mark.parametrize(
    ("shape", "parsed"),
    [
        (b'{"id":7,"method":"m","params":%s}', Unreadable(DEEP, 7, is_request=True)),
        (b'{"method":"m","id":"a/b","params":%s}', Unreadable(DEEP, "a/b", is_request=True)),
        (b'{"params":%s,"method":"m","id":7}', Unreadable(DEEP, 7, is_request=True)),
        (b'{"result":%s,"jsonrpc":"2.0","id":7}', Unreadable(DEEP, 7, is_response=True)),
        (b'{"method":"m","params":{"a":%s,"id":7}}', Unreadable(DEEP, is_request=True)),
    ],
)
def test_a_message_that_nests_too_deep_gives_up_its_own_id(shape, parsed, depth):
    assert parse(shape % (b"[" * depth + b"]" * depth)) == [parsed]


@pytest.mark.parametrize("head", [b"", b"xxx", b'{"id":007,"result":', b'{"id":"\xff","result":'])
def test_a_head_that_is_no_json_gives_nothing_away(head):
    assert unreadable(head, "too long") == Unreadable("too long")


@pytest.mark.parametrize("padding", [b" ", b"\x1b[m"])
def test_a_long_run_of_padding_takes_memory_only_of_its_own_order(padding):
    line = padding * 200_000 + REPLY
    tracemalloc.start()
    try:
        assert parse(line)[-1] == Response(1, 2)
        assert tracemalloc.get_traced_memory()[1] < 10 * len(line)
    finally:
        tracemalloc.stop()
