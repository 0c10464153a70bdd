"""`station install` and `uninstall`."""

import shlex
import sys
from pathlib import Path

from waystation.client import control
from waystation.client.service import service_of, tell_manager
from waystation.faces.cli.context import Context
from waystation.faces.cli.output import as_text, complain, tidy_path
from waystation.faces.cli.station import list_agents, running_agents
from waystation.kernel.errors import Refused


def install(context: Context) -> None:
    _require_user(context, "Installing the service")
    service = service_of(context.home)
    was_installed = service.file.exists()
    service.write()
    # Where no manager answers, a station that runs is left alone.
    if (problem := tell_manager(service.to_reload())) is None:
        if was_installed:
            tell_manager(service.to_stop())
        control.stop(context.home, all=False)  # For the service to take its agents over.
        Path(context.home.starts).unlink(missing_ok=True)
        problem = tell_manager(service.to_start())
    done = {"file": str(service.file), "started": problem is None, "problem": problem}
    then = "It starts the station now and at each login." if problem is None else ""
    context.report(
        done, lambda _: print(as_text(f"Wrote {tidy_path(str(service.file))}. {then}".strip()))
    )
    if problem:
        commands = " && ".join(map(shlex.join, service.to_reload() + service.to_start()))
        complain(f"It could not be started ({problem}). Where the manager runs, use: {commands}")


def uninstall(context: Context) -> None:
    _require_user(context, "Removing the service")
    service, end_agents = service_of(context.home), _choose(context)
    was_installed = service.file.exists()
    if was_installed:
        tell_manager(service.to_stop())
        service.file.unlink()
        tell_manager(service.to_reload())
    control.stop(context.home, all=end_agents)
    Path(context.home.starts).unlink(missing_ok=True)
    done = {
        "file": str(service.file),
        "removed": was_installed,
        "workers": len(context.home.live_workers()),
    }
    said = (
        f"Removed {tidy_path(str(service.file))}." if was_installed else "No service was installed."
    )
    left = f" Workers still running: {done['workers']}." if done["workers"] else ""
    context.report(done, lambda _: print(as_text(f"{said} The station is stopped.{left}")))


def follow_build(context: Context) -> None:
    """After an upgrade, have an installed service start the new build from now on."""
    service = service_of(context.home)
    if service.file.exists() and not service.runs_this_build():
        try:
            service.write(only_the_build=True)
        except Refused as refusal:  # The upgrade itself is done.
            complain(f"The service still starts the old installation. {refusal}")
        tell_manager(service.to_reload())


def _choose(context: Context) -> bool:
    """Whether to end the agents that are still running. It is never decided for the user."""
    asked, workers = context.arguments, context.home.live_workers()
    if asked.all and asked.keep_agents:
        raise Refused("Give either --all or --keep-agents.", code="invalid")
    if asked.all or asked.keep_agents or not workers:
        return bool(asked.all)
    running = (
        f"Workers still running: {len(workers)}.\n{list_agents(running_agents(context))}".strip()
    )
    if sys.stdin.isatty() and sys.stderr.isatty():
        complain(f"{running}\nType `end` to end them, or `keep` to leave them running:")
        if (answer := sys.stdin.readline().strip().lower()) in ("end", "keep"):
            return answer == "end"
        running = "Nothing was changed."
    raise Refused(
        f"{running}\n",
        next_step="Choose: --all ends them, --keep-agents leaves them.",
        code="invalid",
    )


def _require_user(context: Context, what: str) -> None:
    if context.home.is_inside_a_worker():
        raise Refused.to_a_worker(what)
