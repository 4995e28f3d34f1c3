"""Checking uncommitted work, a commit or a range against the rules. A git hook runs this on every commit."""

from functools import partial

from engram.git.changes import Span, changed_files, messages_in, span_changes, uncommitted_changes
from engram.git.repo import Repo
from engram.memory.model import fold
from engram.rules.checks import fields_reading, judge
from engram.rules.enforced import Rule, Violation, enforced_rules, library_at, rule_library
from engram.rules.lines import is_same_scope, violations, waived_by_trailers
from engram.stores.session import Session


def check_lines(session: Session, span: Span | None) -> tuple[int, list[Violation]]:
    """How many rules are enforced, and what breaks them in the span or, with none, in all uncommitted work."""
    project = session.require_project()
    fields = fields_reading("changes")
    if span and span.end:
        session = session.as_committed()  # a range must get the same answer here as in CI
        fields += fields_reading("changed paths")
    rules = enforced_rules(rule_library(session), *fields)
    if span:
        rules += _rules_at_either_end(session, span, fields)
    if not rules:
        return 0, []
    count = len({rule.memory.key for rule in rules})
    if span:
        return count, violations_in(project, span, rules) + _missing_changes(project, span, rules)
    return count, violations(rules, uncommitted_changes(project, partial(is_same_scope, rules)))


def _rules_at_either_end(session: Session, span: Span, fields: list[str]) -> list[Rule]:
    """A range answers to the rules of both its ends, whichever of them is checked out."""
    store = session.tracked
    if not store:
        return []
    rules = []
    for commit in (span.target, span.end):
        if commit and commit != store.head:
            rules += enforced_rules(library_at(session, store, commit), *fields)
    return rules


def violations_in(project: Repo, span: Span, rules: list[Rule]) -> list[Violation]:
    """In a merge, only what is new to every parent."""
    rules = [rule for rule in rules if rule.memory.items("forbid")]
    if not rules:
        return []
    by_parent = []
    for parent in span.parents:
        by_parent.append(violations(rules, span_changes(project, span, parent, partial(is_same_scope, rules))))
    first, *others = by_parent
    new_to_all = set(first).intersection(*others)
    return [violation for violation in first if violation in new_to_all]


def _missing_changes(project: Repo, span: Span, rules: list[Rule]) -> list[Violation]:
    """A trailer in any commit of the range waives one."""
    found = judge(rules, "changed paths", lambda: [file.path for file in changed_files(project, span, span.parents[0])])
    waived = waived_by_trailers(messages_in(project, span).values()) if found else []
    advice = " To waive it, end a commit message with the trailer `Engram-Allow: {}`."
    unwaived = [one for one in dict.fromkeys(found) if fold(one.id) not in waived]
    return [one._replace(due=one.due + advice.format(one.id)) for one in unwaived]
