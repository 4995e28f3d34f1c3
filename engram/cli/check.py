"""`check` and `verify`."""

import click

from engram.app.check import check_lines, verify
from engram.cli.base import Reply, command
from engram.cli.options import flag, one_of, scope_argument
from engram.errors import FAILED_CHECK
from engram.git.changes import Span, range_span, staged_span
from engram.rules.enforced import Violation, rule_library
from engram.stores.session import Session
from engram.text import counted

staged_option = flag("--staged", help="Only what the next commit introduces.")
range_option = click.option("--range", "revisions", metavar="A..B", help="Only what B introduces since it left A.")


def _chosen_span(session: Session, staged: bool, revisions: str | None) -> Span | None:
    """An empty range, as from a variable that CI left unset, is an error: it must not pass for a check."""
    if not one_of(staged=staged, range=revisions is not None):
        return None
    project = session.require_project()
    if revisions is not None:
        return range_span(project, revisions)
    return staged_span(project, project.resolve("HEAD"))


def _reply(rules: int, found: list[Violation], all_clear: str) -> Reply:
    data = {"rules": rules, "violations": [violation.data() for violation in found]}
    if not found:
        return Reply(data, f"OK: {all_clear} ({rules} enforced).")
    return Reply(data, "\n".join(map(str, found)), FAILED_CHECK)


@command("check", "engram check", "engram check --range origin/main..HEAD", 'engram check --command "npm install"')
@staged_option
@range_option
@click.option("--command", "line", metavar="LINE", help="Say whether an agent may run this shell line. It is not run.")
def check_command(session: Session, staged: bool, revisions: str | None, line: str | None) -> Reply:
    """Find added lines that a rule forbids.

    With no option it looks at everything that is not committed yet.
    """
    rule_library(session).require_unlocked("nothing was checked")  # or CI would pass for want of rules
    if line is not None:
        from engram.app.refusals import check_command_line  # brings in the reading of agents' edits

        one_of(staged=staged, range=revisions, command=True)
        rules, found = check_command_line(session, line)
        return _reply(len(rules), found, "the command breaks no rule")
    count, found = check_lines(session, _chosen_span(session, staged, revisions))
    return _reply(count, found, "no added line breaks a rule")


@command("verify", "engram verify", "engram verify --range origin/main..HEAD --signed")
@scope_argument
@staged_option
@range_option
@flag("--signed", help="Also fail on approvals that are not signed.")
def verify_command(session: Session, scope: str | None, staged: bool, revisions: str | None, signed: bool) -> Reply:
    """Check that every memory file is valid and committed."""
    span = _chosen_span(session, staged, revisions)
    checked, problems = verify(session, scope, span, signed and not staged)  # what is only staged has no commit to sign
    where = "the change" if span else counted(checked, "memory file")
    data = {"checked": checked, "problems": [problem._asdict() for problem in problems]}
    if not problems:
        return Reply(data, f"OK: no problem in {where}.")
    lines = [*map(str, problems), f"{counted(len(problems), 'problem')} in {where}."]
    return Reply(data, "\n".join(lines), FAILED_CHECK)
