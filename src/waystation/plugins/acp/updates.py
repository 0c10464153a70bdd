"""From ACP's `session/update` to the transcript's terms."""

from typing import Any, get_args, get_type_hints

import msgspec

from waystation.contracts.transcript import (
    Diff,
    Mode,
    Notice,
    Plan,
    PlanStep,
    Text,
    Thought,
    ToolCall,
    Usage,
)
from waystation.plugins.acp import schema
from waystation.plugins.acp.link import CALLS, Talk

_STATUSES = get_args(get_type_hints(ToolCall)["status"])


def receive_update(talk: Talk, update: dict[str, Any]) -> None:
    """Kinds that we do not know are ignored, as the protocol asks."""
    match update.get("sessionUpdate"):
        case "agent_message_chunk":
            _say(talk, Text, update.get("content"))
        case "agent_thought_chunk":
            _say(talk, Thought, update.get("content"))
        case "tool_call" | "tool_call_update":
            talk.report(patch_call(talk, schema.read(update, schema.ToolCallPatch)))
        case "plan":
            talk.report(Plan(msgspec.convert(update.get("entries"), list[PlanStep])))
        case "current_mode_update":
            talk.report(Mode(msgspec.convert(update, schema.Modes).current_mode_id))
        case "config_option_update":
            if mode := schema.read(update, schema.Opened).current_mode:
                talk.report(Mode(mode))
        case "usage_update":
            usage = schema.read(update, schema.UsageUpdate)
            cost = (usage.cost.amount, usage.cost.currency) if usage.cost else (None, None)
            talk.report(Usage(usage.used, usage.size, *cost))


def patch_call(talk: Talk, patch: schema.ToolCallPatch) -> ToolCall:
    """The call with the patch applied. Agents send a call's parts in separate messages."""
    calls, key = talk.step.state[CALLS], f"{talk.link.session}/{patch.tool_call_id}"
    known = calls.get(key) if patch.tool_call_id else None  # Or it would pass for another call.
    if known is None and talk.link.turn:
        talk.link.turn.silent_since_denial = False
    content = patch.content or []
    changes = {
        "title": patch.title,
        "name": patch.name,
        "kind": patch.kind,
        "status": patch.status if patch.status in _STATUSES else None,
        "input": patch.raw_input,
        "locations": [each.path for each in patch.locations or []] or None,
        "diffs": [Diff(c.path, c.old_text, c.new_text) for c in content if c.type == "diff"]
        or None,
    }
    given = {name: value for name, value in changes.items() if value is not None}
    call = calls[key] = msgspec.structs.replace(known or ToolCall(id=patch.tool_call_id), **given)
    output = "\n".join(each.content.text for each in content if each.content and each.content.text)
    if talk.link.launch.command_in_title and call.kind == "execute" and not call.input:
        call = msgspec.structs.replace(call, input={"command": call.title})
    return msgspec.structs.replace(call, output=output)


def _say(talk: Talk, kind: type[Text | Thought], content: Any) -> None:
    block = msgspec.convert(content, schema.Block)
    if block.text:
        talk.report(kind(block.text))
        if talk.link.turn:
            talk.link.turn.silent_since_denial = False
    elif block.type != "text":
        talk.report(Notice(f"{talk.agent} sent {block.uri or f'{block.type} content'}."))
