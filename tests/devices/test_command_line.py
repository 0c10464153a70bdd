"""`exec` and `devices`, between two real stations on this machine."""

import json
import shutil
from contextlib import closing

import msgspec
import pytest

from tests.support.outpost import approved
from tests.support.terminal import Terminal
from tests.support.world import alive, until
from waystation.contracts.devices import Order
from waystation.faces.acp.updates import call_of

pytestmark = pytest.mark.slow

LAB = ("exec", "--device", "lab")
APPROVED = (*LAB, "--approve", "all")
TREE = "setsid sleep 600 & echo $!; wait"


@pytest.fixture
def lab(world, far):
    far.configure(more='[policy]\ndeny = ["shell(rm -rf *)"]\nask = ["shell(date)"]')
    world.cli("link", "add", "lab", "--home", far.home)
    return far


def exec_(world, *words, **options):
    flags, command = words[: words.index("--")], words[words.index("--") :]
    return json.loads(world.cli(*flags, "--json", *command, **options).stdout)


def test_exec_gives_the_very_bytes_the_real_status_and_the_contracts_exit(world, lab):
    script = r"printf 'a\377'; head -c 3000000 /dev/zero; echo $MY_KEY$PWD >&2; exit 7"
    done = world.cli(*APPROVED, "--", "sh", "-c", script, env={"MY_KEY": "k"}, text=False, status=1)
    assert done.stdout == b"a\xff" + bytes(3_000_000)
    assert done.stderr.decode().startswith(f"{world.folder}\nRun ")
    assert world.json("devices")[0]["status"] == 7

    run = exec_(world, "exec", "--device", "local", "--approve", "all", "--", "echo", "$a; b")
    assert [run[each] for each in ("outcome", "status", "output")] == ["succeeded", 0, "$a; b\n"]
    assert world.cli("devices", "logs", run["run"], "--offset=1", "--limit=2").stdout == "a;"
    assert exec_(world, *APPROVED, "--", "rm", "-rf", "x", status=1)["outcome"] == "denied"

    asked = world.cli(*LAB, "--key=k", "--", "date", status=3)
    assert f"waystation approve {world.approval()['id']}" in asked.stderr
    in_an_editor = call_of(world.approval())
    assert in_an_editor["title"] == "on lab: date"
    listed, drawn = world.cli("approvals").stdout, world.cli("view", "approvals").stdout
    for shown in (listed, drawn, str(in_an_editor["content"])):
        assert f"Runs on: lab, the station {lab.station()['id']}" in shown
        assert "Stopped after: 3,600 s, or 100,000,000 bytes of output" in shown
        assert "max_output" not in shown
    world.cli("approve")
    id = lab.approval()["id"]
    assert "Runs on: this station, for another one" in lab.cli("approvals").stdout
    asked = world.cli(*LAB, "--key=k", "--", "date", status=3)
    assert f"`waystation approve {id} --station lab`" in asked.stderr
    world.cli("approve", id, "--station", "lab")
    assert until(lambda: exec_(world, *LAB, "--key=k", "--", "date", status=None)["outcome"])
    assert [each["outcome"] for each in lab.json("devices")] == ["failed", "denied", "succeeded"]


def test_a_run_that_has_ended_still_gives_its_id_and_says_if_its_log_is_gone(world):
    echo = (
        "exec",
        "--device=local",
        "--approve=all",
        "--key=k",
        "--background",
        "--",
        "echo",
        "hi",
    )
    run = world.cli(*echo).stdout.strip()
    assert world.cli("devices", "wait", run).stdout == "hi\n"
    assert world.cli(*echo).stdout == f"{run}\n"
    world.configure(more="[plugins.devices]\nkeep_days = 0")
    until(lambda: world.json("devices")[0]["log_expired"])
    assert "no longer kept, from byte 0 on" in world.cli("devices", "wait", run).stderr


def test_at_a_terminal_it_asks_shows_text_and_ctrl_c_ends_the_remote_tree(world, lab):
    with closing(Terminal(world, *LAB, "--", "sh", "-c", rf"printf '\033[2J\n'; {TREE}")) as screen:
        screen.expect("A run on lab needs approval")
        screen.expect("Allow it? [y/n]")
        screen.type("y")
        pid = int(until(lambda: screen.lines()[-1].isdigit() and screen.lines()[-1]))
        screen.type("\x03")
        lines = screen.finish(status=1)
    assert r"\x1b[2J" in lines
    assert (lines[-1].endswith("cancelled. It was cancelled."), alive(pid)) == (True, False)


def test_a_stopped_device_leaves_a_run_stale_and_a_replaced_one_is_sent_nothing(world, lab):
    run = world.cli(*APPROVED, "--background", "--", "sh", "-c", TREE).stdout.strip()
    pid = int(until(lambda: world.cli("devices", "logs").stdout))
    lab.cli("station", "stop")
    until(lambda: world.json("devices")[0]["stale"])
    assert f"Run {run} is stale" in world.cli("doctor", status=1).stdout
    assert (world.json("devices", "cancel")["outcome"], alive(pid)) == (None, True)

    lab.cli("station", "start")
    assert world.json("devices", "wait", run, status=1)["outcome"] == "cancelled"
    assert not alive(pid)

    lab.cli("station", "stop", "--all")
    shutil.rmtree(lab.home)
    lab.cli("station", "start")
    assert exec_(world, *APPROVED, "--", "true", status=5)["outcome"] == "not_started"
    assert lab.json("devices") == []


def test_an_agent_cannot_send_the_device_an_order_itself(world, lab):
    identity = lab.station()["id"]
    limits = {"timeout": 60.0, "max_output": 99, "cwd": str(lab.folder)}
    order = Order(run="0" * 12, device="lab", identity=identity, command=["true"], **limits)
    dispatch = ["call", "devices.dispatch", msgspec.json.encode(approved(order)).decode()]
    run = world.run(f"""
        for words in [{dispatch!r}, ["exec", "--device=local", "--approve=all", "--", "true"]]:
            tried = ["waystation", "--station", "lab", *words]
            say(subprocess.run(tried, capture_output=True, text=True).stderr)
    """)
    assert (run["text"].count("is for the user"), lab.json("devices")) == (2, [])

    world.cli("--station", "lab", *dispatch)
    assert len(lab.json("devices")) == 1
