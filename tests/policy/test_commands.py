"""What the rules say to a shell command."""

import pytest

from tests.support.judging import call, judged, shell

RULES = {"allow": ["shell(git status*)", "edit(src/**)"], "deny": ["shell(rm -rf *)"]}


@pytest.mark.parametrize(
    "command",
    [
        "git status -s",
        ["/bin/bash", "-lc", "git status"],
        "git status 2>&1",
        ["git", "status", "; rm -rf x"],
        "git status '; rm -rf x' # rm -rf x",
        "git status >/dev/null && (git status | git status)",
        "git status $(git status)",
        "sh -c \"bash -c 'git status'\"",
    ],
)
def test_a_command_is_allowed_when_every_command_in_it_is(command):
    judgement = judged(command, **RULES)
    assert (judgement.verdict, judgement.rules) == ("allow", ["shell(git status*)"])


@pytest.mark.parametrize(
    ("command", "why"),
    [
        ("git status; touch x", "no rule allows `touch x`"),
        ("git status $(touch x)", "no rule allows `touch x`"),
        ("git status > x", "it redirects to or from a file"),
        ("git status > src/x", "it redirects to or from a file"),
        ("PATH=. git status", "it uses variable assignment"),
        ("git status $X", "it uses a variable"),
        ("git status `git status`", "it uses backticks"),
        ("git status {PATH}>/dev/null", "it does not parse"),
        ("git status\\\t\n", "it does not parse"),
        ("git status\n\\\ntouch x", "it does not parse"),
        ("git status 'open", "it does not parse"),
        ("git\xa0status", "it has control characters or unusual white space"),
        (["git\0status"], "it has control characters"),
        ("'git status'", "no rule allows `'git status'`"),
        (["git status"], "no rule allows `'git status'`"),
        ("./git status", "no rule allows `./git status`"),
        ("./sh -c 'git status'", "no rule allows `./sh -c 'git status'`"),
        ("sudo git status", "no rule allows `sudo git status`"),
        ("~/git status", "a command's name is only known at run time"),
        ("", "it holds no command"),
        ([], "it holds no command"),
        (["git", 1], "the call does not give its command"),
        (shell("git status", env={"PATH": "."}), "it sets its own environment"),
        (shell("git status", cwd="../b"), "it runs in ../b, outside the session's folder"),
    ],
)
def test_what_no_rule_can_vouch_for_asks_and_says_why(command, why):
    judgement = judged(command, **RULES)
    assert (judgement.verdict, judgement.why) == ("ask", why)


@pytest.mark.parametrize(
    "command",
    [
        "git status && rm -rf x",
        "sh -c 'rm -rf x'",
        "/bin/rm -rf x",
        ["rm", "-rf", "x"],
        ["bash", "-x", "-c", "rm -rf x", "name"],
        "'r'\\m \"-rf\" x",
        "r\\\nm -rf x",
        "git status # note \\\nrm -rf x",
        "A=1 rm -rf $HOME",
        "sudo -u root env A=1 rm -rf x",
        "find . -exec sh -c 'rm -rf $1' _ {} \\;",
        "eval rm -rf x",
        'sh -c "cd $HOME && rm -rf x"',
        "for a in b; do if c; then rm -rf x; fi; done",
        "f() { rm -rf x; }",
        "cat <(rm -rf x)",
        'echo "$(rm -rf x)"',
        "sh <<'E'\nrm -rf x\nE",
        "bash <<< 'rm -rf x'",
        "cat <<E && rm -rf x\ntext\nE",
        "rm -rf x; 'open",
        # The grammar does not see these.
        "cat <<E\n`rm -rf x`\nE",
        "echo ${a:-`rm -rf x`}",
        "echo `echo \\`rm -rf x\\``",
        "cat <<E\n  $(rm -rf x)\nE",
        "cat <<-E\n\t$(rm -rf x)\n\tE",
        "echo $\nrm -rf x",
        "git status\n\\rm -rf x",
        "rm > out -rf x",
        "git status && rm 2>&1 -rf x",
        "rm <<E -rf x\nE",
    ],
)
def test_a_command_is_denied_when_any_command_in_it_is(command):
    judgement = judged(command, allow=["shell"], deny=RULES["deny"])
    assert (judgement.verdict, judgement.rules) == ("deny", ["shell(rm -rf *)"])


@pytest.mark.parametrize(
    "command",
    ["echo rm -rf x", "git commit -m 'No `rm -rf x`'", "cat <<'E'\nNo `rm -rf x`\nrm -rf x\nE"],
)
def test_text_that_only_mentions_a_command_is_not_denied(command):
    assert judged(command, **RULES).verdict == "ask"


@pytest.mark.parametrize(
    "command",
    [
        "cd sub && pytest -q 2>&1 | tail -20",
        "git log --oneline HEAD~3",
        "git log HEAD@{1}..HEAD^ --format=%h",
        'git commit -m "a: b"',
        'git commit -m "Subject\n\nIt\'s \\"fine\\" (really) #1!"',
        "grep -rn 'x$' src",
        'grep -rn "a\\|b$" src --include=*.py 2>/dev/null || git status',
        "pytest tests/test_a.py::test_b[1-x] -k 'not slow'",
        "pytest -q \\\n  tests/a.py \\\n  tests/b.py\n",
        "tail -n +5 my\\ notes.txt ~/文档.md",
        "# Look first\ngit diff -- . ':!uv.lock'",
    ],
)
def test_an_everyday_command_is_not_asked_about(command):
    allow = [f"shell({name} *)" for name in ["cd", "pytest", "tail", "git", "grep"]]
    rules = {"ask": ["shell(git push*)"], "deny": ["shell(rm -rf *)", "read(**/.env)"]}
    assert judged(command, allow=allow, **rules).verdict == "allow"


@pytest.mark.parametrize(
    ("command", "verdict"),
    [
        ("git log", "allow"),
        ("git push", "ask"),
        ("git push --force", "deny"),
        ("git > out push --force", "deny"),
        ("git push; git push --force", "deny"),
        ("git pus?", "ask"),
        ("git $(git log)", "ask"),
        ("git show .env", "ask"),
        ("git commit --file=.env", "ask"),
        ("git apply < .env", "deny"),
        ("printf %n PATH", "ask"),
        ("printf -v PATH .", "ask"),
        ("export PATH=.", "ask"),
    ],
)
@pytest.mark.parametrize("allow", [["shell"], ["shell(git *)", "shell(printf *)"]])
def test_deny_beats_ask_beats_allow(allow, command, verdict):
    rules = {"ask": ["shell(git push*)"], "deny": ["shell(git push --force*)", "read(**/.env)"]}
    assert judged(command, allow=allow, **rules).verdict == verdict


@pytest.mark.parametrize(
    ("pattern", "command", "verdict"),
    [
        ("pytest *", "pytest", "allow"),
        ("pytest *", "pytest-evil", "ask"),
        ("make", "make all", "ask"),
        ("make   all", "make\t'all'", "allow"),
        ("git * --dry-run", "git push origin --dry-run", "allow"),
        ("ls*", "ls/../evil", "ask"),
        ("./dev *", "./dev test", "allow"),
        ("rm '*'", "rm a", "ask"),
        ("rm '*'", "rm *", "ask"),
        ("rm [ab]?", "rm ax", "ask"),
    ],
)
def test_a_pattern_is_words_and_stars(pattern, command, verdict):
    assert judged(command, allow=[f"shell({pattern})"]).verdict == verdict


@pytest.mark.parametrize(
    ("subject", "verdict"),
    [
        (call("execute", title="git status"), "ask"),
        (call("execute", title="rm -rf x"), "deny"),
        (call("other", title="rm -rf x"), "deny"),
        (call("execute", title="git status", input={"command": "touch x"}), "ask"),
        (call("execute", title="git status", input={"command": "rm -rf x"}), "deny"),
        (call("edit", title="src/a.py"), "ask"),
        (call("read", title="Read `a/.env`"), "deny"),
        (call("edit", locations=["src/a"], input={"command": "rm -rf x"}), "deny"),
    ],
)
def test_a_title_can_deny_but_never_allow(subject, verdict):
    deny = [*RULES["deny"], "read(**/.env)"]
    assert judged(subject, allow=RULES["allow"], deny=deny).verdict == verdict


BIG = {
    "long": "git status " + "x" * 3_000_000 + "; rm -rf x",
    "many commands": "git status; " * 10_000 + "rm -rf x",
    "many pipes": "git status | " * 10_000 + "rm -rf x",
    "many arguments of a wrapper": "env " + "A=1 " * 5000 + "rm -rf x",
    "many options of a shell": "sh " + "-e " * 100 + "-c 'rm -rf x'",
    "subshells": "( " * 5000 + "rm -rf x" + " )" * 5000,
    "substitutions": "git status $(" * 5000 + "rm -rf x" + ")" * 5000,
    "evals": "eval " * 5000 + "rm -rf x",
    "slow to parse": "a=(" * 30_000 + "\nrm -rf x",
    "a title": call("execute", title="true; " * 100_000 + "rm -rf x"),
    "many paths": call("read", locations=[*map(str, range(5000)), ".env"]),
    "a long path": call("read", locations=["a/../" * 500_000 + ".env"]),
}


@pytest.mark.parametrize("name", BIG)
def test_a_deny_rule_is_not_outrun_by_length_or_depth(name):
    judgement = judged(BIG[name], allow=["shell", "read"], deny=["shell(rm -rf *)", "read(.env)"])
    assert (judgement.verdict, judgement.needs_person) in [("deny", False), ("ask", True)]
    assert judgement.remember == []


def test_size_needs_no_person_where_there_is_no_deny_rule():
    judgement = judged(BIG["long"], allow=["shell(git *)"])
    assert (judgement.verdict, judgement.needs_person) == ("ask", False)


@pytest.mark.parametrize("count", [300, 3000])
def test_a_denied_file_is_not_hidden_among_many_arguments(count):
    command = ["cat", *map(str, range(count)), ".env"]
    assert judged(command, allow=["shell(cat *)"], deny=["read(.env)"]).verdict == "ask"
