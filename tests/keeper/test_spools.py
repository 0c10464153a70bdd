"""A real keeper's output on disk."""

import random

import pytest

from tests.support.world import until
from waystation.keeper import spool

MIB = 1 << 20


def flood(descriptor, size):
    return (
        f"import random; out = open({descriptor}, 'wb');"
        f"out.write(random.Random(1).randbytes({size})); out.flush(); touch('sent'); cat()"
    )


@pytest.mark.parametrize(("stream", "descriptor"), [("stdout", 1), ("stderr", 2)])
def test_at_the_spool_limit_the_worker_is_paused_and_nothing_is_dropped(kept, stream, descriptor):
    kept.start(flood(descriptor, 10 * MIB), spool_limit=MIB)
    link, received = kept.link(), b""
    until(lambda: kept.length(stream) >= MIB)
    for _ in range(200):  # Each answer is one more round in which the keeper could have read on.
        link.write(0, b"")
    assert not (kept.root / "sent").exists()
    while len(received) < 10 * MIB:
        more = until(lambda: kept.output(len(received), stream))  # noqa: B023
        assert len(more) <= MIB + 65536
        received += more
        link.send("release", stream=stream, offset=len(received))
        link.write(0, b"")
    assert received == random.Random(1).randbytes(10 * MIB)


def test_a_release_deletes_only_the_segments_that_lie_wholly_before_it(kept):
    kept.start(flood(1, 9 * MIB))
    until(lambda: kept.length() == 9 * MIB)
    link, path = kept.link(), kept.path / "stdout"
    first, second, third = sorted(int(segment.name) for segment in path.iterdir())
    for offset, kept_from in [(second - 1, first), (second, second), (0, second), (1 << 40, third)]:
        link.send("release", stream="stdout", offset=offset)
        link.write(0, b"")
        assert spool.first_offset(str(path)) == kept_from
        assert kept.output(kept_from) == random.Random(1).randbytes(9 * MIB)[kept_from:]


def test_the_exit_is_recorded_with_all_output_even_when_the_spool_is_full(kept):
    kept.start(
        "os.write(1, b'a' * 10); hold('go');"
        "os.write(1, b'b' * 4000); os.write(2, b'err'); sys.exit(7)",
        spool_limit=10,
    )
    until(lambda: kept.length() == 10)
    (kept.root / "go").touch()
    lengths = {"stdout": 4010, "stderr": 3}
    assert kept.exit().items() >= {"how": "exited", "status": 7, "lengths": lengths}.items()
    assert kept.output() == b"a" * 10 + b"b" * 4000
