"""What an agent asks of a person, in words: an approval, or a question."""

import difflib
import json
import os

from waystation.faces.text.form import describe_field
from waystation.faces.text.output import (
    DIFF_STYLES,
    Line,
    exactly,
    hint,
    tidy_path,
)
from waystation.kernel.wire import Json

_NEW = " (new file)"


def describe_approval(approval: Json) -> list[Line]:
    """All of what would be approved, with nothing cut and nothing hidden."""
    lines: list[Line] = []
    rest = approval["input"]
    if (command := approval["command"]) is not None:
        lines.append(("$ " + command.rstrip("\n").replace("\n", "\n> "), "bold"))
        rest = {name: value for name, value in rest.items() if name != "command"}
    else:
        lines.append((f"{approval['kind']}: {approval['title']}", "bold"))
        shown = {diff["path"] for diff in approval["diffs"]}
        lines += [(path, None) for path in approval["locations"] if path not in shown]
    for diff in approval["diffs"]:
        heading, *changes = diff_lines(diff, approval["cwd"])
        # Agents tell the writing of a whole file in the same way, whether it is there or not.
        if diff["old"] is None and os.path.lexists(os.path.join(approval["cwd"], diff["path"])):
            heading = (
                f"{heading[0].removesuffix(_NEW)} (overwrites the file that is there)",
                "red",
            )
        lines += [heading, *changes]
    # What the diff shows already is not repeated.
    seen = [text for diff in approval["diffs"] for text in diff.values() if text]
    if particulars := approval["particulars"]:
        lines += [(f"{label}: {words}", None) for label, words in particulars.items()]
    elif isinstance(rest, dict):
        lines += [(f"{k}: {_plain(v)}", "dim") for k, v in rest.items() if v not in seen]
    elif rest is not None:
        lines.append((_plain(rest), "dim"))
    if not particulars:
        lines.append((f"in {tidy_path(approval['cwd'])}", "dim"))
    if approval["remember"]:
        lines.append((f"always would allow {', '.join(approval['remember'])}", "dim"))
    elif approval["why"]:
        lines.append((f"asked because {approval['why']}", "dim"))
    return [(exactly(text), style) for text, style in lines]


def headline(approval: Json) -> str:
    """The exact command, as an agent's own title may say anything.

    Only a plugin gives particulars, and then its title says where the command runs.
    """
    command = None if approval["particulars"] else approval["command"]
    return str(command or approval["title"])


def diff_lines(diff: Json, cwd: str) -> list[Line]:
    hunks = list(difflib.unified_diff(_lines(diff["old"] or ""), _lines(diff["new"])))[2:]
    heading = diff["path"].removeprefix(f"{cwd}/") + (_NEW if diff["old"] is None else "")
    lines: list[Line] = [(line.removesuffix("\n"), DIFF_STYLES.get(line[0])) for line in hunks]
    if diff["old"] and diff["old"].endswith("\n") != diff["new"].endswith("\n") and diff["new"]:
        change = "added" if diff["new"].endswith("\n") else "removed"
        lines.append((f"\\ The final line end is {change}.", "dim"))
    return [(heading, "bold"), *lines]


def plan_of(approval: Json) -> str | None:
    is_plan = approval["kind"] == "switch_mode" and isinstance(approval["input"], dict)
    plan = approval["input"].get("plan") if is_plan else None
    return plan if isinstance(plan, str) else None


def is_question(asked: Json) -> bool:
    return "fields" in asked


def answers(asked: Json) -> list[str]:
    """The letters that decide it, if it is an approval."""
    return [] if is_question(asked) else ["y", "n", "a"] if asked["remember"] else ["y", "n"]


def describe_question(question: Json) -> list[Line]:
    """The fields, under the names that `answer` takes."""
    lines: list[Line] = []
    for field in question["fields"]:
        (title, _), *rest = describe_field(field, question["message"])
        lines += [(f"{field['id']}: {title}".rstrip(), None), *rest]
    return lines


def how_to_answer(question: Json) -> str:
    values = (
        " FIELD=VALUE..." if len(question["fields"]) > 1 else " VALUE" * len(question["fields"])
    )
    return hint(
        f"Answer with `waystation answer {question['id']}{values}`, or add --decline instead."
    )


def _lines(text: str) -> list[str]:
    """Not `splitlines`, which also breaks at characters that must be spelled out."""
    return text.removesuffix("\n").split("\n") if text else []


def _plain(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
