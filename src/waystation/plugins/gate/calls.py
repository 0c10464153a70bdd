"""A tool call's way from the agent's question to its one decision."""

from msgspec.structs import replace

from waystation.contracts.gate import (
    Approval,
    Decide,
    Decision,
    Fate,
    Judgement,
    ListApprovals,
    Review,
    ShowFate,
    Stamp,
    Verdict,
    Withdraw,
)
from waystation.contracts.sessions import Blocker, Waiting
from waystation.plugins.gate import passages, rules
from waystation.plugins.gate.book import (
    CASES,
    CLEARANCES,
    PASSAGES,
    PENDING,
    TICKETS,
    Case,
    Clearance,
    Passage,
    Ruled,
    terms_of,
)
from waystation.plugins.gate.manifest import plugin, settings
from waystation.policy.calls import command_text
from waystation.policy.digests import freeze
from waystation.policy.hooks import Standing
from waystation.sdk import Deferred, Note, Refused, Step, View, new_id

_SEE_PENDING = "`waystation approvals` lists those that are pending."


class Expired(Note):
    topic = "gate.expired"
    passage: str
    seconds: float


@plugin.handles(Review)
def review(step: Step, ask: Review) -> Deferred[Verdict]:
    terms, ticket = terms_of(step, ask.session), f"{ask.session}/{ask.ticket}"
    if terms.closed or step.state[TICKETS].get(ticket):
        raise Refused(f"Session {ask.session} cannot ask {ask.ticket} now.", code="conflict")
    passage = Passage(
        id=new_id(),
        phase="tool.call",
        session=ask.session,
        run=ask.run,
        owed=step.defer(ask),
        standing=Standing(
            freeze(ask.session, ask.run, terms.cwd, ask.call), rewritable=ask.rewritable
        ),
        hooks=passages.registered(step, ask.session, "tool.call", "transformer", "guard"),
        call=ask.call,
        ticket=ticket,
        harmless=ask.harmless,
        vouched_by=ask.vouched_by,
        has_span=ask.has_span,
        particulars={} if ask.rewritable else ask.particulars,
    )
    undecided = Clearance("cancelled", ask.call)
    step.state[CLEARANCES][f"{ask.session}/{ask.call.id}"] = undecided
    proceed(step, passage)
    return step.defer(ask)


def proceed(step: Step, passage: Passage) -> None:
    if not passages.advance(step, passage):
        return
    if passage.stage == "screening":
        _take_rewrite(step, passage)
        _weigh(step, passage)
    else:
        _finish(step, passage, overruled=_denial_by_rule(_judge(step, passage)))


@plugin.handles(Decide)
def decide(step: Step, answer: Decide) -> Deferred[Decision]:
    case = step.state[CASES].find(answer.id, what="approval", next_step=_SEE_PENDING)
    if case.ending:
        message = f"Approval {case.id} was already {case.ending}."
        raise Refused(message, next_step=_SEE_PENDING, code="conflict")
    passage = step.state[PASSAGES][case.id]
    if answer.digest not in (None, passage.digest):
        message = f"Approval {case.id} is for a call with another digest. It is still pending."
        raise Refused(message, next_step=_SEE_PENDING, code="conflict")
    if answer.allow and answer.remember:
        approval = step.state[PENDING][f"{case.session}/{case.id}"]
        passage.remember = rules.to_remember(approval, answer.remember)
    passage.decider = step.defer(answer)
    ruled = Ruled("succeeded" if answer.allow else "denied", step.meta.actor, reason=answer.reason)
    # The rules are read again, because a file or a link may have changed while it waited.
    _audit(step, passage, _denial_by_rule(_judge(step, passage)) or ruled)
    return step.defer(answer)


@plugin.handles(Withdraw)
def withdraw(step: Step, ask: Withdraw) -> None:
    if passage_id := step.state[TICKETS].get(f"{ask.session}/{ask.ticket}"):
        passage = step.state[PASSAGES][passage_id]
        passage.ruled = Ruled("cancelled", step.meta.actor, reason=ask.reason)
        _finish(step, passage)


def withdraw_all(step: Step, session: str) -> None:
    """A session can be closed while its adapter is not there to withdraw what it has asked."""
    for key, _ in step.state[TICKETS].scan(f"{session}/"):
        withdraw(step, Withdraw(session, key.partition("/")[2], "the session was closed"))


@plugin.on(Expired)
def expire(step: Step, note: Expired) -> None:
    reason = f"nobody answered within {note.seconds:g} s"
    _audit(step, step.state[PASSAGES][note.passage], Ruled("timed_out", "expiry", reason=reason))


def apply_deny_rules(step: Step) -> None:
    """A deny rule that is added while an approval is open beats that approval."""
    for approval in step.state[PENDING].values():
        passage = step.state[PASSAGES][approval.id]
        if denial := _denial_by_rule(_judge(step, passage)):
            _audit(step, passage, denial)


@plugin.answers(ListApprovals)
def list_approvals(view: View, query: ListApprovals) -> list[Approval]:
    pending = sorted(view.state[PENDING].values(query.session or ""), key=lambda each: each.since)
    visible = view.visible(each.session for each in pending)
    return [each for each in pending if each.session in visible]


@plugin.answers(ShowFate)
def show_fate(view: View, query: ShowFate) -> Fate | None:
    case = view.state[CASES].get(query.id)
    return Fate(case.session, case.ending) if case else None


def _judge(step: Step, passage: Passage) -> Judgement:
    assert passage.call
    return rules.judge_call(step, passage.call, passage.standing.value["cwd"], passage.session)


def _denial_by_rule(judgement: Judgement) -> Ruled | None:
    if judgement.verdict != "deny":
        return None
    if not judgement.rules:
        return Ruled("denied", "gate", reason=judgement.why)
    return Ruled("denied", "rule", judgement.rules[0], judgement.why)


def _take_rewrite(step: Step, passage: Passage) -> None:
    """From here on, the call is what has been frozen."""
    call, frozen = passage.call, passage.standing.value
    if call and passage.standing.rewritable and frozen["input"] != call.input:
        passage.call = replace(call, input=frozen["input"], title=frozen["title"], diffs=[])
        passage.rewritten = True
        step.state[CLEARANCES][f"{passage.session}/{call.id}"] = Clearance(
            "cancelled", passage.call
        )


def _weigh(step: Step, passage: Passage) -> None:
    """The strictest of the Guards and the rules counts. What is left open, the session settles."""
    standing, judgement = passage.standing, _judge(step, passage)
    approve = terms_of(step, passage.session).approve
    if judgement.needs_person and approve == "all":
        approve = "ask"
    rule = ", ".join(judgement.rules) or None
    if standing.verdict == "ask" and judgement.verdict != "deny":
        judgement = Judgement("ask", [], standing.reason)
    if standing.verdict == "deny":
        ruled = Ruled("denied", standing.by, reason=standing.reason)
    elif denial := _denial_by_rule(judgement):
        ruled = denial
    elif judgement.verdict == "allow":
        ruled = Ruled("succeeded", "rule", rule, judgement.why)
    elif passage.harmless and not (rule or judgement.needs_person or standing.verdict == "ask"):
        ruled = Ruled("succeeded", passage.vouched_by)
    elif approve != "ask":
        ruled = Ruled("succeeded" if approve == "all" else "denied", f"--approve {approve}")
    else:
        return _open_approval(step, passage, judgement)
    return _audit(step, passage, ruled)


def _open_approval(step: Step, passage: Passage, judgement: Judgement) -> None:
    call = passage.call
    assert call
    approval = Approval(
        id=passage.id,
        session=passage.session,
        run=passage.run,
        tool_call=call.id,
        title=call.title,
        kind=call.kind,
        command=command_text(call),
        input=call.input,
        locations=call.locations,
        diffs=call.diffs,
        cwd=passage.standing.value["cwd"],
        digest=passage.digest,
        since=step.now,
        why=judgement.why,
        remember=judgement.remember,
        particulars=passage.particulars,
    )
    passage.stage = "waiting"
    step.state[PENDING][f"{passage.session}/{passage.id}"] = approval
    step.state[CASES][passage.id] = Case(passage.id, passage.session)
    with passages.waiting(step, passage):
        step.record(approval)
        if seconds := settings(step).policy.expire_after:
            step.set_timer(passage.id, seconds, Expired(passage.id, seconds))
    _tell_waiting(step, passage.session)


def _end_waiting(step: Step, passage: Passage, ruled: Ruled) -> None:
    if passage.span is None:  # It has never waited.
        return
    if step.state[PENDING].pop(f"{passage.session}/{passage.id}"):
        step.cancel_timer(passage.id)
        _tell_waiting(step, passage.session)
    if case := step.state[CASES].get(passage.id):
        by = f"the rule {ruled.rule}" if ruled.by == "rule" else ruled.by
        endings = {"succeeded": f"approved by {by}", "cancelled": f"withdrawn: {ruled.reason}"}
        case.ending = endings.get(ruled.outcome, f"denied by {by}")


def _audit(step: Step, passage: Passage, ruled: Ruled) -> None:
    _end_waiting(step, passage, ruled)
    passage.stage, passage.ruled = "auditing", ruled
    passage.hooks = passages.registered(step, passage.session, "approval.decision", "auditor")
    if ruled.outcome == "succeeded":
        passage.hooks += passages.registered(step, passage.session, "tool.call", "auditor")
    if passages.advance(step, passage):
        _finish(step, passage)


def _finish(step: Step, passage: Passage, overruled: Ruled | None = None) -> None:
    """The decision commits as a fact in the same step as the reply that lets the call run."""
    ruled, standing, call = passage.ruled, passage.standing, passage.call
    assert ruled
    assert call
    if ruled.outcome == "succeeded" and standing.verdict == "deny":
        ruled = Ruled("denied", standing.by, reason=standing.reason)
    elif ruled.outcome == "succeeded" and overruled:
        ruled = overruled
    allowed = ruled.outcome == "succeeded"
    remembered = passage.remember if allowed else []
    decision = Decision(
        id=passage.id,
        session=passage.session,
        tool_call=call.id,
        title=call.title,
        digest=passage.digest,
        allowed=allowed,
        by=ruled.by,
        rule=ruled.rule,
        reason=ruled.reason,
        call=standing.value,
        remembered=[each.rule for each in remembered],
        unaudited=standing.unaudited,
    )
    with passages.inside(step, passage):
        step.record(decision, ruled.outcome)
        rules.remember(step, remembered)
    _end_waiting(step, passage, ruled)
    if clearance := step.state[CLEARANCES].get(f"{passage.session}/{call.id}"):  # Not yet ended.
        clearance.outcome = ruled.outcome
    from_a_person = passage.decider and ruled.by.startswith("user:")
    said, why = (ruled.reason, "") if from_a_person else ("", "" if allowed else ruled.reason)
    stamp = Stamp(decision.id, decision.digest, decision.by, standing.value["cwd"])
    rewritten = call.input if passage.rewritten else None
    step.reply(passage.owed, Verdict(allowed, said, why, rewritten, stamp))
    if passage.decider:
        step.reply(passage.decider, decision)
    passages.close(step, passage)


def _tell_waiting(step: Step, session: str) -> None:
    oldest = None
    for first in list_approvals(step, ListApprovals(session))[:1]:
        command = None if first.particulars else first.command
        text = (command or first.title or first.kind)[:200]
        oldest = Blocker(kind="approval", id=first.id, text=text, since=first.since)
    step.publish(Waiting(session, "approval", oldest))
