"""Deciding a call by the rules: deny beats ask beats allow, and what nothing matches asks."""

import os
import shlex
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from urllib.parse import urlsplit

from wcmatch import glob as wcglob

from waystation.contracts.gate import Judgement
from waystation.contracts.transcript import ToolCall
from waystation.policy.calls import command_text, deed_of
from waystation.policy.rules import Rule
from waystation.policy.ruleset import Place, RuleSet
from waystation.policy.settings import Policy
from waystation.policy.shell import Script, read_script

Resolve = Callable[[str], str]
"""Follows symbolic links, as `os.path.realpath` does."""

_ARGUMENTS_CHECKED = 200


def judge(
    call: ToolCall, cwd: str, policy: Policy, resolve: Resolve, remembered: Sequence[str] = ()
) -> Judgement:
    case = _Case(call, cwd, resolve)
    if rule := case.caught_by(policy.denying):
        return Judgement("deny", [str(rule)], f"the rule {rule} denies it")
    if rule := case.caught_by(policy.asking):
        return Judgement("ask", [str(rule)], f"the rule {rule} asks")
    allowing = [policy.allowing, RuleSet(remembered)]
    needs = list(case.needs(allowing, [policy.denying, policy.asking]))
    if missing := [need for need in needs if isinstance(need, _Missing)]:
        wanted = [need.rule for need in missing]
        remember = list(dict.fromkeys(filter(None, wanted))) if all(wanted) else []
        return Judgement("ask", [], missing[0].why, remember)
    rules = list(dict.fromkeys(map(str, needs)))
    return Judgement("allow", rules, f"the rule {' and '.join(rules)} allows it")


class _Missing:
    """Why a part of the call is not allowed, and the narrowest rule that would allow it."""

    def __init__(self, why: str, rule: str | None = None) -> None:
        self.why = why
        self.rule = rule


class _Case:
    def __init__(self, call: ToolCall, cwd: str, resolve: Resolve) -> None:
        self._call = call
        self._deed = deed_of(call)
        self._cwd = cwd
        self._resolve = resolve
        command = self._deed.command
        self._script = None if command is None else read_script(command)

    def caught_by(self, rules: RuleSet) -> Rule | None:
        return next(filter(None, self._catches(rules)), None) if rules.rules else None

    def _catches(self, rules: RuleSet) -> Iterator[Rule | None]:
        call, deed = self._call, self._deed
        yield rules.blanket(deed.kind)
        # A title is the agent's own claim: good enough to stop a call, never to pass one.
        script = self._script or (
            read_script(call.title) if deed.kind in ("shell", "tool") else Script()
        )
        if self._script or deed.kind == "shell":
            yield rules.naming("script", command_text(call) or call.title)
        if self._script or deed.kind == "shell" or not rules.blanket("shell"):
            yield from map(rules.catching_command, script.commands + script.suspects)
        touched = [("read", path) for path in script.reads] + [("edit", p) for p in script.writes]
        if deed.kind in ("read", "edit"):
            touched += [(deed.kind, path) for path in deed.paths or self._title_words]
        for kind, path in touched:
            if rules.of(kind):
                yield from (rules.catching_place(kind, place) for place in self._places(path))
        if deed.kind == "fetch":
            yield from (
                rules.naming("fetch", url)
                for url in ([deed.url] if deed.url else self._title_words)
            )
        if call.name or deed.kind == "tool":
            yield rules.naming("tool", call.name or call.title)

    def needs(self, allowing: list[RuleSet], stopping: list[RuleSet]) -> Iterator[Rule | _Missing]:
        """For each part of the call, the rule that allows it or what is missing."""
        deed, call = self._deed, self._call
        if self._script:
            yield from self._script_needs(self._script, allowing, stopping)
        if deed.kind == "shell" and self._script:
            return
        if blanket := _first(allowing, lambda rules: rules.blanket(deed.kind)):
            unknown_command = deed.kind == "shell" and any(rules.shell for rules in stopping)
            yield _Missing("the call does not give its command") if unknown_command else blanket
        elif deed.kind in ("read", "edit") and deed.paths:
            yield from (self._path_need(deed.kind, path, allowing) for path in deed.paths)
        elif deed.kind == "fetch" and (url := deed.url) and (host := _plain_host(url)):
            rule = _first(allowing, lambda rules: rules.naming("fetch", url))
            yield rule or _Missing(f"no rule allows fetching from {host}", f"fetch({host})")
        elif deed.kind == "tool" and (name := call.name):
            rule = _first(allowing, lambda rules: rules.naming("tool", name))
            narrow = f"tool({name})" if name.replace("-", "_").isidentifier() else None
            yield rule or _Missing(f"no rule allows the tool {name}", narrow)
        else:
            yield _Missing("the call does not say exactly what it acts on")

    def _script_needs(
        self, script: Script, allowing: list[RuleSet], stopping: list[RuleSet]
    ) -> Iterator[Rule | _Missing]:
        deed, text = self._deed, command_text(self._call) or ""
        whole = f"script({text.strip()})" if text.strip() else None
        if deed.sets_environment:
            yield _Missing("it sets its own environment")
        elif deed.folder and self._places(deed.folder)[-1].inside is None:
            yield _Missing(f"it runs in {deed.folder}, outside the session's folder")
        elif exact := _first(allowing, lambda rules: rules.naming("script", text)):
            yield exact
        elif (blanket := _first(allowing, lambda rules: rules.blanket("shell"))) and not any(
            rules.rules for rules in stopping
        ):
            yield blanket
        elif doubt := next(self._doubts(script, stopping), None):
            yield _Missing(doubt, whole)
        else:
            for command in script.commands:
                words = shlex.join(command.words)
                covering = (rules.covering_command(command) for rules in allowing)
                narrow = whole if command.open_ended else f"shell({words})"
                yield next(filter(None, covering), None) or _Missing(
                    f"no rule allows `{words}`", narrow
                )

    def _doubts(self, script: Script, stopping: list[RuleSet]) -> Iterator[str]:
        yield from script.doubts
        for rules in stopping:
            for command in script.commands + script.suspects:
                if command.open_ended and (rule := rules.might_catch(command)):
                    yield f"once expanded, it could match {rule}"
            if not any(rule.pattern for rule in rules.of("read")):
                continue
            arguments = [word for command in script.commands for word in command.words[1:]]
            for word in arguments[:_ARGUMENTS_CHECKED]:
                for place in self._places(word):
                    if (rule := rules.catching_place("read", place)) and rule.pattern:
                        yield f"it names {word}, which matches {rule}"

    def _path_need(self, kind: str, path: str, allowing: list[RuleSet]) -> Rule | _Missing:
        # A tool may tidy `link/..` away before it follows the link, so both ends must be allowed.
        _, tidied, real = self._places(path)
        found = [
            next(filter(None, (rules.covering_place(kind, place) for rules in allowing)), None)
            for place in (tidied, real)
        ]
        if found[0] and found[1]:
            return found[1]
        narrow = f"{kind}({wcglob.escape(real.absolute)})" if tidied == real else None
        return _Missing(f"no rule allows this {kind} of {real.absolute}", narrow)

    def _places(self, path: str) -> list[Place]:
        """The path as it is written, resolved once tidied, and resolved as the kernel would."""
        path = os.path.expanduser(path.removeprefix("file://").replace("\0", ""))
        joined = os.path.join(self._cwd, path)
        written = os.path.normpath(joined)
        tidied = self._resolve(written)
        real = tidied if joined == written else self._resolve(joined)
        return [
            Place(written, _within(written, self._cwd)),
            *(Place(each, _within(each, self._real_cwd)) for each in (tidied, real)),
        ]

    @cached_property
    def _real_cwd(self) -> str:
        return self._resolve(self._cwd)

    @property
    def _title_words(self) -> list[str]:
        return [word.strip("'\"`,:") for word in self._call.title.split()[:_ARGUMENTS_CHECKED]]


def _first(lists: list[RuleSet], find: Callable[[RuleSet], Rule | None]) -> Rule | None:
    return next(filter(None, map(find, lists)), None)


def _within(path: str, folder: str) -> str | None:
    prefix = folder.rstrip("/") + "/"
    return (
        path.removeprefix(prefix).rstrip("/")
        if path.startswith(prefix)
        else ""
        if path == folder
        else None
    )


def _plain_host(url: str) -> str | None:
    """The URL's host, unless parsers could disagree about it."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return None
    host = parts.hostname or ""
    plain = host.replace(".", "").replace("-", "").isalnum() and url.isprintable()
    return host if plain and "\\" not in url and "@" not in parts.netloc else None
