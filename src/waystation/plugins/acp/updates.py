"""From ACP's `session/update` to the transcript's terms."""

from typing import Any

import msgspec

from waystation.contracts.transcript import (
    Diagnostic,
    Mode,
    Notice,
    Plan,
    PlanStep,
    Text,
    Thought,
    Usage,
)
from waystation.plugins.acp import schema
from waystation.plugins.acp.calls import is_about_nothing, patch_call
from waystation.plugins.acp.link import Talk


def receive_update(talk: Talk, update: dict[str, Any]) -> None:
    """Kinds that we do not know are ignored, as the protocol asks."""
    match update.get("sessionUpdate"):
        case "agent_message_chunk":
            _say(talk, Text, update.get("content"))
        case "agent_thought_chunk":
            _say(talk, Thought, update.get("content"))
        case "tool_call":
            talk.report(patch_call(talk, schema.read(update, schema.ToolCallPatch), "tool_call"))
        case "tool_call_update":
            patch = schema.read(update, schema.ToolCallPatch)
            if is_about_nothing(talk, patch):
                talk.report(
                    Diagnostic(f"The unknown call {patch.tool_call_id[:200]} is {patch.status}.\n")
                )
            else:
                talk.report(patch_call(talk, patch, "tool_call_update"))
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


def _say(talk: Talk, kind: type[Text | Thought], content: Any) -> None:
    block = msgspec.convert(content, schema.Block)
    if block.text:
        talk.report(kind(block.text))
        if talk.link.turn:
            talk.link.turn.silent_since_denial = False
    elif block.type != "text":
        talk.report(Notice(f"{talk.agent} sent {block.uri or f'{block.type} content'}."))
