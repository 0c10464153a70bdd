"""A throwaway home with real processes in it, driven as a user would: through the CLI."""

import json
import os
import signal
import subprocess
import sys
import textwrap
import time
import uuid
from contextlib import closing, suppress
from pathlib import Path

import psutil

from waystation import WaystationError
from waystation.client import control
from waystation.client.app import AppConnection
from waystation.client.connection import Connection
from waystation.client.feed import Feed
from waystation.client.profile import Profile
from waystation.home import Home

ACTOR = [sys.executable, "-S", str(Path(__file__).with_name("actor.py"))]
WAYSTATION = str(Path(sys.executable).with_name("waystation"))
PATIENCE = 60

ABLE = """
ABILITIES = {"loadSession": True, "promptCapabilities": {"image": True},
             "sessionCapabilities": {"fork": {}, "list": {}}}
OPENED = {
    "modes": {"currentModeId": "ask", "availableModes": [{"id": "ask"}, {"id": "plan"}]},
    "models": {"currentModelId": "small", "availableModels": [{"modelId": "small"}]},
}
RESULTS.update({
    "initialize": {"protocolVersion": 1, "agentCapabilities": ABILITIES,
                   "_meta": {"steering": {"supported": True}}},
    "session/new": {"sessionId": "theirs", **OPENED},
    "session/fork": {"sessionId": "copy"},
    "session/list": {"sessions": [{"sessionId": "old", "updatedAt": "2030-01-01"},
                                  {"sessionId": "new", "updatedAt": "2030-01-02"}]},
    "session/load": OPENED, "session/set_mode": {}, "session/set_model": {},
    "_session/steering": lambda message: (
        send(id=message["id"], result={"outcome": "injected"}) or touch("steered")
    ),
})
"""
"""An `ACTOR_SETUP` for an agent that can do everything."""


def until(condition, what=None, timeout=PATIENCE):
    """Wait for `condition()` to be true, and return its value."""
    deadline = time.monotonic() + timeout
    pause = 0.005
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what or condition}"
        time.sleep(pause := min(1.5 * pause, 0.1))
    return value


def alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class World:
    def __init__(self, root, home="home"):
        self.root = Path(root)
        self.home = self.root / home
        self.folder = self.root / "project"
        self.ledger = self.root / "ledger"
        self.prefix = []
        """A command that every `waystation` call is run through."""
        self.env = {
            "PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin",
            "HOME": str(self.root / "user"),
            "LANG": "C.UTF-8",
            "WAYSTATION_HOME": str(self.home),
            "ACTOR_LEDGER": str(self.ledger),
            "TEST_WORLD": uuid.uuid4().hex,
        }
        self._spawned = []
        for folder in (self.home, self.folder, self.root / "user"):
            folder.mkdir(parents=True, exist_ok=True)
        self.configure()

    def configure(self, actor="", more="", command=ACTOR):
        """Write the config, with extra lines for the `actor` agent and extra tables after it."""
        (self.home / "config.toml").write_text(
            f'default_agent = "actor"\n[agents.actor]\ncommand = {json.dumps(command)}\n'
            f"{textwrap.dedent(actor)}\n{textwrap.dedent(more)}\n"
        )

    # Commands.

    def spawn(self, *arguments, env=None, program=(WAYSTATION,), **options):
        """Start a command in the background, with its output on pipes."""
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = subprocess.Popen(
            [*self.prefix, *program, *map(str, arguments)],
            env=self.env | (env or {}),
            **({"cwd": self.folder, "text": True, **pipes} | options),
        )
        self._spawned.append(process)
        return process

    def cli(self, *arguments, status=0, input=None, **options):
        """Run a command, and check its exit status unless that is None."""
        if input is not None:
            options |= {"stdin": subprocess.PIPE, "text": isinstance(input, str)}
        process = self.spawn(*arguments, **options)
        stdout, stderr = process.communicate(input, timeout=2 * PATIENCE)
        assert status in (None, process.returncode), (process.returncode, stdout[-2000:], stderr)
        return subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr)

    def json(self, *arguments, **options):
        return json.loads(self.cli(*arguments, "--json", **options).stdout)

    def run(self, script, *flags, **options):
        """Run a prompt to its end, or to its first approval."""
        return self.json("run", "-", *flags, input=textwrap.dedent(script), **options)

    def start(self, script, *flags, **options):
        """Queue a prompt, and return its session's id."""
        return self.run(script, "--detach", *flags, **options)["session"]

    def _direct(self, ask):
        """Ask a running station from this process, which spares a CLI call. Else None."""
        with closing(Connection(Home(self.home), autostart=False, patient=False)) as connection:
            try:
                return ask(connection)
            except WaystationError:
                return None

    def _look(self, topic, payload, *command):
        found = self._direct(lambda connection: connection.call(topic, payload))
        return self.json(*command) if found is None else found

    def show(self, session):
        return self._look("sessions.show", {"session": session}, "show", session)

    def finish(self, session, status=0):
        """Wait for the session to come to rest, and return its last run."""
        return self.json("wait", session, "--timeout", PATIENCE, status=status)["runs"][-1]

    def approval(self):
        [approval] = until(lambda: self._look("gate.approvals", {}, "approvals"), "an approval")
        return approval

    def facts(self, *phases, session=None):
        facts = self._direct(lambda connection: list(Feed(connection, conversation=session)))
        if not facts:
            output = self.cli("events", "--json", *(["--session", session] if session else []))
            facts = map(json.loads, output.stdout.splitlines())
        return [fact for fact in facts if not phases or fact["phase"] in phases]

    def await_text(self, session, text):
        until(lambda: text in self.show(session)["runs"][-1]["text"], f"the text {text!r}")

    # The agent's side.

    def release(self, name):
        """Let a script past its `hold(name)`."""
        (self.folder / name).touch()

    def reached(self, name):
        """Wait for a script's `touch(name)`."""
        until((self.folder / name).exists, f"the file {name}")

    def received(self):
        """Every line that the actor has read."""
        *whole, _being_written = self.ledger.read_bytes().split(b"\n")
        return [json.loads(line) for line in whole]

    # Processes.

    def station(self):
        return control.status(Home(self.home))

    def kill_station(self):
        pid = self.station()["pid"]
        os.kill(pid, signal.SIGKILL)
        until(lambda: not alive(pid), "the station's death")
        return pid

    def profile(self):
        return Profile(Home(self.home))

    def app(self, link=None):
        """A connection through an App that is running."""
        return closing(AppConnection(self.profile(), link, autostart=False))

    def stop_app(self):
        with self.app() as app, suppress(WaystationError):
            app.call("app.stop")

    def kill_app(self):
        with self.app() as app:
            os.kill(pid := app.call("app.status")["pid"], signal.SIGKILL)
        until(lambda: not alive(pid), "the App's death")

    def processes(self):
        """Every live process that this world has started, directly or not."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                ours = process.environ().get("TEST_WORLD") == self.env["TEST_WORLD"]
                if ours and process.pid != os.getpid() and alive(process.pid):
                    found.append(process)
        return found

    def close(self):
        """Stop everything in the product's own way, and fail if that leaves a process behind."""
        for process in self._spawned:
            process.kill()
            process.wait()
            for pipe in filter(None, (process.stdin, process.stdout, process.stderr)):
                with suppress(OSError):
                    pipe.close()
        try:
            self.stop_app()
            stopped = self._direct(
                lambda connection: connection.operate("stop", all=True, force=True)
            )
            if not stopped and self.processes() and self.home.exists():
                self.cli("station", "stop", "--all", "--force")
            until(lambda: not self.processes(), "every process to end", timeout=15)
        finally:
            for process in self.processes():
                with suppress(psutil.Error):
                    process.kill()
