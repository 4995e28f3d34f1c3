"""Catching at the end of an agent's turn what it wrote through the shell. This is on the per-prompt path."""

from engram.app.stats import count_refused
from engram.checks.enforced import enforced_rules, rule_library
from engram.checks.table import listing
from engram.checks.turn import start_of_turn, violations_of_turn
from engram.git.repo import GitError
from engram.stores.session import Session
from engram.stores.turns import keep_start, take_start

_COMPLAINT = """\
Engram: lines that were added during this turn break an approved rule.
{}
Change them to follow the rule. Waive it only if the user agrees. If you did not write a line, leave it and say so."""


def note_turn_start(session: Session, chat: str) -> None:
    if not session.project:
        return
    rules = enforced_rules(rule_library(session))
    if not rules:
        return
    try:
        keep_start(session.project.work_tree, chat, start_of_turn(session.project, rules))
    except (GitError, OSError):
        # The prompt must still get its memories, and this turn must not be judged by an earlier one's start.
        take_start(session.project.work_tree, chat)


def turn_complaint(session: Session, chat: str) -> str:
    """What the agent must put right before it stops; empty for nothing. A turn gets it once."""
    if not session.project:
        return ""
    start = take_start(session.project.work_tree, chat)
    if not start:
        return ""
    rules = enforced_rules(rule_library(session))
    found = violations_of_turn(session.project, rules, start)
    if not found:
        return ""
    count_refused(rules, [violation.id for violation in found])
    return _COMPLAINT.format(listing(found))
