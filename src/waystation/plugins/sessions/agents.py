"""Telling which agents there are, and what each would be like in a folder."""

import os
from shutil import which

from waystation.contracts.catalog import (
    AgentInfo,
    Candidate,
    CheckEnforcement,
    Enforcement,
    FindAgent,
    ListAgents,
    ShowAbilities,
)
from waystation.contracts.transcript import Abilities
from waystation.plugins.sessions import workspaces
from waystation.plugins.sessions.book import abilities_of
from waystation.plugins.sessions.catalog import Settings
from waystation.plugins.sessions.manifest import plugin
from waystation.policy.agents import BUILTIN
from waystation.sdk import View


@plugin.answers(ListAgents)
def list_agents(view: View, query: ListAgents) -> list[AgentInfo]:
    settings = view.settings(Settings, last_good=True)
    agents = [settings.agent(name) for name in settings.names()]
    return [
        AgentInfo(
            name=agent.name,
            protocol=agent.protocol,
            command=agent.command,
            path=agent.variables.get("PATH"),
            configured=agent.name in settings.agents,
            default=agent.name == settings.default_agent,
            how_to_install=agent.how_to_install,
            found=not agent.command
            or bool(which(agent.command[0], path=agent.variables.get("PATH"))),
            sandbox=agent.settings.sandbox,
            models=agent.settings.models if agent.protocol == BUILTIN else [],
            variables=list(agent.variables),
        )
        for agent in agents
    ]


@plugin.answers(FindAgent)
def find_agent(view: View, query: FindAgent) -> Candidate:
    workspace = workspaces.find(view, query.cwd)
    agent = workspaces.choose_agent(view, query.agent, workspace, query.cwd)
    on_path = [] if "PATH" in agent.variables else agent.command[:1]
    # One with a relative path may only come to be in a task's worktree.
    known = (each for each in on_path if os.path.isabs(each) or "/" not in each)
    programs = dict.fromkeys(known, agent.how_to_install)
    return Candidate(agent.name, agent.launch(query.cwd).sandbox, agent.preset.markdown, programs)


@plugin.answers(ShowAbilities)
def show_abilities(view: View, query: ShowAbilities) -> Abilities:
    workspace = None if query.agent else workspaces.find(view, query.cwd)
    name = query.agent or (workspace and workspace.settings.agent)
    name = name or view.settings(Settings, last_good=True).default_agent
    return abilities_of(view, name.strip().lower(), query.cwd)


@plugin.answers(CheckEnforcement)
def check_enforcement(view: View, query: CheckEnforcement) -> list[Enforcement]:
    workspace = workspaces.find(view, query.cwd)
    agent = workspaces.choose_agent(view, query.agent, workspace, query.cwd)
    return agent.enforcement(query.cwd)
