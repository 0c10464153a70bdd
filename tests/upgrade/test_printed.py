"""Every command still prints each field of its `--json` that it ever did, with the same type."""

import argparse
import json
import shutil
from contextlib import closing
from functools import partial

import pytest

from tests.fixtures.lived_in import ASKS, LATER, SPENDS
from tests.support import builtin_world, unity_world
from tests.support.fake_editor import FAILING
from tests.support.fleet import Fleet
from tests.support.manager import Manager
from tests.support.printed import FOLDER, Printed, losses
from tests.support.receiver import Receiver
from tests.support.task_world import Project, prompt
from tests.support.world import ABLE, World, until
from waystation.faces import cli

NO_JSON = {"chat", "tui", "acp", "relay", "serve", "app serve"}
"""They hold a conversation, or serve."""


@pytest.fixture
def printed(request):
    return Printed(request.node.name.removeprefix("test_"))


@pytest.fixture
def do(printed, world):
    return partial(printed.run, world)


def test_no_command_is_left_out():
    held = [f"{name} " for file in FOLDER.iterdir() for name in json.loads(file.read_text())]
    left_out = set()
    for command in cli.commands():
        arguments = cli.declare(argparse.ArgumentParser(), command)
        actions = next((each.choices for each in arguments if each.dest == "action"), [""])
        for name in (f"{command} {action}".strip() for action in actions):
            if not any(each.startswith(f"{name} ") for each in held):
                left_out.add(name)
    assert left_out == NO_JSON


@pytest.mark.parametrize(
    ("today", "lost"),
    [
        ({"id": "text", "runs": [{"cost": "number", "new": "text"}], "more": None}, []),
        ({"id": None, "runs": []}, []),
        ({"runs": [{}]}, ["$.id", "$.runs[].cost"]),
        ({"id": "number", "runs": []}, ["$.id was text, and is number"]),
    ],
)
def test_only_an_addition_passes(today, lost):
    assert list(losses({"id": "text", "runs": [{"cost": "number"}]}, today)) == lost


@pytest.mark.slow
def test_sessions(world, printed, do):
    Project(world, {"a.txt": "one"})
    world.configure(more='[policy]\ndeny = ["shell(rm *)"]')
    script = f"Count\n{SPENDS}; ask('make'); ask('ls -l /'); {ASKS}; write('a.txt', '2'); say('hi')"
    session = do("run --detach", script)["session"]
    do("wait", session, status=3)
    do("approve", do("approvals")[0]["id"], "--forever")
    do("deny", world.approval()["id"])
    do("answer", until(lambda: world.json("questions") and do("questions"))[0]["id"], "Ada")
    world.finish(session)
    for command in ("ls", "ls --all-stations", "show", "search Count", "usage", "events", "diff"):
        do(command)
    for command in ("undo --unnamed", "redo", "export", "export --output=a.md"):
        do(command)
    for command in ("audit verify", "audit export", "policy check make", "view"):
        do(command)
    do("trace", session)
    do("policy forget", do("policy ls")[-1]["id"])
    do("close")
    do("attach", session)
    do("gc --older-than=0")
    do("show nothing", status=1)
    printed.check()


@pytest.mark.slow
def test_carrying(world, printed, do):
    world.env["ACTOR_SETUP"] = ABLE
    first = do("run", "say('one')")["session"]
    do("set", "--mode=plan")
    do("fork", first)
    do("import", "--last")
    do("handoff", first, "--agent=actor", "say('two')")
    parked = world.start("raise Error(429, 'Slow down')")
    until(lambda: world.show(parked)["blocked"], "the rate limit")
    do("resume", parked)
    busy = world.start("touch('begun'); cancelled.wait(); stop = 'cancelled'")
    world.reached("begun")
    do("cancel", busy)
    printed.check()


@pytest.mark.slow
def test_tasks(world, printed, do):
    Project(world, {"a.txt": "one"})
    work = prompt("Count", f"{SPENDS}; write('a.txt', str(len(told)))")
    task = do("task run --detach", work, "--verify=echo fine")["task"]
    do("task wait", task, status=3)
    for action in ("ls", "show", "diff", "logs", "compare"):
        do(f"task {action}", *[task] * (action != "ls"))
    do("task revise", task, "Again", "--comment=a.txt:1:Longer", status=3)
    do("task accept", task)
    failed = do("task run", work, "--verify=false", "--attempts=1", status=1)["task"]
    do("task retry", failed, status=1)
    do("task cancel", world.json("task", "run", work, status=3)["task"])
    printed.check()


@pytest.mark.slow
def test_projects(world, printed, do):
    do("init", "--name=shop", "--yes")
    do("workspace add", "other", world.root / "user")
    do("workspace remove", "other")
    scope = do("workspace scope open", "shop")["id"]
    do("workspace scope renew", scope)
    do("workspace scope release", scope)
    for action in ("ls", "show", "trust"):
        do(f"workspace {action}")

    entry = do("memory add", "Round to even.")["id"]
    entry = do("memory correct", entry, "Round half to even.")["id"]
    entry = do("memory supersede", entry, "Round up.")["id"]
    do("memory show", entry)
    for command in ("memory ls", "memory recall round", "memory stores", "context preview round"):
        do(command)
    do("context show", world.run("pass  # Round it.", status=None)["session"])
    do("memory export")
    lines = (json.dumps({"text": text, "status": "candidate"}) for text in ("Yes.", "No."))
    do("memory import", "-", input="\n".join(lines))
    one, other = (each["id"] for each in world.json("memory", "ls", "--status=candidate"))
    do("memory accept", one)
    do("memory reject", other)
    do("memory forget", entry)
    printed.check()


@pytest.mark.slow
def test_extensions(world, printed, do):
    do("plugin new", "kitchen")
    do("plugin install", shutil.copytree(LATER, world.root / "later"), "--yes")
    do("act later.add", "prompt=Tidy up", "cwd=/")
    for command in ("act", "view later", "call plugins.list", "plugin ls"):
        do(command)
    for action in ("show", "reload", "diagnose", "disable", "enable"):
        do(f"plugin {action}", "later")
    do("plugin revoke", "later", "call:sessions.prompt")
    do("plugin grant", "later", "call:sessions.prompt")
    do("plugin rank", "later", "10")
    do("plugin remove", "later")

    builtin_world.with_keyring(world)
    hook = '[hooks.mine]\nkind = "guard"\nphases = ["tool.call"]\ncommand = ["true"]'
    for words in ("Be quick.", "Be careful."):
        bot = f'model = "anthropic:some"\ninstructions = "{words}"'
        builtin_world.configure(world, None, hook, bot=bot)
        do("agents ls")
    do("policy hooks")
    do("agents versions", "bot")
    do("agents diff", "bot", "1")
    do("agents rollback", "bot", "1")
    do("agents key", "anthropic", input="made up")
    printed.check()


@pytest.mark.slow
def test_station(world, printed, do):
    with closing(Receiver()) as receiver:
        receiver.open()
        receiver.answers = [400, 400]
        world.configure(more=receiver.webhook('phases = ["run.started", "run.ended"]'))
        do("station start")
        world.run("pass")
        until(lambda: len(world.json("outbox")[0]["dead_letters"]) == 2, "the dead letters")
        one, other = (each["id"] for each in do("outbox ls")[0]["dead_letters"])
        do("outbox drop", one)
        do("outbox retry", other)
    for action in ("status", "logs", "restart", "backup copy.db", "stop --all", "restore copy.db"):
        do(f"station {action}")
    do("doctor", status=None)
    for command in ("version", "help", "completion bash", "mcp config claude", "mcp config codex"):
        do(command)
    Manager(world)
    do("station install", "--app")
    do("station uninstall")
    printed.check()


@pytest.mark.slow
def test_devices(world, printed, do):
    with closing(World(world.root / "far")) as far:
        far.cli("station", "start")
        do("link add", "lab", "--home", far.home)
        do("link ls")
        do("link repin", "lab")
        run = do("exec", "--device=lab", "--approve=all", "--", "echo", "hi")["run"]
        do("devices ls")
        do("devices logs", run)
        do("devices wait", run)
        flags = ["--device=lab", "--approve=all", "--", "sleep", "600"]
        do("devices cancel", do("exec --background", *flags)["run"])
        do("link remove", "lab")
    printed.check()


@pytest.mark.real
def test_app(world, printed, do):
    do("app start", "--headless", "--port=0")
    do("app ensure")
    do("app token add", "ci", "--role=operator")
    do("app token ls")
    do("app token remove", "ci")
    do("app pair --url", "https://desk.example.com")
    do("app pair")
    do("app status")
    do("app unpair", "https://desk.example.com")
    do("bundle new", "clock")
    do("bundle install", "clock", "--yes")
    do("bundle ls")
    for action in ("diagnose", "unload", "load", "remove"):
        do(f"bundle {action}", "clock")
    do("bundle restore")
    do("app stop")
    printed.check()


@pytest.mark.real
def test_editor(world, printed, do):
    unity_world.install(unity_world.build_stand_in(world.root), world.root / "user")
    game = unity_world.Game(world.folder)
    game.set("bug")
    do("editor setup", "--yes")
    for action in ("open", "attach", "ls", "status"):
        do(f"editor {action}")
    do("editor test", status=1)
    do("editor logs")
    do("editor screenshot", "--output=shot.png", status=1)
    do("editor build", "--target=StandaloneLinux64", "--output=out/game")
    game.write("Assets/Broken.cs", unity_world.BROKEN)
    do("editor compile", status=1)
    do("editor close")
    game.write("results.xml", FAILING)
    do("editor results", "results.xml", status=1)
    printed.check()


@pytest.mark.real
def test_fleet(tmp_path, printed):
    script = f"""
        if not told:
            ask('make'); ask('make all'); {ASKS}; say('Done without it.')
        write('a.txt', str(len(told)))
    """
    with Fleet(tmp_path, away_seconds=3) as fleet:
        box, do = fleet.station("box"), partial(printed.run, fleet.desk)
        printed.run(box, "fleet join", "--label=gpu", "--name=box")
        printed.run(box, "fleet status")
        task = do("fleet submit", prompt("Count", script), "--repo", fleet.remote, "--review=human")
        id = task["task"]
        for answer, *words in (["approve"], ["deny"], ["answer", "Ada"], ["revise", "Again"]):
            do("fleet wait", id, status=3)
            do(f"fleet {answer}", id, *words)
        until(lambda: len(box.prompts()) == 2, "the second turn")
        do("fleet wait", id, status=3)
        do("fleet diff", id)
        do("fleet accept", id)
        fleet.finish(id)
        do("fleet show", id)
        do("fleet ls")
        do("fleet stations")

        stuck = fleet.submit("Stick", "hold('never')")
        until(lambda: "Stick" in box.prompts(), "the agent")
        box.cli("station", "stop", "--all")
        until(lambda: not box.processes(), "the member's end")
        fleet.await_task(stuck, lambda task: task["away_since"])
        do("fleet forget", "box")
        box.cli("station", "start")
        until(lambda: fleet.desk.fleet("wait", stuck, status=3)["hold"] == "stopped", "its hold")
        do("fleet retry", stuck)
        box.kill_station()
        fleet.await_task(stuck, lambda task: task["away_since"])
        do("fleet move", stuck)
        do("fleet cancel", stuck)
        printed.run(box, "fleet leave", "--force")
    printed.check()
