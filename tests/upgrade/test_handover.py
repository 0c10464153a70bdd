"""`station restart` from one build to another, under a running agent."""

import shutil

import pytest

from tests.support.builds import BREAKAGES, make_build
from tests.support.world import World

pytestmark = pytest.mark.slow

ASKS = "say('before, '); say(ask()); say(f', after in {os.getpid()}')"


def approve_and_check(world, session, worker, **options):
    world.cli("approve", world.approval()["id"], **options)
    assert world.finish(session)["text"] == f"before, yes, after in {worker}"


def test_an_open_approval_survives_the_deletion_of_the_first_build(world):
    first = make_build(world.root / "first", "0.0.1")
    session = world.start(ASKS, env=first)
    approval, worker = world.approval(), world.show(session)["worker"]
    shutil.rmtree(world.root / "first")

    assert world.json("station", "restart")["version"] != "0.0.1"

    assert (world.approval(), world.show(session)["worker"]) == (approval, worker)
    approve_and_check(world, session, worker["pid"])
    assert world.run("say('new')")["text"] == "new"
    assert not (world.home / "rehearsal").exists()


def test_an_agent_can_upgrade_the_station_that_runs_it(world):
    second = make_build(world.root / "second", "9.0")
    script = f"""
        subprocess.run(["waystation", "station", "restart"], env=os.environ | {second},
                       capture_output=True, check=True)
        say("upgraded")
    """
    run = world.run(script)
    assert run["text"] == "upgraded"
    world.cli("close", run["session"])
    assert world.station().items() >= {"running": True, "version": "9.0", "epoch": 2}.items()


def test_a_station_whose_build_is_gone_carries_on_but_starts_no_worker(world):
    session = world.start(ASKS, env=make_build(world.root / "first", "0.0.1"))
    world.approval()
    shutil.rmtree(world.root / "first")
    approve_and_check(world, session, world.show(session)["worker"]["pid"])
    assert "Run `waystation station restart`" in world.cli("run", "pass", status=1).stderr
    for command in (["doctor"], ["audit", "verify"], ["station", "backup", "copy"], ["gc"]):
        assert "The station failed" not in world.cli(*command, status=None).stderr
    assert "Error" not in world.cli("station", "logs").stdout


def test_a_watcher_whose_build_is_gone_waits_for_the_next_station(world):
    world.cli("station", "start")
    script = "say('a'); touch('ready'); hold('go'); say('b')"
    watcher = world.spawn("run", script, env=make_build(world.root / "first", "0.0.1"))
    assert watcher.stdout.read(1) == "a"
    shutil.rmtree(world.root / "first")
    world.kill_station()
    world.release("go")
    world.cli("station", "start")
    assert (watcher.wait(), watcher.stdout.read().strip()) == (0, "b"), watcher.stderr.read()


@pytest.fixture(scope="module")
def waiting(tmp_path_factory):
    """A station with an open approval, which must still be good after every failed upgrade."""
    world = World(tmp_path_factory.mktemp("waiting"))
    try:
        session = world.start(ASKS)
        world.approval()
        worker = world.show(session)["worker"]["pid"]
        yield world
        approve_and_check(world, session, worker)
    finally:
        world.close()


def check_stays(world, why, **options):
    before = world.station(), world.approval()
    said = world.cli("station", "restart", status=1, **options).stderr
    assert why in said
    assert "The running station carries on." in said
    assert (world.station(), world.approval()) == before
    assert why in world.cli("station", "logs", "-n", 3).stdout
    assert not (world.home / "rehearsal").exists()
    assert not list(world.home.glob("journal.format-*"))


@pytest.mark.parametrize("breakage", BREAKAGES)
def test_the_station_stays_and_says_why_when_the_new_build_has(waiting, tmp_path, breakage):
    appended, why = BREAKAGES[breakage]
    check_stays(waiting, why, env=make_build(tmp_path, "9.0", appended))


def test_the_station_stays_and_says_why_when_the_config_is_broken(waiting):
    waiting.configure(actor="mod = 'x'")
    try:
        check_stays(waiting, "Did you mean `mode`?")
    finally:
        waiting.configure()


def test_a_rehearsal_that_is_killed_leaves_no_copy_of_the_journal(waiting, tmp_path):
    dies = {"station/rehearsal.py": "_start = lambda home, stage: os.kill(os.getpid(), 9)"}
    check_stays(waiting, "It ended with status -9", env=make_build(tmp_path, "9.0", dies))


def test_a_client_of_another_version_says_so_and_works(waiting, tmp_path):
    other = make_build(tmp_path, "9.0")
    for command in (["ls"], ["station", "status", "--json"]):
        assert "and this is 9.0" in waiting.cli(*command, env=other).stderr
    checks = waiting.json("doctor", env=other, status=1)["checks"]
    [problem] = [check for check in checks if check["result"] == "problem"]
    assert "`waystation station restart`" in problem["detail"]


def test_a_client_of_another_protocol_is_refused_but_can_restart_the_station(world):
    other = make_build(world.root / "second", "9.0", {"kernel/wire.py": "PROTOCOL += 1"})
    session = world.run("pass")["session"]
    assert "`waystation station restart`" in world.cli("ls", env=other, status=5).stderr
    assert world.json("station", "restart", env=other)["version"] == "9.0"
    assert [each["id"] for each in world.json("ls", env=other)] == [session]
    assert "runs version 9.0" in world.cli("ls", status=5).stderr


def test_restart_outwaits_a_successor_that_is_slow_to_listen(world):
    slow = """
        def migrate(db, version, path):
            if path.parent.name == "home":
                __import__("time").sleep(4)
            _migrate(db, version, path)
    """
    appended = {
        "engine/migrations.py": f"\n        _migrate = migrate{slow}",
        "client/connection.py": "ANSWER_SECONDS = 3.0",
    }
    world.cli("station", "start")
    second = make_build(world.root / "second", "9.0", appended)
    assert world.json("station", "restart", env=second)["version"] == "9.0"
