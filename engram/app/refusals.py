"""Judging an agent's edit or command by the rules. Hooks do this on every one."""

import re
from contextlib import suppress
from functools import partial
from pathlib import Path

from engram.app.stats import count_refused
from engram.git.repo import GitError, run_git
from engram.hosts.edits import Edit, edit_violations
from engram.rules.checks import ShellLine, fields_reading, judge, listing
from engram.rules.enforced import Rule, Violation, enforced_rules, rule_library, rules_on_any_branch
from engram.rules.shell_syntax import in_folders, simple_commands
from engram.stores.session import Session
from engram.text import exact_text

_SWITCH = r"git (?:switch|checkout(?= (?:-q )?-[bB] ))(?: -[-\w]+)* ([^\s-]\S*).*"
_EDIT_REFUSAL = """\
Engram refused this edit, because it breaks an approved rule. The file is unchanged.
{}
Follow the rule, and do not get the same effect by another route. Waive it only if the user agrees."""
_COMMAND_REFUSAL = """\
Engram refused this command, because it breaks an approved rule. No part of the line was run.
{}
Follow the rule, and do not get the same effect by another route. If it must be run, ask the user to run it."""


def check_command_line(session: Session, line: str, folder: str = "") -> tuple[list[Rule], list[Violation]]:
    """The rules for commands, and those that a shell line breaks when it is run in a folder. It counts nothing."""
    rules = rules_on_any_branch(rule_library(session), *fields_reading("command"))
    shell_line = ShellLine(line, partial(_branch_at, line, folder or str(session.root)))
    return rules, judge(rules, "command", lambda: shell_line)


def _branch_at(line: str, start: str, position: int) -> str | None:
    """The branch that one command of a line works on. `git switch -c fix && git commit` commits to fix."""
    placed = in_folders(simple_commands(line), start)
    _, folder = placed[position]
    for command, other in reversed(placed[:position]):
        switched = re.fullmatch(_SWITCH, " ".join(command.words))
        if switched and other == folder:
            return switched[1]
    with suppress(GitError, OSError):
        return exact_text(run_git(Path(folder), "symbolic-ref", "--quiet", "--short", "HEAD")).strip()
    return None


def command_refusal(session: Session, line: str, folder: str = "") -> str:
    """Why an agent may not run a shell line. Empty when it may."""
    return _refusal(_COMMAND_REFUSAL, *check_command_line(session, line, folder))


def edit_refusal(session: Session, edits: list[Edit]) -> str:
    """Why an agent may not make the edits in the session's work tree. Empty when it may."""
    return _refusal(_EDIT_REFUSAL, *check_edits(session, edits))


def _refusal(template: str, rules: list[Rule], found: list[Violation]) -> str:
    if not found:
        return ""
    count_refused(rules, [violation.id for violation in found])
    return template.format(listing(found))


def check_edits(session: Session, edits: list[Edit]) -> tuple[list[Rule], list[Violation]]:
    """The rules for edits, and what would break them. Lines in files that git ignores are free of them."""
    rules = enforced_rules(rule_library(session), *fields_reading("changes", "edited paths"))
    found = edit_violations(rules, edits, session.root)
    if not session.project:
        return rules, found
    ignored = set(filter(session.project.is_ignored, {violation.path for violation in found if violation.line}))
    return rules, [violation for violation in found if violation.path not in ignored or not violation.line]
