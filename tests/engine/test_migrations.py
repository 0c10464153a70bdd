"""A journal is upgraded whole, or left as it was."""

import sqlite3
from contextlib import closing

import pytest

from tests.support.puppet import NUMBERS, Saw, seen
from waystation.engine import migrations
from waystation.sdk import Harness, Refused

TODAY = list(migrations.MIGRATIONS)
ADD = ["CREATE TABLE extra (n)", "INSERT INTO extra VALUES (1)"]


@pytest.fixture
def journal(tmp_path, puppet):
    def fill(step):
        step.state[NUMBERS]["a"] = 1
        step.record(Saw("old"))

    with Harness(tmp_path, puppet.plugin) as harness:
        harness.send(puppet.do(fill))
    return tmp_path / "journal.db"


def sql(journal, statement):
    with closing(sqlite3.connect(journal, isolation_level=None)) as db:
        return db.execute(statement).fetchall()


def test_an_upgrade_runs_once_and_keeps_what_was_there(journal, puppet, monkeypatch):
    identity = sql(journal, "SELECT * FROM identity")
    monkeypatch.setattr(migrations, "MIGRATIONS", [*TODAY, ADD, ["UPDATE extra SET n = n + 1"]])
    with Harness(journal.parent, puppet.plugin) as harness:
        harness.restart()
        assert (harness.send(puppet.numbers()), seen(harness)) == ({"a": 1}, ["old"])
    assert sql(journal, "SELECT * FROM extra") == [(2,)]
    assert sql(journal, "SELECT * FROM identity") == identity


def test_a_failed_upgrade_leaves_the_journal_as_it_was(journal, puppet, monkeypatch):
    before = journal.read_bytes()
    broken = ["DELETE FROM facts", "INSERT INTO nowhere VALUES (1)"]
    monkeypatch.setattr(migrations, "MIGRATIONS", [*TODAY, ADD, broken])
    with pytest.raises(Refused, match="no such table: nowhere"):
        Harness(journal.parent, puppet.plugin)
    assert journal.read_bytes() == before


def test_a_newer_journal_is_refused_untouched(journal, puppet):
    sql(journal, "PRAGMA user_version = 999")
    sql(journal, "PRAGMA journal_mode = DELETE")
    before = journal.read_bytes()
    with pytest.raises(Refused, match=r"format 999.*Install a newer"):
        Harness(journal.parent, puppet.plugin)
    assert journal.read_bytes() == before


def test_a_file_that_is_no_journal_is_refused_untouched(tmp_path, puppet):
    (tmp_path / "journal.db").write_text("my notes\n" * 100)
    with pytest.raises(sqlite3.DatabaseError, match="not a database"):
        Harness(tmp_path, puppet.plugin)
    assert (tmp_path / "journal.db").read_text() == "my notes\n" * 100
