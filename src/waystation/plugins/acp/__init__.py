"""The adapter for the Agent Client Protocol, version 1.

Each handler is a function from committed state and one input to staged effects. Nothing lives in
memory, so any station can take the next line of a conversation.
"""

from waystation.contracts.agents import Dismiss, Interrupt, Report, Rest, TakeTurn, TurnEnd
from waystation.contracts.gate import Review, Verdict, Withdraw
from waystation.contracts.transcript import Notice, WorkerDown, WorkerUp
from waystation.plugins.acp import incoming, opening, permissions, turns
from waystation.plugins.acp.link import CALLS, LINKS, PROMPTS, STDERR_TAIL, Link, Turn, talking
from waystation.sdk import (
    Deferred,
    Exited,
    Failure,
    Output,
    Plugin,
    Refused,
    Skipped,
    Started,
    Step,
    jsonrpc,
)

plugin = Plugin("acp", uses=[Report, Review, Withdraw], capabilities=["workers"])

ACP = {"protocol": "acp"}

_RULES_CHANGED = (
    "The deny rules have changed. They hold for all that {agent} asks, but its own settings keep "
    "the old ones until it starts again, as in a new session."
)


@plugin.handles(TakeTurn, where=ACP)
def take_turn(step: Step, ask: TakeTurn) -> Deferred[TurnEnd]:
    link = step.state[LINKS].get(ask.session) or Link(session=ask.session, launch=ask.launch)
    if link.turn or link.dismissals:
        raise Refused(f"The agent of session {ask.session} is busy.", code="not_started")
    step.state[LINKS][ask.session] = link
    step.state[PROMPTS][ask.session] = ask.prompt
    before, link.launch = link.launch, ask.launch
    turn = link.turn = Turn(
        run=ask.run, owed=step.defer(ask), span=step.keep_span(), environment=ask.environment
    )
    with talking(step, link) as talk:
        if link.process is None:
            opening.start(talk, turn)
        elif link.process.stage == "stopping":
            turn.restarts = True
        elif before.sandbox != link.launch.sandbox:
            talk.report(Notice(f"{talk.agent} is started again, as its sandbox has changed."))
            turn.restarts = True
            talk.stop()
        else:
            if before.denied != link.launch.denied:
                talk.report(Notice(_RULES_CHANGED.format(agent=talk.agent)))
            with step.within(turn.span):
                step.bind(link.process.worker)
            turns.send_prompt(talk, turn)
            turn.write = link.process.writes
    return turn.owed


@plugin.handles(Interrupt, where=ACP)
def interrupt(step: Step, ask: Interrupt) -> None:
    link = step.state[LINKS].get(ask.session)
    if link and link.turn and link.turn.run == ask.run and not link.turn.cancelled:
        with talking(step, link) as talk:
            turns.cancel(talk, link.turn)
    elif link and link.process and ask.run is None and link.turn is None:
        with talking(step, link) as talk:
            permissions.withdraw(talk, "it was cancelled")


@plugin.handles(Dismiss, where=ACP)
def dismiss(step: Step, ask: Dismiss) -> Deferred[None] | None:
    link = step.state[LINKS].get(ask.session)
    if link is None or link.process is None:
        step.state[LINKS].pop(ask.session)
        return None
    link.dismissals.append(step.defer(ask))
    with talking(step, link) as talk:
        turns.give_up(talk, "cancelled", "The session was closed.")
    return step.defer(ask)


@plugin.handles(Rest, where=ACP)
def rest(step: Step, ask: Rest) -> bool:
    link = step.state[LINKS].get(ask.session)
    process = link.process if link else None
    if not (link and process and process.can_reopen) or link.turn or process.asks:
        return False
    with talking(step, link) as talk:
        talk.stop()
    return True


@plugin.after(Review, permissions.Reviewed)
def pass_verdict_on(step: Step, note: permissions.Reviewed, verdict: Verdict | Failure) -> None:
    if link := step.state[LINKS].get(note.session):
        with talking(step, link) as talk:
            permissions.pass_on(talk, note.ticket, verdict)


@plugin.on(turns.Overdue)
def lose_patience(step: Step, note: turns.Overdue) -> None:
    link = step.state[LINKS][note.session]
    launch = link.launch
    with talking(step, link) as talk:
        if link.turn and link.turn.sent:
            reason = (
                f"{talk.agent} ignored the cancel for {launch.cancel_grace:g} s, and was stopped."
            )
            turns.give_up(talk, "cancelled", reason)
        else:
            unanswered = ", ".join(talk.process.awaited.values())
            reason = f"{talk.agent} did not answer {unanswered} within {launch.start_timeout:g} s."
            turns.give_up(talk, "not_started", reason)


@plugin.on(Started)
def announce(step: Step, started: Started) -> None:
    with talking(step, step.state[LINKS][started.label]) as talk:
        talk.report(WorkerUp(started.pid, started.keeper_pid))


@plugin.on(Output)
def read(step: Step, output: Output) -> None:
    with talking(step, step.state[LINKS][output.label]) as talk:
        if output.stream == "stderr":
            talk.process.stderr = (talk.process.stderr + b"".join(output.items))[-STDERR_TAIL:]
            return
        for line in output.items:
            for message in jsonrpc.parse(line):
                incoming.receive(talk, message)


@plugin.on(Skipped)
def skip(step: Step, skipped: Skipped) -> None:
    with talking(step, step.state[LINKS][skipped.label]) as talk:
        incoming.receive(talk, jsonrpc.unreadable(skipped.head, skipped.reason))


@plugin.on(Exited)
def clean_up(step: Step, exited: Exited) -> None:
    link = step.state[LINKS][exited.label]
    with talking(step, link) as talk:
        permissions.withdraw(talk, "the agent has ended")
        talk.report(WorkerDown(exited.exit.how, exited.exit.status))
        if link.turn:
            turns.take_back(talk, link.turn, exited.exit)
        if link.turn and link.turn.restarts and not (link.turn.ending or exited.exit.ahead):
            link.turn.restarts = False
            opening.start(talk, link.turn)
            return
        if link.turn:
            turns.end(talk, turns.judge_exit(talk, link.turn, exited.exit))
        elif not link.dismissals and exited.exit.how != "stopped":
            why = f" {exited.exit.reason}".rstrip()
            talk.report(Notice(f"{talk.agent} has ended.{why} The next prompt starts it again."))
    link.process = None
    step.state[CALLS].clear(f"{link.session}/")
    for owed in link.dismissals:
        step.reply(owed, None)
        step.state[LINKS].pop(link.session)
