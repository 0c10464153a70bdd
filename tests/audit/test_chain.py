"""The hash chain of decisions, and each way of tampering with it."""

import hashlib
import json
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.desk import ask
from tests.support.hooked import Hooked
from waystation.engine.chain import verify

PAGE = Path(__file__).parents[2] / "docs/audit.md"
ENVELOPE = "time phase outcome subject conversation request run trace span parent actor digest hash"


def decide_four(folder):
    with Hooked(folder) as desk:
        desk.open()
        for number in range(4):
            desk.prints(ask(f"q{number}"))
            desk.restart()
    return folder / "journal.db"


def tamper(path, script):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(script)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return decide_four(tmp_path_factory.mktemp("chain"))


@pytest.fixture
def journal(original, tmp_path):
    return Path(shutil.copy(original, tmp_path))


@pytest.mark.parametrize("value", ["'x'", "x'ff00'", "1e999", "7", "CAST(x'ff' AS TEXT)"])
@pytest.mark.parametrize("column", [*ENVELOPE.split(), "payload", "salt", "link"])
def test_an_altered_record_is_named_whatever_was_put_in_it(journal, column, value):
    tamper(journal, f"UPDATE facts SET {column} = {value} WHERE link IN (2, 4)")
    found = verify(journal)
    assert (found.ok, found.record, found.records) == (False, 2, 1)
    what = {"payload": "its payload", "salt": "its payload", "link": "out of place"}
    assert what.get(column, "its envelope") in found.problem


@pytest.mark.parametrize(
    ("script", "record", "problem"),
    [
        ("DELETE FROM facts WHERE link = 1", 1, "Record 1 is missing"),
        ("DELETE FROM facts WHERE link = 3", 3, "Record 3 is missing"),
        ("DELETE FROM facts WHERE link = 4", 4, "Record 4 is missing, at the chain's end"),
        ("DELETE FROM facts", 1, "Record 1 is missing"),
        ("UPDATE facts SET link = NULL WHERE link = 4", 4, "Record 4 is missing"),
        ("UPDATE facts SET run = NULL WHERE link = 3", 3, "its envelope"),
        ("UPDATE facts SET salt = NULL WHERE link = 3", 3, "its payload"),
        ("UPDATE facts SET seq = 900 WHERE link = 4", 4, "its envelope"),
        ("UPDATE facts SET seq = 900 WHERE link = 2", 2, "out of place"),
        ("UPDATE facts SET link = 5 - link WHERE link IN (2, 3)", 2, "out of place"),
        ("ALTER TABLE facts DROP COLUMN salt", 1, "cannot be read"),
        ("DELETE FROM state WHERE name = 'chain'", None, "that the journal noted"),
        ("UPDATE state SET value = x'c1' WHERE name = 'chain'", None, "that the journal noted"),
        ("UPDATE state SET value = 'x' WHERE name = 'chain'", None, "that the journal noted"),
    ],
)
def test_a_missing_or_moved_record_is_named(journal, script, record, problem):
    tamper(journal, script)
    found = verify(journal)
    assert (found.ok, found.record) == (False, record)
    assert problem in found.problem


def test_a_rewritten_chain_is_whole_but_does_not_hold_the_head_that_was_kept(original, tmp_path):
    kept, rewritten = verify(original), decide_four(tmp_path)
    assert (kept.ok, kept.records, verify(original, kept.head).ok) == (True, 4, True)
    assert (verify(rewritten).ok, verify(rewritten, kept.head).ok) == (True, False)


def test_a_decision_names_its_actor_its_rule_and_the_digest_of_the_call(desk):
    desk.raise_phase("tool.call")
    [fact], [decision] = desk.facts("approval.decided"), desk.payloads("approval.decided")
    frozen = json.dumps(decision["call"], sort_keys=True, separators=(",", ":"))
    assert (fact.seal.link, decision["by"], decision["rule"]) == (1, "rule", "shell(make)")
    assert decision["call"]["input"] == {"command": "make"}
    assert decision["digest"] == hashlib.sha256(frozen.encode()).hexdigest()


def test_the_agent_never_has_its_answer_before_the_decision_is_on_disk(world):
    script = """
        import sqlite3
        db = sqlite3.connect(os.environ["WAYSTATION_HOME"] + "/journal.db")
        for _ in range(9):
            ask()
            [[count]] = db.execute("SELECT count(*) FROM facts WHERE phase = 'approval.decided'")
            say(str(count))
    """
    assert world.run(script, "--approve", "all")["text"] == "123456789"


def check_as_the_page_says(export):
    [program] = re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)
    command = [sys.executable, "-I", "-S", "-c", program]
    done = subprocess.run(command, input=export, capture_output=True, text=True, check=False)
    return (done.stdout + done.stderr).strip()


def test_an_export_verifies_by_the_manual_alone_and_both_checks_find_tampering(world):
    script = r"""
        odd = {"n": [1e-7, 1e22, 2**70, -0.0], "s": "你\u2028\x7f\x1b/"}
        ask(rawInput=odd); ask(); ask()
    """
    session = world.run(script, "--approve", "all")["session"]
    kept = world.json("audit", "verify")["head"]
    world.run("ask()", "--session", session)
    whole = world.json("audit", "verify", "--head", kept.upper())
    export = world.cli("audit", "export").stdout
    assert (whole["records"], check_as_the_page_says(export)) == (4, whole["head"])
    after = json.loads(export.splitlines()[2])["seq"]
    assert world.json("audit", "export", "--after", after)["seal"]["link"] == 4
    assert "you gave" in world.cli("audit", "verify", "--head", "f" * 64, status=1).stdout

    tamper(world.home / "journal.db", "UPDATE facts SET payload = x'ff7b0a' WHERE link = 2")
    assert world.cli("audit", "verify", status=1).stdout.startswith("Record 2 (fact")
    export = world.cli("audit", "export").stdout
    assert check_as_the_page_says(export) == "record 2 is altered or missing"
