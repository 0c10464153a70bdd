"""No line from an agent breaks a handler, or leaves either side waiting."""

import copy
import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.support.desk import HELLO, OPENED, Desk, ask, say, update
from waystation.contracts.sessions import Close

CONTENT = [
    {"type": "diff", "path": "/a", "oldText": "a", "newText": "b"},
    {"type": "content", "content": {"type": "text", "text": "out"}},
]
MODES = {"currentModeId": "a", "availableModes": [{"id": "a"}]}
OPTIONS = [{"id": "mode", "category": "mode", "currentValue": "a"}]
CAN = {"loadSession": True, "sessionCapabilities": {"resume": {}}}
RESULTS = [
    HELLO | {"agentCapabilities": CAN, "authMethods": [{"name": "n", "description": "d"}]},
    OPENED | {"modes": MODES, "configOptions": OPTIONS},
    {"stopReason": "end_turn", "usage": {"in": 1}},
]
MESSAGES = [
    say("hi"),
    ask(command=["ls"], title="t", content=CONTENT, locations=[{"path": "/a"}]),
    update("tool_call", toolCallId="q", status="failed", content=CONTENT, rawInput={"a": 1}),
    update("plan", entries=[{"content": "c", "status": "pending"}]),
    update("current_mode_update", currentModeId="a"),
    update("config_option_update", configOptions=OPTIONS),
    update("usage_update", used=1, size=2, cost={"amount": 1, "currency": "USD"}),
    {"method": "$/cancel_request", "params": {"requestId": "q"}},
    *({"id": id, "result": result} for id, result in enumerate(RESULTS, 1)),
    *({"id": id, "error": {"code": -32000, "message": "m", "data": 1}} for id in (1, 2, 3)),
]
ODD = [None, True, -1, 0.5, 2**64, 10**400, float("nan"), "", "\0\ud800\U0010ffff", [], [None], {}]


def places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from places(value[key], (*path, key))


def spoil(message, path, value):
    """The message as a line, with `value` at `path`."""
    holder = top = [copy.deepcopy(message)]
    *way, last = (0, *path)
    for key in way:
        holder = holder[key]
    holder[last] = value
    return json.dumps(top[0]).encode()


any_json = st.recursive(
    st.sampled_from(ODD) | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=4,
)
spoiled = st.sampled_from(MESSAGES).flatmap(
    lambda message: st.builds(
        spoil, st.just(message), st.sampled_from([*places(message)]), any_json
    )
)
whole = st.sampled_from([json.dumps(message).encode() for message in MESSAGES])
junk = st.binary(max_size=8).map(lambda data: data.replace(b"\n", b""))
spliced = st.builds(lambda a, at, b: a[:at] + b + a[at:], whole, st.integers(0, 200), junk)


def come_to_rest(desk):
    """Answer as a sound agent would, and check that the run ends and the session closes."""
    results = dict(zip(["initialize", "session/new", "session/prompt"], RESULTS, strict=True))
    for _ in results:
        desk.answers(results[desk.awaited()["method"]])
    if desk.is_stopping(desk.worker):
        desk.obeys_stop()
    assert desk.dead_letters == []
    assert None not in desk.outcomes()
    desk.begin(Close(desk.session))
    if desk.workers:
        desk.obeys_stop()
    assert (desk.show().state, desk.approvals(), desk.dead_letters) == ("closed", [], [])


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(st.integers(0, 3), st.lists(spoiled | whole | spliced | junk, min_size=1, max_size=8))
@example(2, [json.dumps(ask(True, toolCallId="q")).encode()])
def test_no_line_at_any_stage_parks_an_input_or_hangs_the_turn(stage, lines):
    with tempfile.TemporaryDirectory() as folder, Desk(Path(folder)) as desk:
        desk.prompt()
        desk.answers(*RESULTS[:stage])
        desk.prints(*lines)
        come_to_rest(desk)


def test_no_odd_value_in_any_field_of_a_request_or_update_parks_an_input(tmp_path):
    with Desk(tmp_path) as desk:
        desk.open(approve="all")
        for message in filter(lambda message: "method" in message, MESSAGES):
            desk.prints(*(spoil(message, path, odd) for path in places(message) for odd in ODD))
        come_to_rest(desk)


def test_a_permission_request_is_answered_however_wrong_its_params(tmp_path):
    request = MESSAGES[1]
    cases = [(path, odd) for path in places(request["params"], ("params",)) for odd in ODD]
    with Desk(tmp_path) as desk:
        desk.open(approve="none")
        desk.prints(*(spoil(request | {"id": n}, *case) for n, case in enumerate(cases)))
        answered = [message["id"] for message in desk.heard() if "method" not in message]
        assert sorted(answered) == list(range(len(cases)))


@pytest.mark.parametrize(
    "head",
    [b'{"jsonrpc":"2.0","id":3,"result":{"x', b'{"result":{"x', b'\x1b[0m{"id":3,"error":{"x'],
)
def test_an_answer_that_is_too_long_fails_its_turn(desk, head):
    desk.open()
    desk.skipped(desk.worker, "it is too long", b'{"method":"session/update","params":{"x')
    assert desk.outcomes() == [None]
    desk.skipped(desk.worker, "it is too long", head)
    assert desk.outcomes() == ["failed"]
