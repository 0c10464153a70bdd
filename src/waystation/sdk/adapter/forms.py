"""Elicitations, which ACP and Codex both took over from MCP: a message and a flat JSON Schema."""

from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from waystation.contracts.questions import Field, Option, Value
from waystation.sdk import jsonrpc
from waystation.sdk.adapter.asks import inquire
from waystation.sdk.adapter.link import Other, Talk
from waystation.sdk.adapter.shapes import Count, Shape, read


class _Titled(Shape):
    const: str
    title: str | None = None
    description: str | None = None


class _Choices(Shape):
    enum: list[str] | None = None
    enum_names: list[str] | None = None
    one_of: list[_Titled] | None = None
    any_of: list[_Titled] | None = None

    @property
    def options(self) -> list[Option]:
        names = dict(zip(self.enum or [], self.enum_names or [], strict=False))
        titled = self.one_of or self.any_of or [_Titled(v, names.get(v)) for v in self.enum or []]
        return [Option(t.const, t.title or t.const, t.description or "") for t in titled]


class _Property(_Choices):
    type: Literal["string", "boolean", "integer", "number", "array"] | None = None
    title: str | None = None
    description: str | None = None
    items: _Choices | None = None
    format: str | None = None
    default: Value | None = None
    minimum: float | None = None
    maximum: float | None = None
    min_length: Count | None = None
    max_length: Count | None = None
    min_items: Count | None = None
    max_items: Count | None = None

    @property
    def bounds(self) -> tuple[float | None, float | None]:
        match self.type:
            case "integer" | "number":
                return self.minimum, self.maximum
            case "array":
                return self.min_items, self.max_items
            case _:
                return self.min_length, self.max_length


class _Form(Shape):
    properties: dict[str, Any] | None = None
    required: list[str] | None = None


class _Elicitation(Shape):
    message: str
    requested_schema: _Form | None = None
    url: str | None = None


def elicit(talk: Talk, request: jsonrpc.Request) -> None:
    """Put an elicitation to the user. One that has only a URL is a question with no field."""
    asked = msgspec.convert(request.params, _Elicitation)
    form = asked.requested_schema or _Form()
    fields = {
        name: _field(name, read(schema, _Property), name in (form.required or []))
        for name, schema in (form.properties or {}).items()
    }
    others = _fold(fields)
    message = "\n".join(filter(None, [asked.message, asked.url]))
    inquire(talk, request, message, list(fields.values()), {"action": "cancel"}, others)


def _fold(fields: dict[str, Field]) -> dict[str, Other]:
    """Claude follows each choice with a field for one's own words. The two are asked as one."""
    others = {}
    for choice in list(fields.values()):
        own = fields.get(f"{choice.id}_custom")
        is_choice = choice.options and choice.type in ("string", "array") and not choice.required
        if is_choice and own and _is_for_other_words(own):
            fields[choice.id] = replace(choice, other=True)
            others[choice.id] = Other(fields.pop(own.id).id, [o.value for o in choice.options])
    return others


def _is_for_other_words(field: Field) -> bool:
    is_plain = field.type == "string" and not (field.options or field.required or field.secret)
    return is_plain and not field.default and field.title.partition(":")[0] == "Other"


def _field(name: str, schema: _Property, required: bool) -> Field:
    title = ": ".join(filter(None, [schema.title, schema.description])) or name
    least, most = schema.bounds
    return Field(
        id=name,
        title=title,
        type=schema.type or "string",
        options=(schema.items or schema).options,
        required=required,
        secret=schema.format == "password",
        least=least,
        most=most,
        default=schema.default,
    )
