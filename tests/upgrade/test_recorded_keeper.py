"""A keeper keeps its protocol for life. Each side of a recording is played to today's other."""

import fcntl
import json
import shutil
import socket
from contextlib import closing
from itertools import pairwise

import pytest

from tests.support.frozen import FORMATS, Recording, prepare, thaw
from tests.support.kept import Kept
from tests.support.world import PATIENCE, until
from waystation.home import short_path
from waystation.station.keepers import Authority

SLOT = 4096


def slots(record):
    return [json.loads(record[at : at + SLOT].rstrip(b"\0")) for at in range(0, len(record), SLOT)]


def next_order(orders, connection):
    """Releases and pings come whenever the station sees fit."""
    while True:
        head = json.loads(orders.readline())
        data = orders.read(head.pop("size"))
        if head["kind"] == "release":
            assert set(head) == {"kind", "stream", "offset"}
        elif head["kind"] == "ping":
            connection.sendall(b'{"kind": "pong", "size": 0}\n')
        else:
            return head, data


def play_keeper(entries, connection, grow_spool, before_order):
    with connection, connection.makefile("rb") as orders:
        for entry in entries:
            if entry["from"] == "keeper":
                grow_spool(entry["spool"])
                connection.sendall(entry["frame"])
            elif entry["head"]["kind"] not in ("release", "ping"):
                before_order(entry)
                head, data = next_order(orders, connection)
                expected = {name: value for name, value in entry["head"].items() if name != "size"}
                assert head.pop("protocol", 1) >= expected.pop("protocol", 1)
                assert head == expected
                assert json.loads(data or "{}").get("id") == json.loads(entry["data"] or "{}").get(
                    "id"
                )


@pytest.mark.parametrize("fixture", FORMATS, ids=lambda path: path.name)
def test_todays_station_drives_the_recorded_keeper_and_reads_its_files(fixture, world):
    recording = Recording(fixture)
    entries, answer = recording.since_the_freeze(), recording.select("station", "write")[-2]
    prepare(world)
    thaw(fixture, world.home, world.env)
    folder = shutil.copytree(recording.folder, world.home / "workers" / recording.folder.name)
    segment = folder / "stdout" / recording.segment.name
    segment.write_bytes(recording.stdout[: entries[0]["spool"]])
    (folder / "record").write_bytes(recording.record[: 2 * SLOT] + bytes(SLOT))

    def grow_spool(length):
        with segment.open("ab") as file:
            file.write(recording.stdout[file.tell() : length])

    def act_as_the_user(entry):
        if entry is answer:
            world.cli("approve", approval["id"])
        elif entry["head"]["kind"] == "stop":
            world.finish(approval["session"])
            world.spawn("close", approval["session"])

    with open(folder / "lock", "w") as lock, closing(socket.socket(socket.AF_UNIX)) as listener:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with short_path(str(folder / "control")) as address:
            listener.bind(address)
        listener.listen()
        listener.settimeout(PATIENCE)
        approval = world.approval()
        connection, _ = listener.accept()
        connection.settimeout(PATIENCE)
        play_keeper(entries, connection, grow_spool, act_as_the_user)
        with (folder / "record").open("r+b") as record:
            record.write(recording.record)

    until(lambda: world.show(approval["session"])["state"] == "closed", "the session's end")
    runs = [(run["outcome"], run["text"]) for run in world.show(approval["session"])["runs"]]
    assert runs == [("succeeded", "before é, yes"), ("succeeded", "queued")]


ANSWERS_EACH_LINE = """
signal.signal(signal.SIGTERM, signal.SIG_IGN)
with open("stdin", "wb", buffering=0) as witness:
    for chunk in {chunks!r}:
        witness.write(sys.stdin.buffer.readline())
        os.write(1, chunk)
    witness.write(sys.stdin.buffer.read())
"""


def test_todays_keeper_answers_and_writes_as_the_recorded_one_did(tmp_path, monkeypatch):
    recording = Recording(FORMATS[-1])
    writes, hello = recording.select("station", "write"), recording.entries[0]["head"]
    cuts = [*(write["spool"] for write in writes), len(recording.stdout)]
    chunks = [recording.stdout[start:end] for start, end in pairwise(cuts)]
    monkeypatch.setattr("tests.support.kept.AUTHORITY", Authority(hello["station"], hello["epoch"]))
    link = None
    with closing(Kept(tmp_path)) as kept:
        kept.start(ANSWERS_EACH_LINE.format(chunks=chunks))
        for entry in recording.entries:
            if entry["from"] == "station":
                until(lambda entry=entry: kept.length() >= entry["spool"], "the worker's output")
                if entry["head"]["kind"] == "hello":
                    if link:  # All that the last station sent is taken before the next one speaks.
                        link.send("ping")
                        assert link.receive()["kind"] == "pong"
                    link = kept.dial()
                link.socket.sendall(entry["frame"])
            elif entry["head"]["kind"] != "output":
                assert link.receive() == entry["head"]
        kept.exit()

    assert (tmp_path / "stdin").read_bytes() == b"".join(write["data"] for write in writes)
    assert (kept.path / "stdout" / recording.segment.name).read_bytes() == recording.stdout
    mark, _, exit = slots(recording.record)
    ours = {"keeper_pid": kept.keeper_pid, "marker": f"{hello['station']}:worker"}
    assert slots((kept.path / "record").read_bytes()) == [mark | ours, {"pid": kept.pid}, exit]
