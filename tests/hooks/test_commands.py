"""The hook that runs the user's own command."""

import json

import pytest

from tests.support.world import until

VIEWS = {
    "transformer": {"value"},
    "guard": {"value", "digest"},
    "auditor": {"value", "digest", "outcome", "by"},
    "observer": {"fact"},
}


def command(name, kind, phase, script, more=""):
    argv = json.dumps(["sh", "-c", script])
    return f'[hooks.{name}]\nkind = "{kind}"\nphases = ["{phase}"]\ncommand = {argv}\n{more}\n'


def test_a_guards_exit_status_and_output_decide_the_call(world):
    unreadable = "failed: it printed something other than an object of verdict, reason, value"
    rows = [
        ("true", ""),
        ("""echo '{"verdict": "allow"}'""", ""),
        ("""echo '{"verdict": "deny", "reason": "Not that."}'""", "refused it: Not that"),
        ("echo why >&2; exit 2", "refused it: why"),
        ("exit 1", "refused it: it exited with status 1"),
        ("""echo '{"verdic": "deny"}'""", unreadable),
        (r"printf '\377'", unreadable),
    ]
    cases = " ".join(f"*row{n}*) {script};;" for n, (script, _) in enumerate(rows))
    world.configure(more=command("h", "guard", "tool.call", f'case "$(cat)" in {cases} esac'))
    run = world.run("for n in range(7): say(ask(f'row{n}') + ' ')", "--approve", "all")
    assert run["text"] == "yes yes no no no no no "
    reasons = [fact["payload"]["reason"] for fact in world.facts("approval.decided")]
    assert [each.removeprefix("the guard `h` ") for each in reasons] == [why for _, why in rows]


def test_each_kind_gets_its_own_view_on_stdin(world):
    rewrite = """cat > transformer; echo '{"value": "changed"}'"""
    others = ("guard", "auditor", "observer")
    tables = [command(k, k, "reply", f"cat > {k}.new; mv {k}.new {k}") for k in others]
    world.configure(more="".join(tables) + command("t", "transformer", "reply", rewrite))
    assert world.run("say('hello')")["text"] == "changed"
    until((world.root / "user/observer").exists)
    given = {kind: json.loads((world.root / "user" / kind).read_text()) for kind in VIEWS}
    common = {"kind", "hook", "phase", "session", "run", "agent", "cwd", "timeout", "options"}
    assert {kind: set(fields) ^ common for kind, fields in given.items()} == VIEWS
    assert (given["transformer"]["value"], given["guard"]["value"]) == ("hello", "changed")
    assert given["observer"]["fact"]["payload"]["text"] == "changed"


def test_a_command_that_is_out_during_a_kill_runs_once_and_counts(world):
    script = "echo ran >> log; until [ -e go ]; do sleep 0.02; done"
    world.configure(more=command("h", "guard", "tool.call", script, "timeout = 100"))
    session = world.start("say(ask())", "--approve", "all")
    until((world.root / "user/log").exists)
    world.kill_station()
    (world.root / "user/go").touch()
    assert world.finish(session)["text"] == "yes"
    assert (world.root / "user/log").read_text() == "ran\n"


def test_a_command_that_hangs_denies_and_is_ended(world):
    world.configure(more=command("h", "guard", "prompt", "exec sleep 600", "timeout = 0.5"))
    assert world.run("say('hi')", status=1)["outcome"] == "denied"
    until(lambda: world.station()["workers"] == 0)
    assert "sleep" not in [process.name() for process in world.processes()]


@pytest.mark.parametrize(("kind", "outcome"), [("guard", "denied"), ("transformer", "not_started")])
def test_a_missing_program_stops_the_prompt_and_is_named(world, kind, outcome):
    world.configure(more=f'[hooks.h]\nkind = "{kind}"\nphases = ["prompt"]\ncommand = "nowhere"')
    [run] = world.show(world.run("say('hi')", status=1)["session"])["runs"]
    assert (run["outcome"], "nowhere" in run["reason"]) == (outcome, True)
