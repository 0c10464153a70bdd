"""Listing, showing, waiting for and ending sessions."""

import textwrap

from waystation.client.waiting import wait_for_rest
from waystation.faces.cli.context import Context, Status, amount, argument, status_of_outcome
from waystation.faces.cli.output import (
    STYLES,
    age,
    as_text,
    complain,
    one_line,
    paint,
    print_table,
    tidy_path,
)
from waystation.kernel.wire import Json

session_argument = argument("session", metavar="SESSION", help="a session's id, or a prefix of it")


def ls(context: Context) -> None:
    context.report(context.connection.call("sessions.list"), _print_list)


@session_argument
def show(context: Context) -> None:
    context.report(_detail(context), _print_transcript)


@session_argument
@argument("--timeout", type=amount, metavar="S", help="give up after S seconds, with status 3")
def wait(context: Context) -> Status:
    session = wait_for_rest(
        context.connection, context.arguments.session, context.arguments.timeout
    )
    context.report(session, _print_state)
    if session["state"] == "waiting":
        complain("It needs an approval. See `waystation approvals`.")
    elif session["state"] == "running":
        complain(f"Session {session['id']} is still running.")
    else:
        return status_of_outcome(session["runs"][-1]["outcome"])
    return Status.UNFINISHED


@session_argument
def cancel(context: Context) -> None:
    context.connection.call("sessions.cancel", {"session": context.arguments.session})
    context.report(_detail(context), _print_state)


@session_argument
def close(context: Context) -> None:
    context.connection.call("sessions.close", {"session": context.arguments.session})
    context.report(_detail(context), _print_state)


def _detail(context: Context) -> Json:
    detail: Json = context.connection.call("sessions.show", {"session": context.arguments.session})
    return detail


def _print_list(sessions: list[Json]) -> None:
    if not sessions:
        complain('There is no session yet. Start one with `waystation run "PROMPT"`.')
        return
    print_table(
        ["SESSION", "AGENT", "STATE", "AGE", "FOLDER", "TITLE"],
        [
            [s["id"], s["agent"], _state(s), age(s["opened"]), tidy_path(s["cwd"]), s["title"]]
            for s in sessions
        ],
    )


def _state(session: Json) -> str:
    return next((word for word in ("stalled", "queued") if session.get(word)), session["state"])


def _styled(word: str) -> str:
    return paint(word.replace("_", " "), STYLES.get(word))


def _ending(run: Json) -> str:
    return f"{_styled(run['outcome'])}. {as_text(run['reason'])}".strip()


def _print_state(session: Json) -> None:
    ended = [run for run in session["runs"] if run["outcome"]]
    last = f" Last ended run: {_ending(ended[-1])}" if ended else ""
    print(f"Session {session['id']} is {_styled(_state(session))}.{last}")


def _print_transcript(session: Json) -> None:
    where = one_line(f"{session['agent']} in {tidy_path(session['cwd'])}", 1000)
    print(f"{paint(session['id'], 'bold')}  {_styled(_state(session))}  {where}")
    if worker := session["worker"]:
        print(paint(f"worker pid {worker['pid']}, keeper pid {worker['keeper_pid']}", "dim"))
    elif session["state"] == "idle":
        print(paint("no process: the next prompt starts one", "dim"))
    if session["cost"]:
        print(paint(one_line(f"cost {session['cost']:.2f} {session['currency']}"), "dim"))
    for run in session["runs"]:
        print()
        print(paint(textwrap.indent(as_text(run["prompt"]).rstrip(), "> "), "bold"))
        if run["text"]:
            print(as_text(run["text"]).rstrip("\n"))
        print(f"Run {run['id']}: {_ending(run) if run['outcome'] else 'not ended yet.'}")
