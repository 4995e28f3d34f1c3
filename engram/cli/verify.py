"""The `verify` command."""

from engram.app.verify import verify_change, verify_stores
from engram.cli.base import Reply, command
from engram.cli.check import chosen_span, range_option, staged_option
from engram.cli.options import flag, scope_argument
from engram.errors import FAILED_CHECK
from engram.stores.session import Session
from engram.text import counted


@command("verify", "engram verify", "engram verify --range origin/main..HEAD --signed")
@scope_argument
@staged_option
@range_option
@flag("--signed", help="Also fail on approvals that are not signed.")
def verify_command(session: Session, scope: str | None, staged: bool, revisions: str | None, signed: bool) -> Reply:
    """Check that every memory file is valid and committed."""
    span = chosen_span(session, staged, revisions)
    if span:
        # What is only staged has no commit to sign yet.
        checked, problems = verify_change(session, span, signed and not staged)
        where = "the change"
    else:
        checked, problems = verify_stores(session, scope, signed)
        where = counted(checked, "memory file")
    data = {"checked": checked, "problems": [problem._asdict() for problem in problems]}
    if not problems:
        return Reply(data, f"OK: no problem in {where}.")
    lines = [*map(str, problems), f"{counted(len(problems), 'problem')} in {where}."]
    return Reply(data, "\n".join(lines), FAILED_CHECK)
