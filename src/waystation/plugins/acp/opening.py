"""From no process to one that is ready for a prompt: initialize, open or reopen, set the mode."""

import waystation
from waystation.contracts.transcript import Mode, Notice
from waystation.plugins.acp import schema, turns
from waystation.plugins.acp.link import Process, Talk, Turn
from waystation.sdk import WorkerSpec, jsonrpc

REOPENING = ("session/resume", "session/load")


def start(talk: Talk, turn: Turn) -> None:
    step, link, launch = talk.step, talk.link, talk.link.launch
    spec = WorkerSpec(
        launch.command, launch.cwd, turn.environment, sandbox=launch.sandbox, files=launch.files
    )
    with step.within(turn.span):
        link.process = Process(worker=step.start_worker(spec, label=link.session))
        step.set_timer(link.session, launch.start_timeout, turns.Overdue(link.session))
    talk.request(
        "initialize",
        protocolVersion=schema.VERSION,
        # No files and no terminals: with its own tools, the agent works on while no station is up.
        clientCapabilities={
            "fs": {"readTextFile": False, "writeTextFile": False},
            "terminal": False,
        },
        clientInfo={"name": "waystation", "version": waystation.__version__},
    )


def advance(talk: Talk, turn: Turn, method: str, response: jsonrpc.Response) -> None:
    error = response.error
    if error and method in REOPENING and error.code != schema.AUTH_REQUIRED:
        if method == "session/resume" and talk.process.can_load:
            _request_session(talk, "session/load", sessionId=talk.link.conversation)
        else:
            _open_afresh(talk, f"it could not reopen it ({error.message})")
    elif error and error.code != schema.AUTH_REQUIRED and method.startswith("session/set_"):
        _refuse_mode(talk, f"It said: {error.message}.")
    elif error:
        turns.give_up(talk, "not_started", turns.explain_error(talk, error))
    elif method == "initialize":
        _open(talk, schema.read(response.result, schema.Initialized))
    elif method in ("session/new", *REOPENING):
        _choose_mode(talk, turn, schema.read(response.result or {}, schema.Opened))
    else:
        _ready(talk, turn, talk.link.launch.mode)


def _open(talk: Talk, agent: schema.Initialized) -> None:
    link = talk.link
    if agent.protocol_version != schema.VERSION:
        reason = (
            f"{talk.agent} speaks ACP version {agent.protocol_version}, and Waystation version 1."
        )
        return turns.give_up(talk, "not_started", reason)
    ways = [
        ": ".join(filter(None, [way.name, way.description])) for way in agent.auth_methods or []
    ]
    talk.process.log_in = f"It offers: {'; '.join(ways)}" if ways else "Log in with its own CLI."
    can = agent.agent_capabilities or schema.Capabilities()
    can_resume = (can.session_capabilities or {}).get("resume") is not None
    talk.process.can_load = bool(can.load_session)
    talk.process.can_reopen = can_resume or talk.process.can_load
    if link.has_history and talk.process.can_reopen:
        method = "session/resume" if can_resume else "session/load"
        return _request_session(talk, method, sessionId=link.conversation)
    return _open_afresh(talk, "it cannot reopen one")


def _open_afresh(talk: Talk, why: str) -> None:
    if talk.link.has_history:
        talk.report(Notice(f"Context was lost: {talk.agent} starts a new conversation, as {why}."))
    talk.link.conversation, talk.link.has_history = None, False
    _request_session(talk, "session/new")


def _request_session(talk: Talk, method: str, **params: object) -> None:
    launch = talk.link.launch
    meta = {"_meta": launch.session_meta} if launch.session_meta else {}
    talk.request(method, **params, cwd=launch.cwd, mcpServers=[], **meta)


def _choose_mode(talk: Talk, turn: Turn, opened: schema.Opened) -> None:
    link, wanted, option = talk.link, talk.link.launch.mode, opened.mode_option
    link.conversation = link.conversation or opened.session_id
    if link.conversation is None:
        return turns.give_up(talk, "not_started", f"{talk.agent} gave its new session no id.")
    offered = [mode.id for mode in opened.modes.available_modes] if opened.modes else []
    current = opened.current_mode
    if wanted is None or wanted == current:
        return _ready(talk, turn, current)
    if offered and wanted not in offered:
        return _refuse_mode(talk, f"It has: {', '.join(offered)}.")
    if option and not opened.modes:
        return talk.request(
            "session/set_config_option",
            sessionId=link.conversation,
            configId=option.id,
            value=wanted,
        )
    return talk.request("session/set_mode", sessionId=link.conversation, modeId=wanted)


def _refuse_mode(talk: Talk, detail: str) -> None:
    """In another mode the agent might act without asking, so it gets no prompt."""
    reason = (
        f"{talk.agent} does not take the mode {talk.link.launch.mode!r}. {detail} "
        f"Set `mode` under `[agents.{talk.agent}]` in the config."
    )
    turns.give_up(talk, "not_started", reason)


def _ready(talk: Talk, turn: Turn, mode: str | None) -> None:
    talk.process.stage = "ready"
    talk.just_reopened = talk.link.has_history
    if mode:
        talk.report(Mode(mode))
    turns.send_prompt(talk, turn)
