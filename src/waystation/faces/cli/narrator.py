"""Telling a session's facts as a story: the reply, one line per tool call, diffs and endings."""

from waystation.faces.cli.approvals import describe, diff_lines
from waystation.faces.cli.output import STYLES, one_line
from waystation.faces.cli.screens import Screen
from waystation.kernel.wire import Json

DIFF_LINES = 60
_PLAN_MARKS = {"completed": "✓", "in_progress": "▸"}


class Narrator:
    def __init__(self, screen: Screen, cwd: str, *, show_prompts: bool) -> None:
        self.answered_here: set[str] = set()
        """The ids of approvals."""
        self._screen = screen
        self._cwd = cwd
        self._plan: list[Json] = []
        self._shown_diffs: list[Json] = []
        self._show_prompts = show_prompts
        self._prompts: dict[str, str] = {}
        self._open_calls: dict[str, Json] = {}
        self._told_calls: set[str] = set()
        self._started: float | None = None
        self._usage = ""

    @property
    def activity(self) -> str:
        for call in self._open_calls.values():
            return one_line(_name(call), 40)
        if self._started is None:
            return "idle" if self._show_prompts else "queued"
        return "working"

    def tell(self, fact: Json) -> None:
        screen, payload = self._screen, fact["payload"]
        match fact["phase"]:
            case "reply.text":
                screen.reply(payload["text"])
            case "reply.thought":
                screen.thought(payload["text"])
            case "tool.call":
                self._tool_call(payload)
            case "plan.updated":
                self._planned(payload["steps"])
            case "usage.updated":
                self._usage = _describe_usage(payload)
            case "agent.notice":
                screen.say(payload["text"], "yellow")
            case "alert.raised":
                screen.say(f"Alert: {payload['text']}", "red")
            case "text.decided" if payload["of"] == "tool.result":
                if fact["outcome"] != "succeeded":
                    screen.say(f"A tool's result was withheld: {payload['reason']}.", "yellow")
            case "approval.decided":
                self._decided(fact["outcome"], payload)
            case "run.queued":
                self._prompts[fact["meta"]["run"]] = payload["prompt"]
            case "run.started":
                self._started = fact["time"]
                if self._show_prompts:
                    screen.say(
                        f"> {one_line(self._prompts.pop(fact['meta']['run']), 2000)}", "bold"
                    )
            case "run.ended":
                self._ended(fact)
            case "session.closed":
                screen.say("The session is closed.", "dim")

    def ask(self, agent: str, approval: Json) -> None:
        self._screen.say(f"{agent} needs approval {approval['id']}:", "yellow")
        for text, style in describe(approval):
            self._screen.say(text, style, indent=2)
        self._shown_diffs = approval["diffs"]

    def _planned(self, steps: list[Json]) -> None:
        """Agents send the whole plan each time. While its steps stay, only progress is told."""
        if [step["content"] for step in steps] == [step["content"] for step in self._plan]:
            for number, (step, before) in enumerate(zip(steps, self._plan, strict=True), 1):
                if step["status"] == "in_progress" != before["status"]:
                    self._screen.say(f"▸ {one_line(step['content'])} ({number}/{len(steps)})")
        elif steps:
            self._screen.say("Plan", "bold")
            for step in steps:
                line = f"{_PLAN_MARKS.get(step['status'], '○')} {one_line(step['content'])}"
                self._screen.say(line, "dim" if step["status"] == "completed" else None, indent=2)
        self._plan = steps

    def _tool_call(self, call: Json) -> None:
        if call["id"] in self._told_calls:
            return
        if call["status"] not in ("completed", "failed"):
            self._open_calls[call["id"]] = call
            return
        self._open_calls.pop(call["id"], None)
        self._told_calls.add(call["id"])
        if call["status"] == "failed":
            self._screen.say(f"✗ {one_line(_name(call))}", "red")
            return
        self._screen.say(f"✓ {one_line(_name(call))}", "cyan")
        for diff in call["diffs"]:
            if diff in self._shown_diffs:
                continue
            lines = diff_lines(diff, self._cwd)
            for text, style in lines[:DIFF_LINES]:
                self._screen.say(text, style, indent=2)
            if len(lines) > DIFF_LINES:
                self._screen.say(f"… {len(lines) - DIFF_LINES} more lines", "dim", indent=2)

    def _decided(self, outcome: str, decision: Json) -> None:
        by = decision["by"]
        is_person = by.startswith("user:")
        who = f" elsewhere, by {by}" if is_person else f" by {by}"
        who = "" if decision["id"] in self.answered_here else who
        if not is_person and decision["reason"]:
            who = f": {one_line(decision['reason'])}"
        if outcome == "cancelled":
            self._screen.say(f"Approval {decision['id']} is void: {decision['reason']}.", "dim")
        elif not decision["allowed"]:
            self._open_calls.pop(decision["tool_call"], None)
            self._told_calls.add(decision["tool_call"])
            self._screen.say(f"✗ {one_line(decision['title'])} (denied{who})", "red")
        elif is_person:
            self._screen.say(f"Approved{who}.", "dim")

    def _ended(self, fact: Json) -> None:
        outcome, screen = fact["outcome"], self._screen
        if self._prompts.pop(fact["meta"]["run"], None) is None:  # It was not still queued.
            for call in self._open_calls.values():
                screen.say(f"○ {one_line(_name(call))}", "dim")
            self._open_calls, self._told_calls = {}, set()
            took = f" in {fact['time'] - self._started:.1f} s" if self._started else ""
            self._started = None
            if outcome == "succeeded":
                screen.aside(f"Done{took}{self._usage}.")
                return
        word = outcome.replace("_", " ").capitalize()
        reason = fact["payload"]["reason"]
        screen.say(f"{word}: {reason}" if reason else f"{word}.", STYLES[outcome])


def _name(call: Json) -> str:
    return str(call["title"] or call["kind"])


def _describe_usage(usage: Json) -> str:
    context = f", context {usage['used'] / usage['size']:.0%} full" if usage["size"] else ""
    cost = f", {usage['cost']:.2f} {usage['currency']} so far" if usage["cost"] else ""
    return context + cost
