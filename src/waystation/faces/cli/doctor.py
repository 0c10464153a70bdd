"""`doctor`: what is wrong, and what to do about it."""

import os
import shutil
from collections.abc import Iterator

from waystation.faces.cli.context import Context, Status
from waystation.faces.cli.output import as_text, paint, tidy_path
from waystation.kernel.errors import Unreachable
from waystation.kernel.wire import Json

_MARKS = {"ok": ("ok", "green"), "note": ("note", "dim"), "problem": ("PROBLEM", "red")}


def doctor(context: Context) -> Status:
    try:
        found = context.connection.operate("check")
        agents = context.connection.call("sessions.agents")
        checks = [
            *_station_checks(context, found),
            _sandbox_check(found.get("sandbox"), agents),
            *_agent_checks(agents),
        ]
    except Unreachable as error:
        checks = [_check("station", "problem", str(error))]
    problems = {check["name"] for check in checks if check["result"] == "problem"}
    context.report({"ok": not problems, "checks": checks}, _print_checks)
    if "station" in problems:
        return Status.UNREACHABLE
    if "config" in problems:
        return Status.USAGE
    return Status.FAILED if problems else Status.DONE


def _check(name: str, result: str, detail: str) -> Json:
    return {"name": name, "result": result, "detail": detail}


def _verdict(name: str, problem: object, when_well: str) -> Json:
    return _check(name, "problem", str(problem)) if problem else _check(name, "ok", when_well)


def _station_checks(context: Context, found: Json) -> Iterator[Json]:
    config = tidy_path(context.home.config)
    exists = os.path.exists(context.home.config)
    yield _verdict(
        "config", found["config"], config if exists else f"none at {config}; none is needed"
    )
    damage, paused, letters = found["damage"], found["paused"], found["dead_letters"]
    yield _verdict(
        "journal",
        (damage and f"It is damaged: {damage[0]}. Stop the station and restore a copy.")
        or (paused and f"It takes no commit: {paused}. Free some space, or end what locks it.")
        or (letters and f"{letters} inputs broke a plugin. See `waystation station logs`."),
        tidy_path(context.home.journal),
    )
    troubles = " ".join(f"Worker {name}: {why}." for name, why in found["keepers"].items())
    yield _verdict("keepers", troubles, "all answer")
    pids = " ".join(map(str, found["leftovers"]))
    yield _verdict(
        "leftovers", pids and f"These outlived their agent. End them: kill {pids}", "none"
    )


def _sandbox_check(trouble: str | None, agents: list[Json]) -> Json:
    users = ", ".join(agent["name"] for agent in agents if agent.get("sandbox"))
    use = f"It is on for: {users}." if users else "No agent has `sandbox = true`."
    if trouble:
        return _check("sandbox", "problem" if users else "note", f"{trouble} {use}")
    return _check("sandbox", "ok", f"bubblewrap works. {use}")


def _agent_checks(agents: list[Json]) -> Iterator[Json]:
    for agent in agents:
        name = f"agent {agent['name']}" + (" (default)" if agent["default"] else "")
        program = agent["command"][0]
        if path := shutil.which(program, path=agent["path"]):
            yield _check(name, "ok", tidy_path(path))
        else:
            result = "problem" if agent["configured"] else "note"
            yield _check(name, result, f"`{program}` was not found. {agent['how_to_install']}")


def _print_checks(report: Json) -> None:
    width = max(len(check["name"]) for check in report["checks"])
    for check in report["checks"]:
        mark, style = _MARKS[check["result"]]
        print(paint(f"{mark:<7}", style), as_text(f"{check['name']:<{width}}  {check['detail']}"))
