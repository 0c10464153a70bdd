"""The test plays the service manager: it starts `serve --service` again each time that it ends."""

import os
import signal
import sys

import pytest

from tests.support.builds import add_plugin
from tests.support.world import until

pytestmark = pytest.mark.slow


def hurried(setup):
    """The command line, after a change to one of its limits."""
    return [sys.executable, "-c", f"{setup}\nfrom waystation.__main__ import main\nmain()"]


PRINTS_ITS_WAITS = hurried(
    "import types, waystation.station.crashes as c; c.time = types.SimpleNamespace(sleep=print)"
)


def serve(world, **options):
    service = world.spawn("serve", "--service", **options)
    until(lambda: world.station()["pid"] == service.pid, "the service's station")
    return service


def service_check(world):
    checks = world.json("doctor", status=None)["checks"]
    return next(check for check in checks if check["name"] == "service")


def test_the_service_backs_off_then_gives_up_and_that_is_reported(world):
    session, waits = world.start("hold('go'); say('done')"), []
    world.cli("station", "stop")
    for life in range(6):
        service = serve(world, program=PRINTS_ITS_WAITS, env={"PYTHONUNBUFFERED": "1"})
        if life == 5:
            assert service_check(world)["result"] == "note"  # It may yet prove healthy.
        service.kill()
        waits.append(service.communicate()[0].strip())
    assert waits == ["", "", "1", "2", "4", "8"]

    world.cli("serve", "--service", status=78)
    assert world.json("station", "status")["crash_loop"] is True
    assert "kept crashing, and gave up" in world.cli("station", "status").stdout
    assert "so the service gives up" in world.cli("station", "logs").stdout
    assert "`waystation station install` again" in service_check(world)["detail"]

    world.release("go")
    assert world.finish(session)["text"] == "done"
    world.cli("station", "stop")  # A station that was started by hand has not mended the service.
    assert world.json("station", "status")["crash_loop"] is True
    serve(world)
    assert world.json("station", "status")["crash_loop"] is False


def test_a_station_that_stays_up_or_stops_cleanly_is_forgiven(world):
    starts = world.home / "starts"
    starts.write_text("1")
    service = serve(world)
    assert starts.read_text() == "2"
    service.terminate()
    assert (service.wait(), starts.exists()) == (0, False)
    serve(world, program=hurried("import waystation.station.crashes as c; c.HEALTHY_SECONDS = 0"))
    until(lambda: not starts.exists(), "forgiveness")


def test_a_start_that_fails_is_counted_and_logged(world):
    (world.home / "journal.db").write_text("no journal" * 100)
    world.cli("serve", "--service", status=1)
    assert (world.home / "starts").read_text() == "1"
    assert "the station cannot run" in world.cli("station", "logs").stdout


@pytest.mark.parametrize(
    ("ending", "status"),
    [
        pytest.param(signal.SIGTERM, 0, id="a stop stays a stop"),
        pytest.param(signal.SIGKILL, 75, id="after a crash it has the manager start it afresh"),
    ],
)
def test_the_service_stands_by_while_another_station_holds_the_lock(world, ending, status):
    pid = world.json("station", "start")["pid"]
    service = world.spawn("serve", "--service")
    assert "Standing by" in service.stderr.readline()
    assert (world.station()["pid"], service.poll()) == (pid, None)
    os.kill(pid, ending)
    assert service.wait() == status
    assert not (world.home / "starts").exists()


def test_a_restart_keeps_the_pid_that_the_manager_watches(world):
    service = serve(world)
    assert world.json("station", "restart").items() >= {"pid": service.pid, "epoch": 2}.items()


DIES_WHEN_TOLD = """
    import os, threading, time
    from waystation.sdk import Plugin

    plugin = Plugin("extra")

    def die():
        while not os.path.exists(os.environ["DOOM"]):
            time.sleep(0.01)
        time.sleep(0.3)  # Long enough to answer.
        os._exit(9)

    threading.Thread(target=die, daemon=True).start()
"""


def test_a_watching_client_does_not_restart_a_crashing_station_for_ever(world):
    env = add_plugin(world.root / "site", DIES_WHEN_TOLD) | {"DOOM": str(world.folder / "doom")}
    session = world.start("hold('go'); say('done')", env=env)
    program = hurried("import waystation.client.connection as c; c.CRASH_LOOP = 3")
    world.release("doom")
    said = world.cli("wait", session, program=program, env=env, status=5).stderr
    assert "The station keeps crashing" in said
    world.release("go")
    assert world.finish(session)["text"] == "done"
