"""Starting, stopping and looking at the daemon."""

import argparse
from collections import deque

from waystation.client import control
from waystation.faces.cli.context import Context, argument
from waystation.faces.cli.output import as_text, complain, tidy_path
from waystation.kernel.errors import Refused
from waystation.kernel.wire import Json


@argument("action", choices=["start", "stop", "restart", "status", "logs"])
@argument("--all", action="store_true", help="with stop: end every agent too")
@argument("--lines", "-n", type=int, default=200, metavar="N", help="with logs: the last N lines")
def station(context: Context) -> None:
    action = context.arguments.action
    if context.arguments.local or (context.arguments.all and action != "stop"):
        raise Refused(f"`station {action}` does not take that flag.", code="invalid")
    if action == "logs":
        context.report(_last_lines(context), lambda lines: print(as_text("\n".join(lines))))
        return
    if action == "stop":
        status = control.stop(context.home, all=context.arguments.all)
    else:
        act = {"start": control.start, "restart": control.restart, "status": control.status}
        status = act[action](context.home)
    context.report(status, _print_status)
    if status["workers"] and not status["running"] and not context.arguments.all:
        complain(f"Agents still running: {status['workers']}. `station stop --all` ends them.")


@argument("--lock", type=int, help=argparse.SUPPRESS)
@argument("--detach", action="store_true", help=argparse.SUPPRESS)
def serve(context: Context) -> None:
    context.stations.serve(context.home, context.arguments.lock, context.arguments.detach)


def _last_lines(context: Context) -> list[str]:
    try:
        with open(context.home.log, encoding="utf-8", errors="replace") as log:
            return [line.rstrip("\n") for line in deque(log, max(context.arguments.lines, 0))]
    except FileNotFoundError:
        return []


def _print_status(status: Json) -> None:
    home = as_text(tidy_path(status["home"]))
    if not status["running"]:
        print(f"No station is running for {home}.")
        return
    print(f"Station {status['id']} is running for {home}.")
    print("pid {pid}, epoch {epoch}, version {version}, workers {workers}".format(**status))
    if status["paused"]:
        print(f"Work is paused until the journal takes a commit: {status['paused']}.")
