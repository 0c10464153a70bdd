"""Completion in bash, zsh and fish. Ids come from a station that is up: none is ever started."""

import argparse
import glob
import os
import signal
from collections.abc import Callable
from contextlib import closing
from functools import partial
from itertools import pairwise
from typing import Any, NoReturn

import argcomplete

from waystation.client.connection import Connection
from waystation.client.feed import Feed
from waystation.client.links import reach
from waystation.client.profile import Profile
from waystation.faces.cli import commands, declare
from waystation.faces.cli.context import Context, argument, examples
from waystation.faces.cli.prompting import PRESETS
from waystation.faces.cli.sessions import RECENT
from waystation.faces.text.asks import headline
from waystation.faces.text.fields import Shape
from waystation.faces.text.output import one_line
from waystation.faces.text.session_reports import state_of
from waystation.home import Home
from waystation.kernel.errors import WaystationError
from waystation.kernel.wire import Json

PATIENCE_SECONDS = 2
"""For a station that is there and does not answer."""
SSH_SECONDS = 1.5
"""Less, so that `ssh` is ended before this process is."""

Offers = dict[str, str]
"""Words, each with a description."""
Source = Callable[[str, argparse.Namespace], Offers]
"""Takes what has been typed of the word, and the arguments before it."""


@argument("shell", choices=["bash", "zsh", "fish"])
@examples(
    "completion bash >> ~/.bashrc",
    'completion zsh > "${fpath[1]}/_waystation"',
    "completion fish > ~/.config/fish/completions/waystation.fish",
)
def completion(context: Context) -> None:
    script = argcomplete.shellcode(["waystation"], False, context.arguments.shell)
    context.report({"script": script}, lambda _: print(script))


def complete() -> None:
    """Answer the shell's script, and exit."""
    parser = argparse.ArgumentParser("waystation")
    typed = _typed()
    is_before_command = typed[:1] == ["--station"] and not any(w[0] == "-" for w in typed[1:])
    if typed and typed[0][0] == "-" and not is_before_command and not commands().keys() & typed:
        _declare(parser, "chat")
    else:
        station = parser.add_argument("--station")
        vars(station)["completer"] = partial(_offer, _links)
        below = parser.add_subparsers()
        for name, (_, summary) in commands().items():
            command = below.add_parser(name, help=summary)
            if name in typed:  # Only its module is worth importing.
                _declare(command, name)
    signal.signal(signal.SIGALRM, _give_up)
    signal.alarm(PATIENCE_SECONDS)
    nothing = argcomplete.ChoicesCompleter([])
    argcomplete.autocomplete(parser, always_complete_options=False, default_completer=nothing)


def _typed() -> list[str]:
    return os.environ.get("COMP_LINE", "").replace("--station=", "--station ").split()[1:]


def _declare(parser: argparse.ArgumentParser, command: str) -> None:
    """A source goes by an argument's name or placeholder, so a new command needs nothing more."""
    for action in declare(parser, command):
        names = [f"{command} {action.dest}", action.dest, str(action.metavar).lower()]
        if source := next((_SOURCES[name] for name in names if name in _SOURCES), None):
            vars(action)["completer"] = partial(_offer, source)


def _offer(source: Source, prefix: str, parsed_args: argparse.Namespace, **_: object) -> Offers:
    return {
        word: one_line(about, 60)
        for word, about in _or_nothing(source, prefix, parsed_args).items()
        if word.isprintable()
    }


def _or_nothing(source: Source, prefix: str, asked: argparse.Namespace) -> Offers:
    try:
        return source(prefix, asked)
    except WaystationError:
        return {}


def _give_up(*_: object) -> NoReturn:
    os._exit(1)


def _connection() -> Connection:
    options: Json = {"entrance": "cli", "autostart": False, "patient": False}
    if named := [word for flag, word in pairwise(_typed()) if flag == "--station"]:
        return reach(Home(), named[-1].strip("'\""), opening_seconds=SSH_SECONDS, **options)
    return Connection(Home(), **options)


def _ask(topic: str, **payload: object) -> Any:
    try:
        with closing(_connection()) as connection:
            return connection.call(topic, payload)
    except WaystationError:
        return []


def _sessions(prefix: str, _: argparse.Namespace) -> Offers:
    found = _ask("sessions.list", prefix=prefix or None, recent=RECENT)
    return {s["id"]: f"{s['agent']}, {state_of(s)}: {s['title']}" for s in reversed(found)}


def _runs(prefix: str, _: argparse.Namespace) -> Offers:
    """Those of the few latest sessions."""
    latest = sorted(_ask("sessions.list", recent=5), key=lambda session: session["since"])[-5:]
    return {
        fact["meta"]["run"]: fact["payload"]["prompt"]
        for session in latest
        for fact in Feed(_connection(), conversation=session["id"], phases=["run.queued"])
    }


def _approvals(prefix: str, _: argparse.Namespace) -> Offers:
    return {a["id"]: headline(a) for a in _ask("gate.approvals")}


def _questions(prefix: str, _: argparse.Namespace) -> Offers:
    return {q["id"]: q["message"] for q in _ask("questions.list")}


def _tasks(prefix: str, _: argparse.Namespace) -> Offers:
    return {t["task"]: f"{t['stage']}: {t['title']}" for t in reversed(_ask("tasks.list"))}


def _task_subjects(prefix: str, asked: argparse.Namespace) -> Offers:
    return {} if asked.action in ("run", "ls") else _tasks(prefix, asked)


def _reviewers(prefix: str, asked: argparse.Namespace) -> Offers:
    return {"none": "", "human": ""} | _agents(prefix, asked)


def _manifests(prefix: str, asked: argparse.Namespace) -> Offers:
    found = _ask("context.list") if asked.action == "show" else []
    return {each["id"]: f"{each['agent']}, session {each['session']}" for each in found}


def _listed(topic: str, prefix: str, _: argparse.Namespace) -> Offers:
    return {each["name"]: each["title"] for each in _ask(topic) if not each["unavailable"]}


def _fields(topic: str, name: str, prefix: str, asked: argparse.Namespace) -> Offers:
    found = (each for each in _ask(topic) if each["name"] == getattr(asked, name))
    shape = Shape(next((each["schema"] for each in found), {}))
    return {f"{field}=": shape.field(field).expected for field in shape.properties}


def _agents(prefix: str, _: argparse.Namespace) -> Offers:
    return dict.fromkeys([agent["name"] for agent in _ask("sessions.agents")] or PRESETS, "")


def _workspaces(prefix: str, _: argparse.Namespace) -> Offers:
    return {each["name"]: each["path"] for each in _ask("workspaces.list")}


def _workspace_subjects(prefix: str, asked: argparse.Namespace) -> Offers:
    if asked.action == "scope":
        return dict.fromkeys(["open", "renew", "release"], "")
    return {} if asked.action in ("add", "ls") else _workspaces(prefix, asked)


def _workspace_targets(prefix: str, asked: argparse.Namespace) -> Offers:
    if asked.action == "add":
        return _paths(prefix, asked, files=False)
    return _workspaces(prefix, asked) if asked.subject == "open" else {}


def _plugin_subjects(prefix: str, asked: argparse.Namespace) -> Offers:
    if asked.action in ("new", "install"):
        return _paths(prefix, asked, files=asked.action == "install")
    found = [] if asked.action == "ls" else _ask("plugins.list")
    return {each["name"]: f"{each['host']}, {each['state']}" for each in found}


def _grants(prefix: str, asked: argparse.Namespace) -> Offers:
    found = _ask("plugins.show", name=asked.subject) or {"grants": {}, "revoked": []}
    offers: dict[str, Offers] = {
        "revoke": found["grants"],
        "grant": dict.fromkeys(found["revoked"], "revoked"),
    }
    return offers.get(asked.action, {})


def _abilities(kind: str, prefix: str, asked: argparse.Namespace) -> Offers:
    given: Json = vars(asked)
    about = {"agent": None, "cwd": os.path.abspath(given.get("cwd") or os.curdir)}
    if given.get("session"):
        about = next(iter(_ask("sessions.list", session=given["session"])), about)
    found = _ask("sessions.abilities", agent=given.get("agent") or about["agent"], cwd=about["cwd"])
    return {each["id"]: each["description"] for each in (found or {}).get(kind) or []}


def _entries(prefix: str, asked: argparse.Namespace) -> Offers:
    if asked.action == "import":
        return _paths(prefix, asked, files=True)
    is_decision = asked.action in ("accept", "reject")
    if not (is_decision or asked.action in ("show", "correct", "supersede", "forget")):
        return {}
    name = asked.workspace or (_ask("workspaces.find", cwd=os.getcwd()) or {}).get("name")
    found = _ask("memory.list", workspace=name, status="candidate" if is_decision else None)
    return {each["id"]: each["text"] for each in found}


def _links(prefix: str, asked: argparse.Namespace) -> Offers:
    return {name: link.ssh or link.home or "" for name, link in Profile().links().items()}


def _bundle_subjects(prefix: str, asked: argparse.Namespace) -> Offers:
    from waystation.faces.app.bundles.catalogue import STATIC, Catalogue

    if asked.action in ("new", "install"):
        return _paths(prefix, asked, files=False)
    if asked.action in ("ls", "restore"):
        return {}
    return {each.name: each.state for each in Catalogue(Profile(), STATIC / "bundles").all()}


def _app_words(prefix: str, asked: argparse.Namespace) -> Offers:
    from waystation.faces.app.tokens import Tokens

    if asked.action != "token":
        return {}
    if asked.words[:1] == ["remove"]:
        return {each.name: each.role for each in Tokens(Profile()).all()}
    return {} if asked.words else dict.fromkeys(["add", "ls", "remove"], "")


def _remembered(prefix: str, asked: argparse.Namespace) -> Offers:
    found = _ask("gate.rules") if asked.action == "forget" else []
    return {each["id"]: each["rule"] for each in found if each["id"]}


def _remote_runs(prefix: str, _: argparse.Namespace) -> Offers:
    return {each["run"]: each["device"] for each in _ask("devices.runs")}


def _paths(prefix: str, _: argparse.Namespace, *, files: bool) -> Offers:
    real = os.path.expanduser(prefix)
    return {
        prefix + path.removeprefix(real) + ("/" if os.path.isdir(path) else ""): ""
        for path in sorted(glob.glob(f"{glob.escape(real)}*"))
        if files or os.path.isdir(path)
    }


def _any_of(*sources: Source) -> Source:
    return lambda prefix, asked: {
        word: about
        for source in sources
        for word, about in _or_nothing(source, prefix, asked).items()
    }


_SOURCES: dict[str, Source] = {
    "session": _sessions,
    "station": _links,
    "device": _links,
    "link name": _links,
    "run": _runs,
    "devices run": _remote_runs,
    "bundle subject": _bundle_subjects,
    "app words": _app_words,
    "policy subject": _remembered,
    "agents name": _agents,
    "approval": _approvals,
    "question": _questions,
    "agent": _agents,
    "view": partial(_listed, "plugins.views"),
    "view values": partial(_fields, "plugins.views", "view"),
    "act": partial(_listed, "plugins.actions"),
    "act values": partial(_fields, "plugins.actions", "act"),
    "mode": partial(_abilities, "modes"),
    "model": partial(_abilities, "models"),
    "file": partial(_paths, files=True),
    "dir": partial(_paths, files=False),
    "workspace": _workspaces,
    "workspace subject": _workspace_subjects,
    "workspace target": _workspace_targets,
    "memory words": _entries,
    "plugin subject": _plugin_subjects,
    "plugin values": _grants,
    "task": _tasks,
    "task subject": _task_subjects,
    "task review": _reviewers,
    "context subject": _manifests,
    "trace id": _any_of(_sessions, _runs, _approvals),
    "help command": lambda *_: {name: summary for name, (_, summary) in commands().items()},
}
