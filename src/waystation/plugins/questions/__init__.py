"""Questions from agents to people. Each stays open through any crash, and is answered once."""

from msgspec import Struct

from waystation.contracts.gate import Fate, Screen, Screened
from waystation.contracts.questions import (
    Answer,
    Answered,
    Inquire,
    ListQuestions,
    Question,
    Response,
    Retract,
    ShowFate,
    Value,
)
from waystation.contracts.sessions import Blocker, SessionsErased, TermsChanged, Waiting
from waystation.contracts.views import Page, Text
from waystation.plugins.questions import views
from waystation.plugins.questions.values import free_texts, read_values, vet_default
from waystation.sdk import (
    Deferred,
    Failure,
    Note,
    Outcome,
    Plugin,
    Query,
    Refused,
    Step,
    Table,
    View,
    Visible,
    new_id,
)

plugin = Plugin("questions", uses=[Waiting, Screen, Visible], essential=True)
_SEE_OPEN = "`waystation questions` lists those that are open."
HIDDEN = "(hidden)"


class Attempt(Struct):
    """An answer whose free text is passing the hooks for prompts."""

    owed: Deferred[Answered]
    values: dict[str, Value]
    by: str
    unscreened: list[tuple[str, str]]
    """Each a field's id and a text."""


class Open(Struct):
    question: Question
    ticket: str
    owed: Deferred[Response]
    span: str
    attempt: Attempt | None = None


class Case(Struct):
    """Outlives its question, so that a second answer can be told about the first."""

    id: str
    session: str
    ending: str | None = None


class AnswerScreened(Note):
    topic = "questions.screened"
    key: str


class Overview(Query[Page]):
    topic = "questions.overview"
    open_to_workers = True


OPEN = Table("open", Open)
"""By `session/id`."""
CASES = Table("cases", Case)


@plugin.handles(Inquire)
def inquire(step: Step, ask: Inquire) -> Deferred[Response]:
    question = Question(
        id=new_id(),
        session=ask.session,
        run=ask.run,
        message=ask.message,
        fields=list(map(vet_default, ask.fields)),
        since=step.now,
    )
    asked = Open(question, ask.ticket, step.defer(ask), step.open_span())
    step.state[OPEN][_key(question)] = asked
    step.state[CASES][question.id] = Case(question.id, ask.session)
    with step.within(asked.span):
        step.record(question)
    _tell_waiting(step, ask.session)
    return asked.owed


@plugin.answers(ShowFate)
def show_fate(view: View, query: ShowFate) -> Fate | None:
    case = view.state[CASES].get(query.id)
    return Fate(case.session, case.ending) if case else None


@plugin.answers(ListQuestions)
def list_questions(view: View, query: ListQuestions) -> list[Question]:
    questions = [each.question for each in view.state[OPEN].values(query.session or "")]
    visible = view.visible(each.session for each in questions)
    return sorted((each for each in questions if each.session in visible), key=lambda q: q.since)


@plugin.view("questions", "Open questions", Overview, changes=[Question, Answered])
def overview(view: View, query: Overview) -> Page:
    blocks = [views.draw(each) for each in list_questions(view, ListQuestions())]
    return Page(blocks or [Text("No question is open.", "muted")])


plugin.action(views.ANSWER, "Answer a question, or decline to", Answer)


@plugin.handles(Answer)
def answer(step: Step, given: Answer) -> Answered | Deferred[Answered]:
    case = step.state[CASES].find(given.id, what="question", next_step=_SEE_OPEN)
    asked = step.state[OPEN].get(_key(case))
    if asked is None or asked.attempt:
        why = (
            f"was already {case.ending}" if case.ending else "has an answer that hooks are reading"
        )
        raise Refused(f"Question {case.id} {why}.", next_step=_SEE_OPEN, code="conflict")
    if given.decline:
        return _close(step, asked, "denied", None, step.meta.actor)
    fields = asked.question.fields
    values = read_values(fields, given.values)
    if any(field.secret and field.id in values for field in fields):
        step.shred()
    free = [
        (f.id, text) for f in fields if not f.secret for text in free_texts(f, values.get(f.id))
    ]
    asked.attempt = Attempt(step.defer(given), values, step.meta.actor, free)
    _proceed(step, asked, asked.attempt)
    return step.defer(given)


@plugin.after(Screen, AnswerScreened)
def take_screened(step: Step, note: AnswerScreened, screened: Screened | Failure) -> None:
    asked = step.state[OPEN].get(note.key)
    if asked is None or (attempt := asked.attempt) is None:
        return
    if isinstance(screened, Screened) and screened.outcome == "succeeded":
        field, text = attempt.unscreened.pop(0)
        if isinstance(items := attempt.values[field], list):
            items[items.index(text)] = screened.text
        else:
            attempt.values[field] = screened.text
        _proceed(step, asked, attempt)
    else:
        why = screened.reason if isinstance(screened, Screened) else screened.message
        failure = Failure(
            "refused", f"The answer was not sent: {why}.", "The question is still open."
        )
        step.reply(attempt.owed, failure)
        asked.attempt = None


@plugin.handles(Retract)
def retract(step: Step, ask: Retract) -> None:
    for asked in step.state[OPEN].values(f"{ask.session}/"):
        if asked.ticket == ask.ticket:
            if asked.attempt:
                message = f"Question {asked.question.id} was withdrawn: {ask.reason}."
                step.reply(asked.attempt.owed, Failure("conflict", message))
            _close(step, asked, "cancelled", None, step.meta.actor, ask.reason)


@plugin.on(TermsChanged)
def retract_at_close(step: Step, change: TermsChanged) -> None:
    """A session can be closed while its adapter is not there to retract what it has asked."""
    for asked in step.state[OPEN].values(f"{change.session}/") if change.terms.closed else ():
        retract(step, Retract(change.session, asked.ticket, "the session was closed"))


@plugin.on(SessionsErased)
def forget(step: Step, erased: SessionsErased) -> None:
    for case in step.state[CASES].values():
        if case.session in erased.sessions:
            step.state[CASES].pop(case.id)


def _key(about: Question | Case) -> str:
    return f"{about.session}/{about.id}"


def _proceed(step: Step, asked: Open, attempt: Attempt) -> None:
    question = asked.question
    if not attempt.unscreened:
        step.reply(attempt.owed, _close(step, asked, "succeeded", attempt.values, attempt.by))
        return
    _, text = attempt.unscreened[0]
    with step.within(asked.span):
        screen = Screen(session=question.session, run=question.run, phase="prompt", text=text)
        step.call(screen, then=AnswerScreened(_key(question)))


def _close(
    step: Step,
    asked: Open,
    outcome: Outcome,
    values: dict[str, Value] | None,
    by: str,
    reason: str = "",
) -> Answered:
    question = asked.question
    secrets = {f.id: HIDDEN for f in question.fields if f.secret and f.id in (values or {})}
    answered = Answered(
        id=question.id,
        session=question.session,
        values=(values or {}) | secrets,
        by=by,
        reason=reason,
    )
    if secrets:
        step.shred()
    with step.within(asked.span):
        step.record(answered, outcome)
    step.close_span(asked.span)
    step.reply(asked.owed, Response(values))
    step.state[OPEN].pop(_key(question))
    endings = {"succeeded": f"answered by {by}", "denied": f"declined by {by}"}
    step.state[CASES][question.id].ending = endings.get(outcome, f"withdrawn: {reason}")
    _tell_waiting(step, question.session)
    return answered


def _tell_waiting(step: Step, session: str) -> None:
    oldest = None
    for first in list_questions(step, ListQuestions(session))[:1]:
        oldest = Blocker(kind="question", id=first.id, text=first.message[:200], since=first.since)
    step.publish(Waiting(session, "question", oldest))
