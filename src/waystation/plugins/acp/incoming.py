"""Sorting what the agent prints. No line, however wrong, ends the session or hangs it."""

import msgspec

from waystation.contracts.agents import TurnEnd
from waystation.contracts.transcript import Diagnostic, Notice
from waystation.plugins.acp import opening, permissions, schema, turns
from waystation.plugins.acp.link import Talk
from waystation.plugins.acp.updates import receive_update
from waystation.sdk import jsonrpc

DIAGNOSTIC_CHARACTERS = 4000


def receive(talk: Talk, message: jsonrpc.Parsed) -> None:
    match message:
        case jsonrpc.Notification():
            _notified(talk, message)
        case jsonrpc.Request():
            _asked(talk, message)
        case jsonrpc.Response():
            _answered(talk, message)
        case jsonrpc.Noise(text):
            _diagnose(talk, text)
        case jsonrpc.Unreadable(reason, id, is_request, is_response):
            talk.report(Notice(f"A line from {talk.agent} was skipped: {reason}."))
            problem = f"its message was skipped: {reason}"
            if id is not None and is_request:
                talk.refuse(id, jsonrpc.INVALID_PARAMS, problem)
            elif is_response:
                id = jsonrpc.UNKNOWN_ID if id is None else id
                error = jsonrpc.Error(jsonrpc.INTERNAL_ERROR, problem)
                _answered(talk, jsonrpc.Response(id, error=error))


def _notified(talk: Talk, message: jsonrpc.Notification) -> None:
    try:
        # Not `match`: its mapping pattern costs more than parsing the line does.
        params = message.params
        if message.method == "session/update" and isinstance(params, dict):
            # While it reopens, the agent replays history that the journal has already.
            is_new = not (talk.just_reopened or _is_reopening(talk))
            if is_new and isinstance(update := params.get("update"), dict):
                receive_update(talk, update)
        elif message.method == "$/cancel_request":
            request = msgspec.convert(params, schema.CancelRequest).request_id
            permissions.withdraw(talk, "the agent no longer asks", only=request)
    except msgspec.ValidationError as error:
        _diagnose(talk, f"A malformed {message.method} was ignored: {error}")


def _is_reopening(talk: Talk) -> bool:
    return talk.link.has_history and talk.link.turn is not None and not talk.link.turn.sent


def _asked(talk: Talk, request: jsonrpc.Request) -> None:
    if request.method != "session/request_permission":
        talk.refuse(request.id, jsonrpc.METHOD_NOT_FOUND, "Method not found")
        return
    try:
        permissions.ask(talk, request)
    except msgspec.ValidationError as error:
        talk.report(Notice(f"A malformed permission request was refused: {error}"))
        talk.refuse(request.id, jsonrpc.INVALID_PARAMS, str(error))


def _answered(talk: Talk, response: jsonrpc.Response) -> None:
    awaited = talk.process.awaited
    # We make one request at a time, so an answer that cannot name its request is to that one.
    id = next(iter(awaited), "") if response.id == jsonrpc.UNKNOWN_ID else str(response.id)
    method, turn = awaited.pop(id, None), talk.link.turn
    if method is None or turn is None:
        return
    try:
        if method == "session/prompt":
            turns.answered(talk, turn, response)
        elif talk.process.stage == "starting":
            opening.advance(talk, turn, method, response)
    except msgspec.ValidationError as error:
        reason = f"{talk.agent} gave a malformed answer to {method}: {error}."
        if turn.sent:
            turns.end(talk, TurnEnd("failed", reason))
        else:
            turns.give_up(talk, "not_started", reason)


def _diagnose(talk: Talk, text: str) -> None:
    cut = len(text) - DIAGNOSTIC_CHARACTERS
    talk.report(
        Diagnostic(text[:DIAGNOSTIC_CHARACTERS] + (f" [{cut} more]\n" if cut > 0 else "\n"))
    )
