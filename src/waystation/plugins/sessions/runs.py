"""Running a session's prompts one at a time, cancelling them, and closing the session."""

import msgspec

from waystation.contracts.agents import Dismiss, Interrupt, Report, Rest, TakeTurn, TurnEnd
from waystation.contracts.gate import Conclude, Screen, Screened, WaitingChanged
from waystation.contracts.sessions import (
    Cancel,
    Close,
    RunEnded,
    RunQueued,
    RunRef,
    RunStarted,
    SessionClosed,
)
from waystation.plugins.sessions import capacity, stalls, transcript
from waystation.plugins.sessions.book import QUEUE, SESSIONS, Entry, OpenRun, Queued, find_to_change
from waystation.plugins.sessions.catalog import Settings
from waystation.plugins.sessions.manifest import plugin
from waystation.sdk import Configured, Deferred, Failure, Halting, Note, Refused, Restored, Step

_WITHHELD = "The details are withheld, as they may quote text that hooks have held back."


class TurnTaken(Note):
    topic = "sessions.turn_taken"
    session: str


class Dismissed(Note):
    topic = "sessions.dismissed"
    session: str


@plugin.on(Report)
def transcribe(step: Step, report: Report) -> None:
    session = step.state[SESSIONS][report.session]
    transcript.take(step, session, report)
    stalls.hear(session)
    if session.active is None:
        move_on(step, session)


@plugin.on(Restored)
def doubt_the_queue(step: Step, note: Restored) -> None:
    reason = "The journal is an older copy, so this prompt may have run. It is not sent again."
    _empty_the_queue(step, TurnEnd("indeterminate", reason))


@plugin.on(Halting)
def cancel_the_queue(step: Step, note: Halting) -> None:
    _empty_the_queue(step, TurnEnd("cancelled", "All work was stopped before it had started."))


def _empty_the_queue(step: Step, end: TurnEnd) -> None:
    for key, _ in step.state[QUEUE].scan():
        drop(step, step.state[SESSIONS][key.partition("/")[0]], key, end)
    step.state[capacity.WAITING].clear("")


@plugin.on(Configured)
def admit_waiting(step: Step, note: Configured | None = None) -> None:
    for session in capacity.next_in_line(step):
        _start_next(step, step.state[SESSIONS][session])
    capacity.make_room(step)


@plugin.on(capacity.Drowsy)
def put_to_sleep(step: Step, note: capacity.Drowsy) -> None:
    capacity.ask_to_rest(step, step.state[SESSIONS][note.session])


@plugin.after(Rest, capacity.Rested)
def note_rest(step: Step, note: capacity.Rested, rests: bool | Failure) -> None:
    if rests is not True:
        capacity.note_refusal(step, note.session)


@plugin.on(WaitingChanged)
def note_waiting(step: Step, change: WaitingChanged) -> None:
    session = step.state[SESSIONS][change.session]
    session.approvals = change.approvals
    if session.active is None and not session.approvals:
        capacity.reconsider(step, session)
        move_on(step, session)


@plugin.after(TakeTurn, TurnTaken)
def end_turn(step: Step, note: TurnTaken, end: TurnEnd | Failure) -> None:
    session = step.state[SESSIONS][note.session]
    assert session.active
    if isinstance(end, Failure):
        end = TurnEnd("not_started" if end.code == "not_started" else "failed", str(end))
    session.active.end = end
    transcript.wrap_up(step, session, session.active)
    move_on(step, session)


@plugin.after(Screen, transcript.ReplyScreened)
def deliver_reply(step: Step, note: transcript.ReplyScreened, screened: Screened | Failure) -> None:
    session = step.state[SESSIONS][note.session]
    session.at_the_gate -= 1
    if isinstance(screened, Failure):
        screened = Screened("failed", reason=str(screened), altered=True)
    session.withheld |= screened.altered
    run = session.active
    if screened.outcome == "succeeded" or note.thought or not (run and run.id == note.run):
        transcript.deliver(step, note, screened)
    else:
        run.refusal = TurnEnd(screened.outcome, f"The reply was withheld: {screened.reason}.")
    move_on(step, session)


@plugin.after(Screen, transcript.ReasonScreened)
def take_reason(step: Step, note: transcript.ReasonScreened, screened: Screened | Failure) -> None:
    session = step.state[SESSIONS][note.session]
    session.at_the_gate -= 1
    assert session.active
    assert session.active.end
    passed = screened.text if isinstance(screened, Screened) else ""
    session.active.end = msgspec.structs.replace(session.active.end, reason=passed or _WITHHELD)
    move_on(step, session)


@plugin.after(Conclude, transcript.Concluded)
def note_concluded(step: Step, note: transcript.Concluded, result: Screened | Failure) -> None:
    session = step.state[SESSIONS][note.session]
    session.at_the_gate -= 1
    session.withheld |= session.holds_results if isinstance(result, Failure) else result.altered
    move_on(step, session)


@plugin.handles(Cancel)
def cancel(step: Step, ask: Cancel) -> Deferred[None] | None:
    session = find_to_change(step, ask.session)
    if session.active and session.active.id.startswith(ask.run or ""):
        session.active.cancellers.append(step.defer(ask))
        step.call(Interrupt(protocol=session.protocol, session=session.id, run=session.active.id))
        return step.defer(ask)
    if session.approvals and not session.active and not ask.run:
        step.call(Interrupt(protocol=session.protocol, session=session.id, run=None))
    for key, queued in step.state[QUEUE].scan(f"{session.id}/"):
        if queued.run.id.startswith(ask.run or ""):
            drop(
                step, session, key, TurnEnd("cancelled", "It was cancelled before it had started.")
            )
            break
    move_on(step, session)
    return None


@plugin.handles(Close)
def close(step: Step, ask: Close) -> Deferred[None] | None:
    session = find_to_change(step, ask.session)
    if session.closed:
        return None
    if not session.closers:
        for key, _ in step.state[QUEUE].scan(f"{session.id}/"):
            drop(step, session, key, TurnEnd("cancelled", "The session was closed."))
        dismiss = Dismiss(protocol=session.protocol, session=session.id)
        step.call(dismiss, then=Dismissed(session.id))
    session.closers.append(step.defer(ask))
    return step.defer(ask)


@plugin.after(Dismiss, Dismissed)
def note_dismissed(step: Step, note: Dismissed, failure: Failure | None) -> None:
    session = step.state[SESSIONS][note.session]
    # With no adapter for its protocol, nothing was ever started.
    if failure and failure.code != "not_started":
        while session.closers:
            step.reply(session.closers.pop(), failure)
        return
    session.dismissed = True
    transcript.wrap_up(step, session, None)
    move_on(step, session)


def announce(step: Step, session: Entry, queued: Queued, refusal: str | None = None) -> None:
    """Put a queued run on record and tell its caller, unless that has been done."""
    if queued.owed:
        with step.within(queued.run.span):
            step.record(RunQueued(queued.prompt, session.approve))
        step.reply(queued.owed, RunRef(session.id, queued.run.id, refusal, _config_warning(step)))
    queued.owed = None


def _config_warning(step: Step) -> str | None:
    try:
        step.settings(Settings)
    except Refused as mistake:
        return f"{mistake} Until then, the last good config is in force."
    return None


def drop(step: Step, session: Entry, key: str, end: TurnEnd) -> None:
    queued = step.state[QUEUE].pop(key)
    assert queued
    session.queued -= 1
    announce(step, session, queued, refusal=end.reason)
    _end(step, queued.run, end)


def move_on(step: Step, session: Entry) -> None:
    """End the run, start the next or close the session, as far as nothing is waited for."""
    if session.at_the_gate:
        return
    if session.active and session.active.end:
        _end(step, session.active, _fit_to_tell(session, session.active, session.active.end))
        session.active = None
        stalls.unwatch(step, session)
    if session.active is None and session.dismissed and not session.closed:
        _finish_closing(step, session)
    elif session.active is None:
        capacity.yield_place(step, session)
        _start_next(step, session)
    if session.active is None and not session.queued:
        capacity.note_idle(step, session)
    admit_waiting(step)


def _fit_to_tell(session: Entry, run: OpenRun, end: TurnEnd) -> TurnEnd:
    """A turn that went wrong keeps its outcome, but not an error or stderr that may be a quote."""
    if run.refusal:
        outcome = run.refusal.outcome if end.outcome == "succeeded" else end.outcome
        return msgspec.structs.replace(
            end, outcome=outcome, reason=run.refusal.reason, stop_reason=None
        )
    if session.withheld and end.outcome in ("failed", "indeterminate"):
        return msgspec.structs.replace(end, reason=_WITHHELD, stop_reason=None)
    return end


def _start_next(step: Step, session: Entry) -> None:
    for key, queued in step.state[QUEUE].scan(f"{session.id}/", limit=1):
        # One that is still at the gate keeps those behind it waiting, in their order.
        if queued.owed or not capacity.take_place(step, session, queued.run):
            return
        step.state[QUEUE].pop(key)
        session.queued -= 1
        run = session.active = queued.run
        transcript.choose_delivery(step, session)
        stalls.watch(step, session)
        turn = TakeTurn(
            protocol=session.protocol,
            session=session.id,
            run=run.id,
            prompt=queued.prompt,
            launch=session.launch,
            environment=run.environment,
        )
        with step.within(run.span):
            step.record(RunStarted())
            step.call(turn, then=TurnTaken(session.id))


def _end(step: Step, run: OpenRun, end: TurnEnd) -> None:
    with step.within(run.span):
        step.record(RunEnded(end.reason, end.stop_reason, end.tokens), end.outcome)
    step.close_span(run.span)
    step.release_environment(run.environment)
    for owed in run.cancellers:
        step.reply(owed, None)


def _finish_closing(step: Step, session: Entry) -> None:
    session.closed_at = step.now
    if session.withheld:
        step.shred()  # Again: the adapter kept the end of the agent's stderr until now.
    with step.within(session.span):
        step.record(SessionClosed(), "succeeded")
    step.close_span(session.span)
    step.publish(session.terms())
    while session.closers:
        step.reply(session.closers.pop(), None)
