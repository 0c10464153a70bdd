"""Webhooks from a real station, through kills, outages and the `outbox` command."""

from pathlib import Path

import pytest
import standardwebhooks

from tests.support.files import contents
from tests.support.receiver import HANG, SECRET
from tests.support.world import alive, until


def verified_as_the_manual_says(request):
    page = (Path(__file__).parents[2] / "docs" / "exporters.md").read_text()
    names = {"standardwebhooks": standardwebhooks, "secret": SECRET, "request": request}
    exec(page.split("```python")[1].split("```")[0], names)
    return names["event"]


def consumer(world):
    [found] = world.json("outbox", "ls")
    return found


def test_a_receiver_that_is_down_through_three_kills_gets_every_event_in_order(
    world, receiver_that_is_down
):
    receiver = receiver_that_is_down
    world.configure(more=receiver.webhook())
    session = world.start("ask(); touch('asked'); hold('go')")
    approval = world.approval()
    world.kill_station()
    world.cli("approve", approval["id"])
    world.reached("asked")
    world.kill_station()
    world.release("go")
    world.finish(session)
    world.run("say('again')", "--session", session)
    world.cli("close", session)
    world.kill_station()
    assert consumer(world)["backlog"] == 8
    receiver.open()
    world.cli("outbox", "retry")
    until(lambda: consumer(world)["backlog"] == 0)

    events = list(map(verified_as_the_manual_says, receiver.requests))
    assert [event["type"] for event in events] == [
        "session.opened",
        "run.started",
        "approval.requested",
        "approval.decided",
        "run.ended",
        "run.started",
        "run.ended",
        "session.closed",
    ]
    facts = world.facts(*(event["type"] for event in events))
    assert [event["data"] for event in events] == facts
    ids = [f"{fact['meta']['trace']}-{fact['seq']}" for fact in facts]
    assert [each.headers["webhook-id"] for each in receiver.requests] == ids


def test_a_hung_receiver_holds_up_no_stop_and_no_secret_is_stored(world, receiver):
    more = 'timeout = 3600\nheaders = { X-Key = "hush-header" }'
    world.configure(more=receiver.webhook(more).replace("/hook", "/hush-path"))
    receiver.answers = [500, 400, HANG]
    world.run("say('hi')")
    until(lambda: len(receiver.requests) == 3)
    listed, pid = world.cli("outbox", "ls", "--json").stdout, world.station()["pid"]
    stored = [data for path, data in contents(world.home).items() if "config" not in path.name]
    written = b"".join([listed.encode(), *stored])
    world.cli("station", "stop")
    until(lambda: not alive(pid), "the station's exit")

    assert (receiver.requests[0].path, receiver.requests[0].headers["X-Key"]) == (
        "/hush-path",
        "hush-header",
    )
    assert b"exporters.post" in written
    for secret in ("hush", SECRET.removeprefix("whsec_"), receiver.url):
        assert written.count(secret.encode()) == 0


def test_outbox_shows_resends_and_drops_dead_letters(world, receiver):
    world.configure(more=receiver.webhook('phases = ["run.started", "run.ended"]'))
    receiver.answers = [400, 422]
    world.run("pass")
    until(lambda: consumer(world)["backlog"] == 0)
    first, second = (letter["id"] for letter in consumer(world)["dead_letters"])
    rows = [" ".join(line.split()) for line in world.cli("outbox").stdout.splitlines()]
    assert rows[1] == "hook webhook 0 0 2 The receiver answered 422."
    assert rows[4].startswith(f"{first} hook run.started #")

    assert world.cli("outbox", "drop", first).stdout == f"Dropped {first}.\n"
    world.cli("outbox", "retry", second)
    until(lambda: len(receiver.requests) == 3 and not consumer(world)["dead_letters"])
    types = [each.event["type"] for each in receiver.requests]
    assert types == ["run.started", "run.ended", "run.ended"]


@pytest.mark.parametrize("arguments", [["drop"], ["ls", "x"], ["resend"]])
def test_outbox_refuses_bad_usage(world, arguments):
    assert "outbox" in world.cli("outbox", *arguments, status=2).stderr
