"""After a reboot, the very first command already sees what has ended."""

import pytest

from tests.support.mishaps import frozen, kill


@pytest.fixture
def rebooted(world):
    """A session whose approval was open when everything died, and that approval."""
    session = world.run("ask('make')", status=3)["session"]
    approval, worker = world.approval()["id"], world.show(session)["worker"]
    pids = [world.station()["pid"], worker["keeper_pid"], worker["pid"]]
    with frozen(*pids):
        kill(*pids)
    return session, approval


def test_a_dead_agents_approval_cannot_be_approved(world, rebooted):
    refusal = world.cli("approve", rebooted[1], "--forever", status=1).stderr
    assert "already withdrawn" in refusal
    assert world.json("policy", "ls") == []


def test_a_wait_does_not_say_that_the_run_goes_on(world, rebooted):
    assert world.json("wait", rebooted[0], status=4)["worker"] is None
