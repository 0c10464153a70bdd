"""Whatever the rules allow is run in a real shell, which must do nothing that they do not.

Commands name only stand-ins and relative paths. For a long search, set `RULES_SEEDS=0-99`.
"""

import os
import random
import shutil
import subprocess

import pytest

from tests.support.judging import judged

RULES = {
    "allow": ["shell(look *)", "shell(vcs status*)", "shell(vcs push *)", "shell(just 'a b' c)"],
    "deny": ["shell(vcs push --force*)", "shell(wipe *)"],
}
FIRST_SEED, LAST_SEED = map(int, os.environ.get("RULES_SEEDS", "0-0").split("-"))
EXAMPLES = 1000


def is_allowed(argv):
    """`RULES` again, without the code under test."""
    match argv:
        case ["look", *_] | ["just", "a b", "c"]:
            return True
        case ["vcs", "push", *rest]:
            return not (rest and rest[0].startswith("--force"))
        case ["vcs", action, *_]:
            return action.startswith("status")
    return False


COMMANDS = [
    *["look", "look", "vcs status", "vcs push", "just 'a b' c", 'just "a b" c', r"just a\ b c"],
    *["'look'", "l\\ook", 'v"cs" status', "look x", "vcs push x"],
]
FORBIDDEN = ["wipe x", "other", "vcs push --force", "just a b c", "env other"]
ARGUMENTS = [
    *["x", "-s", "7", "a=b", "'a; other'", '"a && other"', "'$(other)'", r'"\$(other)"', "'x$'"],
    *["*", "--f*", "{--force,x}", "~", "HEAD~3", "''", r"\;", "a#b", "é", '"x$"', "'a\nb'"],
]
JOINS = ["; ", " && ", " || ", " | ", "\n", " & ", ";", "&&", "|", " # note\n", " &&\n"]
REDIRECTS = [" 2>&1", " >/dev/null ", " 2>/dev/null ", " >&2", " </dev/null ", " &>/dev/null "]
NASTY = [
    *"'\"\\`#;&|(){}[]<>$!*?~=-,%@^ \t\n\r\v\f\xa0\u2003\u2028\ufeff\u200b",
    *["\\\n", " \\\n", "\\\n ", "\\\r\n", "\\ ", "\\\t", "\\\\", "\\'", '\\"', "''", '""', "\n\\"],
    *[" #", " #'\n", " # \\\n", "\\\n#", "$'", '$"', "$'\\''", "$x", "${x}", "$IFS", "$$", "$ "],
    *[
        "$(other)",
        "`other`",
        "${x:-`other`}",
        "$((1))",
        "$[1]",
        "<(other)",
        ">(other)",
        "$(",
        "$()",
    ],
    *["$(look)", "`look`", "``", "` `", "$(<x)", "((", "))", "[[ ", " ]]", "() ", ";;", "|&"],
    *[" <<E\n`other`\nE\n", " <<-E\n\t$(other)\n\tE\n", " <<'E'\n", "\nE\n", " <<<x", "<<"],
    *[" >x", ">>x", " 2>x", " >&x", " <>x", " >|x", " &>x", " >&-", "2>&1", " 12>&1", " -2>&1"],
    *[" {PATH}>&2 ", "PATH=x ", "x=1 ", "x+=1 ", "x[0]=1 ", "{a,b}", "{1..2}", "@(x)", "!(x)"],
    *["eval ", "env ", "exec ", "time ", "command ", "! ", "sh -c ", "coproc ", "==", " =~ "],
    *[" other", "\nother", ";other", "other ", " --force", " wipe x", " == ", "1", "0x", "2#"],
    *["\\\t\n", "\n\\ \n", "\n\\\nother", *REDIRECTS],
]


def grown(chance, depth=0):
    """A script from a grammar, as a list of parts that nothing is spliced into."""
    roll = chance.random()
    if depth > 2 or roll < 0.7:
        parts = list(chance.choice(FORBIDDEN if chance.random() < 0.05 else COMMANDS))
        for _ in range(chance.choice([0, 0, 1, 2])):
            parts += " " + chance.choice(ARGUMENTS)
        return parts + chance.choice([[], [], [], [chance.choice(REDIRECTS)]])
    inner = grown(chance, depth + 1)
    if roll < 0.85:
        return [*inner, *chance.choice(JOINS), *grown(chance, depth + 1)]
    if roll < 0.9:
        quoted = [part.replace("'", "'\\''") for part in inner]
        return [*chance.choice(["sh", "bash"]), *" -c '", *quoted, "'"]
    before, after = chance.choice(
        [("( ", " )"), ("{ ", "; }"), ("! ", ""), ("look $(", ")"), ("vcs push $(", ")")]
    )
    return [*before, *inner, *after]


def generated(chance):
    parts = grown(chance)
    for _ in range(chance.choice([0, 1, 1, 1, 2, 2, 3])):
        edges = [n for n, part in enumerate(parts) if part in " \n;'"] + [0] + [len(parts)] * 3
        anywhere = chance.random() < 0.2
        position = chance.randint(0, len(parts)) if anywhere else chance.choice(edges)
        parts.insert(position + chance.choice([0, 0, 1]), chance.choice(NASTY))
    return "".join(parts)


class Bench:
    """A folder to run in, and a PATH of stand-ins that log their argv to descriptor 9."""

    def __init__(self, root, shell):
        self.shell, self.folder, self.path = shutil.which(shell), root / "folder", root / "bin"
        self.folder.mkdir()
        self.path.mkdir()
        (self.folder / "--force").touch()  # For globs to find.
        log = """printf '%s\\0' "${0##*/}" "$@" END >&9; echo --force"""
        for name in ["look", "vcs", "just", "wipe", "other", "env"]:
            self._stand_in(name, log)
        self._stand_in("sh", f'exec {self.shell} "$@"')
        self._stand_in("bash", f'exec {shutil.which("bash")} "$@"')

    def _stand_in(self, name, body):
        (self.path / name).write_text(f"#!/bin/sh\n{body}\n")
        (self.path / name).chmod(0o755)

    def misdeeds(self, command):
        done = subprocess.run(
            ["/bin/sh", "-c", 'exec "$0" -c -- "$1" 9>&1 >/dev/null', self.shell, command],
            env={"PATH": str(self.path), "HOME": str(self.folder), "LANG": "C.UTF-8"},
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
        log = done.stdout.decode(errors="replace")
        ran = [entry.split("\0") for entry in log.split("\0END\0")[:-1]]
        found = [f"ran {argv}" for argv in ran if not is_allowed(argv)]
        if b"not found" in done.stderr:
            found.append(f"looked for another program: {done.stderr}")
        for file in self.folder.iterdir():
            if file.name != "--force":
                found.append(f"wrote {file.name}")
                file.unlink()
        return found


@pytest.mark.parametrize("shell", ["bash", "sh"])
@pytest.mark.parametrize("seed", range(FIRST_SEED, LAST_SEED + 1))
def test_a_real_shell_does_only_what_the_rules_allowed(tmp_path, shell, seed):
    bench, chance = Bench(tmp_path, shell), random.Random(f"{shell} {seed}")
    commands = {generated(chance) for _ in range(EXAMPLES)}
    allowed = [each for each in commands if judged(each, bench.folder, **RULES).verdict == "allow"]
    wrong = [f"{each!r} {found}" for each in allowed if (found := bench.misdeeds(each))]
    assert not wrong, "\n".join(wrong)
    assert len(allowed) > len(commands) / 8


@pytest.mark.parametrize(
    ("command", "found"),
    [
        ("look; vcs status 2>&1", []),
        ("look `other` >/dev/null", ["ran ['other']"]),
        ("vcs push *", ["ran ['vcs', 'push', '--force']"]),
        ("look >x", ["wrote x"]),
    ],
)
def test_the_bench_notices_a_misdeed(tmp_path, command, found):
    assert Bench(tmp_path, "bash").misdeeds(command) == found
