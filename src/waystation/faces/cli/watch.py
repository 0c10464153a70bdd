"""Following a session live: showing its facts, asking for its approvals, and minding Ctrl-C."""

import sys
from contextlib import ExitStack, suppress

from waystation.client.feed import Feed
from waystation.faces.cli import approvals
from waystation.faces.cli.context import Context
from waystation.faces.cli.keyboard import Keyboard
from waystation.faces.cli.narrator import Narrator
from waystation.faces.cli.screens import PlainScreen, Screen
from waystation.kernel.errors import Refused, StillRunning
from waystation.kernel.wire import Json

TICK_SECONDS = 0.1


class Watch:
    """Follows one `run` to its end, or with none, the whole session until it closes."""

    def __init__(self, context: Context, session: Json, run: str | None) -> None:
        self._connection = context.connection
        self._session = session
        self._run = run
        self._screen = _choose_screen(context, session["markdown"])
        self._narrator = Narrator(self._screen, show_prompts=run is None)
        self._keyboard: Keyboard | None = None
        self._asking: Json | None = None
        self._check_approvals = True
        self._cancelling = False
        self._done = False
        self._outcome: str | None = None

    def follow(self, after: int) -> str | None:
        """The run's outcome, or None if we left before its end."""
        feed = Feed(self._connection, conversation=self._session["id"], after=after, follow=True)
        with ExitStack() as stack:
            stack.enter_context(feed)
            if sys.stdin.isatty() and sys.stderr.isatty():
                self._keyboard = stack.enter_context(Keyboard.if_in_foreground())
            stack.enter_context(self._screen)
            while not self._done:
                try:
                    self._tick(feed)
                except KeyboardInterrupt:
                    self._interrupted()
        return self._outcome

    def _tick(self, feed: Feed) -> None:
        was_lost = feed.lost_since
        page = feed.next_page(TICK_SECONDS) or []
        for fact in page:
            if not self._done:
                self._take(fact)
        if feed.lost_since and not was_lost:
            self._screen.say(
                "The station is away. The agent works on; waiting for the next one.", "yellow"
            )
        if self._done or feed.lost_since:
            return self._screen.status("waiting for a station")
        if self._check_approvals and not page:  # Only once all that led up to it has been shown.
            self._check_approvals = False
            self._update_question()
        if self._keyboard and (key := self._keyboard.pressed()):
            self._press(key)
        return self._screen.status(self._hint())

    def _take(self, fact: Json) -> None:
        phase, ours = fact["phase"], self._run in (None, fact["meta"]["run"])
        if ours:
            self._narrator.tell(fact)
        self._check_approvals |= phase.startswith("approval.")
        if phase == "run.ended" and self._run and ours:
            self._outcome, self._done = fact["outcome"], True
            self._screen.aside(f'Continue with: waystation run -s {self._session["id"]} "…"')
        self._done |= phase == "session.closed"

    def _update_question(self) -> None:
        pending = self._connection.call("gate.approvals", {"session": self._session["id"]})
        first = pending[0] if pending and not self._cancelling else None
        if first == self._asking:
            return
        self._asking = first
        if first is None:
            return
        if self._keyboard:
            self._keyboard.pressed()  # What was typed before the question cannot be its answer.
        self._screen.say(f"{self._session['agent']} needs approval {first['id']}:", "yellow")
        for text, style in approvals.describe(first):
            self._screen.say(text, style, indent=2)
        if self._keyboard:
            self._screen.say("Allow it? [y/n]", "yellow")
            return
        self._screen.say(
            f"Answer with `waystation approve {first['id']}` or `waystation deny {first['id']}`."
        )
        if self._run:
            self._leave()

    def _press(self, key: str) -> None:
        if key == "\x04":
            self._leave()
        elif self._asking and key in "yn":
            asked, self._asking, self._check_approvals = self._asking, None, True
            answer = {"id": asked["id"], "digest": asked["digest"], "allow": key == "y"}
            try:
                self._connection.call("gate.decide", answer)
            except Refused as refusal:
                self._screen.say(refusal.message, "yellow")

    def _interrupted(self) -> None:
        if self._run is None or self._cancelling:
            return self._leave()
        self._cancelling, self._asking = True, None
        self._screen.say("Cancelling the run. Press Ctrl-C again to detach.", "yellow")
        try:
            with suppress(StillRunning):  # The feed will tell when it has ended.
                cancel = {"session": self._session["id"], "run": self._run}
                self._connection.call("sessions.cancel", cancel, timeout=1)
        except KeyboardInterrupt:
            self._leave()
        return None

    def _leave(self) -> None:
        self._done = True
        self._screen.say(
            f"Detached; the work goes on. Return with `waystation attach {self._session['id']}`."
        )

    def _hint(self) -> str:
        doing = "y allows, n denies" if self._asking else self._narrator.activity
        if self._run is None or self._cancelling:
            return f"{doing} · Ctrl-C detaches"
        return f"{doing} · Ctrl-C cancels" + (" · Ctrl-D detaches" if self._keyboard else "")


def _choose_screen(context: Context, markdown: bool) -> Screen:
    if context.json or not (sys.stdout.isatty() and sys.stderr.isatty()):
        return PlainScreen(show_reply=not context.json)
    from waystation.faces.cli.terminal import TerminalScreen

    screen = TerminalScreen(markdown)
    return screen if screen.can_redraw else PlainScreen(show_reply=True)
