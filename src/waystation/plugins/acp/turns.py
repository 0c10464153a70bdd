"""Sending a prompt, and each way in which its turn can end."""

import signal

import msgspec

from waystation.contracts.agents import TurnEnd
from waystation.plugins.acp import permissions, schema
from waystation.plugins.acp.link import CALLS, PROMPTS, Talk, Turn
from waystation.sdk import Exit, Note, Outcome, jsonrpc

_CUT_SHORT = {
    "max_tokens": "it reached its limit of tokens",
    "max_turn_requests": "it reached its limit of model requests in one turn",
    "refusal": "it refused to go on",
}


class Overdue(Note):
    """The agent has taken too long to start, or to obey a cancel."""

    topic = "acp.overdue"
    session: str


def send_prompt(talk: Talk, turn: Turn) -> None:
    talk.step.cancel_timer(talk.link.session)
    text = talk.step.state[PROMPTS][talk.link.session]
    prompt: list[object] = [{"type": "text", "text": text}]
    if unsaid := "\n".join(talk.link.unsaid):
        aside = f"\n\n(About your last turn: {unsaid})"
        prompt.append({"type": "text", "text": aside, "_meta": {"waystation": "aside"}})
    turn.unsaid, talk.link.unsaid = talk.link.unsaid, []
    talk.request("session/prompt", sessionId=talk.link.conversation, prompt=prompt)
    turn.sent = talk.link.has_history = True


def take_back(talk: Talk, turn: Turn, exit: Exit) -> None:
    """A prompt that certainly never left for a process, which had died, is for the next one."""
    if exit.reached is not None and turn.write > exit.reached and not turn.cancelled:
        turn.sent, turn.write, turn.restarts = False, 0, True
        talk.link.unsaid = turn.unsaid


def cancel(talk: Talk, turn: Turn) -> None:
    turn.cancelled = "It was cancelled."
    if not turn.sent:
        give_up(talk, "cancelled", turn.cancelled)
        return
    talk.send(jsonrpc.Notification("session/cancel", {"sessionId": talk.link.conversation}))
    permissions.withdraw(talk, "the run was cancelled")
    session = talk.link.session
    talk.step.set_timer(session, talk.link.launch.cancel_grace, Overdue(session))


def give_up(talk: Talk, outcome: Outcome, reason: str) -> None:
    """Stop the agent. The turn ends once it has gone, so the next one gets a fresh process."""
    if turn := talk.link.turn:
        turn.ending = turn.ending or TurnEnd(outcome, reason)
    permissions.withdraw(talk, "the agent was stopped")
    talk.stop()


def answered(talk: Talk, turn: Turn, response: jsonrpc.Response) -> None:
    if turn.ending:
        return None
    if response.error and turn.cancelled:
        return end(talk, TurnEnd("cancelled", turn.cancelled))
    if response.error and response.error.code == schema.AUTH_REQUIRED:
        # Stopped, because a key that is set now could never reach this process.
        return give_up(talk, "failed", explain_error(talk, response.error))
    if response.error:
        return end(talk, TurnEnd("failed", explain_error(talk, response.error)))
    result = schema.read(response.result, schema.TurnResult)
    tokens = {name: count for name, count in (result.usage or {}).items() if type(count) is int}
    return end(talk, TurnEnd(*_judge(talk, turn, result.stop_reason), result.stop_reason, tokens))


def _judge(talk: Talk, turn: Turn, stop_reason: str) -> tuple[Outcome, str]:
    if turn.cancelled:
        return "cancelled", turn.cancelled
    # After a rejection some agents say `cancelled`, and some just fall silent.
    if (stop_reason == "cancelled" and turn.denied) or (
        stop_reason == "end_turn" and turn.silent_since_denial
    ):
        return "denied", f"{talk.agent} stopped because a call was denied."
    if stop_reason == "end_turn":
        return "succeeded", ""
    if stop_reason == "cancelled":
        return "cancelled", f"{talk.agent} cancelled its turn."
    why = _CUT_SHORT.get(stop_reason, "it gave a reason that is not in the protocol")
    return "failed", f"{talk.agent} stopped early: {why} ({stop_reason})."


def explain_error(talk: Talk, error: jsonrpc.Error) -> str:
    message = error.message.rstrip(".")
    if error.code == schema.AUTH_REQUIRED:
        how = talk.link.launch.how_to_log_in or talk.process.log_in
        return f"{talk.agent} needs you to log in: {message}. {how}".strip()
    data = "" if error.data is None else f" ({msgspec.json.encode(error.data).decode()[:2000]})"
    return f"{talk.agent}: {message}{data}."


def judge_exit(talk: Talk, turn: Turn, exit: Exit) -> TurnEnd:
    """How a turn ends when its agent's process does."""
    ending = (None if exit.ahead else turn.ending) or TurnEnd(*_blame_exit(talk, turn, exit))
    stderr = talk.process.stderr.decode(errors="replace").strip()
    if stderr and ending.outcome != "cancelled":
        return TurnEnd(ending.outcome, f"{ending.reason}\nThe end of its stderr:\n{stderr}")
    return ending


def _blame_exit(talk: Talk, turn: Turn, exit: Exit) -> tuple[Outcome, str]:
    if exit.how == "not_started":
        advice = talk.link.launch.how_to_install if exit.missing == "program" else ""
        return "not_started", f"{talk.agent} could not start. {exit.reason} {advice}".strip()
    if exit.how == "lost":
        outcome: Outcome = "indeterminate" if turn.sent or exit.ahead else "not_started"
        return outcome, f"{talk.agent} was lost. {exit.reason}"
    if turn.cancelled or exit.how == "stopped":
        return "cancelled", turn.cancelled or f"{talk.agent} was stopped."
    status = exit.status or 0
    how = f"exited with status {status}"
    if status < 0:
        how = f"was ended by signal {-status} ({signal.strsignal(-status)})"
    if turn.sent:
        return "failed", f"{talk.agent} {how} in the middle of its turn."
    return "not_started", f"{talk.agent} {how} before it was ready."


def end(talk: Talk, ending: TurnEnd) -> None:
    step, link = talk.step, talk.link
    assert link.turn
    permissions.withdraw(talk, "the turn has ended")
    talk.flush()
    step.reply(link.turn.owed, ending)
    step.close_span(link.turn.span)
    step.cancel_timer(link.session)
    step.state[PROMPTS].pop(link.session)
    step.state[CALLS].clear(f"{link.session}/")
    link.turn = None
