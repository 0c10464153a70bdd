"""Taking a task on: checking the request, and fixing its order."""

import os
import re
from pathlib import PurePath

from msgspec import Struct

from waystation.contracts.catalog import Candidate, FindAgent
from waystation.contracts.sessions import PROMPT_BYTES, Prompt, RunRef
from waystation.contracts.tasks import Commission, Isolate, RunTask, Task, TaskQueued, TaskRef
from waystation.contracts.workspaces import FindWorkspace, Workspace, WorkspaceSettings
from waystation.contracts.worktrees import Inspect, Repository
from waystation.plugins.tasks import authorising, flow, texts
from waystation.plugins.tasks.book import (
    OPEN,
    ORDERS,
    TASKS,
    Entry,
    Order,
    Script,
    find,
    order_of,
)
from waystation.plugins.tasks.manifest import plugin
from waystation.sdk import Deferred, Failure, Note, Refused, Step, Table, new_id

MAX_RIVALS = 8
MAX_COMMANDS = 50
COMMAND_BYTES = 64 * 1024
POINT_AT_A_REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")


class Draft(Struct, kw_only=True):
    """A request whose repository is being inspected."""

    ask: RunTask
    agents: dict[str, Candidate]
    """By the id of the task that each will get."""
    workspace: Workspace | None
    environment: str
    owed: Deferred[TaskRef] | None = None
    opener: Deferred[RunRef] | None = None

    def branch(self, id: str) -> str:
        if self.ask.branch is None:
            words = re.findall(r"\b[a-z]{1,12}\b", self.ask.prompt[:200].lower())
            return f"waystation/{'-'.join([*words[:4], id[:6]])}"
        return self.ask.branch + (f"-{id[:6]}" if len(self.agents) > 1 else "")


class Inspected(Note):
    topic = "tasks.inspected"
    draft: str


DRAFTS = Table("drafts", Draft)


@plugin.handles(RunTask)
def run(step: Step, ask: RunTask) -> Deferred[TaskRef]:
    _draft(step, ask).owed = step.defer(ask)
    return step.defer(ask)


@plugin.handles(Commission)
def commission(step: Step, ask: Commission) -> Deferred[TaskRef]:
    _draft(step, ask.task, ask.environment).owed = step.defer(ask)
    return step.defer(ask)


@plugin.handles(Isolate)
def isolate(step: Step, ask: Isolate) -> Deferred[RunRef]:
    plain = RunTask(
        prompt=ask.prompt,
        repo=ask.cwd,
        agents=[ask.agent] if ask.agent else [],
        verify=[],
        review="none",
        finish="branch",
        approve=ask.approve,
        mode=ask.mode,
        model=ask.model,
        files=ask.files,
        budget=ask.budget,
    )
    _draft(step, plain).opener = step.defer(ask)
    return step.defer(ask)


def _draft(step: Step, ask: RunTask, environment: str | None = None) -> Draft:
    _check(ask)
    names: list[str | None] = [*ask.agents] or [None]
    agents = {new_id(): step.ask(FindAgent(name, ask.repo)) for name in names}
    ask.review = ask.review.strip().lower() or "human"
    if reviewer := _reviewer(step, ask, list(agents.values())):
        ask.review = reviewer.name
    ask.after = [find(step, each).id for each in ask.after]
    looking = FindWorkspace(ask.repo)
    workspace = step.ask(looking) if step.provider(looking) else None
    _check_reach(ask, workspace, list(agents.values()))
    first = next(iter(agents))
    draft = step.state[DRAFTS][first] = Draft(
        ask=ask,
        agents=agents,
        workspace=workspace,
        environment=step.keep_environment(drop=POINT_AT_A_REPOSITORY, base=environment),
    )
    inspect = Inspect(
        name=first,
        environment=draft.environment,
        folder=ask.repo,
        target=ask.target,
        branch=draft.branch(first),
        proposes=ask.finish == "pr",
        programs=_programs_of(reviewer) if reviewer else {},
    )
    step.call(inspect, then=Inspected(first))
    return draft


def _check(ask: RunTask) -> None:
    commands = [*(ask.setup or []), *(ask.verify or [])]
    if not ask.prompt.strip():
        problem, way_out = "The prompt is empty.", "Say what the agent should do."
    elif len(ask.prompt.encode()) > PROMPT_BYTES:
        problem = f"The prompt is larger than the limit of {PROMPT_BYTES >> 20} MiB."
        way_out = "Put the material in a file and name that file in the prompt."
    elif not os.path.isabs(ask.repo) or "\0" in ask.repo:
        problem, way_out = "A task needs `repo`, the absolute path of its folder.", ""
    elif len(ask.agents) > MAX_RIVALS:
        problem, way_out = f"A task can try at most {MAX_RIVALS} agents.", "Name fewer."
    elif not all(each.strip() and "\0" not in each for each in commands):
        problem = "A setup or verify command is empty, or holds a NUL."
        way_out = "An empty one would pass whatever the agent did. Check your shell's variables."
    elif len(commands) > MAX_COMMANDS or any(len(e.encode()) > COMMAND_BYTES for e in commands):
        problem = f"A task takes {MAX_COMMANDS} commands of {COMMAND_BYTES >> 10} KiB at most."
        way_out = "Put them in a script."
    else:
        return
    raise Refused(problem, next_step=way_out, code="invalid")


def _check_reach(ask: RunTask, workspace: Workspace | None, agents: list[Candidate]) -> None:
    """Or the agent would spend each of its attempts on a check that nothing can pass."""
    usual = workspace.settings.verify if workspace else []
    verify = "\n".join(usual if ask.verify is None else ask.verify)
    confined = next((each for each in agents if each.sandbox), None)
    if confined and re.search(r"\bwaystation +editor +(?:open|compile|test|build|screen)", verify):
        raise Refused(
            f"{confined.name} is in a sandbox, and so are its checks. "
            "From there, `waystation editor` cannot reach the station.",
            next_step="Use an agent without one, or have --verify run the engine itself "
            "and then `waystation editor results FILE`.",
            code="invalid",
        )


def _reviewer(step: Step, ask: RunTask, agents: list[Candidate]) -> Candidate | None:
    if (name := ask.review) in ("none", "human"):
        return None
    reviewer = step.ask(FindAgent(name, ask.repo))
    if not reviewer.converses:
        way_out = "Name another agent, `human` or `none`."
        raise Refused(f"{name} cannot review a change.", next_step=way_out, code="invalid")
    # An agent runs the hooks that it finds in its folder, which the other has written.
    if reviewer.sandbox is None and (confined := next((e for e in agents if e.sandbox), None)):
        problem = f"{confined.name} is in a sandbox, so its reviewer must be in one too."
        raise Refused(problem, next_step=f"Set `sandbox = true` for {name}.", code="invalid")
    return reviewer


def _programs_of(reviewer: Candidate) -> dict[str, str]:
    """Or its absence would show only once the work is done, when nobody may be there."""
    needed = f"{reviewer.name} cannot review the task without it."
    return {program: f"{needed} {how}" for program, how in reviewer.programs.items()}


@plugin.after(Inspect, Inspected)
def begin(step: Step, note: Inspected, repository: Repository | Failure) -> None:
    draft = step.state[DRAFTS].pop(note.draft)
    assert draft
    if isinstance(repository, Failure):
        if draft.owed:
            step.reply(draft.owed, repository)
        if draft.opener:
            step.reply(draft.opener, repository)
        step.release_environment(draft.environment)
    else:
        for task in [_enrol(step, draft, id, repository) for id in draft.agents]:
            open_task(step, task)
        if draft.owed:
            step.reply(draft.owed, TaskRef(note.draft, list(draft.agents)))


def _enrol(step: Step, draft: Draft, id: str, repository: Repository) -> Entry:
    ask, order = draft.ask, _order(draft, draft.agents[id], repository)
    step.state[ORDERS][id] = order
    shown = Task(
        task=id,
        stage="queued",
        title=texts.title_of(ask.prompt),
        agent=order.agent.name,
        repo=repository.checkout,
        target=repository.target,
        branch=draft.branch(id),
        finish=ask.finish,
        is_plain=order.is_plain,
        max_attempts=order.attempts,
        rivals=[each for each in draft.agents if each != id],
        after=ask.after,
        warnings=_warnings(draft, order),
        trace=step.meta.trace,
        created=step.now,
    )
    is_first = id == next(iter(draft.agents))  # With the same handle, git's worker is kept.
    handle = draft.environment if is_first else step.keep_environment(base=draft.environment)
    span = step.open_span(conversation=id)
    task = Entry(shown=shown, span=span, environment=handle, opener=draft.opener)
    step.state[TASKS][id] = task
    return task


def _order(draft: Draft, agent: Candidate, repository: Repository) -> Order:
    ask, workspace = draft.ask, draft.workspace
    usual = workspace.settings if workspace else WorkspaceSettings()

    def scripts(given: list[str] | None, otherwise: list[str]) -> list[Script]:
        if given is not None:
            return [Script(each, repository.below) for each in given]
        return [Script(each, _top_of(workspace, repository)) for each in otherwise]

    return Order(
        prompt=Prompt(
            ask.prompt,
            agent=agent.name,
            approve=ask.approve,
            mode=ask.mode,
            model=ask.model,
            files=ask.files,
            budget=ask.budget,
        ),
        agent=agent,
        repository=repository,
        workspace=workspace.name if workspace else None,
        setup=scripts(ask.setup, usual.setup),
        verify=scripts(ask.verify, usual.verify),
        copy=[*usual.copy, *ask.copy],
        caches=usual.caches,
        review=ask.review,
        attempts=ask.attempts if agent.converses else 1,
        is_plain=draft.opener is not None,
    )


def _top_of(workspace: Workspace | None, repository: Repository) -> str:
    """The workspace's folder, from the top of whichever checkout holds it."""
    for top in (repository.checkout, os.path.dirname(repository.git_dir)):
        if workspace and PurePath(workspace.path).is_relative_to(top):
            return os.path.relpath(workspace.path, top)
    return ""


def _warnings(draft: Draft, order: Order) -> list[str]:
    warnings = []
    if (workspace := draft.workspace) and (workspace.untrusted or workspace.problem):
        warnings.append(
            "The workspace's file is not in force as it stands. "
            f"See `waystation workspace show {workspace.name}`."
        )
    if not order.verify and not order.is_plain:
        warnings.append("Nothing verifies this task. Give `--verify COMMAND`.")
    return warnings


def open_task(step: Step, task: Entry) -> None:
    order, shown = order_of(step, task), task.shown
    step.state[OPEN][task.id] = step.now
    queued = TaskQueued(
        id=task.id,
        agent=shown.agent,
        repo=shown.repo,
        target=shown.target,
        setup=[each.command for each in order.setup],
        verify=[each.command for each in order.verify],
        review=order.review,
        finish=shown.finish,
    )
    with step.within(task.span):
        step.record(queued)
    authorising.publish_terms(step, task, closed=False)
    flow.go(step, task, "authorise")
