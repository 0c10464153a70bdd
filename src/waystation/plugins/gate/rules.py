"""The rules in force: those of the config, and those that a person had the station remember."""

import os
from typing import Literal

from waystation.contracts.gate import (
    Approval,
    Check,
    Forget,
    Judgement,
    ListRules,
    RuleChanged,
    RuleInfo,
)
from waystation.contracts.transcript import ToolCall
from waystation.plugins.gate.book import REMEMBERED
from waystation.plugins.gate.manifest import Settings, plugin, settings
from waystation.policy.judge import judge
from waystation.sdk import Refused, Step, View, new_id


def judge_call(view: View, call: ToolCall, cwd: str, session: str | None) -> Judgement:
    scopes = filter(None, [session, cwd])
    remembered = [
        row.rule for scope in scopes for row in view.state[REMEMBERED].values(f"{scope}\0")
    ]
    return judge(call, cwd, settings(view).policy, os.path.realpath, remembered)


def to_remember(approval: Approval, scope: Literal["session", "folder"]) -> list[RuleInfo]:
    if not approval.remember:
        raise Refused(
            f"No rule would spare this question: {approval.why}. The approval is still pending.",
            next_step="Approve it just once.",
        )
    where = approval.session if scope == "session" else approval.cwd
    return [RuleInfo("allow", rule, where, new_id()) for rule in approval.remember]


def remember(step: Step, rules: list[RuleInfo]) -> None:
    for rule in rules:
        step.state[REMEMBERED][f"{rule.scope}\0{rule.rule}"] = rule
        _record(step, rule, "remembered")


@plugin.handles(Forget)
def forget(step: Step, ask: Forget) -> RuleInfo:
    rows = step.state[REMEMBERED].scan()
    matches = [(key, rule) for key, rule in rows if ask.id and str(rule.id).startswith(ask.id)]
    if len(matches) != 1:
        problem = "More than one remembered rule" if matches else "No remembered rule"
        raise Refused(
            f"{problem} has an id that begins with {ask.id!r}.",
            next_step="`waystation policy ls` lists them.",
            code="not_found",
        )
    [(key, rule)] = matches
    step.state[REMEMBERED].pop(key)
    _record(step, rule, "forgotten")
    return rule


@plugin.answers(Check)
def check(view: View, query: Check) -> Judgement:
    view.settings(Settings)  # Whoever checks wants to hear that their edit is not in force.
    return judge_call(view, query.call, query.cwd, query.session)


@plugin.answers(ListRules)
def list_rules(view: View, query: ListRules) -> list[RuleInfo]:
    policy = settings(view).policy
    return [
        *(RuleInfo("deny", rule, "config") for rule in policy.deny),
        *(RuleInfo("ask", rule, "config") for rule in policy.ask),
        *(RuleInfo("allow", rule, "config") for rule in policy.allow),
        *view.state[REMEMBERED].values(),
    ]


def _record(step: Step, rule: RuleInfo, change: Literal["remembered", "forgotten"]) -> None:
    changed = RuleChanged(id=str(rule.id), change=change, rule=rule.rule, scope=rule.scope)
    step.record(changed, "succeeded")
