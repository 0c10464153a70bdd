"""What an agent asks of a person, other than leave to act."""

from typing import Literal

from msgspec import Struct

from waystation.contracts.gate import Fate
from waystation.kernel.facts import Record
from waystation.kernel.topics import Command, Query

__all__ = [
    "Answer",
    "Answered",
    "Field",
    "Inquire",
    "ListQuestions",
    "Option",
    "Question",
    "Response",
    "Retract",
    "ShowFate",
    "Value",
]

Value = str | bool | int | float | list[str]


class Option(Struct, frozen=True):
    value: str
    label: str
    description: str = ""


class Field(Struct, frozen=True, kw_only=True):
    id: str
    title: str
    type: Literal["string", "boolean", "integer", "number", "array"] = "string"
    """An `array` takes several of the options."""
    options: list[Option] = []
    other: bool = False
    """Whether one's own words will do in place of an option."""
    required: bool = True
    secret: bool = False
    """Its answer reaches the agent, and no fact."""
    least: float | None = None
    most: float | None = None
    """Bounds on a number, on the characters of a text, or on how many options are chosen."""
    default: Value | None = None
    """The answer if the field is left out or blank. A secret has none."""


class Question(Record, kw_only=True):
    phase = "question.asked"
    id: str
    session: str
    run: str | None
    message: str
    fields: list[Field]
    since: float


class Answered(Record, kw_only=True):
    """Its outcome is `succeeded`, `denied` if it was declined, or `cancelled` if withdrawn."""

    phase = "question.answered"
    id: str
    session: str
    values: dict[str, Value]
    by: str
    reason: str = ""


class Response(Struct, frozen=True):
    values: dict[str, Value] | None
    """By field id. None if there is no answer."""


class Inquire(Command[Response], kw_only=True):
    """Put a question to the user. The reply may take as long as a person does."""

    topic = "questions.ask"
    session: str
    run: str | None
    ticket: str
    """The asker's own name for the question, to retract it by."""
    message: str
    fields: list[Field]


class Retract(Command[None]):
    topic = "questions.retract"
    session: str
    ticket: str
    reason: str


class ListQuestions(Query[list[Question]]):
    """The open ones, oldest first."""

    topic = "questions.list"
    open_to_workers = True
    session: str | None = None


class ShowFate(Query[Fate | None]):
    """Of the question with this whole id, if there has been one."""

    topic = "questions.fate"
    id: str


class Answer(Command[Answered]):
    """Answer a question, once. An option may be given by its value, label or number from 1."""

    topic = "questions.answer"
    confidential = True
    id: str
    values: dict[str, Value] = {}
    """By field id. Text is read as the field's type, and split at commas for an `array`."""
    decline: bool = False
