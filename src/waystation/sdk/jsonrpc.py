"""JSON-RPC 2.0 over lines, as pure functions, tolerant of what real programs print."""

import json
import re
from typing import Any

import msgspec
from msgspec import Struct

from waystation.kernel import limits

__all__ = [
    "INTERNAL_ERROR",
    "INVALID_PARAMS",
    "METHOD_NOT_FOUND",
    "Error",
    "Id",
    "Noise",
    "Notification",
    "Parsed",
    "Request",
    "Response",
    "Unreadable",
    "encode",
    "parse",
    "unreadable",
]

Id = int | str

METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603


class Request(Struct):
    id: Id
    method: str
    params: Any = None


class Notification(Struct):
    method: str
    params: Any = None


class Error(Struct, omit_defaults=True):
    code: int
    message: str
    data: Any = None


class Response(Struct):
    id: Id
    result: Any = None
    error: Error | None = None


class Noise(Struct):
    """Output that is no JSON-RPC message."""

    text: str


class Unreadable(Struct):
    """A message past a limit. Where its head gives it away, `id` keeps anyone from waiting."""

    reason: str
    id: Id | None = None
    is_request: bool = False


Parsed = Request | Notification | Response | Noise | Unreadable

_VERSION = rb'(?:"jsonrpc"\s*:\s*"2\.0"\s*,\s*)?'
_HEAD = re.compile(
    rb'\s*\{\s*%s"id"\s*:\s*(\d{1,18}|"[\w-]*")\s*,\s*%s"(method|result|error)"'
    % (_VERSION, _VERSION)
)
_TERMINAL_CODES = re.compile(rb"(?:\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|\x1b\[[0-?]*[ -/]*[@-~]|\s)+")
_TOO_DEEP = f"it nests deeper than {limits.NESTING} levels"


def encode(message: Request | Notification | Response) -> bytes:
    fields = msgspec.structs.asdict(message)
    if isinstance(message, Response):
        del fields["result" if message.error else "error"]
    return msgspec.json.encode({"jsonrpc": "2.0", **fields}) + b"\n"


def parse(line: bytes) -> list[Parsed]:
    """What one line holds. A message may have noise glued in front of it."""
    if line[:1] != b"{":
        codes = _TERMINAL_CODES.match(line)
        start = line.find(b"{", codes.end() if codes else 0)
        if start > 0 and not isinstance(message := _parse_whole(line[start:]), Noise):
            return [_noise(line[:start]), message] if line[:start].strip() else [message]
        return [_noise(line)] if line.strip() else []
    return [_parse_whole(line)]


def unreadable(head: bytes, reason: str) -> Unreadable:
    if found := _HEAD.match(head):
        return Unreadable(reason, json.loads(found[1]), is_request=found[2] == b"method")
    return Unreadable(reason)


def _parse_whole(line: bytes) -> Parsed:
    try:
        value = _decode(line)
    except RecursionError:
        return unreadable(line, _TOO_DEEP)
    except ValueError:
        return _noise(line)
    if line.count(b"{") + line.count(b"[") > limits.NESTING and limits.nests_too_deep(value):
        return unreadable(line, _TOO_DEEP)
    if not isinstance(value, dict):
        return _noise(line)
    method, id = value.get("method"), value.get("id")
    if isinstance(method, str):
        params = value.get("params")
        return Request(id, method, params) if isinstance(id, Id) else Notification(method, params)
    if isinstance(id, Id) and value.get("error") is not None:
        return Response(id, error=_error(value["error"]))
    if isinstance(id, Id) and "result" in value:
        return Response(id, value["result"])
    return _noise(line)


def _decode(line: bytes) -> Any:
    try:
        return msgspec.json.decode(line)
    except (msgspec.DecodeError, UnicodeError):
        # Bad UTF-8 or half a surrogate pair in a string costs that character, not the message.
        text = json.dumps(json.loads(line.decode(errors="replace")), ensure_ascii=False)
        return json.loads(text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))


def _error(value: Any) -> Error:
    try:
        return msgspec.convert(value, Error)
    except msgspec.ValidationError:
        return Error(INTERNAL_ERROR, str(value))


def _noise(text: bytes) -> Noise:
    return Noise(text.decode(errors="backslashreplace").rstrip("\r"))
