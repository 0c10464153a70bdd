"""The contract of the commands that work with sessions: JSON shapes and exit statuses."""

import json
import signal

import pytest


def test_run_show_and_ls_have_the_contracts_fields(shared):
    result = shared.json("run", "say('a '); say('b')")
    assert (result["outcome"], result["text"]) == ("succeeded", "a b")
    summary = {"id": result["session"], "agent": "actor", "cwd": str(shared.folder)}
    summary["state"] = "idle"
    shown = shared.show(result["session"])
    assert shown.items() >= summary.items()
    assert shared.json("ls")[-1].items() >= summary.items()
    assert set(shown["worker"]) == {"pid", "keeper_pid"}
    [run] = shown["runs"]
    expected = {"id": result["run"], "prompt": "say('a '); say('b')", "text": "a b"}
    assert run.items() >= (expected | {"outcome": "succeeded"}).items()


@pytest.mark.parametrize(
    ("script", "flags", "outcome", "status"),
    [
        ("pass", [], "succeeded", 0),
        ("assert ask() == 'yes'", ["--approve", "all"], "succeeded", 0),
        ("raise Error(1, 'no')", [], "failed", 1),
        ("ask(); stop = 'cancelled'", ["--approve", "none"], "denied", 1),
        ("os.kill(os.getppid(), 9); hold('never')", [], "indeterminate", 4),
    ],
)
def test_run_and_wait_exit_by_the_outcome(shared, script, flags, outcome, status):
    result = shared.run(script, *flags, status=status)
    assert result["outcome"] == outcome
    assert shared.finish(result["session"], status=status)["outcome"] == outcome


@pytest.mark.parametrize(("verb", "answer"), [("approve", "yes"), ("deny", "no")])
def test_with_no_terminal_an_approval_exits_3_and_the_run_goes_on(shared, verb, answer):
    result = shared.run("say(ask('make'))", status=3)
    assert result["outcome"] is None
    assert shared.json("wait", result["session"], status=3)["state"] == "waiting"
    approval = shared.approval()
    expected = {"session": result["session"], "title": "make", "input": {"command": "make"}}
    assert approval.items() >= expected.items()
    shared.cli(verb, approval["id"], "--digest", "another", status=1)
    decision = shared.json(verb, approval["id"][:8], "--digest", approval["digest"])
    assert (decision["id"], decision["allowed"]) == (approval["id"], verb == "approve")
    assert shared.finish(result["session"])["text"] == answer


def test_approve_stays_with_the_session(shared):
    session = shared.run("pass", "--approve", "all")["session"]
    assert shared.run("say(ask())", "--session", session[:8])["text"] == "yes"


def test_a_prompt_to_a_busy_session_queues_and_wait_can_run_out(shared):
    first = shared.run("hold('queued'); say('1')", "--detach")
    assert set(first) == {"session", "run"}
    shared.start("say('2')", "--session", first["session"])
    waited = shared.json("wait", first["session"], "--timeout", "0.05", status=3)
    assert (waited["state"], [run["outcome"] for run in waited["runs"]]) == ("running", [None] * 2)
    shared.release("queued")
    assert [run["text"] for run in shared.json("wait", first["session"])["runs"]] == ["1", "2"]


def test_the_same_key_is_the_same_run_and_refuses_another_prompt(shared):
    script = "open('keyed', 'a').write('x'); say('done')"
    assert shared.run(script, "--key", "k") == shared.run(script, "--key", "k")
    assert (shared.folder / "keyed").read_text() == "x"
    assert shared.run("pass", "--key", "k", status=1)["error"]["code"] == "conflict"


def test_cwd_is_relative_to_the_caller(shared):
    (shared.folder / "sub é").mkdir()
    assert shared.run("say(os.getcwd())", "--cwd", "sub é")["text"] == f"{shared.folder}/sub é"


def test_cancel_ends_the_run_and_close_the_session(shared):
    session = shared.start("touch('begun'); cancelled.wait(); stop = 'cancelled'")
    shared.reached("begun")
    cancelled = shared.json("cancel", session[:8])
    assert (cancelled["state"], cancelled["runs"][0]["outcome"]) == ("idle", "cancelled")
    closed = shared.json("close", session[:8])
    assert (closed["state"], closed["worker"]) == ("closed", None)
    assert "is closed" in shared.cli("run", "pass", "--session", session, status=1).stderr


@pytest.mark.parametrize(
    "command", ["show", "wait", "attach", "cancel", "close", "approve", "events --session"]
)
def test_an_unknown_id_is_refused_by_name(shared, command):
    result = shared.cli(*command.split(), "nosuch", "--json", status=1)
    assert "nosuch" in result.stderr
    assert json.loads(result.stdout)["error"]["code"] == "not_found"


def test_an_empty_id_from_an_unset_variable_names_no_session(world):
    session = world.run("pass")["session"]
    assert world.cli("close", "", status=None).returncode in (1, 2)
    assert world.cli("run", "pass", "--session", "", status=None).returncode in (1, 2)
    assert (world.show(session)["state"], len(world.json("ls"))) == ("idle", 1)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_prompt_on_stdin_arrives_as_it_was_written(shared, encoding):
    script = "say(prompt)\n# é 你好\n"
    result = shared.cli("run", "-", "--json", input=script.encode(encoding))
    assert json.loads(result.stdout)["text"] == script


def test_events_come_in_order_and_after_resumes_them(shared):
    session = shared.run("say('x')")["session"]
    facts = shared.facts(session=session[:8])
    assert set(facts[0]) >= {"seq", "time", "phase", "outcome", "meta", "payload"}
    meta = {"conversation", "request", "run", "trace", "span", "parent", "actor"}
    assert set(facts[0]["meta"]) >= meta
    assert {fact["meta"]["conversation"] for fact in facts} == {session}
    assert [fact["seq"] for fact in facts] == sorted({fact["seq"] for fact in facts})
    later = shared.cli("events", "--session", session, "--after", facts[1]["seq"], "--json")
    assert list(map(json.loads, later.stdout.splitlines())) == facts[2:]


@pytest.mark.parametrize("command", ["attach", "events --follow --session"])
def test_a_follower_replays_then_follows_and_leaving_stops_nothing(shared, command):
    gate = command.split()[0]
    session = shared.start(f"say('a'); hold('{gate}'); say('b'); hold('{gate}-left')")
    shared.await_text(session, "a")
    follower = shared.spawn(*command.split(), session, "--json")
    facts = map(json.loads, follower.stdout)
    texts = (fact["payload"]["text"] for fact in facts if fact["phase"] == "reply.text")
    assert next(texts) == "a"
    shared.release(gate)
    assert next(texts) == "b"
    follower.send_signal(signal.SIGINT)
    assert "Traceback" not in follower.communicate()[1]
    shared.release(f"{gate}-left")
    assert shared.finish(session)["outcome"] == "succeeded"


def test_attach_to_a_closed_session_replays_it_and_returns(shared):
    session = shared.run("say('said')")["session"]
    shared.cli("close", session)
    assert shared.cli("attach", session).stdout == "said\n"


def test_call_sends_any_topic(shared):
    prompt = {"prompt": "say('called')", "cwd": str(shared.folder)}
    ref = shared.json("call", "sessions.prompt", json.dumps(prompt), "--key", "c")
    assert (
        shared.json("call", "sessions.prompt", "-", "--key", "c", input=json.dumps(prompt)) == ref
    )
    assert shared.finish(ref["session"])["text"] == "called"
