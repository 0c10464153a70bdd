"""The parts of ACP v1's messages that the adapter reads. Unknown fields are ignored."""

from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from waystation.sdk import jsonrpc

VERSION = 1
AUTH_REQUIRED = -32000
REQUEST_CANCELLED = -32800


class Shape(Struct, rename="camel"):
    pass


S = TypeVar("S", bound=Shape)


def read(value: Any, shape: type[S]) -> S:
    """As ACP asks: a bad optional field, or a bad item of its list, is left out."""
    try:
        return msgspec.convert(value, shape)
    except msgspec.ValidationError:
        if not isinstance(value, dict):
            raise
    kept = dict(value)
    for field in msgspec.structs.fields(shape):
        name = field.encode_name
        if field.default is None and not _fits(given := kept.get(name), field.type):
            items = given if isinstance(given, list) else []
            kept[name] = [item for item in items if _fits([item], field.type)] or None
    return msgspec.convert(kept, shape)


def _fits(value: Any, kind: Any) -> bool:
    try:
        msgspec.convert(value, kind)
    except msgspec.ValidationError:
        return False
    return True


class AuthMethod(Shape):
    name: str = ""
    description: str | None = None


class Capabilities(Shape):
    load_session: bool | None = None
    session_capabilities: dict[str, Any] | None = None


class Initialized(Shape):
    protocol_version: int = VERSION
    agent_capabilities: Capabilities | None = None
    auth_methods: list[AuthMethod] | None = None


class ModeInfo(Shape):
    id: str


class Modes(Shape):
    current_mode_id: str
    available_modes: list[ModeInfo] = []


class ConfigOption(Shape):
    id: str
    category: str | None = None
    current_value: Any = None


class Opened(Shape):
    """The result of `session/new`, `session/load` and `session/resume`."""

    session_id: str | None = None
    modes: Modes | None = None
    config_options: list[ConfigOption] | None = None

    @property
    def mode_option(self) -> ConfigOption | None:
        options = self.config_options or []
        return next((each for each in options if "mode" in (each.category, each.id)), None)

    @property
    def current_mode(self) -> str | None:
        if self.modes:
            return self.modes.current_mode_id
        return str(self.mode_option.current_value) if self.mode_option else None


class TurnResult(Shape):
    stop_reason: str
    usage: dict[str, Any] | None = None


class Block(Shape):
    type: str = "text"
    text: str | None = None
    uri: str | None = None


class ToolContent(Shape):
    type: str
    content: Block | None = None
    path: str = ""
    old_text: str | None = None
    new_text: str = ""


class Location(Shape):
    path: str


class ToolCallPatch(Shape):
    """A new tool call or a change to one. A field that is absent stays as it was."""

    tool_call_id: str = ""
    title: str | None = None
    name: str | None = None
    kind: str | None = None
    status: str | None = None
    content: list[ToolContent] | None = None
    locations: list[Location] | None = None
    raw_input: Any = None
    raw_output: Any = None


class PermissionOption(Shape):
    option_id: str
    kind: str


class PermissionRequest(Shape):
    tool_call: ToolCallPatch
    options: list[PermissionOption]

    def option(self, kind: str) -> str | None:
        """Option ids differ between agents, so they are chosen by kind."""
        return next((each.option_id for each in self.options if each.kind == kind), None)


class CancelRequest(Shape):
    request_id: jsonrpc.Id


class Cost(Shape):
    amount: float
    currency: str


class UsageUpdate(Shape):
    used: int
    size: int
    cost: Cost | None = None
