"""JSON-RPC 2.0 over lines, as pure functions, tolerant of what real programs print."""

import json
import math
import re
from typing import Any

import msgspec
from msgspec import Struct

from waystation.kernel import limits

__all__ = [
    "INTERNAL_ERROR",
    "INVALID_PARAMS",
    "METHOD_NOT_FOUND",
    "UNKNOWN_ID",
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

Id = int | float | str

UNKNOWN_ID = ""
"""In an error about a request that the peer could not read, and so could not name."""

_PARSE_ERROR = -32700
_INVALID_REQUEST = -32600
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
    """A message past a limit. What its edges give away keeps anyone from waiting on it."""

    reason: str
    id: Id | None = None
    is_request: bool = False
    """Or a notification, if it has no id."""
    is_response: bool = False


Parsed = Request | Notification | Response | Noise | Unreadable

_MEMBER = rb'\s*"\w+"\s*:\s*(?:0|-?[1-9]\d{0,18}|"[ !#-\[\]-~]*")\s*'
_HEAD = re.compile(rb'\{((?:%s,)*)\s*"(\w+)"' % _MEMBER)
_TAIL = re.compile(rb"((?:,%s)+)\}\s*$" % _MEMBER)
_EDGE_BYTES = 1024
# Possessive: places to backtrack to would take gigabytes for a long blank line.
_TERMINAL_CODES = re.compile(
    rb"(?:\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|\x1b\[[0-?]*[ -/]*[@-~]|\s+)++"
)
_TOO_DEEP = f"it nests deeper than {limits.NESTING} levels"


def encode(message: Request | Notification | Response) -> bytes:
    fields = msgspec.structs.asdict(message)
    if isinstance(message, Response):
        del fields["result" if message.error else "error"]
    return msgspec.json.encode({"jsonrpc": "2.0", **fields}) + b"\n"


def parse(line: bytes) -> list[Parsed]:
    """What one line holds. A message may have noise glued to either end."""
    message = _parse_whole(line) if line[:1] == b"{" else None
    if message and not isinstance(message, Noise):
        return [message]
    start = _start_of_json(line)
    end = line.rfind(b"}") + 1
    if 0 <= start < end and end - start < len(line):
        message = _parse_whole(line[start:end])
        if not isinstance(message, Noise):
            return [*_noise_in(line[:start]), message, *_noise_in(line[end:])]
    return _noise_in(line)


def unreadable(head: bytes, reason: str, tail: bytes = b"") -> Unreadable:
    """Read what the plain members at the edges of a message say of it."""
    found = _HEAD.match(head, max(_start_of_json(head), 0))
    if found is None:
        return Unreadable(reason)
    members = json.loads(b'{%s"%s":null}' % (found[1], found[2]))
    if last := _TAIL.search(tail):
        members |= json.loads(b"{%s}" % last[1][1:])
    if members.keys() & {"method", "params"}:
        return Unreadable(reason, members.get("id"), is_request=True)
    if members.keys() & {"result", "error"}:
        return Unreadable(reason, members.get("id"), is_response=True)
    return Unreadable(reason)


def _start_of_json(line: bytes) -> int:
    codes = _TERMINAL_CODES.match(line)
    return line.find(b"{", codes.end() if codes else 0)


def _too_deep(line: bytes) -> Unreadable:
    return unreadable(line[:_EDGE_BYTES], _TOO_DEEP, line[-_EDGE_BYTES:])


def _parse_whole(line: bytes) -> Parsed:
    try:
        value = _decode(line)
    except RecursionError:
        return _too_deep(line)
    except ValueError:
        return _noise(line)
    if line.count(b"{") + line.count(b"[") > limits.NESTING and limits.nests_too_deep(value):
        return _too_deep(line)
    method, id = value.get("method"), value.get("id")
    # Not `isinstance`, to which `true` is an int.
    has_id = type(id) in (int, str) or (type(id) is float and math.isfinite(id))
    if isinstance(method, str):
        params = value.get("params")
        return Request(id, method, params) if has_id else Notification(method, params)
    if has_id and value.get("error") is not None:
        return Response(id, error=_error(value["error"]))
    if id is None and (error := _error(value.get("error"))).code in (
        _PARSE_ERROR,
        _INVALID_REQUEST,
    ):
        return Response(UNKNOWN_ID, error=error)
    # JavaScript leaves out a result that is `undefined`.
    if has_id and ("result" in value or ("jsonrpc" in value and "method" not in value)):
        return Response(id, value.get("result"))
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


def _noise_in(text: bytes) -> list[Parsed]:
    return [_noise(text)] if text.strip() else []
