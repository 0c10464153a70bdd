"""The station's log."""

import stat

import pytest

from tests.support.builds import add_plugin
from tests.support.world import until

KEY = "sk-ant-" + "a1" * 20

NOISY = f"""
    import logging, sys
    from waystation.sdk import Command, Plugin

    logging.root.handlers[0].maxBytes = 20_000
    plugin = Plugin("extra")

    class Log(Command[None]):
        topic = "extra.log"
        first: int
        last: int

    class Leak(Command[None]):
        topic = "extra.leak"

    @plugin.handles(Log)
    def log(step, ask):
        for number in range(ask.first, ask.last + 1):
            logging.info("%s line %s", "." * 950, number)

    @plugin.handles(Leak)
    def leak(step, ask):
        print("printed {KEY}", file=sys.stderr)
        logging.info("logged {KEY} from \\udce9")
        raise ValueError("raised {KEY}")
"""


@pytest.fixture
def noisy(world):
    world.cli("station", "start", env=add_plugin(world.root / "site", NOISY))
    return world


def log(world, first, last):
    world.cli("call", "extra.log", f'{{"first": {first}, "last": {last}}}')


def numbers(lines):
    return [int(line.split()[-1]) for line in lines if ". line " in line]


def test_the_log_outlasts_stations_and_needs_none_to_be_read(world):
    assert world.cli("station", "logs").stdout == ""
    world.cli("station", "start")
    world.kill_station()
    world.cli("station", "start")
    world.cli("station", "stop")
    text = world.cli("station", "logs").stdout
    assert all(each in text for each in ("up: epoch 1", "up: epoch 2", "has stopped"))
    assert not world.station()["running"]


def test_the_log_rotates_into_four_private_files_that_read_as_one(noisy):
    log(noisy, 1, 200)
    files = sorted(noisy.home.glob("station.log*"))
    assert [file.name[len("station.log") :] for file in files] == ["", ".1", ".2", ".3"]
    assert {stat.S_IMODE(file.stat().st_mode) for file in files} == {0o600}
    assert max(file.stat().st_size for file in files) <= 20_000
    assert numbers(noisy.json("station", "logs", "-n", 55)) == list(range(146, 201))
    noisy.cli("call", "extra.leak", "{}", status=1)
    assert "printed" in noisy.cli("station", "logs", "-n", 30).stdout  # Stderr has moved on too.


def test_following_misses_and_repeats_nothing_across_rotations(noisy):
    followed = noisy.root / "followed"
    with followed.open("w") as output:
        noisy.spawn("station", "logs", "-f", stdout=output)
    until(followed.read_text, "the first line")
    for last in (15, 30, 45):
        log(noisy, last - 14, last)
        until(lambda last=last: f"line {last}\n" in followed.read_text(), f"line {last}")
    assert (noisy.home / "station.log.2").exists()
    assert numbers(followed.read_text().splitlines()) == list(range(1, 46))


def test_the_log_holds_no_key_prompt_or_environment(noisy):
    noisy.run("say(os.environ['PLAIN']); os._exit(3)", env={"PLAIN": "shapeless"}, status=1)
    noisy.cli("call", "extra.leak", "{}", status=1)
    text = (noisy.home / "station.log").read_text()
    assert all(f"{how} [redacted]" in text for how in ("printed", "logged", "raised"))
    assert not any(secret in text for secret in (KEY, "shapeless", "os.environ"))
