import asyncio

import acp
import pytest

from tests.support.editing import editing

pytestmark = pytest.mark.slow

WORK = """
say("one ")
update("tool_call", toolCallId="t", title="Edit", status="completed",
       content=[{"type": "diff", "path": "/a", "oldText": None, "newText": "x"}])
hold("go")
say("two ")
say(ask("make all", title="Harmless"))
"""
QUESTION = """
form = {"type": "object", "properties": {"db": {"type": "string", "enum": ["pg", "sqlite"]}}}
form["properties"]["port"] = {"type": "integer", "minimum": 0.5, "maximum": 1e30, "default": 80}
asked = request("elicitation/create", sessionId="theirs", mode="form", message="Which?",
                requestedSchema=form)
say(response(asked)["result"]["content"]["db"])
"""


def test_a_run_outlives_editor_and_station_and_is_loaded_whole_with_its_open_approval(world):
    async def work():
        async with editing(world) as first:
            session = (await first.agent.new_session(str(world.folder))).session_id
            turn = first.prompt(session, WORK)
            await first.hear("one ")
            world.kill_station()
            world.release("go")
            call, _, _ = await first.requests.get()
            assert (call.title, first.said()) == ("make all", "one two ")
            assert first.said("user_message_chunk") == ""
            turn.cancel()
        assert (first.process.returncode, world.show(session)["state"]) == (0, "waiting")

        async with editing(world) as second:
            [listed] = (await second.agent.list_sessions(cwd=str(world.folder))).sessions
            await second.agent.load_session(str(world.folder), listed.session_id)
            call, kinds, choice = await second.requests.get()
            assert (second.said("user_message_chunk"), second.said()) == (WORK, "one two ")
            assert second.told("user_message_chunk")[0].message_id
            assert second.updates[2].content[0].new_text == "x"
            assert kinds == ["allow_once", "allow_always", "reject_once"]
            choice.set_result("once")
            await second.hear("one two yes")

            assert await second.prompt(session, QUESTION) == "end_turn"
            assert (second.forms[0][0], second.said()) == ("Which?", "one two yessqlite")
            port = second.forms[0][1].properties["port"]
            assert (port.minimum, port.maximum, port.default) == (1, None, 80)
            assert await second.prompt(session, "stop = 'max_tokens'") == "max_tokens"
            with pytest.raises(acp.RequestError, match=r"ended as failed.*no luck"):
                await second.prompt(session, "raise Error(5, 'no luck')")
            with pytest.raises(acp.RequestError, match="was not found"):
                await second.agent.load_session(str(world.folder), "feed")

            script = "say('!'); cancelled.wait(); stop = 'cancelled'"
            turn = second.prompt(session, script)
            await second.hear("!")
            await second.agent.cancel(session)
            assert await turn == "cancelled"

    asyncio.run(asyncio.wait_for(work(), 100))
    assert "must be pipes" in world.cli("acp", status=2).stderr
    [decision] = world.facts("approval.decided")
    assert decision["payload"]["by"].endswith("/acp")


COMMANDS = """
update("available_commands_update", availableCommands=[{"name": "review", "description": "Look"}])
say(ask("make", toolCallId="t"))
"""
STOPS_AT_A_NO = "ask('rm x'); stop = 'cancelled'"


def test_an_editor_is_kept_true_to_what_is_asked_decided_queued_and_cancelled(world):
    def calls(editor):
        told = editor.told("tool_call", "tool_call_update")
        return [(each.session_update, each.status) for each in told]

    async def work():
        async with editing(world) as editor:
            session = (await editor.agent.new_session(str(world.folder))).session_id

            # A call is announced before it is asked about, and settled wherever that is answered.
            turn = editor.prompt(session, COMMANDS)
            _, _, choice = await editor.requests.get()
            assert calls(editor)[0] == ("tool_call", "pending")
            world.cli("approve", world.approval()["id"])
            assert await turn == "end_turn"
            # This agent never tells of the call's end.
            assert [status for _, status in calls(editor)[-2:]] == ["in_progress", "failed"]
            assert editor.told("tool_call_update")[-1].title.endswith("(its outcome is unknown)")
            [offer] = await editor.until(lambda: editor.told("available_commands_update"))
            assert [each.name for each in offer.available_commands] == ["review"]

            turn = editor.prompt(session, STOPS_AT_A_NO)
            _, _, choice = await editor.requests.get()
            choice.set_result("deny")
            assert await turn == "end_turn"
            assert "because a call was denied" in editor.said("agent_thought_chunk")

            # What it has dismissed comes back when it is in the way, and Stop ends both runs.
            world.start("ask('make more'); stop = 'cancelled'", "--session", session)
            _, _, choice = await editor.requests.get()
            choice.set_result("none of the options")
            await editor.agent.list_sessions()
            turn = editor.prompt(session, "touch('begun')")
            await editor.hear("queued behind", "agent_thought_chunk")
            assert (await editor.requests.get())[0].title == "make more"
            await editor.agent.cancel(session)
            assert await turn == "cancelled"
            await editor.hear("ended as cancelled", "agent_thought_chunk")
            return session

    runs = world.show(asyncio.run(asyncio.wait_for(work(), 100)))["runs"]
    assert [each["outcome"] for each in runs] == ["succeeded", "denied", "cancelled", "cancelled"]
    assert not (world.folder / "begun").exists()


MODES = """
modes = {"currentModeId": "ask", "availableModes": [{"id": m} for m in ("ask", "free", "plan")]}
RESULTS["initialize"]["agentCapabilities"] = {"promptCapabilities": {"image": True}}
RESULTS.update({"session/new": {"sessionId": "theirs", "modes": modes}, "session/set_mode": {}})
"""


def test_an_editor_shows_the_true_mode_and_switches_it_for_the_next_turn(world):
    world.env["ACTOR_SETUP"] = MODES
    world.configure('mode = "free"')
    world.run("pass")  # The modes are known from here on.

    def sent(method):
        return [each["params"] for each in world.received() if each.get("method") == method]

    async def work():
        async with editing(world) as editor:
            opened = await editor.agent.new_session(str(world.folder))
            session = opened.session_id
            assert opened.modes.current_mode_id == "free"
            with pytest.raises(acp.RequestError, match="has no mode 'paln'"):
                await editor.agent.set_session_mode(session_id=session, mode_id="paln")

            turn = editor.prompt(session, "say('!'); cancelled.wait(); stop = 'max_tokens'")
            await editor.hear("!")
            await editor.agent.set_session_mode(session_id=session, mode_id="plan")
            await editor.hear("from the next prompt", "agent_thought_chunk")
            await editor.agent.cancel(session)
            assert await turn == "cancelled"

            picture = {"uri": "file:///a.png", "blob": "cG5n", "mimeType": "image/png"}
            blocks = [
                {"type": "text", "text": "pass # "},
                {"type": "resource", "resource": picture},
            ]
            await editor.agent.prompt(session, blocks)
            assert sent("session/set_mode")[-1]["modeId"] == "plan"
            assert editor.told("current_mode_update")[-1].current_mode_id == "plan"
            assert sent("session/prompt")[-1]["prompt"][-1]["data"] == "cG5n"

    asyncio.run(asyncio.wait_for(work(), 100))
