"""A fact as an event: the fact itself for programs, and two lines about it for people."""

from datetime import UTC, datetime
from typing import Any

import msgspec
from msgspec import Struct

from waystation.contracts.gate import Alert, Approval
from waystation.contracts.questions import Question
from waystation.contracts.sessions import RunEnded, RunParked, RunQueued, SessionOpened
from waystation.contracts.tasks import TaskHeld, TaskQueued
from waystation.plugins.exporters.links import link_to
from waystation.plugins.exporters.manifest import Exporter
from waystation.sdk import Fact, View

LINE_CHARACTERS = 200


class Event(Struct, kw_only=True):
    id: str
    """The same in every attempt, and in no other station's events."""
    type: str
    timestamp: datetime
    title: str
    message: str
    link: str | None = None
    """Into the App."""
    data: Fact


def event_of(view: View, exporter: Exporter, fact: Fact) -> Event:
    title, message = _tell(view, fact)
    return Event(
        id=f"{fact.meta.trace}-{fact.seq}",
        type=fact.phase,
        timestamp=datetime.fromtimestamp(fact.time, UTC),
        title=_plain(title),
        message=_plain(message),
        link=link_to(view, exporter, fact),
        data=fact,
    )


def said(fact: Fact) -> dict[str, Any]:
    """Untyped, so that a payload from another release cannot hold up all that follows it."""
    return msgspec.json.decode(fact.payload) or {}


def is_news(fact: Fact) -> bool:
    """A task's other holds pass by themselves, or are told as an approval or a question."""
    kinds = ("review", "conflict", "checkout")
    return fact.phase != TaskHeld.phase or said(fact).get("hold", {}).get("kind") in kinds


def agent_of(view: View, fact: Fact) -> str:
    session = fact.meta.conversation
    opened = view.facts(SessionOpened, conversation=session, limit=1) if session else []
    return str(said(opened[0]).get("agent", "")) if opened else ""


def _tell(view: View, fact: Fact) -> tuple[str, str]:
    agent, payload = agent_of(view, fact) or "Waystation", said(fact)
    match fact.phase:
        case Approval.phase:
            command = None if payload.get("particulars") else payload.get("command")
            call = command or payload.get("title") or payload.get("kind", "")
            return f"{agent} needs approval {fact.subject}", call
        case Question.phase:
            return f"{agent} asks question {fact.subject}", payload.get("message", "")
        case TaskHeld.phase:
            task, hold = fact.meta.conversation, payload["hold"]  # As `is_news` has found.
            if hold["kind"] != "review":
                return f"Task {task} needs you", hold.get("text", "")
            queued = view.facts(TaskQueued, conversation=task, limit=1)
            repo = said(queued[0]).get("repo", "") if queued else ""
            return f"Task {task} awaits your review", repo and f"A change to {repo}"
        case RunParked.phase:
            return f"{agent} is parked by a rate limit", payload.get("reason", "")
        case Alert.phase:
            return f"{agent} raised an alert", payload.get("text", "")
        case RunEnded.phase:
            queued = view.facts(RunQueued, run=fact.meta.run, limit=1)
            prompt = said(queued[0]).get("prompt", "") if queued else ""
            return f"{agent} finished: {fact.outcome}", payload.get("reason") or prompt
        case _:
            return f"{agent}: {fact.phase}", fact.outcome or ""


def _plain(text: str) -> str:
    """One short line, with escape codes and invisible characters spelled out."""
    line = "".join(
        each if each.isprintable() else each.encode("unicode_escape").decode()
        for each in " ".join(text[: 4 * LINE_CHARACTERS].split())
    )
    is_whole = len(line) <= LINE_CHARACTERS and len(text) <= 4 * LINE_CHARACTERS
    return line if is_whole else f"{line[: LINE_CHARACTERS - 1]}…"
