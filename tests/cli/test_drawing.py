"""What a reply and the facts around it look like, however the reply was cut into chunks."""

import pytest

from waystation.faces.cli.live import terminal
from waystation.faces.text.asks import describe_approval
from waystation.faces.text.narrator import Narrator

APPROVAL = {"kind": "edit", "title": "Tidy", "command": None, "input": {}, "cwd": "/project"}
APPROVAL |= {"locations": [], "diffs": [], "remember": [], "why": "", "particulars": {}}


@pytest.fixture
def screen(monkeypatch):
    """Captured output is no terminal, so only finished lines are printed."""
    monkeypatch.setenv("COLUMNS", "40")
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    monkeypatch.setattr(terminal, "REDRAW_SECONDS", 0)
    return terminal.TerminalScreen(is_markdown=True)


def printed(capsys):
    return [line.rstrip() for line in capsys.readouterr().out.rstrip().split("\n")]


def stream(screen, source, size):
    with screen:
        for start in range(0, len(source), size):
            screen.reply(source[start : start + size])
            screen.status("")


@pytest.mark.parametrize("size", [1, 1000])
@pytest.mark.parametrize(
    ("source", "lines"),
    [
        ("# A\ntext\n\n## B", ["A", "", "text", "", "B"]),
        ("one\ntwo\r\nthree", ["one", "two", "three"]),
        ("A Vec<T> [bold]x :smile:", ["A Vec<T> [bold]x :smile:"]),
        ("1. a\n\n1. b\n   - c\n\nend", [" 1 a", " 2 b", "    • c", "", "end"]),
        ("[a](x://y)\n\n[1]: x://z", ["a (x://y)", "", "[1]: x://z"]),
        ("```py\n# a\n\n  *b*\n```\nend", ["# a", "", "  *b*", "", "end"]),
        ("```\n" + "ab  " * 12 + "c\n```", ["ab  " * 12 + "c"]),
        ("a&#13;b", [r"a\rb"]),
    ],
)
def test_markdown_is_drawn_the_same_in_any_chunks(screen, capsys, source, lines, size):
    stream(screen, source, size)
    assert printed(capsys) == lines


@pytest.mark.parametrize("shape", ["| a |\n|---|\n| {} |", "- a\n  ```\n  {}\n  ```", "> {}"])
def test_a_word_wider_than_the_screen_loses_nothing(screen, capsys, shape):
    stream(screen, shape.format("x" * 100), 1000)
    assert capsys.readouterr().out.count("x") == 100


@pytest.mark.parametrize(
    ("opening", "row", "closing", "drawn"),
    [("```\n", "# *{}* {}", "```\n", "# *{}* {}"), ("", "- **{}** {}", "", " • {} {}")],
    ids=["code", "list"],
)
def test_a_very_long_block_keeps_its_form_to_its_end(screen, capsys, opening, row, closing, drawn):
    rows = "".join(row.format(n, "x" * 25) + "\n" for n in range(500))
    stream(screen, f"{opening}{rows}{closing}\n**end**", 2500)
    assert printed(capsys) == [*(drawn.format(n, "x" * 25) for n in range(500)), "", "end"]


def test_a_very_long_table_stays_a_table(screen, capsys):
    stream(screen, "| a |\n|---|\n" + "".join(f"| {n:>30} |\n" for n in range(400)), 2500)
    assert [int(line) for line in printed(capsys) if line.strip().isdigit()] == list(range(400))


def plan(*statuses):
    steps = [{"content": c, "status": s} for c, s in zip(["Read", "Fix"], statuses, strict=True)]
    return "plan.updated", {"steps": steps}


def call(status, *diffs):
    return "tool.call", {"id": "1", "title": "Edit\na", "status": status, "diffs": diffs}


def diff(old, new):
    return {"path": "/project/a", "old": old, "new": new}


@pytest.mark.parametrize(
    ("facts", "lines"),
    [
        pytest.param(
            [("reply.thought", {"text": "Hmm."}), ("reply.text", {"text": "Yes."})],
            ["Hmm.", "", "Yes."],
            id="a thought stands apart",
        ),
        pytest.param(
            [plan("in_progress", "pending"), *2 * [plan("completed", "in_progress")]],
            ["Plan", "  ▸ Read", "  ○ Fix", "▸ Fix (2/2)"],
            id="a plan once, then its progress",
        ),
        pytest.param(
            [call("pending"), call("in_progress"), call("completed"), call("completed")],
            ["✓ Edit a"],
            id="one line per call",
        ),
        pytest.param([call("failed", diff("a", "b"))], ["✗ Edit a"], id="a failed edit"),
        pytest.param(
            [call("completed", diff("a\nb\n", "a\nc\n"))],
            ["✓ Edit a", "  a", "  @@ -1,2 +1,2 @@", "   a", "  -b", "  +c"],
            id="a diff",
        ),
        pytest.param(
            [call("completed", diff(None, "a\n"))],
            ["✓ Edit a", "  a (new file)", "  @@ -0,0 +1 @@", "  +a"],
            id="a new file",
        ),
    ],
)
def test_facts_are_told_briefly(screen, capsys, facts, lines):
    narrator = Narrator(screen, "/project", show_prompts=False)
    with screen:
        for phase, payload in facts:
            narrator.tell({"phase": phase, "payload": payload})
    assert printed(capsys) == lines


@pytest.mark.parametrize(
    ("asked", "lines"),
    [
        ({"command": "a\nin /tmp\n"}, ["$ a\n> in /tmp"]),
        ({"command": "rm\u200b a\r\u202eb\xa0é"}, [r"$ rm\u200b a\r\u202eb\xa0é"]),
        ({"command": "a", "input": {"command": "a", "cwd": "/"}}, ["$ a", "cwd: /"]),
        ({"locations": ["/etc/x"]}, ["edit: Tidy", "/etc/x"]),
        ({"diffs": [diff("a\n", "a")]}, ["edit: Tidy", "a", "\\ The final line end is removed."]),
    ],
)
def test_an_approval_hides_nothing(asked, lines):
    assert [text for text, _ in describe_approval(APPROVAL | asked)] == [*lines, "in /project"]


@pytest.mark.parametrize(
    ("name", "heading"), [("a", "a (overwrites the file that is there)"), ("b", "b (new file)")]
)
def test_a_file_is_called_new_only_if_it_is_not_there(tmp_path, name, heading):
    (tmp_path / "a").touch()
    asked = {"cwd": str(tmp_path), "diffs": [{"path": name, "old": None, "new": "x"}]}
    assert describe_approval(APPROVAL | asked)[1][0] == heading
