"""What is known of particular programs: which of them run their arguments, and how."""

import os
import re
from collections.abc import Iterator

from waystation.policy.script import Command

SHELLS = {"sh", "bash", "dash", "zsh", "ksh", "ash"}

_SYSTEM_FOLDERS = {"", "/bin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin"}
_PLAIN_SHELL_FLAGS = re.compile(r"-[leu]*c[leu]*")
_TAKING_SCRIPTS = SHELLS | {"csh", "env", "fish", "flock", "su", "tcsh", "trap", "watch"}
_WRAPPERS = set(
    """builtin busybox chroot command coproc doas env exec find flock ionice nice nohup parallel
    setsid stdbuf strace sudo time timeout watch xargs""".split()  # noqa: SIM905
)
_EVALUATING = set(
    """. [ [[ ]] ! { } alias bind builtin case command compgen complete coproc declare do done elif
    else enable esac eval exec export fc fi for function getopts hash history if in jobs let local
    mapfile read readarray readonly select set shopt source then time trap typeset unset until
    wait while""".split()  # noqa: SIM905
)
_NAMES_A_VARIABLE = re.compile(r"^-v|%[-+ #'\d.*hjlLtz]{0,20}n")
"""`test -v`, `printf -v` and `printf %n`."""


def plain_script(command: Command) -> str | None:
    """The script of a command that is just `sh -c SCRIPT`, which then stands for it."""
    if len(command.words) != 3 or command.open_ended:
        return None
    path, flags, script = command.words
    folder, program = os.path.split(path)
    if program not in SHELLS or folder not in _SYSTEM_FOLDERS:
        return None
    if not _PLAIN_SHELL_FLAGS.fullmatch(flags) or script.startswith(("-", "+")):
        return None
    return script


def evaluates(command: Command) -> bool:
    """Whether it is a word of the shell's own that runs text, or changes what later words mean."""
    name, *arguments = command.words
    if name in ("printf", "test"):
        return command.open_ended or any(map(_NAMES_A_VARIABLE.search, arguments))
    return name in _EVALUATING


def wrapped_commands(command: Command) -> Iterator[Command]:
    """What `sudo` and its like may run. Their options are not known, so any word may begin it."""
    if os.path.basename(command.words[0]) in _WRAPPERS:
        for start in range(1, len(command.words)):
            yield Command(command.words[start:], max(command.known - start, 0))


def scripts_in_arguments(command: Command) -> list[str]:
    program, arguments = os.path.basename(command.words[0]), command.words[1:]
    if program == "eval":
        return [" ".join(arguments)]
    return list(arguments) if program in _TAKING_SCRIPTS else []
