"""What each kind of hook does to each phase, when it passes, refuses, raises or hangs."""

import pytest

from tests.support.hooked import hook
from waystation.contracts.hooks import ListHooks

PHASES = ["prompt", "reply", "tool.call", "tool.result"]
PASSED = ["sent open sesame", "succeeded open sesame", "yes", "succeeded open sesame"]
DENIED = ["denied", "denied", "no", "succeeded"]
ABORTED = ["not_started", "failed", "no", "succeeded"]
UNAUDITED = ["denied", "denied", "no", "succeeded open sesame unaudited"]
REWRITTEN = ["sent open sesame h", "succeeded open sesame h", "no", "succeeded open sesame h"]

TABLE = [
    ("transformer", "passes", PASSED),
    ("transformer", "appends", REWRITTEN),
    ("transformer", "garbles", ABORTED),
    ("transformer", "refuses", ABORTED),
    ("transformer", "raises", ABORTED),
    ("transformer", "hangs", ABORTED),
    ("guard", "passes", PASSED),
    ("guard", "denies", DENIED),
    ("guard", "asks", ["denied", "denied", "asks", "succeeded"]),
    ("guard", "allows", DENIED),
    ("guard", "refuses", DENIED),
    ("guard", "raises", DENIED),
    ("guard", "hangs", DENIED),
    ("auditor", "passes", PASSED),
    ("auditor", "refuses", UNAUDITED),
    ("auditor", "raises", UNAUDITED),
    ("auditor", "hangs", UNAUDITED),
    ("optional auditor", "raises", PASSED),
    ("optional auditor", "hangs", PASSED),
]
ROWS = [
    *((k, does, *pair) for k, does, row in TABLE for pair in zip(PHASES, row, strict=True)),
    ("auditor", "passes", "approval.decision", "yes"),
    ("auditor", "refuses", "approval.decision", "no"),
    ("auditor", "raises", "approval.decision", "no"),
    ("auditor", "hangs", "approval.decision", "no"),
    ("optional auditor", "hangs", "approval.decision", "yes"),
]


@pytest.mark.parametrize(("kind", "does", "phase", "effect"), ROWS)
def test_a_hook_has_the_effect_of_its_kind(desk, kind, does, phase, effect):
    desk.hooks(hook("h", kind.split()[-1], phase, does, required="optional" not in kind))
    desk.raise_phase(phase)
    if does == "hangs":
        desk.advance(4)
        desk.restart()
        assert desk.effect(phase) == "waits"
        desk.advance(1)
        desk.release("h", None if "auditor" in kind else {})  # Too late to count.
    assert desk.effect(phase) == effect
    assert desk.called() == ["h"]
    assert len(desk.dead_letters) == (does in ("raises", "allows"))


@pytest.mark.parametrize("kind", ["transformer", "guard", "auditor"])
@pytest.mark.parametrize(("phase", "effect"), list(zip(PHASES, PASSED, strict=True)))
def test_a_hook_that_is_out_during_a_restart_is_asked_once_and_counts(desk, kind, phase, effect):
    desk.hooks(hook("h", kind, phase, "hangs"))
    desk.raise_phase(phase)
    desk.restart()
    assert desk.effect(phase) == "waits"
    desk.release("h", None if kind == "auditor" else {})
    desk.advance(60)
    assert (desk.effect(phase), desk.called(), desk.dead_letters) == (effect, ["h"], [])


@pytest.mark.parametrize(
    ("does", "skips"), [("passes", False), ("refuses", True), ("raises", True), ("hangs", True)]
)
@pytest.mark.parametrize(
    ("phase", "effect", "shown"),
    [
        ("prompt", "sent open sesame", ["run.queued"]),
        ("reply", "succeeded open sesame", ["reply.text", "reply.text"]),
        ("tool.call", "yes", ["tool.call"]),
        ("tool.result", "succeeded", ["tool.ended"]),
        ("approval.request", "asks", ["approval.requested"]),
        ("approval.decision", "yes", ["approval.decided"]),
    ],
)
def test_an_observer_delays_nobody_and_its_failures_are_counted(
    desk, does, skips, phase, effect, shown
):
    desk.hooks(hook("h", "observer", phase, does))
    desk.raise_phase(phase)
    assert desk.effect(phase) == effect
    desk.restart()
    desk.advance(60)
    assert [each.fact["phase"] for each in desk.asked] == shown
    assert [each.skipped for each in desk.send(ListHooks())] == [len(shown) if skips else 0]
