"""State tables behave as ordered dicts, whether a row is committed, drafted or only in a step."""

import tempfile
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.support.puppet import NUMBERS, Puppet
from waystation.sdk import Harness, Refused, Table

LISTS = Table("lists", list[int])

keys = st.text("ab\0é\ud7ff\ue000\U0010ffff", max_size=2)
operations = st.one_of(
    st.tuples(st.just("put"), keys, st.integers(0, 9)),
    st.tuples(st.sampled_from(["get", "pop", "clear"]), keys),
    st.tuples(st.just("scan"), keys | st.just(""), keys, st.none() | keys, st.integers(0, 4)),
)


def on_table(rows, name, key, *more):
    if name == "put":
        return rows.__setitem__(key, *more)
    if name == "scan":
        return rows.scan(key, start=more[0], stop=more[1], limit=more[2])
    return getattr(rows, name)(key)


def on_dict(rows, name, key, *more):
    match name, more:
        case "put", [value]:
            rows[key] = value
        case "get", _:
            return rows.get(key)
        case "pop", _:
            return rows.pop(key, None)
        case "clear", _:
            for each in [each for each in rows if each.startswith(key)]:
                del rows[each]
        case "scan", [start, stop, limit]:
            inside = [k for k in sorted(rows) if k >= start and (stop is None or k < stop)]
            return [(k, rows[k]) for k in inside if k.startswith(key)][:limit]
    return None


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(st.lists(st.lists(st.lists(operations, max_size=8), max_size=3), min_size=2, max_size=4))
@example([[[("put", "a\U0010ffff", 1), ("put", "\U0010ffff", 2)]], [[("clear", "a")]]])
@example(
    [
        [[("put", "", 0), ("put", "a", 1), ("put", "b", 2), ("put", "é", 3)]],
        [[("pop", ""), ("pop", "a")], [("pop", "b"), ("scan", "", "", None, 1)]],
    ]
)
def test_a_table_agrees_with_a_dict(commits):
    puppet, model, got = Puppet(), {}, []

    def perform(batch):
        return puppet.do(lambda step: got.extend(on_table(step.state[NUMBERS], *o) for o in batch))

    with tempfile.TemporaryDirectory() as folder, Harness(Path(folder), puppet.plugin) as harness:
        for steps in commits:
            harness.send(
                puppet.do(lambda step, steps=steps: [step.call(perform(s)) for s in steps])
            )
        harness.restart()
        assert got == [on_dict(model, *o) for steps in commits for batch in steps for o in batch]
        assert list(harness.send(puppet.numbers()).items()) == sorted(model.items())


def test_a_row_that_is_changed_in_place_is_saved_by_a_step_and_never_by_a_query(harness, puppet):
    harness.send(puppet.do(lambda step: step.state[LISTS].__setitem__("k", [1])))
    harness.send(puppet.do(lambda step: step.state[LISTS]["k"].append(2)))
    harness.send(puppet.look(lambda view: view.state[LISTS]["k"].append(3)))
    assert harness.send(puppet.look(lambda view: view.state[LISTS]["k"])) == [1, 2]


def test_a_table_belongs_to_one_plugin(harness, puppet, other):
    harness.send(puppet.do(lambda step: step.state[NUMBERS].__setitem__("k", 1)))
    assert harness.send(other.do(lambda step: step.state[NUMBERS].scan())) == []
    assert harness.send(puppet.do(lambda step: step.state[LISTS].scan())) == []


@pytest.mark.parametrize(
    ("short_id", "found"),
    [("ab1", 1), (" AB2 ", 2), ("c", 3), ("ab", "invalid"), ("x", "not_found"), ("", "not_found")],
)
def test_an_id_may_be_any_unique_prefix(harness, puppet, short_id, found):
    def find(step):
        for number, key in enumerate(["ab1", "ab2", "cd"], 1):
            step.state[NUMBERS][key] = number
        try:
            return step.state[NUMBERS].find(short_id, what="number")
        except Refused as refusal:
            return refusal.code

    assert harness.send(puppet.do(find)) == found
