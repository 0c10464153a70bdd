"""Taking a prompt: into a new or an existing session, through the gate, and into the queue."""

import os

from msgspec.structs import replace

from waystation.contracts.agents import TurnEnd
from waystation.contracts.gate import Screen, Screened
from waystation.contracts.sessions import PROMPT_BYTES, Approve, Prompt, RunRef, SessionOpened
from waystation.plugins.sessions import runs
from waystation.plugins.sessions.book import QUEUE, SESSIONS, Entry, OpenRun, Queued, find_to_change
from waystation.plugins.sessions.catalog import Settings
from waystation.plugins.sessions.manifest import plugin
from waystation.plugins.sessions.presets import INSIDE_AN_AGENT
from waystation.sdk import Deferred, Failure, Note, Outcome, Refused, Step, new_id

TITLE_CHARACTERS = 80
_LOOSENESS: list[Approve] = ["none", "ask", "all"]


class PromptScreened(Note):
    topic = "sessions.prompt_screened"
    session: str
    key: str


@plugin.handles(Prompt)
def prompt(step: Step, ask: Prompt) -> Deferred[RunRef]:
    """The prompt takes its place in the queue now, but is in no fact until it has passed."""
    _check_text(ask.prompt)
    session = _reopen(step, ask, ask.session) if ask.session is not None else _open(step, ask)
    loosest = _loosest(step)  # Before the change: this may be the caller's own session.
    session.approve = ask.approve or session.approve
    if _LOOSENESS.index(session.approve) > _LOOSENESS.index(loosest):
        raise Refused(
            f"An agent that runs with `--approve {loosest}` cannot have a session run "
            f"with `--approve {session.approve}`.",
            next_step="Leave the flag out, or ask the user.",
        )
    step.publish(session.terms())
    run_id, key = new_id(), session.next_key()
    span = step.open_span(conversation=session.id, run=run_id)
    run = OpenRun(run_id, span, _keep_environment(step, session))
    step.state[QUEUE][key] = Queued(run, step.defer(ask))
    session.queued += 1
    with step.within(span):
        screen = Screen(session=session.id, run=run_id, phase="prompt", text=ask.prompt)
        step.call(screen, then=PromptScreened(session.id, key))
    return step.defer(ask)


@plugin.after(Screen, PromptScreened)
def admit(step: Step, note: PromptScreened, screened: Screened | Failure) -> None:
    session, queued = step.state[SESSIONS][note.session], step.state[QUEUE].get(note.key)
    if queued is None:
        return  # The session was closed in the meantime.
    if isinstance(screened, Failure):
        screened = Screened("failed", reason=str(screened))
    if screened.outcome == "succeeded" and screened.text.strip():
        queued.prompt = screened.text
        session.title = session.title or queued.prompt.strip()[:TITLE_CHARACTERS].splitlines()[0]
        runs.announce(step, session, queued)
    else:
        reason = f"The prompt was not sent: {screened.reason or 'hooks left nothing of it'}."
        outcome: Outcome = "denied" if screened.outcome == "denied" else "not_started"
        runs.drop(step, session, note.key, TurnEnd(outcome, reason))
    runs.move_on(step, session)


def _loosest(step: Step) -> Approve:
    """The most that the caller may hand out: an agent, no more than it has itself."""
    if not step.from_worker:
        return "all"
    own = step.state[SESSIONS].get(step.meta.conversation or "")
    return own.approve if own else "none"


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
        parent=step.meta.conversation if step.from_worker else None,
        protocol=agent.settings.protocol,
        launch=agent.launch(ask.cwd),
        markdown=agent.preset.markdown,
        approve="none" if _loosest(step) == "none" else "ask",
        opened=step.now,
        span=step.open_span(conversation=session_id),
    )
    with step.within(session.span):
        step.record(SessionOpened(agent.name, ask.cwd), "succeeded")
    return session


def _reopen(step: Step, ask: Prompt, short_id: str) -> Entry:
    session = find_to_change(step, short_id)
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
    session.sleep_after, session.stall_after = agent.sleep_after, agent.settings.stall_after
    launch = agent.launch(session.launch.cwd)
    # What a sandboxed agent has left in its folder and its state must never run outside.
    session.launch = replace(launch, sandbox=launch.sandbox or session.launch.sandbox)
    defaults = agent.preset.json_defaults | agent.handover(launch.cwd).json_defaults
    return step.keep_environment(add=agent.variables, drop=INSIDE_AN_AGENT, defaults=defaults)
