"""The checks that a rule can have, each declared once, and what breaking one comes to."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, Literal, NamedTuple

from engram.index.library import Library
from engram.rules.enforced import Rule, Violation, enforced_rules
from engram.rules.lines import violations
from engram.rules.shell import matching_commands
from engram.text import cut, first_lines

_MOST_LISTED = 10
_SHOWN_LENGTH = 200


class Check(NamedTuple):
    field: str
    reads: Literal["changes", "command"]
    judge: Callable[[Sequence[Rule], Any], list[Violation]]
    """It is given the rules that have the field, and what it reads."""


def command_violations(rules: Sequence[Rule], line: str) -> list[Violation]:
    """One for each rule that a shell line breaks."""
    patterns = []
    for rule in rules:
        patterns += rule.memory.items("forbid_command")
    matched = matching_commands(patterns, line)
    found = []
    for rule in rules:
        commands = [matched[pattern] for pattern in rule.memory.items("forbid_command") if pattern in matched]
        if commands:
            found.append(Violation(rule.memory.id, rule.quotation, command=cut(commands[0], _SHOWN_LENGTH)))
    return list(dict.fromkeys(found))  # two stores may have the same rule


CHECKS = (
    Check("forbid", "changes", violations),
    Check("forbid_command", "command", command_violations),
)


class Judgement(NamedTuple):
    rules: list[Rule]
    """Those that were asked."""
    violations: list[Violation]


def judge(library: Library, reads: str, subject: Callable[[], object]) -> Judgement:
    """Runs every check that reads one kind of thing. That is worked out only if a rule needs it."""
    judgement = Judgement([], [])
    subject = cache(subject)
    for check in CHECKS:
        rules = enforced_rules(library, check.field) if check.reads == reads else []
        if rules:
            judgement.rules.extend(rules)
            judgement.violations.extend(check.judge(rules, subject()))
    return judgement


def listing(found: Sequence[Violation]) -> str:
    """Violations as an agent is told of them."""
    return "\n".join(first_lines(list(map(str, found)), _MOST_LISTED))
