"""Approvals and questions: one key answers, but only what has been seen."""

import os
import signal

import pytest
from textual.events import Key

from tests.support.world import World
from waystation.faces.tui.asks import Card, Keyboard


@pytest.mark.parametrize(
    ("shown_at", "pressed_at", "is_meant"),
    [
        pytest.param(10, [11], True, id="after time to read"),
        pytest.param(10, [10.3], False, id="just as it appears"),
        pytest.param(10, [9], False, id="before it, and handled late"),
        pytest.param(None, [11], False, id="not drawn yet"),
        pytest.param(10, [10.5, 11, 11.03], False, id="held down"),
        pytest.param(10, [10.3, 11.2], True, id="again, after a pause"),
    ],
)
def test_a_key_counts_only_after_time_to_read(shown_at, pressed_at, is_meant):
    keyboard = Keyboard()
    for moment in pressed_at:
        key = Key("y", "y")
        key.time = moment
        keyboard.note(key)
    assert keyboard.was_meant_for(shown_at) == is_meant


@pytest.mark.slow
def test_each_key_answers_only_the_approval_that_was_read(world, at_the_screen):
    world.configure(more='[policy]\nask = ["shell(git push*)"]')
    session = world.start(r"""
        say(ask("git push \u202e\u200b[b]x") + " ")
        say(ask("make one") + " " + ask("make one") + " ")
        say(ask("echo" + "\n" * 30 + "rm " "far") + " ")
        kinds = {"type": "string", "enum": ["red", "green"]}
        sizes = {"count": {"type": "integer"}, "depth": {"type": "integer", "default": 3}}
        for fields in {"colour": kinds}, sizes:
            schema = {"type": "object", "properties": fields, "required": [*fields]}
            asked = request("elicitation/create", mode="form", message=f"Which {[*fields][0]}?",
                            requestedSchema=schema)
            say(str([*response(asked)["result"]["content"].values()]))
    """)

    async def script(screen):
        await screen.reads(r"$ git push \u202e\u200b[b]x")
        await screen.sees("the rule shell(git push*) asks")
        await screen.press("n")

        await screen.reads("always would allow shell(make one)")
        card = screen.app.desk.query_one(Card).body
        first_shown = card.painted_at
        await screen.press("ctrl+p", "escape")
        await screen.until(lambda: (card.painted_at or 0) > first_shown, "it to be shown anew")
        await screen.reads("$ make one")
        screen.pressed_at_once("n")
        await screen.sees("too soon")
        await screen.reads("$ make one")
        await screen.press("a")

        await screen.reads("$ echo")
        await screen.press("y")
        await screen.sees("There is more below")
        assert world.approval()["command"].endswith("rm far")
        await screen.press("y")
        await screen.reads("> rm far")
        await screen.press("y")

        await screen.reads("2. green")
        await screen.press("2")
        await screen.sees("Which count?", "depth (default: 3)", "answer…")
        await screen.press("y")
        await screen.paste("x")
        await screen.press("enter")
        await screen.sees("Give a whole number")
        await screen.press("backspace", "7", "enter")
        await screen.sees("Done in")

    at_the_screen(script)
    assert world.finish(session)["text"] == "no yes yes yes ['green'][7, 3]"


@pytest.mark.slow
def test_what_waits_on_any_station_is_first_and_a_silent_link_holds_up_none(world, at_the_screen):
    others = [World(world.root / name) for name in ("lab", "frozen")]
    try:
        for other in others:
            other.cli("station", "start")
            world.cli("link", "add", other.root.name, "--home", other.home)
        world.run("# [b]At rest")
        session = others[0].start("say(ask('make ' 'it'))")
        others[0].approval()
        os.kill(pid := others[1].station()["pid"], signal.SIGSTOP)

        async def script(screen):
            await screen.sees("actor@lab", "# [b]At rest", "… frozen", "Connecting…")
            assert screen.text().index("actor@lab") < screen.text().index("actor@local")
            await screen.reads("allow once")
            await screen.press("y")
            await screen.misses("NEEDS YOU")
            await screen.press("ctrl+p")
            await screen.sees("Go to # [b]At rest on local")

        try:
            at_the_screen(script)
        finally:
            os.kill(pid, signal.SIGCONT)
        assert others[0].finish(session)["text"] == "yes"
    finally:
        for other in others:
            other.close()
