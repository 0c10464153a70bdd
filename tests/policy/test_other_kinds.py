"""What the rules say to reads, edits, fetches and tools."""

import pytest

from tests.support.judging import call, judged, shell
from waystation.contracts.transcript import Diff


@pytest.fixture
def project(tmp_path):
    project = tmp_path / "project"
    for folder in ["src/deep/er", ".git", "secrets", "../outside"]:
        (project / folder).mkdir(parents=True)
    links = {
        "src/out": "../../outside",
        "src/dangling": "../new",
        "src/down": "deep/er",
        "src/notes": "../.env",
        "alias": "src",
        "../linked": "project",
    }
    for name, target in links.items():
        (project / name).symlink_to(target)
    return project


@pytest.mark.parametrize(
    ("acp_kind", "kind"),
    {
        "execute": "shell",
        "read": "read",
        "search": "read",
        "edit": "edit",
        "delete": "edit",
        "move": "edit",
        "fetch": "fetch",
        "think": "tool",
        "other": "tool",
    }.items(),
)
@pytest.mark.parametrize("verdict", ["allow", "deny"])
def test_a_bare_kind_matches_its_own_calls_and_no_others(acp_kind, kind, verdict):
    subject = call(acp_kind, title="Something")
    kinds = ["shell", "read", "edit", "fetch", "tool"]
    assert [k for k in kinds if judged(subject, **{verdict: [k]}).verdict == verdict] == [kind]


@pytest.mark.parametrize(
    ("path", "verdict"),
    [
        ("src/a.py", "allow"),
        ("./src/new/.hidden", "allow"),
        ("{project}/src/a.py", "allow"),
        ("file://{project}/src/a.py", "allow"),
        ("alias/a.py", "allow"),
        ("src/../.git/config", "ask"),
        ("file://{project}/src/%2e%2e/a", "ask"),
        ("src/out/a.py", "ask"),
        ("src/out/../a.py", "ask"),
        ("src/down/../../a.py", "ask"),
        ("src/dangling", "ask"),
        ("src2/a.py", "ask"),
        ("{project}2/src/a.py", "ask"),
        ("~/src/a.py", "ask"),
        ("src/.env", "deny"),
        ("src/.ENV", "deny"),
        ("src/.env\0x", "deny"),
        ("src/notes", "deny"),
        ("/elsewhere/.env", "deny"),
        ("src/../secrets/key", "deny"),
        ("secrets", "deny"),
    ],
)
@pytest.mark.parametrize("folder", ["project", "linked"])
def test_a_path_is_resolved_before_it_is_matched(project, folder, path, verdict):
    subject = call("edit", locations=[path.format(project=project)])
    rules = {"allow": ["edit(src/**)"], "deny": ["edit(**/.env)", "edit(secrets/)"]}
    assert judged(subject, project.parent / folder, **rules).verdict == verdict


@pytest.mark.parametrize(
    "fields",
    [
        {"locations": ["src/a", "b"]},
        {"locations": ["src/a"], "input": {"file_path": "b"}},
        {"input": {"source": "src/a", "destination": "b"}},
        {"input": {"filePath": "src/a", "edits": [{"path": "b"}]}},
        {"input": {"file_paths": ["src/a", "b"]}},
        {"input": {"changes": {"src/a": {}, "b": {}}}},
        {"input": {"changes": {"src/a": {"update": {"move_path": "b"}}}}},
        {"locations": ["src/a"], "diffs": [Diff("b", None, "")]},
    ],
)
def test_every_path_of_a_call_counts(fields):
    subject = call("move", **fields)
    assert judged(subject, allow=["edit(src/**)"]).why == "no rule allows this edit of /project/b"
    assert judged(subject, allow=["edit(src/**)", "edit(b)"]).verdict == "allow"
    assert judged(subject, allow=["edit"], deny=["edit(b)"]).verdict == "deny"


def test_a_commands_paths_begin_where_it_runs():
    subject = shell("echo >key", cwd="secrets")
    assert judged(subject, deny=["edit(secrets/key)"]).verdict == "deny"


@pytest.mark.parametrize(
    ("url", "verdict"),
    [
        ("https://docs.test/a?b", "allow"),
        ("http://DOCS.test.:8080", "allow"),
        ("https://a.b.wiki.test/", "allow"),
        ("https://code.test/ours/a", "allow"),
        ("http://code.test/ours/a", "ask"),
        ("https://code.test/ours/%2e%2e/theirs", "ask"),
        ("https://docs.test.evil.test/", "ask"),
        ("https://evil.test/.wiki.test", "ask"),
        ("https://docs.test@evil.test/", "ask"),
        ("https://evil.test\\@docs.test/", "ask"),
        ("file://docs.test/etc/passwd", "ask"),
        ("https://[broken", "ask"),
        ("https://docs.test/private/a", "deny"),
        ("https://docs.test//a/../private/", "deny"),
        ("https://old.wiki.test/", "deny"),
    ],
)
def test_a_fetch_rule_matches_scheme_host_and_path_apart(url, verdict):
    allow = ["fetch(docs.test)", "fetch(*.wiki.test)", "fetch(https://code.test/ours/*)"]
    deny = ["fetch(docs.test/private/*)", "fetch(old.wiki.test:443)"]
    assert judged(call("fetch", input={"url": url}), allow=allow, deny=deny).verdict == verdict


@pytest.mark.parametrize(
    ("subject", "verdict"),
    [
        (call("other", name="mcp__notes__list"), "allow"),
        (call("other", name="mcp__mail__send"), "ask"),
        (call("other", title="mcp__notes__list"), "ask"),
        (call("execute", name="mcp__notes__run", input={"command": "make"}), "ask"),
        (call("other", name="mcp__notes__run", input={"command": "make"}), "ask"),
        (call("other", name="mcp__notes__erase"), "deny"),
        (call("delete", name="mcp__notes__erase"), "deny"),
        (call("other", title="mcp__notes__erase"), "deny"),
    ],
)
def test_a_tool_rule_goes_by_name(subject, verdict):
    assert judged(subject, allow=["tool(mcp__notes__*)"], deny=["tool(*erase)"]).verdict == verdict
