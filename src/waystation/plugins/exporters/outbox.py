"""Seeing what is owed, and resending or dropping what was rejected."""

from itertools import chain, islice

from waystation.contracts.exporters import Consumer, DeadLetter, Drop, ListOutbox, Owed, Retry
from waystation.plugins.exporters import delivery, spans
from waystation.plugins.exporters.book import (
    LETTERS,
    LINES,
    carried_by,
    exporter_of,
    letters_of,
    pending,
)
from waystation.plugins.exporters.manifest import Settings, plugin
from waystation.sdk import Step, View

COUNT_LIMIT = 1000


@plugin.answers(ListOutbox)
def list_outbox(view: View, query: ListOutbox) -> list[Consumer]:
    consumers = []
    # A broken config refuses this, so that nobody takes a mistyped exporter for a working one.
    for name, exporter in view.settings(Settings).exporters.items():
        line = view.state[LINES].get(name)  # None for a moment after an edit.
        owed = pending(view, line) if line else iter(())
        consumer = Consumer(
            name=name,
            type=exporter.type,
            backlog=sum(1 for _ in islice(owed, COUNT_LIMIT)),
            has_more=next(owed, None) is not None,
            failures=line.failures if line else 0,
            error=line.error if line else None,
            dead_letters=letters_of(view, name),
        )
        consumers.append(consumer)
    return consumers


@plugin.handles(Retry)
def retry(step: Step, ask: Retry) -> list[DeadLetter]:
    lines = [line for line in step.state[LINES].values() if ask.id in (None, line.name)]
    letters = [letter for line in lines for letter in letters_of(step, line.name)]
    if ask.id is not None and not lines:
        letters = [_find(step, ask.id)]
        lines = [step.state[LINES][letters[0].consumer]]
    for line in lines:
        own = [letter.id for letter in letters if letter.consumer == line.name]
        line.resend = list(dict.fromkeys([*line.resend, *own]))
        delivery.send_next(step, line)
    return letters


@plugin.handles(Drop)
def drop(step: Step, ask: Drop) -> DeadLetter:
    letter = _find(step, ask.id)
    delivery.discard(step, step.state[LINES][letter.consumer], letter.id)
    return letter


@plugin.handles(Owed)
def lowest_owed(step: Step, ask: Owed) -> int | None:
    needed = [letter.seqs[0] for letter in step.state[LETTERS].values()]
    for line in step.state[LINES].values():
        if exporter_of(step, line) is None:
            needed.append(line.cursor + 1)
        elif line.type == "otlp":  # A span needs its first fact too, which may lie far back.
            parked = (carried_by(step, letter) for letter in letters_of(step, line.name))
            endings = chain(pending(step, line), *parked)
            needed += ((spans.opening_of(step, fact) or fact).seq for fact in endings)
        else:
            needed += (fact.seq for fact in islice(pending(step, line), 1))
    return min(needed, default=None)


def _find(view: View, short_id: str) -> DeadLetter:
    next_step = "See `waystation outbox ls`."
    return view.state[LETTERS].find(short_id, what="dead letter", next_step=next_step)
