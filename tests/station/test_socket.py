"""Bad requests harm nobody, deadlines hold, and a client knows which station it talks to."""

import json
import shutil
from contextlib import closing, suppress

import pytest

from tests.support.world import PATIENCE, World
from waystation import Client, Refused, StillRunning, Unreachable
from waystation.contracts.sessions import Cancel
from waystation.home import Home, dial
from waystation.kernel import limits


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with closing(World(tmp_path_factory.mktemp("socket"))) as world:
        world.session = world.start("say(ask())")
        world.approval()
        yield world


def call(**fields):
    return json.dumps({"op": "call", "topic": "sessions.list"} | fields).encode()


def unharmed(world):
    with Client(world.home, autostart=False) as client:
        return (client.station().epoch, client.show(world.session).state) == (1, "waiting")


@pytest.mark.parametrize(
    ("request_line", "told"),
    [
        pytest.param(b"hello?", "not JSON", id="not JSON"),
        pytest.param(b"", "not JSON", id="blank"),
        pytest.param(b'{"op": "\xff"}', "not JSON", id="not UTF-8"),
        pytest.param(b"42", "must be a JSON object", id="not an object"),
        pytest.param(b'{"a":' * 101 + b"1" + b"}" * 101, "deeper than 100", id="one too deep"),
        pytest.param(b"[" * 100_000, "deeper than 100", id="far too deep"),
        pytest.param(b"{}", "no operation None", id="no operation"),
        pytest.param(b'{"op": ["stop"]}', "no operation", id="an operation that is no name"),
        pytest.param(call(topic=7), "topic", id="a wrong type"),
        pytest.param(call(key=""), "key", id="an empty key"),
        pytest.param(call(payload={"session": "\ud800"}), "not Unicode", id="half a character"),
        pytest.param(call(timeout=float("nan")), "timeout", id="a deadline that is no time"),
        pytest.param(call(environment={"A": 1}), "environment", id="a variable that is no text"),
        pytest.param(b'{"op": "facts", "after": 99999999999999999999}', "after", id="a huge seq"),
    ],
)
def test_a_bad_request_is_refused_and_its_connection_goes_on(shared, request_line, told):
    with dial(Home(shared.home).socket, PATIENCE) as line, line.makefile("rb") as frames:
        line.sendall(request_line + b'\n{"op": "status"}\n')
        _, refusal, status = (json.loads(frames.readline()) for _ in range(3))
    assert refusal["error"]["code"] == "invalid"
    assert told in refusal["error"]["message"]
    assert status["result"]["running"]
    assert unharmed(shared)


def test_a_request_past_the_line_limit_is_refused_by_the_station(shared):
    with dial(Home(shared.home).socket, PATIENCE) as line, line.makefile("rb") as frames:
        with suppress(ConnectionError):
            line.sendall(bytes(limits.LINE_BYTES + limits.MIB))
        _, refusal = (json.loads(frames.readline()) for _ in range(2))
    assert refusal["error"]["message"] == "The request is longer than 64 MiB."
    assert unharmed(shared)


def test_a_request_past_the_line_limit_is_refused_by_the_client(shared):
    with Client(shared.home, autostart=False) as client:
        with pytest.raises(Refused, match="longer than 64 MiB"):
            client.run("x" * limits.LINE_BYTES)
        assert len(client.ls()) == 1


def test_clients_that_stall_or_vanish_hold_up_nobody(shared):
    path = Home(shared.home).socket
    with dial(path, PATIENCE) as half, dial(path, PATIENCE) as deaf:
        half.sendall(b'{"op": "stop"}')
        deaf.sendall(b'{"op": "facts"}\n' * 1000)
        assert unharmed(shared)
    assert unharmed(shared)


def test_at_its_deadline_a_command_is_still_running_and_its_key_gets_the_result(world):
    session = world.start("touch('ready'); hold('go')")
    world.reached("ready")
    with Client(world.home, autostart=False) as client:
        with pytest.raises(StillRunning, match="with the key mine"):
            client.send(Cancel(session), key="mine", timeout=0.05)
        with pytest.raises(StillRunning):
            client.wait(session, timeout=0.05)
        world.release("go")
        client.send(Cancel(session), key="mine")
        assert client.show(session).runs[-1].outcome == "cancelled"
    assert [line["method"] for line in world.received()].count("session/cancel") == 1


def test_a_connected_client_refuses_a_station_with_another_identity(world):
    old = world.json("station", "start")["id"]
    with Client(world.home, autostart=False) as client:
        client.ls()
        world.cli("station", "stop")
        (world.home / "journal.db").unlink()
        new = world.json("station", "start")["id"]
        with pytest.raises(Unreachable, match=f"Station {old} has been replaced by {new}"):
            client.run("pass")
    assert world.json("ls") == []


def test_a_connected_client_does_not_make_a_deleted_home_again(world):
    world.cli("station", "start")
    with Client(world.home, autostart=True) as client:
        client.ls()
        world.kill_station()
        shutil.rmtree(world.home)
        with pytest.raises(Unreachable, match="has been deleted"):
            client.ls()
    assert not world.home.exists()
