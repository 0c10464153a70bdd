"""Filling in a question's fields, one typed line at a time. Who reads the lines is left open."""

import math
from collections.abc import Callable

from waystation.faces.text.fields import YES_OR_NO
from waystation.faces.text.output import Line, one_line
from waystation.kernel.wire import Json

DECLINE = "/decline"
_CONFIRMATION: Json = {"id": "", "title": "", "type": "boolean", "options": [], "other": False}
_CONFIRMATION |= {"required": True, "secret": False, "default": None}
"""Stands in for the fields of a question that has none."""


class Form:
    def __init__(self, question: Json, say: Callable[[str, str | None, int], None]) -> None:
        self.reply: Json | None = None
        """For `questions.answer`, once no field is left."""
        self._question = question
        self._say = say
        self._fields: list[Json] = question["fields"] or [_CONFIRMATION]
        self._at = 0
        self._values: Json = {}
        self._show_field()
        say(f"{DECLINE} declines.", "dim", 2)

    @property
    def label(self) -> str:
        place = f" {self._at + 1}/{len(self._fields)}" if self.has_several_fields else ""
        field = self._fields[self._at]
        enter = "skips" if field["default"] is None else "takes the default"
        blank = "" if needs_answer(field) else f"; Enter {enter}"
        return f"Answer{place} [{expected(field)}{blank}]: "

    @property
    def has_several_fields(self) -> bool:
        return len(self._fields) > 1

    @property
    def is_secret(self) -> bool:
        return bool(self._fields[self._at]["secret"])

    def fill(self, line: str) -> None:
        field = self._fields[self._at]
        try:
            if line.strip() == DECLINE or (field is _CONFIRMATION and not read_answer(field, line)):
                self.reply = {"id": self._question["id"], "decline": True}
                return
            if field is not _CONFIRMATION and (line.strip() or needs_answer(field)):
                self._values[field["id"]] = read_answer(field, line)
        except ValueError:
            self._say(f"That is no answer. Give {expected(field)}, or {DECLINE}.", "yellow", 2)
            return
        if self._at + 1 == len(self._fields):
            self.reply = {"id": self._question["id"], "values": self._values}
        else:
            self._at += 1
            self._show_field()

    def _show_field(self) -> None:
        for text, style in describe_field(self._fields[self._at], self._question["message"]):
            if text:
                self._say(text, style, 2)


def describe_field(field: Json, message: str) -> list[Line]:
    """Its title, unless that repeats the message, and then its options."""
    title = "" if field["title"] == message else field["title"]
    if field["default"] is not None:
        title = f"{title} (default: {_in_words(field, field['default'])})".strip()
    elif not (field["required"] or "optional" in title.lower()):
        title = f"{title} (optional)".strip()
    lines: list[Line] = [(title, "bold")]
    for number, option in enumerate(field["options"], 1):
        about = f": {option['description']}" if option["description"] else ""
        lines.append((f"  {number}. {one_line(option['label'] + about, 2000)}", None))
    return lines


def describe_answer(question: Json, values: Json) -> str:
    answered = (field for field in question["fields"] if field["id"] in values)
    return "; ".join(_in_words(field, values[field["id"]]) for field in answered)


def _in_words(field: Json, value: object) -> str:
    if field["secret"]:
        return "(secret)"
    if isinstance(value, bool):
        return "yes" if value else "no"
    labels = {option["value"]: option["label"] for option in field["options"]}
    chosen = value if isinstance(value, list) else [value]
    return ", ".join(labels.get(each, str(each)) for each in chosen)


def needs_answer(field: Json) -> bool:
    """The station fills in a default."""
    return field["required"] and field["default"] is None


def expected(field: Json) -> str:
    kinds = {"boolean": "y or n", "integer": "a whole number", "number": "a number"}
    words = kinds.get(field["type"], "a secret" if field["secret"] else "text")
    if count := len(field["options"]):
        words = f"1-{count}" if count > 1 else "1"
        words += " with commas" * (field["type"] == "array") + " or your own words" * field["other"]
    return words


def read_answer(field: Json, line: str) -> object:
    """A slip is caught at its field, as the station can only refuse the whole form."""
    text = line if field["secret"] else line.strip()
    if not text:
        raise ValueError(text)
    if field["type"] == "array":
        return [_choose(field, part.strip()) for part in text.split(",") if part.strip()]
    if field["options"]:
        return _choose(field, text)
    if field["type"] == "boolean":
        if text.lower() not in YES_OR_NO:
            raise ValueError(text)
        return YES_OR_NO[text.lower()]
    if field["type"] == "number" and not math.isfinite(float(text)):
        raise ValueError(text)
    return str(int(text)) if field["type"] == "integer" else text


def _choose(field: Json, text: str) -> str:
    """The numbers on the screen come first, even where the options are numbers themselves."""
    options: dict[str, str] = {}
    for option in field["options"]:
        options |= dict.fromkeys(
            [option["label"].lower(), option["value"].lower()], option["value"]
        )
    options |= {str(n): option["value"] for n, option in enumerate(field["options"], 1)}
    if options and text.lower() not in options and not field["other"]:
        raise ValueError(text)
    return options.get(text.lower(), text)
