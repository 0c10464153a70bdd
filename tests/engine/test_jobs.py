"""A job runs between steps, and its note gets one ending whatever happens to it."""

import asyncio

import pytest

from tests.support.puppet import Back, Double, Tick, seen
from waystation.sdk import Refused


class Slow:
    """Work that waits to be let go, and notes what happens to it."""

    def __init__(self, result=1, stubborn=False):
        self.operations = []
        self.cancels = 0
        self.go = asyncio.Event()
        self._result = result
        self._stubborn = stubborn

    async def __call__(self, context):
        self.operations.append(context.operation)
        try:
            await self.go.wait()
        except asyncio.CancelledError:
            self.cancels += 1
            if not self._stubborn:
                raise
        context.progress(Tick(f"progress {self._result}"))
        return self._result


@pytest.fixture
def start(harness, puppet):
    def start(work, note="job", **options):
        job = puppet.work(work)
        harness.send(puppet.do(lambda step: step.start_job("j", job, then=Back(note), **options)))
        return work

    return start


def finish(harness, *jobs):
    for job in jobs:
        job.go.set()
    harness.settle()


def test_steps_go_on_during_a_job_whose_progress_comes_before_its_result(harness, start):
    job = start(Slow())
    assert (harness.send(Double(2)), seen(harness)) == (4, [])
    finish(harness, job)
    harness.restart()
    assert (seen(harness), len(job.operations)) == (["progress 1", ["job", 1]], 1)


def test_a_repeat_job_runs_again_under_the_same_operation_id(harness, start):
    job = start(Slow(), repeat=True)
    harness.restart()
    finish(harness, job)
    start(job, repeat=True)
    first, again, next_job = job.operations
    assert first == again != next_job
    assert seen(harness) == ["progress 1", ["job", 1]] * 2


def test_a_once_job_that_was_cut_off_is_indeterminate(harness, start):
    job = start(Slow())
    harness.restart()
    harness.restart()
    finish(harness, job)
    assert (seen(harness), len(job.operations)) == ([["job", "indeterminate"]], 1)


@pytest.mark.parametrize("stubborn", [False, True])
def test_a_cancelled_job_ends_as_cancelled_and_says_no_more(harness, puppet, start, stubborn):
    job = start(Slow(stubborn=stubborn), repeat=True)
    for _ in range(2):
        harness.send(puppet.do(lambda step: step.cancel_job("j")))
    assert job.cancels == 1
    harness.restart()
    assert (seen(harness), len(job.operations)) == ([["job", "cancelled"]], 1)


@pytest.mark.parametrize("stubborn", [False, True])
def test_a_superseded_jobs_inputs_are_dropped(harness, start, stubborn):
    old = start(Slow(1, stubborn), "old")
    new = start(Slow(2), "new")
    finish(harness, old, new)
    assert (seen(harness), old.cancels) == (["progress 2", ["new", 2]], 1)


@pytest.mark.parametrize(
    ("ending", "code"),
    [
        pytest.param(Refused("No.", code="conflict"), "conflict", id="a refusal"),
        pytest.param(ValueError("oops"), "failed", id="an exception"),
        pytest.param(asyncio.CancelledError(), "failed", id="what it awaited was cancelled"),
        pytest.param("text", "failed", id="a result of the wrong type"),
    ],
)
def test_a_job_that_goes_wrong_still_answers_its_note(harness, start, ending, code):
    async def work(context):
        if isinstance(ending, BaseException):
            raise ending
        return ending

    start(work)
    assert (seen(harness), harness.dead_letters) == ([["job", code]], [])
