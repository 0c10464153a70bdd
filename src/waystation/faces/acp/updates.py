"""Facts, approvals and questions in ACP's words."""

import math
from collections.abc import Iterator
from itertools import groupby
from typing import Any, get_args

from acp import schema

from waystation.faces.text.asks import headline
from waystation.faces.text.output import exactly
from waystation.kernel.wire import Json

RUN_FAILED = 1
_KINDS = get_args(schema.ToolKind)
_BOUNDS = {
    "string": ("minLength", "maxLength"),
    "array": ("minItems", "maxItems"),
    "integer": ("minimum", "maximum"),
    "number": ("minimum", "maximum"),
}
_STEP_STATUSES = ("pending", "in_progress", "completed")


def of_fact(fact: Json) -> Json | None:
    """A tool call comes without its `sessionUpdate`, which depends on what has been told."""
    told, run = fact["payload"], fact["meta"]["run"]
    match fact["phase"]:
        case "run.queued" | "run.steered":
            return _message("user", told["prompt"], fact)
        case "history.recalled":
            return _message(told["role"], told["text"], fact)
        case "reply.text":
            return _chunk("agent_message", told["text"])
        case "reply.thought":
            return _chunk("agent_thought", told["text"])
        case "reply.retracted":
            return aside("That attempt broke off. The reply begins again.")
        case "agent.notice":
            return aside(told["text"])
        case "run.parked":
            return aside(f"Parked by a rate limit. {told['reason']}")
        case "tool.call":
            return _describe(call_id(run, told["id"]), told)
        case "tool.ended" if told["output"]:  # Hooks had held it back.
            return _describe(call_id(run, told["id"]), told)
        case "plan.updated":
            return {"sessionUpdate": "plan", "entries": list(map(_step, told["steps"]))}
        case "mode.changed":
            return {"sessionUpdate": "current_mode_update", "currentModeId": told["mode"]}
        case "session.titled":
            return {"sessionUpdate": "session_info_update", "title": told["title"]}
        case "usage.updated" if told["size"]:
            return {"sessionUpdate": "usage_update", "used": told["used"], "size": told["size"]}
    return None


def joined(facts: list[Json]) -> Iterator[Json]:
    """With each stretch of text as one fact, or a long history would take long to load."""
    for (phase, _), group in groupby(facts, lambda fact: (fact["phase"], fact["meta"]["run"])):
        stretch = list(group)
        if phase in ("reply.text", "reply.thought"):
            text = "".join(each["payload"]["text"] for each in stretch if each["payload"])
            stretch = [stretch[-1] | {"payload": {"text": text}}]
        yield from stretch


def ending(fact: Json) -> str:
    return f"The run ended as {fact['outcome']}. {fact['payload'].get('reason', '')}".strip()


def commands(offered: list[Json]) -> Json:
    """Zed sends no slash command that it has not been told of."""
    listed = [{"name": each["id"], "description": each["description"]} for each in offered]
    return {"sessionUpdate": "available_commands_update", "availableCommands": listed}


def call_id(run: str | None, id: str) -> str:
    """An agent's own ids may repeat from one run to the next."""
    return f"{run or 'idle'}/{id}"


def aside(text: str) -> Json:
    """The station's own words, apart from the agent's."""
    return {"sessionUpdate": "agent_thought_chunk", "content": _text(f"[Waystation] {text}\n")}


def update(words: Json) -> Any:
    return schema.SessionNotification.model_validate({"sessionId": "", "update": words}).update


def call_of(approval: Json) -> Json:
    told = (f"- {label}: {exactly(words)}" for label, words in approval["particulars"].items())
    call = approval | {"title": headline(approval), "status": "pending", "output": "\n".join(told)}
    return _describe(call_id(approval["run"], approval["tool_call"]), call)


def options(approval: Json) -> list[schema.PermissionOption]:
    always = f"Allow {', '.join(approval['remember'])} in this session"
    every = [
        schema.PermissionOption(option_id="once", name="Allow", kind="allow_once"),
        schema.PermissionOption(option_id="always", name=always, kind="allow_always"),
        schema.PermissionOption(option_id="deny", name="Deny", kind="reject_once"),
    ]
    return [each for each in every if each.option_id != "always" or approval["remember"]]


def form(session: str, question: Json) -> schema.ElicitationFormSessionMode:
    fields = question["fields"]
    wanted = {
        "properties": {field["id"]: _property(field) for field in fields},
        "required": [field["id"] for field in fields if field["required"]],
    }
    requested = schema.ElicitationSchema.model_validate(wanted)
    return schema.ElicitationFormSessionMode(session_id=session, requested_schema=requested)


def _property(field: Json) -> Json:
    shape = {name: field[name] for name in ("type", "title", "default")}
    shape |= _bounds(field)
    choices = [{"const": each["value"], "title": each["label"]} for each in field["options"]]
    if field["type"] == "array":
        return shape | {"items": {"anyOf": choices}}
    if choices and field["other"]:
        return shape | {"description": f"Such as: {', '.join(each['title'] for each in choices)}"}
    return shape | ({"oneOf": choices} if choices else {})


def _bounds(field: Json) -> Json:
    """As far as ACP's types can hold them. The station holds an answer to the exact ones."""
    names, bounds = _BOUNDS.get(field["type"], ()), (field["least"], field["most"])
    return {
        name: bound if field["type"] == "number" else inwards(bound)
        for name, bound, inwards in zip(names, bounds, (math.ceil, math.floor), strict=False)
        if bound is not None and abs(bound) < 2**31
    }


def _describe(id: str, call: Json) -> Json:
    diffs = [
        {"type": "diff", "path": each["path"], "oldText": each["old"], "newText": each["new"]}
        for each in call.get("diffs", [])
    ]
    output = [{"type": "content", "content": _text(call["output"])}] if call.get("output") else []
    fields = {
        "kind": call.get("kind") if call.get("kind") in _KINDS else None,
        "status": call.get("status"),
        "rawInput": call.get("input"),
        "locations": [{"path": each} for each in call.get("locations", [])] or None,
        "content": [*diffs, *output] or None,
    }
    given = {name: value for name, value in fields.items() if value is not None}
    return {"toolCallId": id, "title": call["title"] or call.get("name") or "Tool call", **given}


def _step(step: Json) -> Json:
    status = step["status"] if step["status"] in _STEP_STATUSES else "pending"
    return {"content": step["content"], "priority": "medium", "status": status}


def _message(role: str, text: str, fact: Json) -> Json | None:
    """A whole one. Without an id, an editor would join it to one of the same role before it."""
    chunk = _chunk(f"{role}_message", text)
    return chunk and chunk | {"messageId": str(fact["seq"])}


def _chunk(kind: str, text: str) -> Json | None:
    return {"sessionUpdate": f"{kind}_chunk", "content": _text(text)} if text else None


def _text(text: str) -> Json:
    return {"type": "text", "text": text}
