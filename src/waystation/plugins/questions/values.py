"""Reading what a person has typed as the values that a question's fields take."""

import math
from contextlib import suppress

from msgspec.structs import replace

from waystation.contracts.questions import Field, Value
from waystation.contracts.sessions import PROMPT_BYTES
from waystation.sdk import Refused, suggest

_TRUTHS = {"yes": True, "y": True, "true": True, "no": False, "n": False, "false": False}
_STILL_OPEN = "The question is still open."
_BLANK: tuple[Value | None, ...] = (None, "", [])


def vet_default(field: Field) -> Field:
    """Drops one that is no answer as it stands, and a secret, which no fact may hold."""
    bare = replace(field, default=None)
    if field.default is not None and not field.secret:
        with suppress(Refused):
            # A person may give an option by its number or label. An agent means the value itself.
            if read_values([bare], {field.id: field.default}) == {field.id: field.default}:
                return field
    return bare


def read_values(fields: list[Field], given: dict[str, Value]) -> dict[str, Value]:
    ids = [field.id for field in fields]
    for name in given.keys() - set(ids):
        raise _mistake(f"The question has no field {name[:80]!r}.", suggest(name[:80], ids))
    if sum(len(str(value).encode()) for value in given.values()) > PROMPT_BYTES:
        raise _mistake(f"The answer is larger than the limit of {PROMPT_BYTES >> 20} MiB.")
    values = {f.id: _read(f, given[f.id]) for f in fields if given.get(f.id) not in _BLANK}
    for field in fields:
        if field.default is not None and field.id not in values:
            is_unticked = field.type == "array" and given.get(field.id) == []
            values[field.id] = [] if is_unticked else field.default
    for field in fields:
        if field.required and values.get(field.id, []) == []:
            raise _mistake(f"`{field.id}` ({field.title}) needs an answer.", _choices(field))
        if field.id in values:
            _check_bounds(field, values[field.id])
    return values


def free_texts(field: Field, value: Value | None) -> list[str]:
    """The parts of an answer that are the person's own words."""
    offered = {*(option.value for option in field.options), *_parts(field.default)}
    return [part for part in _parts(value) if isinstance(part, str) and part not in offered]


def _parts(value: Value | None) -> list[Value | None]:
    return [*value] if isinstance(value, list) else [value]


def _read(field: Field, value: Value) -> Value:
    if field.type == "array":
        whole = str(value)
        several = [whole] if _find(field, whole) else whole.split(",")
        items = value if isinstance(value, list) else several
        return list(dict.fromkeys(_choose(field, item.strip()) for item in items if item.strip()))
    if isinstance(value, list):
        raise _mistake(f"`{field.id}` takes one value.", _choices(field))
    if field.type == "string":
        return _choose(field, str(value))
    text = str(value).strip().lower()
    if field.type == "boolean":
        if text not in _TRUTHS:
            raise _mistake(f"`{field.id}` takes yes or no.")
        return _TRUTHS[text]
    try:
        number = int(text) if field.type == "integer" else float(text)
    except ValueError:
        number = math.inf
    if not abs(number) < 2**63:
        raise _mistake(f"`{field.id}` takes a {'whole ' if field.type == 'integer' else ''}number.")
    return number


def _check_bounds(field: Field, value: Value) -> None:
    if isinstance(value, bool):
        return
    size = len(value) if isinstance(value, str | list) else value
    unit = {"string": " characters", "array": " of the options"}.get(field.type, "")
    if field.least is not None and size < field.least:
        raise _mistake(f"`{field.id}` takes at least {field.least:.15g}{unit}.")
    if field.most is not None and size > field.most:
        raise _mistake(f"`{field.id}` takes at most {field.most:.15g}{unit}.")


def _choose(field: Field, text: str) -> str:
    if (found := _find(field, text)) is not None:
        return found
    if field.options and not field.other:
        raise _mistake(f"That is not one of the options for `{field.id}`.", _choices(field))
    return text


def _find(field: Field, text: str) -> str | None:
    """By value first, so that an option named "2" is not taken for the second."""
    options, plain = field.options, text.strip().casefold()
    matches = (
        *(each for each in options if each.value == text),
        *(each for each in options if plain in (each.value.casefold(), each.label.casefold())),
        *(each for number, each in enumerate(options, 1) if plain == str(number)),
    )
    return matches[0].value if matches else None


def _choices(field: Field) -> str:
    labels = (f"{number}. {each.label}" for number, each in enumerate(field.options, 1))
    return f"Choose from: {', '.join(labels)}." if field.options else ""


def _mistake(message: str, next_step: str = "") -> Refused:
    return Refused(message, next_step=f"{next_step} {_STILL_OPEN}".strip(), code="invalid")
