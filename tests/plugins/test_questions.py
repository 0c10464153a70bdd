"""An agent's question stays open through any crash, and is answered once, by a person."""

import pytest

from tests.support.hooked import Hooked, Release, hook
from tests.support.talking import cancel, dies, elicit, ends, play, restart
from waystation.contracts.questions import Answer, Field, Inquire, ListQuestions, Option
from waystation.plugins.questions.values import read_values
from waystation.sdk import Refused

ACCEPTED = {"action": "accept", "content": {"note": "mine"}}
SEVERAL = {"type": "array", "items": {"enum": ["a", "b"]}}
DBS = [Option("pg", "Postgres"), Option("1", "SQLite"), Option("a,b", "Both")]


def question(desk):
    return desk.payloads("question.asked")[-1]["id"]


def give(desk, **options):
    return desk.send(Answer(question(desk), {"note": "mine"}), **options)


def decline(desk):
    desk.send(Answer(question(desk), decline=True))


def takes_it_back(desk):
    desk.prints({"method": "$/cancel_request", "params": {"requestId": "q"}})


def told(desk):
    return [each["result"] for each in desk.heard() if each.get("id") == "q"]


def inquire(desk, *fields):
    ask = Inquire(session=desk.session, run=None, ticket="t", message="?", fields=list(fields))
    return desk.begin(ask)


@pytest.fixture
def hooked(tmp_path):
    with Hooked(tmp_path) as desk:
        desk.open()
        yield desk
        assert desk.dead_letters == []


@pytest.mark.parametrize(
    ("causes", "result", "outcome", "second"),
    [
        pytest.param([restart, give], ACCEPTED, "succeeded", "answered by user", id="answered"),
        pytest.param([decline], {"action": "decline"}, "denied", "declined by", id="declined"),
        pytest.param([takes_it_back], {"action": "cancel"}, "cancelled", "no longer", id="taken"),
        pytest.param([cancel], {"action": "cancel"}, "cancelled", "was cancelled", id="cancelled"),
        pytest.param([ends()], {"action": "cancel"}, "cancelled", "turn has ended", id="too late"),
        pytest.param([dies], None, "cancelled", "agent has ended", id="nobody left to tell"),
    ],
)
def test_a_question_ends_once(desk, causes, result, outcome, second):
    desk.open()
    desk.prints(elicit())
    play(desk, [*causes, restart])
    with pytest.raises(Refused, match=f"was already .*{second}"):
        give(desk)
    assert (told(desk) if desk.workers else [None]) == [result]
    assert [fact.outcome for fact in desk.facts("question.answered")] == [outcome]
    assert (desk.send(ListQuestions()), desk.show().blocked) == ([], None)


def test_a_session_waits_on_its_oldest_question_and_is_not_stalled_by_it(desk):
    desk.open()
    desk.prints(elicit("q"))
    desk.advance(1000)
    desk.prints(elicit("r", message="And then?"))
    for asked in desk.send(ListQuestions()):
        shown = desk.show()
        assert (shown.state, shown.stalled, shown.blocked.kind) == ("waiting", False, "question")
        assert (shown.blocked.id, shown.blocked.text) == (asked.id, asked.message)
        desk.send(Answer(asked.id))
    assert desk.show().state == "running"


def test_an_agent_cannot_answer_and_a_bad_answer_leaves_the_question_open(desk):
    desk.open()
    desk.prints(elicit())
    with pytest.raises(Refused):
        give(desk, worker=desk.worker)
    with pytest.raises(Refused, match="no field 'nose'"):
        desk.send(Answer(question(desk), {"nose": "x"}))
    give(desk)
    assert told(desk) == [ACCEPTED]


def test_a_form_becomes_fields_and_a_link_a_question_without_any(desk):
    properties = {
        "db": {"title": "DB", "description": "Which", "oneOf": [{"const": "pg", "title": "PG"}]},
        "tags": {"type": "array", "items": {"enum": ["a"]}},
        "old": {"enum": ["a", "b"], "enumNames": ["A"]},
        "odd": {"type": ["string", "null"]},
    }
    desk.open()
    desk.prints(elicit(schema={"properties": properties, "required": ["db"]}))
    desk.prints(elicit("r", schema=None, url="https://example.invalid/in"))
    form, link = desk.send(ListQuestions())
    assert form.fields == [
        Field(id="db", title="DB: Which", options=[Option("pg", "PG")]),
        Field(id="tags", title="tags", type="array", options=[Option("a", "a")], required=False),
        Field(id="old", title="old", options=[Option("a", "A"), Option("b", "b")], required=False),
        Field(id="odd", title="odd", required=False),
    ]
    assert (link.message, link.fields) == ("Which?\nhttps://example.invalid/in", [])


@pytest.mark.parametrize(
    ("schema", "wrong", "why", "right"),
    [
        ({"type": "integer", "minimum": 0}, "-1", "at least 0", "0"),
        ({"type": "number", "maximum": 1.5}, "1.6", "at most 1.5", "1.5"),
        ({"minLength": 2, "maxLength": "many"}, "é", "at least 2 characters", "éé"),
        (SEVERAL | {"maxItems": 1}, "a,b", "at most 1 of the options", "a,a"),
    ],
)
def test_an_answer_out_of_bounds_leaves_the_question_open(desk, schema, wrong, why, right):
    desk.open()
    desk.prints(elicit(schema={"properties": {"size": schema}}))
    with pytest.raises(Refused, match=f"`size` takes {why}"):
        desk.send(Answer(question(desk), {"size": wrong}))
    desk.send(Answer(question(desk), {"size": right}))
    assert desk.send(ListQuestions()) == []


@pytest.mark.parametrize(
    ("schema", "given", "values"),
    [
        ({"type": "boolean", "default": False}, {}, {"f": False}),
        ({"type": "integer", "default": 0}, {"f": ""}, {"f": 0}),
        ({"type": "integer", "default": 0}, {"f": "7"}, {"f": 7}),
        (SEVERAL | {"default": ["b"]}, {}, {"f": ["b"]}),
        (SEVERAL | {"default": ["b"]}, {"f": []}, {"f": []}),
        ({"enum": ["10", "20"], "default": "2"}, {}, {}),
        ({"enum": ["a"], "default": "no option"}, {}, {}),
        ({"type": "integer", "maximum": 1, "default": 2}, {}, {}),
        ({"default": {"no": "value"}}, {}, {}),
        ({"format": "password", "default": "made up"}, {}, {}),
    ],
)
def test_a_blank_field_takes_its_default_if_that_is_a_valid_answer(desk, schema, given, values):
    desk.open()
    desk.prints(elicit(schema={"properties": {"f": schema}}))
    assert "made up" not in repr(desk.send(ListQuestions()))
    assert desk.send(Answer(question(desk), given)).values == values


@pytest.mark.parametrize(
    ("choice", "typed", "content"),
    [
        ({"enum": ["a", "b"]}, "2", {"db": "b"}),
        ({"enum": ["a", "b"]}, "mine", {"db_custom": "mine"}),
        ({"enum": ["a", "b"]}, "", {}),
        (SEVERAL, "1,2", {"db": ["a", "b"]}),
        (SEVERAL, "2, this, that", {"db": ["b"], "db_custom": "this, that"}),
    ],
)
def test_options_and_their_other_field_are_asked_as_one_and_answered_as_two(
    desk, choice, typed, content
):
    desk.open()
    desk.prints(elicit(schema={"properties": {"db": choice, "db_custom": {"title": "Other"}}}))
    desk.restart()
    assert [(f.id, f.other) for f in desk.send(ListQuestions())[0].fields] == [("db", True)]
    desk.send(Answer(question(desk), {"db": typed}))
    assert told(desk) == [{"action": "accept", "content": content}]


@pytest.mark.parametrize(
    ("other", "required"),
    [
        ({"title": "Port"}, []),
        ({"title": "Other", "format": "password"}, []),
        ({"title": "Other"}, ["db"]),
        ({"title": "Other"}, ["db_custom"]),
    ],
)
def test_a_field_that_is_more_than_other_words_stays_apart(desk, other, required):
    desk.open()
    properties = {"db": {"enum": ["a"]}, "db_custom": other}
    desk.prints(elicit(schema={"properties": properties, "required": required}))
    assert [field.id for field in desk.send(ListQuestions())[0].fields] == ["db", "db_custom"]


@pytest.mark.parametrize(
    ("field", "typed", "value"),
    [
        ({"options": DBS}, " POSTGRES ", "pg"),
        ({"options": DBS}, "3", "a,b"),
        ({"options": DBS}, "1", "1"),
        ({"options": DBS, "other": True}, "Redis", "Redis"),
        ({"options": DBS, "type": "array"}, "pg, sqlite,pg", ["pg", "1"]),
        ({"options": DBS, "type": "array"}, "a,b", ["a,b"]),
        ({"type": "boolean"}, "No", False),
        ({"type": "integer"}, 0, 0),
        ({"type": "number"}, " 1.5", 1.5),
    ],
)
def test_what_is_typed_is_read_as_the_fields_type(field, typed, value):
    assert read_values([Field(id="f", title="F", **field)], {"f": typed}) == {"f": value}


@pytest.mark.parametrize(
    ("field", "typed", "why"),
    [
        ({}, "", "needs an answer"),
        ({}, ["a"], "takes one value"),
        ({"options": DBS}, "4", "not one of the options"),
        ({"options": DBS, "type": "array"}, " , ", "needs an answer"),
        ({"type": "boolean"}, "maybe", "yes or no"),
        ({"type": "integer"}, "1.5", "whole number"),
        ({"type": "number"}, "nan", "a number"),
    ],
)
def test_a_value_that_does_not_fit_is_refused(field, typed, why):
    with pytest.raises(Refused, match=why):
        read_values([Field(id="f", title="F", **field)], {"f": typed})


def test_an_other_field_that_has_a_default_stays_a_field(desk):
    properties = {"db": {"enum": ["a"]}, "db_custom": {"title": "Other", "default": "b"}}
    desk.open()
    desk.prints(elicit(schema={"properties": properties}))
    desk.send(Answer(question(desk)))
    assert told(desk) == [{"action": "accept", "content": {"db_custom": "b"}}]


def test_a_secret_reaches_the_asker_but_no_hook_and_no_fact(hooked):
    hooked.hooks(hook("h", "guard", "prompt"))
    asker = inquire(hooked, Field(id="key", title="Key", secret=True))
    answered = hooked.send(Answer(question(hooked), {"key": "hunter2"}))
    assert (asker.result().values, answered.values) == ({"key": "hunter2"}, {"key": "(hidden)"})
    everything = [*hooked.facts(), *hooked.facts("request.accepted")]
    assert not any(b"hunter2" in bytes(fact.payload) for fact in everything)
    assert hooked.called() == []


def test_only_ones_own_words_pass_the_hooks_for_prompts(hooked):
    hooked.hooks(hook("h", "transformer", "prompt", "appends"))
    asker = inquire(
        hooked,
        Field(id="db", title="", options=DBS),
        Field(id="note", title=""),
        Field(id="tags", title="", type="array", options=DBS, other=True),
        Field(id="host", title="", default="theirs"),
    )
    typed = {"db": "pg", "note": "mine", "tags": ["pg", "own"]}
    answered = hooked.send(Answer(question(hooked), typed))
    passed = {"db": "pg", "note": "mine h", "tags": ["pg", "own h"], "host": "theirs"}
    assert (asker.result().values, answered.values) == (passed, passed)


def test_an_answer_is_put_down_to_who_gave_it_and_not_to_the_hook_that_passed_it(hooked):
    hooked.prints(elicit())
    hooked.hooks(hook("h", "guard", "prompt", "hangs"))
    answered = hooked.begin(Answer(question(hooked), {"note": "mine"}))
    hooked.send(Release("h", {}), worker=hooked.worker)
    assert answered.result().by == "user:test/harness"


def test_an_answer_that_a_hook_refuses_leaves_the_question_open(hooked):
    hooked.prints(elicit())
    hooked.hooks(hook("h", "guard", "prompt", "denies"))
    with pytest.raises(Refused, match="The answer was not sent"):
        give(hooked)
    hooked.hooks()
    give(hooked)
    assert told(hooked) == [ACCEPTED]


@pytest.mark.parametrize(
    ("causes", "result"), [([restart], ACCEPTED), ([takes_it_back], {"action": "cancel"})]
)
def test_an_answer_that_waits_for_a_hook_keeps_out_a_second(hooked, causes, result):
    hooked.prints(elicit())
    hooked.hooks(hook("h", "guard", "prompt", "hangs"))
    first = hooked.begin(Answer(question(hooked), {"note": "mine"}))
    with pytest.raises(Refused, match="hooks are reading"):
        decline(hooked)
    play(hooked, causes)
    hooked.release("h", {})
    assert (first.done(), told(hooked)) == (True, [result])
