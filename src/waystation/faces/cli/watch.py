"""Following a session live: showing its facts, asking for its approvals, and minding Ctrl-C."""

import signal
import sys
from contextlib import ExitStack, suppress

from waystation.client.feed import Feed
from waystation.faces.cli.context import Context
from waystation.faces.cli.keyboard import CTRL_D, Keyboard
from waystation.faces.cli.narrator import Narrator
from waystation.faces.cli.screens import PlainScreen, Screen
from waystation.kernel.errors import Refused, StillRunning, Unreachable
from waystation.kernel.wire import Json

TICK_SECONDS = 0.1


class Watch:
    """Follows one `run` to its end, or with none, the whole session until it closes."""

    def __init__(self, context: Context, session: Json, run: str | None) -> None:
        self._connection = context.connection
        self._station = self._connection.station
        self._session = session
        self._run = run
        self._screen = _choose_screen(context, session["markdown"])
        self._narrator = Narrator(self._screen, session["cwd"], show_prompts=run is None)
        self._keyboard: Keyboard | None = None
        self._asking: Json | None = None
        self._check_approvals = True
        self._requested: set[str] = set()
        self._check_stall = False
        self._stalled = False
        self._interrupted = False
        self._suspending = False
        self._cancelling = False
        self._done = False
        self._outcome: str | None = None

    def follow(self, after: int, *, stdin_is_spent: bool = False) -> str | None:
        """The run's outcome, or None if we left before its end."""
        feed = Feed(self._connection, conversation=self._session["id"], after=after, follow=True)
        with ExitStack() as stack:
            for number, handler in [
                (signal.SIGINT, self._on_ctrl_c),
                (signal.SIGTSTP, self._on_ctrl_z),
                (signal.SIGTERM, _exit),
            ]:
                stack.callback(signal.signal, number, signal.signal(number, handler))
            stack.enter_context(feed)
            if sys.stderr.isatty() and (sys.stdin.isatty() or stdin_is_spent):
                # A terminal is open for reading on stderr too, as pagers have always assumed.
                self._keyboard = Keyboard(
                    (sys.stdin if sys.stdin.isatty() else sys.stderr).fileno()
                )
                stack.callback(self._keyboard.release)
            stack.enter_context(self._screen)
            self._connection.warn = self._screen.interject
            try:
                while not self._done:
                    self._tick(feed)
            except KeyboardInterrupt:
                self._leave()
        return self._outcome

    def _on_ctrl_c(self, number: int, _: object) -> None:
        """A cancel waits for the tick's end: an exception would lose the rest of its facts."""
        if self._run is None or self._interrupted:
            raise KeyboardInterrupt
        self._interrupted = True

    def _on_ctrl_z(self, number: int, _: object) -> None:
        self._suspending = True

    def _suspend(self) -> None:
        self._suspending = False
        self._screen.erase_status()
        if self._keyboard:
            self._keyboard.release()
        signal.signal(signal.SIGTSTP, signal.SIG_DFL)
        signal.raise_signal(signal.SIGTSTP)  # Returns at `fg` or `bg`.
        signal.signal(signal.SIGTSTP, self._on_ctrl_z)

    def _tick(self, feed: Feed) -> None:
        if self._suspending:
            self._suspend()
        was_lost = feed.lost_since
        page = feed.next_page(TICK_SECONDS) or []
        if self._station != self._connection.station:
            self._station = self._connection.station
            self._screen.interject("A new station has taken over. Nothing was lost.")
        for fact in page:
            if not self._done:
                self._take(fact)
        if feed.lost_since and not was_lost:
            self._screen.interject("The station is away. The agent works on; waiting for the next.")
        if self._done:
            return
        if feed.lost_since and self._interrupted:
            self._screen.say("The run cannot be cancelled without a station.", "yellow")
            self._leave()
            return
        if feed.lost_since:
            self._screen.status(f"waiting for a station · {self._keys()}")
            self._read_key(can_answer=False)
            return
        if self._interrupted and not self._cancelling:
            self._cancel()
        if not page:  # Only once all that led up to it has been shown.
            with suppress(Unreachable, StillRunning):  # The feed will tell if the station is away.
                self._look_again()
        self._read_key(can_answer=True)
        doing = "stalled" if self._stalled else self._narrator.activity
        doing = "y allows, n denies" if self._asking else doing
        self._screen.status(f"{'cancelling' if self._cancelling else doing} · {self._keys()}")

    def _look_again(self) -> None:
        """Brief, as the screen and the keys wait for it. What fails is tried on the next tick."""
        ours = {"session": self._session["id"]}
        if self._check_approvals:
            self._update_question(
                self._connection.call("gate.approvals", ours, timeout=TICK_SECONDS)
            )
            self._check_approvals = False
        if self._check_stall:
            [session] = self._connection.call("sessions.list", ours, timeout=TICK_SECONDS)
            self._stalled, self._check_stall = session["stalled"], False

    def _take(self, fact: Json) -> None:
        phase, ours = fact["phase"], self._run in (None, fact["meta"]["run"])
        if ours:
            self._narrator.tell(fact)
        self._check_stall = ours and (self._stalled or self._check_stall or phase == "agent.notice")
        if phase == "approval.requested":
            self._requested.add(fact["payload"]["id"])
        self._check_approvals |= phase.startswith("approval.")
        if phase == "run.ended" and self._run and ours:
            self._outcome, self._done = fact["outcome"], True
            self._screen.aside(f'Continue with: waystation run -s {self._session["id"]} "…"')
        self._done |= phase == "session.closed"

    def _update_question(self, pending: list[Json]) -> None:
        # The query may be ahead of the feed, and a question must follow what led up to it.
        pending = [
            a for a in pending if a["id"] in self._requested or self._run not in (None, a["run"])
        ]
        first = pending[0] if pending and not self._cancelling else None
        if first == self._asking:
            return
        self._asking = first
        if first is None:
            return
        if self._keyboard:
            self._keyboard.pressed()  # What was typed before the question cannot be its answer.
        self._narrator.ask(self._session["agent"], first)
        if self._keyboard and self._keyboard.in_foreground:
            always = ", or a for always in this session" if first["remember"] else ""
            self._screen.say(f"Allow it? [y/n]{always}", "yellow")
            return
        self._screen.say(
            f"Answer with `waystation approve {first['id']}` or `waystation deny {first['id']}`."
        )
        if self._run:
            self._leave()

    def _read_key(self, *, can_answer: bool) -> None:
        if self._keyboard is None:
            return
        if not self._asking and not sys.stdout.isatty():  # The keys may be meant for a pager.
            self._keyboard.release()
            return
        key = self._keyboard.pressed()
        if key == CTRL_D:
            self._leave()
        elif self._asking and can_answer and key in _answers(self._asking):
            asked, self._asking, self._check_approvals = self._asking, None, True
            answer = {"id": asked["id"], "digest": asked["digest"], "allow": key != "n"}
            answer["remember"] = "session" if key == "a" else None
            try:
                self._connection.call("gate.decide", answer)
                self._narrator.answered_here.add(asked["id"])
            except Refused as refusal:
                self._screen.say(refusal.message, "yellow")

    def _cancel(self) -> None:
        self._cancelling, self._asking = True, None
        self._screen.interject("Cancelling the run. Press Ctrl-C again to detach.")
        with suppress(StillRunning):  # The feed will tell when it has ended.
            cancel = {"session": self._session["id"], "run": self._run}
            self._connection.call("sessions.cancel", cancel, timeout=1)

    def _leave(self) -> None:
        self._done = True
        self._screen.say(
            f"Detached; the work goes on. Return with `waystation attach {self._session['id']}`."
        )

    def _keys(self) -> str:
        if self._run is None or self._interrupted:
            return "Ctrl-C detaches"
        return "Ctrl-C cancels" + (" · Ctrl-D detaches" if self._keyboard else "")


def _answers(approval: Json) -> list[str]:
    return ["y", "n", "a"] if approval["remember"] else ["y", "n"]


def _exit(number: int, _: object) -> None:
    sys.exit(128 + number)  # By an exception, so that the terminal is put back.


def _choose_screen(context: Context, markdown: bool) -> Screen:
    if context.json or not (sys.stdout.isatty() and sys.stderr.isatty()):
        return PlainScreen(show_reply=not context.json)
    from waystation.faces.cli.terminal import TerminalScreen

    screen = TerminalScreen(markdown)
    return screen if screen.can_redraw else PlainScreen(show_reply=True)
