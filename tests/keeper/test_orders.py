"""Whom a real keeper obeys, and what it does with writes and stops."""

from contextlib import suppress

import pytest

from tests.support.world import alive, until
from waystation.keeper import protocol

MEGABYTE = b"x" * (1 << 20)


@pytest.mark.parametrize(
    ("station", "epoch", "reason"),
    [
        pytest.param(
            "ours", 4, "it has seen epoch 7, which is newer than 4", id="before its start"
        ),
        pytest.param("ours", 6, "it has seen epoch 7, which is newer than 6", id="superseded"),
        pytest.param("theirs", 99, "it belongs to station ours", id="another station"),
    ],
)
def test_an_older_epoch_or_another_station_cannot_write_or_stop(kept, station, epoch, reason):
    kept.start("cat()")
    current, stale = kept.link(epoch=7), kept.dial()
    stale.socket.sendall(
        protocol.frame("hello", protocol=1, station=station, epoch=epoch)
        + protocol.frame("write", b"stale", number=1)
        + protocol.frame("stop", grace=0)
    )
    assert stale.receive() == {"kind": "refused", "size": 0, "reason": reason}
    assert stale.receive() is None
    assert current.write(1, b"current") == 1
    current.send("write", b"", number=2)
    assert (kept.exit()["how"], kept.output()) == ("exited", b"current")


def test_a_newer_epoch_cuts_off_the_station_that_is_still_connected(kept):
    kept.start("cat()")
    old = kept.link()
    old.write(1, b"old ")
    old.socket.sendall(protocol.frame("write", b"half of this", number=2)[:-4])
    new = kept.link(epoch=6)
    assert new.hello.items() >= {"kind": "hello", "protocol": 1, "written": 1}.items()
    with suppress(ConnectionError):
        old.socket.sendall(b"this")
    assert old.receive() is None
    new.write(2, b"new")
    new.send("write", b"", number=3)
    assert (kept.exit()["written"], kept.output()) == (3, b"old new")


@pytest.mark.parametrize(
    "greeting",
    [
        pytest.param(protocol.frame("write", b"x", number=1), id="a write with no hello"),
        pytest.param(b"not json\n", id="not JSON"),
        pytest.param(b"42\n", id="not an object"),
        pytest.param(b"[" * 3000 + b"\n", id="too deep"),
        pytest.param(b"x" * 5000, id="too long"),
        pytest.param(protocol.frame("hello", station="ours", epoch="9"), id="a wrong type"),
    ],
)
def test_a_bad_greeting_is_hung_up_on_and_harms_nothing(kept, greeting):
    kept.start("cat()")
    station, stranger = kept.link(), kept.dial()
    stranger.socket.sendall(greeting)
    until(lambda: stranger.receive() is None)
    station.write(1, b"fine")
    station.send("write", b"", number=2)
    assert (kept.exit()["status"], kept.output()) == (0, b"fine")


@pytest.mark.parametrize(
    ("numbers", "acknowledged", "delivered"),
    [
        pytest.param([1, 2, 3], [1, 2, 3], b"123", id="in order"),
        pytest.param([1, 1, 2, 1, 2, 3], [1, 1, 2, 2, 2, 3], b"123", id="repeated"),
        pytest.param([1, 3, 2, 3], [1, 1, 2, 3], b"123", id="too early"),
    ],
)
def test_each_write_number_is_written_once_and_in_order(kept, numbers, acknowledged, delivered):
    kept.start("cat()")
    assert [kept.link().write(number, b"%d" % number) for number in numbers] == acknowledged
    kept.link().send("write", b"", number=4)
    assert (kept.exit()["status"], kept.output()) == (0, delivered)


def test_a_worker_that_does_not_read_blocks_nothing_and_later_gets_it_all(kept):
    kept.start("hold('speak'); os.write(2, b'alive'); hold('read'); print(len(sys.stdin.read()))")
    link = kept.link()
    assert [link.write(number, MEGABYTE) for number in (1, 2, 3)] == [1, 2, 3]
    link.write(4, b"")
    (kept.root / "speak").touch()
    until(lambda: kept.output(stream="stderr") == b"alive")
    assert kept.link(epoch=6).hello["written"] == 4
    (kept.root / "read").touch()
    assert (kept.exit()["status"], kept.output()) == (0, b"3145728\n")


def test_a_stop_overtakes_the_writes_that_are_pending(kept):
    kept.start(
        "signal.signal(signal.SIGTERM, lambda *_: touch('warned')); touch('ready');"
        "hold('warned'); print(len(sys.stdin.read()))"
    )
    kept.reached("ready")
    link = kept.link()
    link.write(1, 4 * MEGABYTE)
    link.send("stop", grace=60)
    assert (kept.exit()["how"], kept.exit()["status"]) == ("stopped", 0)
    assert int(kept.output()) <= len(MEGABYTE)  # No more than the pipe had taken.


@pytest.mark.parametrize(
    ("handler", "grace", "status"),
    [pytest.param("SIG_DFL", 60, -15, id="TERM"), pytest.param("SIG_IGN", 0.1, -9, id="KILL")],
)
def test_a_stop_is_term_and_after_the_grace_kill(kept, handler, grace, status):
    kept.start(f"signal.signal(signal.SIGTERM, signal.{handler}); touch('ready'); hold('never')")
    kept.reached("ready")
    kept.link().send("stop", grace=grace)
    assert (kept.exit()["how"], kept.exit()["status"]) == ("stopped", status)
    assert not alive(kept.pid)


def test_a_write_to_a_worker_that_closed_its_stdin_is_acknowledged(kept):
    kept.start("os.close(0); touch('ready'); hold('go')")
    kept.reached("ready")
    assert kept.link().write(1, MEGABYTE) == 1
    (kept.root / "go").touch()
    assert kept.exit()["status"] == 0
