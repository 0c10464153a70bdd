"""The agent's permission requests: each goes to the gate, and is answered exactly once."""

import msgspec

from waystation.contracts.gate import Review, Verdict, Withdraw
from waystation.contracts.transcript import Notice
from waystation.plugins.acp import schema
from waystation.plugins.acp.calls import patch_call
from waystation.plugins.acp.link import Ask, Talk
from waystation.sdk import Failure, Note, jsonrpc, new_id


class Reviewed(Note):
    topic = "acp.reviewed"
    session: str
    ticket: str


def ask(talk: Talk, request: jsonrpc.Request) -> None:
    asked = msgspec.convert(request.params, schema.PermissionRequest)
    call, turn = patch_call(talk, asked.tool_call, "request"), talk.link.turn
    talk.report(call)  # The request may be the first word of the call, or of its command.
    if talk.process.stage == "stopping" or (turn and turn.cancelled):
        _answer(talk, request.id, None)
        return
    ticket = new_id()
    # Never "always": the agent would then stop asking, and the gate would stop seeing.
    talk.process.asks[ticket] = Ask(
        request.id, asked.option("allow_once"), asked.option("reject_once"), call.title
    )
    talk.flush()
    review = Review(
        session=talk.link.session, run=turn.run if turn else None, ticket=ticket, call=call
    )
    talk.step.call(review, then=Reviewed(talk.link.session, ticket))


def pass_on(talk: Talk, ticket: str, verdict: Verdict | Failure) -> None:
    asked = talk.link.process.asks.pop(ticket, None) if talk.link.process else None
    if asked is None:
        return  # Withdrawn in the meantime.
    if isinstance(verdict, Failure):
        talk.report(Notice(f"A call was denied, because the gate failed: {verdict}"))
        verdict = Verdict(allowed=False)
    if verdict.allowed and asked.allow is None:
        talk.report(
            Notice(f"{talk.agent} offers no way to allow a call just once, so it did not run.")
        )
    allowed = verdict.allowed and asked.allow is not None
    _answer(talk, asked.request, asked.allow if allowed else asked.reject)
    if verdict.reason and not verdict.allowed:
        talk.link.unsaid.append(f"I denied `{asked.title}`. My reason: {verdict.reason}")
    if turn := talk.link.turn:
        turn.denied |= not allowed
        turn.silent_since_denial = not allowed


def withdraw(talk: Talk, reason: str, only: jsonrpc.Id | None = None) -> None:
    """Void the open approvals, or the one for the agent's request `only`."""
    for ticket, asked in list(talk.process.asks.items()):
        if only is None or asked.request == only:
            del talk.process.asks[ticket]
            talk.flush()
            talk.step.call(Withdraw(talk.link.session, ticket, reason))
            _answer(talk, asked.request, None)


def _answer(talk: Talk, request: jsonrpc.Id, option: str | None) -> None:
    outcome = (
        {"outcome": "cancelled"} if option is None else {"outcome": "selected", "optionId": option}
    )
    talk.send(jsonrpc.Response(request, {"outcome": outcome}))
