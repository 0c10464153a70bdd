"""The secret redactor."""

import pytest

from waystation.policy.redactor import redact

KEY = "sk-" + "a1" * 12


@pytest.mark.parametrize(
    ("text", "left"),
    [
        (f"use {KEY}.", "use [redacted]."),
        ("AKIA" + "A" * 16, "[redacted]"),
        ("ghp_" + "x" * 36, "[redacted]"),
        (
            "a\n-----BEGIN RSA PRIVATE KEY-----\nx\n-----END RSA PRIVATE KEY-----\nb",
            "a\n[redacted]\nb",
        ),
        ("-----BEGIN PRIVATE KEY-----\ncut short", "[redacted]"),
        ("Authorization: Bearer " + "t" * 24, "Authorization: Bearer [redacted]"),
        ("postgres://me:pw@db/x", "postgres://me:[redacted]@db/x"),
        ("redis://:pw@db", "redis://:[redacted]@db"),
        ("DB_PASSWORD=p@ss!word123 next", "DB_PASSWORD=[redacted] next"),
        ('{"API_KEY": "abcdefgh"}', '{"API_KEY": "[redacted]"}'),
        ("TOKEN=$GITHUB_TOKEN", "TOKEN=$GITHUB_TOKEN"),
        ("task-with-a-rather-long-name", "task-with-a-rather-long-name"),
        ("http://host:80/a@b", "http://host:80/a@b"),
    ],
)
def test_secrets_are_known_by_their_shape(text, left):
    assert redact(text) == redact(left) == left


def test_a_key_is_redacted_in_the_prompt_in_a_result_and_across_chunks_and_a_kill(world):
    world.configure(more='[hooks.secrets]\nuse = "redact"\npatterns = ["ACME-[0-9]+"]')
    session = world.start(f"""
        # {KEY}
        key = "sk-" + "a1" * 12
        content = [{{"type": "content", "content": {{"type": "text", "text": "got " + key}}}}]
        update("tool_call", toolCallId="c", status="completed", content=content)
        say("it is " + key[:9]); touch("half"); hold("go"); say(key[9:] + " ACME-" + "7")
    """)
    world.reached("half")
    world.kill_station()
    world.release("go")
    assert world.finish(session)["text"] == "it is [redacted] [redacted]"
    assert [fact["payload"]["output"] for fact in world.facts("tool.ended")] == ["got [redacted]"]
    assert KEY[:9] not in str([world.facts(), world.received()])


def test_as_a_guard_it_denies_a_call_that_carries_a_key(world):
    world.configure(more='[hooks.secrets]\nuse = "redact"\nkind = "guard"\nphases = ["tool.call"]')
    run = world.run(f'say(ask("echo {KEY}") + ask("echo"))', "--approve", "all")
    assert run["text"] == "noyes"
