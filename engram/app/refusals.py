"""Judging an agent's edit, command or turn by the rules. Hooks do this on every one."""

from functools import partial

from engram.app.stats import count_refused
from engram.git.changes import FileChange
from engram.git.repo import GitError
from engram.hosts.edits import Edit, change_made_by
from engram.rules.checks import judge, listing
from engram.rules.enforced import Rule, Violation, enforced_rules, rule_library
from engram.rules.turn import start_of_turn, violations_of_turn
from engram.stores.records import keep_start, take_start
from engram.stores.session import Session

_EDIT_REFUSAL = """\
Engram refused this edit, because it breaks an approved rule. The file is unchanged.
{}
Change the edit to follow the rule. Waive it only if the user agrees."""
_COMMAND_REFUSAL = """\
Engram refused this command, because it breaks an approved rule. No part of the line was run.
{}
Follow the rule, and do not get the same effect by another route. If it must be run, ask the user to run it."""

_COMPLAINT = """\
Engram: lines that were added during this turn break an approved rule.
{}
Change them to follow the rule. Waive it only if the user agrees. If you did not write a line, leave it and say so."""


def check_command_line(session: Session, line: str) -> tuple[list[Rule], list[Violation]]:
    """The rules for commands, and those that a shell line breaks. It counts nothing."""
    return judge(rule_library(session), "command", lambda: line)


def command_refusal(session: Session, line: str) -> str:
    """Why an agent may not run a shell line. Empty when it may."""
    rules, found = check_command_line(session, line)
    if not found:
        return ""
    count_refused(rules, [violation.id for violation in found])
    return _COMMAND_REFUSAL.format(listing(found))


def edit_refusal(session: Session, edits: list[Edit]) -> str:
    """Why an agent may not make the edits in the session's work tree. Empty when it may."""
    rules, found = check_edits(session, edits)
    if not found:
        return ""
    count_refused(rules, [violation.id for violation in found])
    return _EDIT_REFUSAL.format(listing(found))


def check_edits(session: Session, edits: list[Edit]) -> tuple[list[Rule], list[Violation]]:
    """The rules for lines, and what would break them. Files that git ignores are free of them."""
    rules, found = judge(rule_library(session), "changes", partial(_changes_made_by, session, edits))
    if not session.project:
        return rules, found
    paths = {violation.path for violation in found}
    ignored = set(filter(session.project.is_ignored, paths))
    return rules, [violation for violation in found if violation.path not in ignored]


def _changes_made_by(session: Session, edits: list[Edit]) -> list[FileChange]:
    changes = [change_made_by(edit, session.root, str(session.root)) for edit in edits]
    return list(filter(None, changes))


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
