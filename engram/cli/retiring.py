"""archive and restore."""

import click

from engram.app import approving
from engram.app.restoring import forget_stranded, restorations
from engram.cli.asking import decider, outcomes_reply
from engram.cli.base import Reply, command
from engram.cli.options import dry_run_option, flag, force_option, scope_option
from engram.errors import UsageError
from engram.stores.session import Session


@command("archive", 'engram archive --reason "We moved to npm." use-pnpm')
@click.argument("references", nargs=-1, required=True, metavar="ID_OR_FILE...")
@click.option("--reason", required=True, help="Why it no longer holds.")
@force_option
@scope_option
@dry_run_option
def archive(
    session: Session, references: tuple[str, ...], reason: str, accept_all: bool, scope: str | None, dry_run: bool
) -> Reply:
    """Retire a memory, keeping its text and the reason."""
    if not reason.strip():
        raise UsageError("--reason is empty. Say why the memory no longer holds.")
    unique = list(dict.fromkeys(references))
    return outcomes_reply(approving.archive(session, unique, reason, decider(accept_all, dry_run), scope))


@command("restore", "engram restore use-pnpm", "engram restore")
@click.argument("references", nargs=-1, metavar="[ID]...")
@flag("--forget", help="Stop listing them as lost, and restore nothing.")
@force_option
@scope_option
@dry_run_option
def restore(
    session: Session, references: tuple[str, ...], forget: bool, accept_all: bool, scope: str | None, dry_run: bool
) -> Reply:
    """Bring back an archived or lost memory.

    With no id, it offers every approval made in this clone that no branch holds, as after a reset.
    """
    if forget:
        names = forget_stranded(session, list(references), scope, dry_run)
        return Reply(
            {"forgotten": names}, f"{'Would forget' if dry_run else 'Forgot'} {', '.join(names) or 'nothing'}."
        )
    decide = decider(accept_all, dry_run)
    outcomes = [
        outcome
        for store, requests in restorations(session, list(references), scope).items()
        for outcome in approving.propose(session, [store], list(requests), decide)
    ]
    return outcomes_reply(outcomes, "Every approval is on a branch. To restore an archived memory, give its id.")
