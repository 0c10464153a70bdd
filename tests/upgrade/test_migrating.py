"""A station that meets a journal of another format."""

import sqlite3
from contextlib import closing

import pytest

from tests.support.builds import make_build, migration
from tests.support.world import until
from waystation.engine.migrations import MIGRATIONS

pytestmark = pytest.mark.slow

TODAY = len(MIGRATIONS)


def dump(journal):
    with closing(sqlite3.connect(journal)) as db:
        return db.execute("PRAGMA user_version").fetchone()[0], list(db.iterdump())


def test_an_upgrade_keeps_a_copy_that_the_old_release_can_go_back_to(world):
    second = make_build(world.root / "second", "9.0", migration("CREATE TABLE extra (n)"))
    session = world.start("say(ask())")
    approval = world.approval()
    assert world.json("station", "restart", env=second)["version"] == "9.0"
    world.cli("approve", approval["id"])
    assert world.finish(session)["text"] == "yes"
    journal, copy = world.home / "journal.db", world.home / f"journal.format-{TODAY}.db"
    assert (dump(journal)[0], dump(copy)[0]) == (TODAY + 1, TODAY)
    assert copy.stat().st_mode & 0o777 == 0o600

    assert f"has format {TODAY + 1}" in world.cli("station", "restart", status=1).stderr
    assert world.station()["version"] == "9.0"
    world.cli("station", "stop")
    before = journal.read_bytes()
    assert "Install a newer Waystation." in world.cli("ls", status=5).stderr
    assert journal.read_bytes() == before

    world.cli("station", "restore", copy)
    until(lambda: not world.json("approvals"), "the copy's approval to be withdrawn")
    assert world.finish(session, status=4)["outcome"] == "indeterminate"


def test_a_failed_migration_leaves_the_journal_to_the_old_release(world):
    failing = migration("DELETE FROM state", "INSERT INTO nowhere VALUES (1)")
    second = make_build(world.root / "second", "9.0", failing)
    session = world.start("say(ask())")
    approval = world.approval()
    world.cli("station", "stop")
    before = dump(world.home / "journal.db")

    said = world.cli("station", "start", env=second, status=5).stderr

    assert "no such table: nowhere. It is as it was." in said
    assert dump(world.home / "journal.db") == before
    world.cli("approve", approval["id"])
    assert world.finish(session)["text"] == "yes"
