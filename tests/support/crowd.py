"""A `Desk` with many sessions, whose agents do only what the test tells them to."""

import json

from tests.support.desk import HELLO, OPENED, Desk
from waystation.contracts.sessions import ListSessions, Prompt, ShowSession
from waystation.sdk import Exit

RESUMES = HELLO | {"agentCapabilities": {"sessionCapabilities": {"resume": {}}}}


class Crowd(Desk):
    """Sessions go by names, each of which is also its folder: `/a`."""

    def __init__(self, folder):
        super().__init__(folder)
        self.ids = {}
        self.forgetful = set()
        """The sessions whose agents cannot reopen a conversation."""
        self._greeted = set()

    def limit(self, max_agents, sleep_after=1800):
        agent = f'[agents.bot]\ncommand = "bot"\nsleep_after = {sleep_after}\nstall_after = 0'
        self.load_config(f'default_agent = "bot"\nmax_agents = {max_agents}\n{agent}')

    def ask(self, *names, text="go"):
        """Prompt each in turn. An agent that starts gets as far as having its prompt."""
        for name in names:
            self.ids[name] = self.send(Prompt(text, self.ids.get(name), cwd=f"/{name}")).session
            self.greet()

    def greet(self):
        for name, worker in self.agents().items():
            if worker not in self._greeted and not self.is_stopping(worker):
                self._greeted.add(worker)
                self.started(worker)
                self._answer(worker, HELLO if name in self.forgetful else RESUMES)
                self._answer(worker, OPENED)

    def finish(self, *names):
        for name in names:
            self._answer(self.agents()[name], {"stopReason": "end_turn"})
            self.greet()

    def leave(self, *names):
        """Obey a stop."""
        for name in names:
            assert name in self.stopping()
            self.exit(self.agents()[name], Exit("stopped", -15))
            self.greet()

    def agents(self):
        return {self.spec(worker).cwd[1:]: worker for worker in self.workers}

    def stopping(self):
        return sorted(name for name, worker in self.agents().items() if self.is_stopping(worker))

    def waiting(self):
        return [each.cwd[1:] for each in self.send(ListSessions()) if each.queued]

    def outcomes_of(self, name):
        return [run.outcome for run in self.send(ShowSession(self.ids[name])).runs]

    def requests(self, worker):
        lines = map(json.loads, self.stdin(worker))
        return [line for line in lines if {"id", "method"} <= line.keys()]

    def _answer(self, worker, result):
        answer = {"jsonrpc": "2.0", "id": self.requests(worker)[-1]["id"], "result": result}
        self.output(worker, json.dumps(answer).encode())
