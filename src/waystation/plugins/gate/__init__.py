"""The gate: every call that an agent asks about is frozen, then decided exactly once."""

import hashlib
import shlex

import msgspec
from msgspec import Struct

from waystation.contracts.gate import (
    Approval,
    Decide,
    Decision,
    ListApprovals,
    Review,
    Verdict,
    WaitingChanged,
    Withdraw,
)
from waystation.contracts.sessions import Terms, TermsChanged
from waystation.sdk import Deferred, Outcome, Plugin, Refused, Step, Table, View, new_id

plugin = Plugin("gate", uses=[WaitingChanged])


class Question(Struct):
    approval: Approval
    span: str
    owed: Deferred[Verdict]


class Case(Struct):
    """Outlives its question, so that a second answer can be told about the first."""

    id: str
    question: str
    ending: str | None = None


TERMS = Table("terms", Terms)
QUESTIONS = Table("questions", Question)
"""The open ones, by `session/ticket`."""
CASES = Table("cases", Case)


@plugin.on(TermsChanged)
def note_terms(step: Step, change: TermsChanged) -> None:
    if change.terms:
        step.state[TERMS][change.session] = change.terms
    else:
        step.state[TERMS].pop(change.session)


@plugin.handles(Review)
def review(step: Step, ask: Review) -> Deferred[Verdict]:
    terms, key = step.state[TERMS].get(ask.session), f"{ask.session}/{ask.ticket}"
    if terms is None:
        raise Refused(f"Session {ask.session} is not open.", code="not_found")
    if step.state[QUESTIONS].get(key):
        raise Refused(f"The ticket {ask.ticket} is in use.", code="conflict")
    question = Question(_freeze(step, ask, terms), step.open_span(), step.defer(ask))
    case = step.state[CASES][question.approval.id] = Case(question.approval.id, key)
    if terms.approve == "ask":
        step.state[QUESTIONS][key] = question
        with step.within(question.span):
            step.record(question.approval)
        _tell_waiting(step, ask.session)
    else:
        outcome: Outcome = "succeeded" if terms.approve == "all" else "denied"
        _settle(step, case, question, outcome, by=f"--approve {terms.approve}")
    return question.owed


@plugin.handles(Decide)
def decide(step: Step, answer: Decide) -> Decision:
    case = step.state[CASES].find(answer.id, what="approval", next_step=_SEE_PENDING)
    if case.ending:
        raise Refused(
            f"Approval {case.id} was already {case.ending}.",
            next_step=_SEE_PENDING,
            code="conflict",
        )
    question = step.state[QUESTIONS][case.question]
    if answer.digest not in (None, question.approval.digest):
        raise Refused(
            f"Approval {case.id} is for a call with another digest. It is still pending.",
            next_step=_SEE_PENDING,
            code="conflict",
        )
    return _settle(step, case, question, "succeeded" if answer.allow else "denied", step.meta.actor)


@plugin.handles(Withdraw)
def withdraw(step: Step, ask: Withdraw) -> None:
    if question := step.state[QUESTIONS].get(f"{ask.session}/{ask.ticket}"):
        case = step.state[CASES][question.approval.id]
        _settle(step, case, question, "cancelled", step.meta.actor, ask.reason)


@plugin.answers(ListApprovals)
def list_approvals(view: View, query: ListApprovals) -> list[Approval]:
    questions = view.state[QUESTIONS].values(query.session or "")
    return sorted((question.approval for question in questions), key=lambda each: each.since)


_SEE_PENDING = "`waystation approvals` lists those that are pending."


def _freeze(step: Step, ask: Review, terms: Terms) -> Approval:
    call = ask.call
    bound = [
        ask.session,
        ask.run,
        terms.cwd,
        call.kind,
        call.title,
        call.input,
        call.locations,
        call.diffs,
    ]
    command = call.input.get("command") if isinstance(call.input, dict) else None
    if isinstance(command, list):
        command = shlex.join(map(str, command))
    return Approval(
        id=new_id(),
        session=ask.session,
        run=ask.run,
        tool_call=call.id,
        title=call.title,
        kind=call.kind,
        command=command if isinstance(command, str) else None,
        input=call.input,
        locations=call.locations,
        diffs=call.diffs,
        cwd=terms.cwd,
        digest=hashlib.sha256(msgspec.json.encode(bound, order="sorted")).hexdigest(),
        since=step.now,
    )


def _settle(
    step: Step, case: Case, question: Question, outcome: Outcome, by: str, reason: str = ""
) -> Decision:
    approval = question.approval
    decision = Decision(
        id=approval.id,
        session=approval.session,
        tool_call=approval.tool_call,
        title=approval.title,
        digest=approval.digest,
        allowed=outcome == "succeeded",
        by=by,
        reason=reason,
    )
    endings = {"succeeded": f"approved by {by}", "denied": f"denied by {by}"}
    case.ending = endings.get(outcome, f"withdrawn: {reason}")
    with step.within(question.span):
        step.record(decision, outcome)
    step.close_span(question.span)
    if step.state[QUESTIONS].pop(case.question):
        _tell_waiting(step, approval.session)
    step.reply(question.owed, Verdict(decision.allowed, reason))
    return decision


def _tell_waiting(step: Step, session: str) -> None:
    step.publish(WaitingChanged(session, len(step.state[QUESTIONS].scan(f"{session}/"))))
