"""What a run goes through at either station, before it may start and once it has ended."""

from typing import Literal

import msgspec

from waystation.contracts.devices import RemoteEnded
from waystation.contracts.gate import Review, Screen, Screened, Withdraw
from waystation.contracts.sessions import Approve, Terms, TermsChanged
from waystation.plugins.devices import logs
from waystation.plugins.devices.accounts import account
from waystation.plugins.devices.book import OPEN, RUNS, About, Ending, Entry, at_stage
from waystation.plugins.devices.manifest import plugin
from waystation.sdk import Failure, Step

AGENT = "remote"
"""What hooks are told is the agent, for a run of no session."""


class Reviewed(About):
    topic = "devices.reviewed"


class Guarded(About):
    topic = "devices.guarded"


class Audited(About):
    topic = "devices.audited"
    ending: Ending


def enter(step: Step, entry: Entry) -> None:
    step.state[RUNS][entry.key] = entry
    step.state[OPEN][entry.key] = True


def publish_terms(step: Step, entry: Entry, approve: Approve, workspace: str | None = None) -> None:
    """The gate judges a run of no session as it would a session in the run's folder."""
    terms = Terms(AGENT, entry.order.cwd, approve, entry.stage == "ended", workspace)
    step.publish(TermsChanged(entry.conversation, terms))


def review(step: Step, entry: Entry, *, vouched_by: str = "") -> None:
    """What is vouched for runs unless a rule or a Guard objects."""
    entry.stage = "reviewing"
    ask = Review(
        session=entry.conversation,
        run=entry.turn,
        ticket=entry.order.run,
        call=entry.order.as_call(entry.shown.side),
        harmless=bool(vouched_by),
        vouched_by=vouched_by,
        has_span=True,
        particulars=_particulars(entry),
    )
    with step.within(entry.span):
        step.call(ask, then=Reviewed(entry.key))


def _particulars(entry: Entry) -> dict[str, str]:
    order = entry.order
    far = f"{order.device}, the station {order.identity}"
    return {
        "Runs on": far if entry.shown.side == "caller" else "this station, for another one",
        "In the folder": order.cwd,
        "Stopped after": f"{order.timeout:,.15g} s, or {order.max_output:,} bytes of output",
        "Remote run": order.run,
    }


def guard(step: Step, entry: Entry) -> None:
    entry.stage = "screening"
    _screen(step, entry, "remote.run", Guarded(entry.key))


def end(step: Step, entry: Entry, ending: Ending) -> None:
    shown = entry.shown
    shown.approval = shown.approval_at = shown.stale = shown.stale_since = None
    step.cancel_timer(entry.key)
    step.cancel_job(entry.key)
    if entry.stage == "reviewing":
        step.call(Withdraw(entry.conversation, entry.order.run, "the remote run has ended"))
    if entry.stage != "running":
        return _close(step, entry, ending, unaudited=False)
    entry.stage = "auditing"
    result = {"outcome": ending.outcome, "status": ending.status, "size": shown.size}
    return _screen(step, entry, "remote.result", Audited(entry.key, ending), **result)


@plugin.after(Screen, Audited)
def take_audit(step: Step, note: Audited, screened: Screened | Failure) -> None:
    if entry := at_stage(step, note, "auditing"):
        _close(
            step, entry, note.ending, unaudited=isinstance(screened, Failure) or screened.unaudited
        )


def release_waiters(step: Step, entry: Entry) -> None:
    while entry.waiters:
        step.reply(entry.waiters.pop(), account(step, entry))


def _screen(
    step: Step,
    entry: Entry,
    phase: Literal["remote.run", "remote.result"],
    then: About,
    **more: object,
) -> None:
    value = {"side": entry.shown.side, **msgspec.to_builtins(entry.order), **more}
    text = msgspec.json.encode(value).decode()
    with step.within(entry.span):
        step.call(
            Screen(session=entry.conversation, run=entry.turn, phase=phase, text=text), then=then
        )


def _close(step: Step, entry: Entry, ending: Ending, *, unaudited: bool) -> None:
    shown = entry.shown
    entry.stage = shown.state = "ended"
    shown.outcome, shown.reason, shown.status = ending.outcome, ending.reason, ending.status
    ended = RemoteEnded(
        id=shown.run,
        side=shown.side,
        status=ending.status,
        reason=ending.reason,
        size=shown.size,
        unaudited=unaudited,
        elsewhere=ending.elsewhere,
    )
    with step.within(entry.span):
        step.record(ended, ending.outcome)
    if shown.session is None:
        publish_terms(step, entry, "none")
    release_waiters(step, entry)
    logs.keep(step, entry, since=step.now)
    step.state[OPEN].pop(entry.key)
    step.close_span(entry.span)
