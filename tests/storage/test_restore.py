"""Backups, and an older journal put back under live keepers."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.support.storing import RESTORED, prompts, verdicts
from tests.support.world import alive, until
from waystation.engine import chain, copies

pytestmark = pytest.mark.slow


def by_command(world):
    world.cli("station", "backup", "backup.db")


def while_stopped(world):
    world.cli("station", "stop")
    shutil.copy(world.home / "journal.db", world.folder / "backup.db")


def by_sqlite(world):
    """A copy with no mark, from the very epoch that it is put back in."""
    with closing(sqlite3.connect(world.home / "journal.db")) as db:
        db.execute("VACUUM INTO ?", [str(world.folder / "backup.db")])


def restore(world):
    world.kill_station()
    world.cli("station", "restore", "backup.db")


def copy_after_a_stop(world):
    world.cli("station", "stop")
    shutil.copy(world.folder / "backup.db", world.home / "journal.db")


def copy_after_a_kill(world):
    world.kill_station()
    shutil.copy(world.folder / "backup.db", world.home / "journal.db")


def outcomes(world, session):
    world.finish(session, status=None)
    return [run["outcome"] for run in world.show(session)["runs"]]


@pytest.mark.parametrize(
    ("back_up", "put_back"),
    [
        (by_command, restore),
        (by_command, copy_after_a_kill),
        (while_stopped, copy_after_a_stop),
        (by_sqlite, copy_after_a_stop),
    ],
)
def test_an_older_journal_ends_its_runs_indeterminate_and_sends_nothing_twice(
    world, back_up, put_back
):
    idle = world.run("say('idle')")["session"]
    streaming = world.start("say('a'); hold('go'); say('b'); hold('never')")
    asking = world.start("say(ask()); hold('never')")
    queueing = world.start("say('first'); hold('go')")
    world.start("say('second')", "--session", queueing)
    approval = world.approval()
    world.await_text(streaming, "a")
    until(lambda: "say('first'); hold('go')" in prompts(world))
    back_up(world)

    world.release("go")
    world.cli("approve", approval["id"])
    world.await_text(asking, "yes")
    assert world.finish(queueing)["text"] == "second"
    world.cli("close", queueing)  # So no keeper is left to tell of that.
    world.run("say('later')", "--session", idle)
    world.run("say('unknown to the backup')")
    pids = [each["worker"]["pid"] for each in world.json("ls") if each["worker"]]
    sent = prompts(world)
    put_back(world)

    assert world.run("say('at once')", "--session", idle)["text"] == "at once"
    assert [outcomes(world, each) for each in (idle, streaming, asking, queueing)] == [
        ["succeeded", "succeeded"],
        ["indeterminate"],
        ["indeterminate"],
        ["indeterminate", "indeterminate"],
    ]
    until(lambda: not any(map(alive, pids)), "the agents' end")
    assert (world.json("approvals"), world.json("audit", "verify")["ok"]) == ([], True)
    world.kill_station()
    assert world.run("say('on')", "--session", queueing)["text"] == "on"
    assert (prompts(world), verdicts(world)) == ([*sent, "say('at once')", "say('on')"], ["yes"])
    assert (world.home / "station.log").read_text().count(RESTORED) == 1


def test_a_queued_run_is_not_sent_again_when_no_keeper_is_left_to_show_the_copy_is_old(world):
    session = world.start("touch('began'); hold('go')")
    world.start("say('second')", "--session", session)
    world.reached("began")
    by_sqlite(world)
    world.release("go")
    world.finish(session)
    world.cli("close", session)
    copy_after_a_stop(world)
    assert outcomes(world, session) == ["indeterminate", "indeterminate"]
    assert prompts(world).count("say('second')") == 1


def test_backups_under_a_flood_are_sound_and_kills_are_not_taken_for_a_restore(world):
    script = """
        n = 0
        while not os.path.exists('enough'):
            raw(b''.join(say_line(f'{n + i} ') for i in range(50)))
            ask()
            n += 50
    """
    session = world.start(script, "--approve", "all")
    world.await_text(session, "49 ")
    backups = [world.root / f"{number}.db" for number in range(3)]
    for backup in backups:
        assert world.json("station", "backup", backup)["bytes"] == backup.stat().st_size
        world.kill_station()
    world.release("enough")
    numbers = world.finish(session)["text"].split()
    assert numbers == list(map(str, range(len(numbers))))
    assert RESTORED not in (world.home / "station.log").read_text()
    for backup in backups:
        assert (copies.damage(backup), backup.stat().st_mode & 0o777) == ([], 0o600)
        found = chain.verify(backup)
        assert (found.ok, chain.verify(world.home / "journal.db", found.head).ok) == (True, True)


def test_a_backup_or_restore_that_cannot_be_done_changes_nothing(world):
    session = world.run("say('kept')")["session"]
    by_command(world)
    (world.folder / "notes").write_text("not a journal, " * 100)
    (world.folder / "empty").touch()
    shutil.copy(world.folder / "backup.db", world.folder / "newer.db")
    with closing(sqlite3.connect(world.folder / "newer.db")) as db:
        db.execute("PRAGMA user_version = 999")

    def refused(*arguments):
        done = world.cli("station", *arguments, status=None)
        assert done.returncode
        return done.stderr

    assert "exists already" in refused("backup", "notes")
    assert "could not be written" in refused("backup", "no/such/folder.db")
    assert "station stop" in refused("restore", "backup.db")
    world.cli("station", "stop")
    files = {file: file.read_bytes() for file in world.home.glob("journal*")}
    assert "no sound journal" in refused("restore", "notes")
    assert "no sound journal" in refused("restore", "empty")
    assert "no file" in refused("restore", "missing")
    assert "newer.db has format 999" in refused("restore", "newer.db")
    assert {file: file.read_bytes() for file in world.home.glob("journal*")} == files
    assert alive(world.show(session)["worker"]["pid"])
