"""The loop that all consumers share, seen through a webhook."""

import time
from email.utils import formatdate

import pytest

from tests.support.receiver import HANG
from waystation.contracts.exporters import Drop, Owed, Retry
from waystation.contracts.transcript import Text
from waystation.sdk import Refused


@pytest.fixture
def hook(depot, receiver):
    depot.load_config(receiver.webhook())
    return receiver


def heard(depot, receiver):
    depot.rest()
    return [request.event["message"] for request in receiver.requests]


def park(depot, receiver, *texts):
    receiver.answers = [400] * len(texts)
    depot.alert(*texts)
    return depot.rest()[0].dead_letters


def test_with_no_consumer_there_is_no_job_timer_watch_or_row(depot):
    depot.alert("a")
    depot.restart()
    assert (depot.holdings(), depot.workers, depot.send(Owed())) == (set(), [], None)


@pytest.mark.parametrize(
    ("answer", "held"), [(200, "watches"), (400, "letters"), (503, "timers"), (HANG, "jobs")]
)
def test_a_removed_consumer_leaves_nothing_behind(depot, hook, answer, held):
    hook.answers = [answer]
    depot.alert("a")
    depot.until(lambda: hook.requests and held in depot.holdings())
    depot.load_config("")
    depot.advance(10)
    assert depot.holdings() == set()


def test_a_config_that_is_empty_for_a_moment_costs_no_event(depot, hook):
    hook.answers = [400, 503]
    depot.alert("a", "b")
    depot.rest()
    depot.load_config("")
    depot.alert("c")
    depot.advance(4)
    depot.load_config(hook.webhook())
    assert heard(depot, hook) == ["a", "b", "b", "c"]
    assert len(depot.consumer().dead_letters) == 1


def test_a_consumer_of_another_type_starts_afresh(depot, hook):
    hook.answers = [400, 503]
    depot.alert("a", "b")
    depot.rest()
    depot.load_config(f'[exporters.hook]\ntype = "ntfy"\nurl = "{hook.url}"')
    assert (depot.consumer().backlog, depot.consumer().dead_letters) == (0, [])


def test_a_new_consumer_begins_with_the_facts_to_come(depot, receiver):
    depot.alert("old")
    depot.load_config(receiver.webhook())
    depot.alert("new")
    assert heard(depot, receiver) == ["new"]


@pytest.mark.parametrize(
    ("phases", "types"), [("[]", ["alert.raised"]), ('["reply.text"]', ["reply.text"])]
)
def test_a_consumer_gets_only_its_phases(depot, receiver, phases, types):
    depot.load_config(receiver.webhook(f"phases = {phases}"))
    depot.do(lambda step: step.record(Text("words")))
    depot.alert("a")
    depot.rest()
    assert [request.event["type"] for request in receiver.requests] == types


@pytest.mark.parametrize("status", [301, 302, 307, 401, 403, 404, 408, 425, 429, 500, 503])
def test_a_passing_failure_holds_back_what_follows_and_is_retried(depot, hook, status):
    hook.answers = [(status, {"Location": f"{hook.url}/elsewhere"})]
    depot.alert("a", "b")
    [consumer] = depot.rest()
    assert (consumer.backlog, consumer.failures, consumer.dead_letters) == (2, 1, [])
    assert f"answered {status}" in consumer.error
    depot.advance(1)
    assert heard(depot, hook) == ["a", "a", "b"]
    assert {request.path for request in hook.requests} == {"/hook"}
    assert (depot.consumer().backlog, depot.consumer().error) == (0, None)


@pytest.mark.parametrize("status", [400, 410, 413, 422])
def test_a_rejection_for_good_is_parked_and_the_next_event_goes(depot, hook, status):
    hook.answers = [status]
    depot.alert("a", "b")
    assert heard(depot, hook) == ["a", "b"]
    [letter] = depot.consumer().dead_letters
    assert (letter.phase, letter.error) == ("alert.raised", f"The receiver answered {status}.")


def test_the_wait_doubles_up_to_five_minutes_and_nothing_is_given_up(depot, receiver_that_is_down):
    depot.load_config(receiver_that_is_down.webhook())
    depot.alert("a")
    for failures, wait in enumerate([1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300], 1):
        depot.rest()
        depot.advance(wait - 0.5)
        depot.alert("more")
        assert depot.rest()[0].failures == failures
        depot.advance(0.5)
    [consumer] = depot.rest()
    assert (consumer.failures, consumer.backlog, consumer.dead_letters) == (12, 12, [])
    assert consumer.error == "The receiver cannot be reached: connection refused."


@pytest.mark.parametrize(
    ("header", "too_soon", "late_enough"),
    [
        pytest.param(lambda: "120", 119, 120, id="seconds"),
        pytest.param(lambda: formatdate(time.time() + 900, usegmt=True), 700, 900, id="a date"),
        pytest.param(lambda: "99999999", 3599, 3600, id="an hour at most"),
        pytest.param(lambda: "nan", 0.5, 1, id="nonsense"),
        pytest.param(lambda: "-5", 0.5, 1, id="the past"),
    ],
)
def test_retry_after_is_honoured(depot, hook, header, too_soon, late_enough):
    hook.answers = [(429, {"Retry-After": header()})]
    depot.alert("a")
    depot.rest()
    depot.advance(too_soon)
    assert heard(depot, hook) == ["a"]
    depot.advance(late_enough - too_soon)
    assert heard(depot, hook) == ["a", "a"]


def test_a_request_that_a_crash_cuts_off_is_sent_again_unchanged(depot, hook):
    hook.answers = [HANG]
    depot.alert("a", "b")
    depot.until(lambda: hook.requests)
    depot.restart()
    assert heard(depot, hook) == ["a", "a", "b"]
    assert hook.requests[0].body == hook.requests[1].body


def test_a_silent_receiver_is_timed_out(depot, receiver):
    depot.load_config(receiver.webhook("timeout = 0.05"))
    receiver.answers = [HANG]
    depot.alert("a")
    assert depot.rest()[0].error == "There was no answer within its `timeout`."


def test_a_hung_consumer_delays_no_other(depot, hook):
    hook.answers = [HANG]
    depot.alert("a")
    depot.until(lambda: hook.requests)
    depot.load_config(hook.webhook("timeout = 3600") + hook.webhook(name="other"))
    depot.alert("b")
    depot.until(lambda: len(hook.requests) == 2)
    assert [request.path for request in hook.requests] == ["/hook", "/other"]


@pytest.mark.parametrize("id", [None, "hook"])
def test_retry_resends_dead_letters_in_order_under_their_first_ids(depot, hook, id):
    park(depot, hook, "a", "b", "c")
    assert len(depot.send(Retry(id))) == 3
    assert heard(depot, hook) == ["a", "b", "c", "a", "b", "c"]
    assert len({request.headers["webhook-id"] for request in hook.requests}) == 3
    assert depot.consumer().dead_letters == []


def test_a_letter_that_is_rejected_again_stays_parked_once(depot, hook):
    first, second = park(depot, hook, "a", "b")
    hook.answers = [422]
    depot.send(Retry(first.id[:8]))
    assert heard(depot, hook) == ["a", "b", "a"]
    assert [(each.id, each.error) for each in depot.consumer().dead_letters] == [
        (first.id, "The receiver answered 422."),
        (second.id, "The receiver answered 400."),
    ]


def test_retry_ends_a_back_off_now(depot, hook):
    hook.answers = [503]
    depot.alert("a")
    depot.rest()
    depot.send(Retry())
    assert heard(depot, hook) == ["a", "a"]


def test_a_dropped_letter_is_not_resent_even_if_a_retry_was_waiting(depot, hook):
    [letter] = park(depot, hook, "a")
    hook.answers = [503]
    depot.send(Retry())
    depot.rest()
    depot.send(Drop(letter.id))
    depot.advance(1)
    depot.alert("b")
    assert heard(depot, hook) == ["a", "a", "b"]
    assert depot.consumer().dead_letters == []


@pytest.mark.parametrize("command", [Retry("nope"), Drop("nope"), Drop("")])
def test_an_unknown_letter_is_not_found(depot, hook, command):
    park(depot, hook, "a")
    with pytest.raises(Refused, match="was not found"):
        depot.send(command)


def test_what_is_owed_is_the_oldest_fact_parked_or_unsent(depot, hook):
    [letter] = park(depot, hook, "parked")
    hook.answers = [200, 503]
    depot.alert("sent", "unsent")
    depot.rest()
    parked, _, unsent = (fact.seq for fact in depot.facts("alert.raised"))
    assert depot.send(Owed()) == parked
    depot.send(Drop(letter.id))
    assert depot.send(Owed()) == unsent
    depot.advance(1)
    depot.rest()
    assert depot.send(Owed()) is None
