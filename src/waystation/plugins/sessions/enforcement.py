"""Deny rules in the dialects of the agents' own settings, for the calls that they never ask about.

A rule is passed on only if the dialect can say the same. The gate still applies every rule.
"""

import json
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any

from waystation.policy.rules import BETWEEN_WORDS, PathRule, Rule, ShellRule

_PLAIN_WORDS = re.compile(rf"[\w./=:@,+%{BETWEEN_WORDS}-]*")
_PLAIN_GLOB = re.compile(r"[\w./@+* -]+")
_PLAIN_HOST = re.compile(r"[a-z0-9.-]+")
_PLAIN_TOOL = re.compile(r"mcp__[\w-]+__[\w-]+|(?!mcp__)\w+")


@dataclass(frozen=True)
class Handover:
    """What an agent is started with, so that it keeps the rules itself."""

    rules: list[str] = field(default_factory=list)
    arguments: list[str] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)
    json_defaults: dict[str, dict[str, Any]] = field(default_factory=dict)
    session_meta: dict[str, Any] = field(default_factory=dict)


Dialect = Callable[[list[Rule], str], Handover]
"""From the deny rules and the session's folder."""


def claude(rules: list[Rule], cwd: str) -> Handover:
    said = {str(rule): entries for rule in rules if (entries := _for_claude(rule, cwd))}
    settings = {"permissions": {"deny": [entry for each in said.values() for entry in each]}}
    meta = {"claudeCode": {"options": {"settings": settings}}}
    return Handover(list(said), session_meta=meta if said else {})


def _for_claude(rule: Rule, cwd: str) -> list[str]:
    if isinstance(rule, ShellRule):
        words = _words(rule)
        if words is None or words.endswith(":*"):  # To Claude, that is ` *`.
            return []
        return ["Bash" if words == "*" else f"Bash({words})"]
    if isinstance(rule, PathRule):
        if (glob := _glob(rule, cwd)) is None:
            return []
        # One slash would mean the project's root, and none any depth.
        if glob.startswith(("/", "**/")):
            return [f"{rule.kind.title()}(//{glob.lstrip('/')})"]
        folders = [name for name in _names(cwd) if _PLAIN_GLOB.fullmatch(name) and "*" not in name]
        return [f"{rule.kind.title()}(/{folder}/{glob})" for folder in folders]
    if rule.kind == "fetch":
        host = (rule.pattern or "*").lower().removeprefix("domain:")
        if host == "*":
            return ["WebFetch"]
        return [f"WebFetch(domain:{host})"] if _PLAIN_HOST.fullmatch(host) else []
    is_a_tool = rule.kind == "tool" and _PLAIN_TOOL.fullmatch(rule.pattern or "")
    return [str(rule.pattern)] if is_a_tool else []


def opencode(rules: list[Rule], cwd: str) -> Handover:
    # With a star, a key is added after the user's own entry for that tool, not in its place.
    keys = {"shell": "bash*", "read": "read*", "edit": "edit*", "fetch": "webfetch*"}
    said = {rule: patterns for rule in rules if (patterns := _for_opencode(rule, cwd))}
    permission: dict[str, Any] = {}
    for rule, patterns in said.items():
        permission.setdefault(keys[rule.kind], {}).update(dict.fromkeys(patterns, "deny"))
    permission = {key: "deny" if "*" in each else each for key, each in permission.items()}
    defaults = {"OPENCODE_PERMISSION": permission} if said else {}
    return Handover(list(map(str, said)), json_defaults=defaults)


def _for_opencode(rule: Rule, cwd: str) -> list[str]:
    if rule.pattern is None:
        return [] if rule.kind == "tool" else ["*"]
    if isinstance(rule, ShellRule):
        return [words] if (words := _words(rule)) else []
    # Its paths start at the repository's root, which need not be the folder, and `*` crosses `/`.
    if isinstance(rule, PathRule) and (glob := _glob(rule, cwd)) and glob.startswith("**/"):
        name = re.sub(r"/\*\*$", "/*", glob.removeprefix("**/"))
        if "*" not in name[1:-1] and not glob.endswith("/*") and not name.startswith("*/"):
            return [name] if name.startswith("*") else [name, f"*/{name}"]
    return []


_GEMINI_FILE = "waystation-deny-rules.toml"
_GEMINI_REGEX_CHARACTERS = 2000
_GEMINI_TOOLS = {
    "shell": ["run_shell_command"],
    "read": ["read_file"],
    "edit": ["write_file", "replace"],
    "fetch": ["web_fetch"],
}


def gemini(rules: list[Rule], cwd: str) -> Handover:
    said = {str(rule): table for rule in rules if (table := _for_gemini(rule, cwd))}
    if not said:
        return Handover()
    files = {_GEMINI_FILE: "\n".join(said.values())}
    return Handover(list(said), ["--admin-policy", _GEMINI_FILE], files)


def _for_gemini(rule: Rule, cwd: str) -> str | None:
    """Its regexes see the arguments as JSON, with a NUL after each.

    It silently drops a long one, and one with a quantifier on a group: hence `(?:|x)` for `(x)?`.
    """
    match: dict[str, str] = {}
    if isinstance(rule, ShellRule) and rule.pattern and (words := _words(rule)):
        body = r"[^\x00;&|]*".join(map(re.escape, re.sub(r" ?\*$", "", words).split("*")))
        end = r'(?: |"\x00)' if words.endswith(" *") else "" if rule.ends_open else r'"\x00'
        match["commandRegex"] = body + end
    elif isinstance(rule, PathRule) and rule.pattern and (glob := _glob(rule, cwd)):
        match["argsPattern"] = f'"file_path":"{_path_regex(glob, cwd)}"'
    elif rule.pattern or rule.kind not in _GEMINI_TOOLS:
        return None
    if any(len(regex) > _GEMINI_REGEX_CHARACTERS for regex in match.values()):
        return None
    table = {"toolName": _GEMINI_TOOLS[rule.kind], **match, "decision": "deny", "priority": 999}
    lines = (f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in table.items())
    return f"[[rule]]\n{''.join(lines)}"


def _path_regex(glob: str, cwd: str) -> str:
    """For a path as the model spells it: absolute, or from the folder."""
    stars = {"**/": '(?:|[^"]*/)', "**": '[^"]*', "*": '[^"/]*'}
    glob = glob.removeprefix(f"{cwd}/")
    body = "".join(stars.get(each) or re.escape(each) for each in re.split(r"(\*\*/?|\*)", glob))
    if glob.startswith(("/", "**/")):
        return body
    folders = (re.escape(json.dumps(f"{name}/", ensure_ascii=False)[1:-1]) for name in _names(cwd))
    return rf"(?:|\./|{'|'.join(folders)}){body}"


def _words(rule: ShellRule) -> str | None:
    """The pattern as one line, unless a word would need quoting: agents match text, not words."""
    plain = all(map(_PLAIN_WORDS.fullmatch, rule.pieces))
    return "*".join(rule.pieces).replace(BETWEEN_WORDS, " ") if plain else None


def _glob(rule: PathRule, cwd: str) -> str | None:
    """The glob, if `*` and a whole `**` are all that is special in it."""
    parts = rule.glob.split("/")
    if not _PLAIN_GLOB.fullmatch(rule.glob) or any("**" in p and p != "**" for p in parts):
        return None
    if parts[0] == "**" and rule.clue in cwd.lower():
        # Agents match the folder's own path too, and would deny all that is in it.
        inner = PurePath(cwd.lstrip("/"), "-")
        if any(rule.matches(str(each)) for each in (inner, *inner.parents)):
            return None
    return rule.glob


def _names(cwd: str) -> list[str]:
    return sorted({name.rstrip("/") for name in (cwd, os.path.realpath(cwd))})
