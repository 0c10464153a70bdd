"""A caller's environment reaches its worker through a private file, and nothing else."""

import json

import pytest

from waystation.kernel.errors import WaystationError
from waystation.sdk import Refused, WorkerSpec

SECRET = "sk-very-secret"


def start(**changes):
    return lambda step: step.start_worker(
        WorkerSpec(["cat"], "/", step.keep_environment(**changes))
    )


def holding_the_secret(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return [path for path in files if SECRET.encode() in path.read_bytes()]


def test_an_environment_is_in_one_private_file_until_it_is_released(
    harness, puppet, other, tmp_path
):
    worker = harness.send(puppet.do(start(add={"MORE": SECRET})), environment={"KEY": SECRET})
    harness.restart()
    assert harness.environment(worker) == {"KEY": SECRET, "MORE": SECRET}
    [file] = holding_the_secret(tmp_path)
    assert (file.parent.name, file.stat().st_mode & 0o777) == ("env", 0o600)

    def release(step):
        step.release_environment(harness.spec(worker).environment)

    with pytest.raises(WaystationError, match="holds no environment"):
        harness.send(other.do(release))
    harness.send(puppet.do(release))
    assert holding_the_secret(tmp_path) == []


def test_an_environment_is_in_no_dead_letter_or_log(harness, puppet, tmp_path, caplog):
    failing = puppet.do(lambda step: start()(step) and step.release_environment("unknown"))
    with pytest.raises(WaystationError):
        harness.send(failing, environment={"KEY": SECRET})
    assert (len(harness.dead_letters), holding_the_secret(tmp_path)) == (1, [])
    assert SECRET not in caplog.text


def test_an_environment_is_no_part_of_what_a_key_stands_for(harness, puppet):
    command = puppet.do(start())
    worker = harness.send(command, key="k", environment={"A": "1"})
    assert harness.send(command, key="k", environment={"A": "2"}) == worker
    assert harness.environment(worker) == {"A": "1"}


def test_variables_are_dropped_added_and_given_defaults(harness, puppet):
    script = start(drop=["GONE"], add={"SET": "new"}, defaults={"JSON": {"a": {"b": 1, "c": 1}}})
    callers = {"GONE": "x", "SET": "old", "ODD": "\udcff", "JSON": '{"a": {"c": 2}}'}
    got = harness.environment(harness.send(puppet.do(script), environment=callers))
    assert json.loads(got.pop("JSON")) == {"a": {"b": 1, "c": 2}}
    assert got == {"SET": "new", "ODD": "\udcff"}
    with pytest.raises(Refused, match="variable JSON is not plain JSON"):
        harness.send(puppet.do(script), environment={"JSON": "{"})
