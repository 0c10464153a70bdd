"""An open question as blocks."""

import json

from waystation.contracts.questions import Field, Question
from waystation.contracts.views import Block, Button, Line, Log

ANSWER = "questions.answer"


def draw(question: Question) -> Block:
    lines = [Line(question.message, tone="warning"), *map(_describe, question.fields)]
    decline = Button(ANSWER, "Decline", {"id": question.id, "decline": True})
    return Log(
        lines,
        title=f"Question {question.id} in session {question.session}",
        buttons=[*_answers(question), decline],
    )


def _describe(field: Field) -> Line:
    remarks = {
        field.type: field.type != "string",
        "optional": not field.required,
        f"default: {json.dumps(field.default, ensure_ascii=False)}": field.default is not None,
        "or your own words": field.other and bool(field.options),
        "a secret: `waystation answer` keeps it off the screen": field.secret,
    }
    said = ", ".join(remark for remark, applies in remarks.items() if applies)
    options = [
        f"\n{number}. {option.label}: {option.description}".removesuffix(": ")
        for number, option in enumerate(field.options, 1)
    ]
    return Line(f"{field.id}: {field.title}{said and f' ({said})'}{''.join(options)}")


def _answers(question: Question) -> list[Button]:
    """A lone choice has a button for each option. Otherwise there are blanks to fill in."""

    def button(label: str, values: dict[str, str]) -> Button:
        return Button(ANSWER, label, {"id": question.id, "values": values})

    match question.fields:
        case [Field(options=[_, *_], type="string") as only]:
            return [button(option.label, {only.id: option.value}) for option in only.options]
        case fields:
            return [button("Answer", {field.id: "" for field in fields})]
