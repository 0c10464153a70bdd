"""What typed lines mean in a form and in `answer`, and how facts are told. No process is needed."""

import pytest

from waystation.faces.cli.chat.mentions import attachments
from waystation.faces.cli.live.screens import PlainScreen
from waystation.faces.cli.questions import _assign, _pick
from waystation.faces.text.form import Form
from waystation.faces.text.narrator import Narrator
from waystation.kernel.errors import Refused

AGAIN = "the field is asked again"


def field(id="f", options=(), **more):
    plain = {"id": id, "title": "", "type": "string", "other": False, "required": True}
    options = [{"value": each, "label": f"The {each}", "description": ""} for each in options]
    return plain | {"secret": False, "default": None, "options": options} | more


@pytest.mark.parametrize(
    ("asked", "line", "values"),
    [
        (field(options="ab"), " 2 ", {"f": "b"}),
        (field(options="ab"), "the A", {"f": "a"}),
        (field(options="ab"), "c", AGAIN),
        (field(options="21"), "1", {"f": "2"}),
        (field(options="ab", other=True), "my own", {"f": "my own"}),
        (field(options="abc", type="array"), "3, a,", {"f": ["c", "a"]}),
        (field(type="boolean"), "No", {"f": False}),
        (field(type="boolean"), "maybe", AGAIN),
        (field(type="integer"), "1.5", AGAIN),
        (field(type="number"), "nan", AGAIN),
        (field(secret=True), " pass ", {"f": " pass "}),
        (field(), " ", AGAIN),
        (field(required=False), "", {}),
        (field(type="boolean", default=False), "", {}),
        (None, "y", {}),
        (None, "", AGAIN),
    ],
)
def test_a_line_fills_a_field(asked, line, values):
    form = Form({"id": "q", "message": "?", "fields": [asked] if asked else []}, lambda *_: None)
    form.fill(line)
    assert (form.reply["values"] if form.reply else AGAIN) == values


def test_a_form_says_what_enter_would_take():
    said, asked = [], field(options="ab", type="array", title="Which", default=["b", "mine"])
    form = Form({"id": "q", "message": "?", "fields": [asked]}, lambda text, *_: said.append(text))
    assert said[0] == "Which (default: The b, mine)"
    assert form.label.endswith("; Enter takes the default]: ")


@pytest.mark.parametrize(
    ("ids", "words", "meant"),
    [
        (["2abc00000000"], "2", ("2abc00000000", {"db": "2"})),
        (["2abc00000000"], "2abc x", ("2abc00000000", {"db": "x"})),
        (["2abc00000000"], "2 x y", ("2abc00000000", {"db": "x", "url": "y"})),
        (["2abc00000000"], "db=a=b c=d", ("2abc00000000", {"db": "a=b", "url": "c=d"})),
        (["2abc00000000"], "3abc00000000 x", "is not open"),
        (["2abc00000000", "3abc00000000"], "3 x", ("3abc00000000", {"db": "x"})),
        (["2abc00000000", "3abc00000000"], "x", "Several questions"),
        ([], "x", "No question"),
    ],
)
def test_answer_tells_an_id_from_a_value(ids, words, meant):
    open_ones = [{"id": id, "fields": [field("db"), field("url")]} for id in ids]
    try:
        question, rest = _pick(open_ones, words.split())
        found = question["id"], _assign(question, rest)
    except Refused as refusal:
        found = meant if meant in refusal.message else refusal.message
    assert found == meant


@pytest.mark.parametrize(
    ("prompt", "names"),
    [
        ("see @a.md, and (@./a.md)", ["a.md"]),
        ('@"b c.txt" @a.md', ["b c.txt", "a.md"]),
        ("me@a.md @dataclass @. @\0", []),
    ],
)
def test_only_a_mention_of_a_file_attaches_it(tmp_path, prompt, names):
    for name in ("a.md", "b c.txt"):
        (tmp_path / name).write_text("text")
    assert [file["name"] for file in attachments(prompt, str(tmp_path))] == names


@pytest.mark.parametrize(
    ("phase", "payloads", "told"),
    [
        ("mode.changed", [{"mode": "a"}, {"mode": "a"}, {"mode": "b"}], "The mode is now b."),
        ("model.changed", [{"model": "a"}, {"model": "b"}], "The model is now b."),
        ("session.opened", [{"origin": {"how": "fork", "session": "s"}}], "Forked from session s."),
        ("history.recalled", [{"role": "user", "text": "a\r\nb"}], "> a\n  b"),
        ("run.resumed", [{"prompt": "Go on."}], "Resumed."),
        ("run.undone", [{"run": "r", "redo": False, "files": [{"path": "a"}]}], "Undid run r: a"),
        (
            "run.parked",
            [{"reason": "Slow down.", "resets_at": None, "continues_at": None}],
            "Parked: Slow down. `waystation resume`, or /resume in a chat, continues it.",
        ),
    ],
)
def test_a_fact_is_told(capsys, phase, payloads, told):
    narrator = Narrator(PlainScreen(show_reply=True), "/", show_prompts=True)
    for payload in payloads:
        tagged = payload | {"type": str(payload)}
        narrator.tell({"phase": phase, "payload": tagged, "meta": {"run": "r"}, "outcome": None})
    assert capsys.readouterr().err == f"{told}\n"
