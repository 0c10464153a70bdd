"""The approval or question that waits, and the care that no key answers one that was not seen."""

import math
from collections.abc import Callable
from functools import partial

from textual import events
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.strip import Strip
from textual.widget import Widget

from waystation.faces.text.asks import describe_approval, is_question, plan_of
from waystation.faces.text.form import describe_field, expected, needs_answer, read_answer
from waystation.faces.text.output import exactly
from waystation.faces.tui import ink
from waystation.faces.tui.dialogs import Field, Form, plain
from waystation.faces.tui.overview import Place
from waystation.faces.tui.pager import Pager, Part, row
from waystation.faces.tui.pane import Caption, Deeds, Draft, Pane, attempt, heading, tell
from waystation.faces.tui.stations import Station
from waystation.kernel.wire import Json

READING_SECONDS = 0.7
"""Longer than a reaction, and than the pause before a held key repeats."""
TOO_SOON = "That key came too soon to be an answer. Read this, then press it again."
READ_ON = "There is more below. The key answers once you have reached the end."


class Keyboard:
    """When keys were pressed, which may be long before a busy screen gets to them."""

    def __init__(self) -> None:
        self._pressed = self._before = -math.inf

    def note(self, key: events.Key) -> None:
        if key.is_printable:
            self._before, self._pressed = self._pressed, key.time

    def was_meant_for(self, shown_at: float | None) -> bool:
        """Whether the latest key came after time to read, and not amid typing or held down."""
        if shown_at is None:
            return False
        return self._pressed - max(shown_at, self._before) >= READING_SECONDS


class Card(Vertical):
    """One session's oldest approval or question."""

    def __init__(self, station: Station, session: str, keyboard: Keyboard) -> None:
        super().__init__()
        self.asked: Json | None = None
        self.body = Pager(id="asked")
        self._station, self._session, self._keyboard = station, session, keyboard
        self._keys = Caption(id="keys")
        self._is_typing = False

    def compose(self) -> ComposeResult:
        yield self.body
        yield self._keys

    def look_again(self) -> None:
        asks = [each for each in self._station.sight.asks if each["session"] == self._session]
        # One stays until it is answered, even if an older one turns up.
        asked = self.asked if self.asked in asks else next(iter(asks), None)
        if asked is not self.asked:
            self.asked = asked
            self.body.show([Part(partial(_draw, asked))] if asked else [])
            self.body.scroll_home(animate=False, immediate=True)
        self.display = asked is not None
        if asked:
            what = "Question" if is_question(asked) else "Approval"
            self.border_title = plain(what + f" · 1 of {len(asks)}" * (len(asks) > 1))
            self.show_keys(is_typing=self._is_typing)

    def show_keys(self, *, is_typing: bool) -> None:
        self._is_typing = is_typing
        spans: list[ink.Span] = [("esc", "bold yellow"), (", then  ", "dim")] * is_typing
        for key, words in self._offers():
            spans += [(key, "bold yellow"), (f" {words}   ", None)]
        away = row(("It can be answered once the station is back.", "dim"))
        self._keys.show([row(*spans) if self._station.is_up else away])

    def _offers(self) -> list[tuple[str, str]]:
        if self.asked is None:
            return []
        if not is_question(self.asked):
            always = [("a", "always in this session")] * bool(self.asked["remember"])
            return [("y", "allow once"), *always, ("n", "deny")]
        count = len(_options(self.asked))
        answer = "answer…" if self.asked["fields"] else "yes"
        return [(f"1-{count}", "choose")] * bool(count) + [("y", answer), ("n", "decline")]

    def deeds(self) -> Deeds:
        if (asked := self.asked) is None or not self._station.is_up:
            return {}
        if not is_question(asked):
            decide = partial(self._send, "gate.decide", id=asked["id"], digest=asked["digest"])
            deeds = {"yes": partial(decide, allow=True), "no": partial(decide, allow=False)}
            if asked["remember"]:
                deeds["always"] = partial(decide, allow=True, remember="session")
        else:
            answer = partial(self._send, "questions.answer", id=asked["id"])
            deeds = {"yes": answer, "no": partial(answer, decline=True)}
            for number, values in enumerate(_options(asked), 1):
                deeds[str(number)] = partial(answer, values=values)
        guarded: Deeds = {
            name: partial(self._if_seen, deed, whole=name != "no") for name, deed in deeds.items()
        }
        return guarded | ({"yes": partial(self._inquire, asked)} if asked.get("fields") else {})

    def _if_seen(self, deed: Callable[[], None], *, whole: bool) -> None:
        self.app.clear_notifications()
        if whole and self.body.painted_at and not self.body.has_shown_end:
            self.body.scroll_page_down(animate=False)
            tell(self, READ_ON)
        elif self._keyboard.was_meant_for(self.body.painted_at):
            deed()
        else:
            tell(self, TOO_SOON)

    def _send(self, topic: str, **fields: object) -> None:
        attempt(self, self._station.send(topic, fields))

    def _inquire(self, question: Json) -> None:
        async def submit(values: Json, key: str) -> None:
            answer = {"id": question["id"], "values": values}
            await self._station.send("questions.answer", answer, key)

        fields = [
            Field(
                each["id"],
                "\n".join(text for text, _ in describe_field(each, question["message"]) if text),
                hint=expected(each),
                read=partial(read_answer, each),
                required=needs_answer(each),
                secret=each["secret"],
            )
            for each in question["fields"]
        ]
        self.app.push_screen(Form("Question", "Answer", submit, fields, question["message"]))


class AskerPane(Pane):
    """For what a plugin asks under an id that is no session's."""

    def __init__(self, place: Place, draft: Draft, keyboard: Keyboard) -> None:
        super().__init__(place, draft)
        self._card = Card(place.station, place.id, keyboard)

    def compose(self) -> ComposeResult:
        yield self.head
        yield self._card

    def look_again(self) -> None:
        self._card.look_again()
        state = ("waiting", "yellow") if self._card.asked else ("answered", "dim")
        self.head.show(heading(self.place.id, state, "Asked from outside any session"))

    def deeds(self) -> Deeds:
        return self._card.deeds()

    def entrance(self) -> Widget:
        return self._card.body


def _options(question: Json) -> list[Json]:
    """The answers that one digit can give."""
    match question["fields"]:
        case [{"id": name, "options": options, "type": kind}] if (
            kind != "array" and len(options) < 10
        ):
            return [{name: option["value"]} for option in options]
    return []


def _draw(asked: Json, width: int) -> list[Strip]:
    if is_question(asked):
        lines: list[ink.Span] = [(asked["message"], "bold")]
        lines += [
            line for each in asked["fields"] for line in describe_field(each, asked["message"])
        ]
        return [s for text, style in lines if text for s in ink.words(exactly(text), style, width)]
    proposal: list[Strip] = []
    if plan := plan_of(asked):
        proposal = [*ink.words(exactly(plan.replace("\r\n", "\n")), None, width), ink.BLANK]
        asked = asked | {"input": {k: v for k, v in asked["input"].items() if k != "plan"}}
    lines = describe_approval(asked)
    if asked["remember"] and asked["why"]:  # The CLI gives only one of the two.
        lines.insert(-1, (exactly(f"asked because {asked['why']}"), "dim"))
    return proposal + ink.changes(lines, width)
