"""The agents that the config offers, and what each would be in a folder."""

from msgspec import Struct

from waystation.contracts.runtime import ModelSpec
from waystation.contracts.transcript import Abilities
from waystation.kernel.topics import Query
from waystation.kernel.workers import Sandbox

__all__ = [
    "AgentInfo",
    "Candidate",
    "CheckEnforcement",
    "Enforcement",
    "FindAgent",
    "ListAgents",
    "ShowAbilities",
]


class ShowAbilities(Query[Abilities]):
    """What the agent offered when it last ran in that folder."""

    topic = "sessions.abilities"
    agent: str | None
    cwd: str


class AgentInfo(Struct, kw_only=True):
    name: str
    protocol: str
    command: list[str]
    path: str | None
    """The PATH that its config sets, if it does."""
    configured: bool
    default: bool
    how_to_install: str
    found: bool
    """Whether its program is on the PATH that it gets when the caller, like a browser, has none."""
    sandbox: bool
    models: list[ModelSpec] = []
    """A built-in agent's."""
    variables: list[str] = []
    """The names of those that its config sets."""


class ListAgents(Query[list[AgentInfo]]):
    topic = "sessions.agents"
    open_to_workers = True


class Candidate(Struct, frozen=True):
    name: str
    sandbox: Sandbox | None
    converses: bool
    """It can be told things in words. The `shell` agent would run them."""
    programs: dict[str, str] = {}
    """Those that it looks for on its caller's PATH, each with how to install it."""


class FindAgent(Query[Candidate]):
    """The agent that a new session in that folder would get."""

    topic = "sessions.find_agent"
    agent: str | None
    cwd: str


class Enforcement(Struct):
    rule: str
    passed_on: bool
    """To the agent's own settings. If not, the rule holds only when the agent asks."""
    why: str


class CheckEnforcement(Query[list[Enforcement]]):
    """How each deny rule would be kept in a new session of the agent in that folder."""

    topic = "sessions.enforcement"
    open_to_workers = True
    agent: str
    cwd: str
