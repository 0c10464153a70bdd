"""A session's life: opening it, running its prompts one at a time, cancelling and closing."""

import os

from waystation.contracts.agents import Dismiss, Interrupt, Report, TakeTurn, TurnEnd
from waystation.contracts.gate import WaitingChanged
from waystation.contracts.sessions import (
    PROMPT_BYTES,
    Cancel,
    Close,
    Prompt,
    RunEnded,
    RunQueued,
    RunRef,
    RunStarted,
    SessionClosed,
    SessionOpened,
    Terms,
    TermsChanged,
    Worker,
)
from waystation.contracts.transcript import Mode, WorkerDown, WorkerUp
from waystation.plugins.sessions.book import QUEUE, SESSIONS, Entry, OpenRun, Queued, find
from waystation.plugins.sessions.catalog import Settings
from waystation.plugins.sessions.manifest import plugin
from waystation.plugins.sessions.presets import INSIDE_AN_AGENT
from waystation.sdk import Deferred, Failure, Note, Refused, Step, new_id

TITLE_CHARACTERS = 80


class TurnTaken(Note):
    topic = "sessions.turn_taken"
    session: str


class Dismissed(Note):
    topic = "sessions.dismissed"
    session: str


@plugin.handles(Prompt)
def prompt(step: Step, ask: Prompt) -> RunRef:
    _check_text(ask.prompt)
    session = _reopen(step, ask, ask.session) if ask.session is not None else _open(step, ask)
    session.approve = ask.approve or session.approve
    step.publish(TermsChanged(session.id, Terms(session.launch.cwd, session.approve)))
    run_id = new_id()
    span = step.open_span(conversation=session.id, run=run_id)
    with step.within(span):
        step.record(RunQueued(ask.prompt, session.approve))
    session.queued += 1
    run = OpenRun(run_id, span, _keep_environment(step, session))
    step.state[QUEUE][f"{session.id}/{session.queued:09}"] = Queued(run, ask.prompt)
    _start_next(step, session)
    return RunRef(session.id, run_id)


@plugin.on(Report)
def transcribe(step: Step, report: Report) -> None:
    session = step.state[SESSIONS][report.session]
    run = session.active
    with step.within(run.span if run and run.id == report.run else session.span):
        for update in report.updates:
            step.record(update)
            match update:
                case WorkerUp(pid, keeper_pid):
                    session.worker = Worker(pid, keeper_pid)
                case WorkerDown():
                    session.worker = None
                case Mode(mode):
                    session.mode = mode


@plugin.on(WaitingChanged)
def note_waiting(step: Step, change: WaitingChanged) -> None:
    step.state[SESSIONS][change.session].approvals = change.approvals


@plugin.after(TakeTurn, TurnTaken)
def end_turn(step: Step, note: TurnTaken, end: TurnEnd | Failure) -> None:
    session = step.state[SESSIONS][note.session]
    assert session.active
    if isinstance(end, Failure):
        end = TurnEnd("not_started" if end.code == "not_started" else "failed", str(end))
    _end(step, session.active, end)
    session.active = None
    _start_next(step, session)


@plugin.handles(Cancel)
def cancel(step: Step, ask: Cancel) -> Deferred[None] | None:
    session = find(step, ask.session)
    if session.active and session.active.id.startswith(ask.run or ""):
        session.active.cancellers.append(step.defer(ask))
        step.call(Interrupt(protocol=session.protocol, session=session.id, run=session.active.id))
        return step.defer(ask)
    if ask.run:
        _drop_queued(step, session, "It was cancelled before it had started.", only=ask.run)
    return None


@plugin.handles(Close)
def close(step: Step, ask: Close) -> Deferred[None] | None:
    session = find(step, ask.session)
    if session.closed:
        return None
    if not session.closers:
        _drop_queued(step, session, "The session was closed.")
        step.call(
            Dismiss(protocol=session.protocol, session=session.id), then=Dismissed(session.id)
        )
    session.closers.append(step.defer(ask))
    return step.defer(ask)


@plugin.after(Dismiss, Dismissed)
def finish_closing(step: Step, note: Dismissed, result: Failure | None) -> None:
    session = step.state[SESSIONS][note.session]
    # With no adapter for its protocol, nothing was ever started.
    failure = result if result and result.code != "not_started" else None
    if failure is None:
        session.closed = True
        with step.within(session.span):
            step.record(SessionClosed(), "succeeded")
        step.close_span(session.span)
        step.publish(TermsChanged(session.id, None))
    while session.closers:
        step.reply(session.closers.pop(), failure)


def _check_text(text: str) -> None:
    if not text.strip():
        raise Refused(
            "The prompt is empty.", next_step="Say what the agent should do.", code="invalid"
        )
    if len(text.encode()) > PROMPT_BYTES:
        raise Refused(
            f"The prompt is larger than the limit of {PROMPT_BYTES >> 20} MiB.",
            next_step="Put the material in a file and name that file in the prompt.",
            code="invalid",
        )


def _open(step: Step, ask: Prompt) -> Entry:
    agent = step.settings(Settings).agent(ask.agent)
    if ask.cwd is None or not os.path.isabs(ask.cwd):
        raise Refused("A new session needs `cwd`, the absolute path of its folder.", code="invalid")
    session_id = new_id()
    session = step.state[SESSIONS][session_id] = Entry(
        id=session_id,
        protocol=agent.settings.protocol,
        launch=agent.launch(ask.cwd),
        markdown=agent.preset.markdown,
        approve="ask",
        opened=step.now,
        title=ask.prompt.strip()[:TITLE_CHARACTERS].splitlines()[0],
        span=step.open_span(conversation=session_id),
    )
    with step.within(session.span):
        step.record(SessionOpened(agent.name, ask.cwd))
    return session


def _reopen(step: Step, ask: Prompt, short_id: str) -> Entry:
    session = find(step, short_id)
    start_another = "Leave out `--session` to open a new one."
    if session.closed or session.closers:
        raise Refused(f"Session {session.id} is closed.", next_step=start_another)
    agent, cwd = session.launch.agent, session.launch.cwd
    if (ask.agent or agent).lower() != agent or (ask.cwd or cwd) != cwd:
        message = f"Session {session.id} stays with the agent {agent} in {cwd}."
        raise Refused(message, next_step=start_another, code="invalid")
    return session


def _keep_environment(step: Step, session: Entry) -> str:
    """Also refreshes the launch: should the agent need starting again, today's config applies."""
    settings = step.settings(Settings, last_good=True)
    if session.launch.agent not in settings.names():
        return step.keep_environment(drop=INSIDE_AN_AGENT)
    agent = settings.agent(session.launch.agent)
    session.launch = agent.launch(session.launch.cwd)
    return step.keep_environment(
        add=agent.variables, drop=INSIDE_AN_AGENT, defaults=agent.preset.json_defaults
    )


def _start_next(step: Step, session: Entry) -> None:
    if session.active:
        return
    for key, queued in step.state[QUEUE].scan(f"{session.id}/", limit=1):
        step.state[QUEUE].pop(key)
        run = session.active = queued.run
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


def _drop_queued(step: Step, session: Entry, reason: str, only: str = "") -> None:
    for key, queued in step.state[QUEUE].scan(f"{session.id}/"):
        if queued.run.id.startswith(only):
            step.state[QUEUE].pop(key)
            _end(step, queued.run, TurnEnd("cancelled", reason))


def _end(step: Step, run: OpenRun, end: TurnEnd) -> None:
    with step.within(run.span):
        step.record(RunEnded(end.reason, end.stop_reason, end.tokens), end.outcome)
    step.close_span(run.span)
    step.release_environment(run.environment)
    for owed in run.cancellers:
        step.reply(owed, None)
