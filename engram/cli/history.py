"""The commands `log`, `why`, `undo`, `archive` and `restore`."""

import click

from engram.app.archive import archive, forget_lost, restorations
from engram.app.history import SHALLOW, Approval, log, undoing, why
from engram.app.save import propose, propose_by_store
from engram.cli.base import Reply, command
from engram.cli.dialogue import decider, outcomes_reply
from engram.cli.options import dry_run_option, flag, force_option, scope_option
from engram.index.library import Library
from engram.stores.session import Session


def _who(approval: Approval) -> str:
    how = approval.method
    if how == "unknown":
        how = "method unknown: a plain git commit, a squash or an amend"
    commit = click.style(approval.commit[:8], fg="yellow")
    if how == SHALLOW:
        return f"{commit} {approval.date[:10]} or earlier (the clone is shallow: `git fetch --unshallow` tells who)"
    return f"{commit} {approval.date[:10]} {approval.author} <{approval.email}> ({how}; {approval.signature})"


@command("log", "engram log", "engram log use-pnpm")
@click.argument("reference", required=False, metavar="[ID]")
@click.option(
    "--limit", "-n", type=click.IntRange(1), default=20, show_default=True, metavar="N", help="The most commits."
)
@scope_option
def log_command(session: Session, reference: str | None, limit: int, scope: str | None) -> Reply:
    """List approvals, of every memory or of one."""
    approvals = log(session, reference, scope, limit)
    lines = []
    for approval in approvals:
        mark = " [global]" if approval.scope == "global" else ""
        lines += [_who(approval), f"  {approval.subject}{mark}"]
    entries = [approval._asdict() for approval in approvals]
    return Reply({"entries": entries}, "\n".join(lines) or "Nothing has been approved yet.")


@command("why", "engram why use-pnpm")
@click.argument("reference", metavar="ID")
@scope_option
def why_command(session: Session, reference: str, scope: str | None) -> Reply:
    """Show who approved each statement, when and how."""
    entry = Library(session, session.layers(scope)).require(reference)
    lines = [click.style(entry.memory.title, bold=True)]
    statements = []
    for statement, approval in why(entry):
        lines += [f"- {statement}", f"  {_who(approval)}"]
        statements.append({"statement": statement, **approval._asdict()})
    return Reply({"id": entry.memory.id, "statements": statements}, "\n".join(lines))


@command("undo", "engram undo", "engram undo use-pnpm", "engram undo 3fa85f64")
@click.argument("target", required=False, metavar="[ID_OR_COMMIT]")
@force_option
@scope_option
@dry_run_option
def undo_command(session: Session, target: str | None, accept_all: bool, scope: str | None, dry_run: bool) -> Reply:
    """Reverse an approval with a new commit.

    It takes the last approval, a commit, or the last change to one memory alone. It leaves your other files
    alone, except those that `take-control --move` changed.
    """
    store, request = undoing(session, target, scope)
    return outcomes_reply(propose(session, [store], [request], decider(accept_all, dry_run)))


@command("archive", 'engram archive --reason "We moved to npm." use-pnpm')
@click.argument("references", nargs=-1, required=True, metavar="ID_OR_FILE...")
@click.option("--reason", required=True, help="Why it no longer holds.")
@force_option
@scope_option
@dry_run_option
def archive_command(
    session: Session, references: tuple[str, ...], reason: str, accept_all: bool, scope: str | None, dry_run: bool
) -> Reply:
    """Retire a memory, keeping its text and the reason."""
    return outcomes_reply(archive(session, list(references), reason, decider(accept_all, dry_run), scope))


@command("restore", "engram restore use-pnpm", "engram restore")
@click.argument("references", nargs=-1, metavar="[ID_OR_FILE]...")
@flag("--forget", help="Stop listing them as lost, and restore nothing.")
@force_option
@scope_option
@dry_run_option
def restore_command(
    session: Session, references: tuple[str, ...], forget: bool, accept_all: bool, scope: str | None, dry_run: bool
) -> Reply:
    """Bring back an archived or lost memory.

    An id brings back the copy that was archived last, and a path that very file. With no id, it offers every
    approval made in this clone that no branch holds, as after a reset.
    """
    if forget:
        names = forget_lost(session, list(references), scope, dry_run)
        verb = "Would forget" if dry_run else "Forgot"
        return Reply({"forgotten": names}, f"{verb} {', '.join(names) or 'nothing'}.")
    by_store = restorations(session, list(references), scope)
    outcomes = propose_by_store(session, by_store, decider(accept_all, dry_run))
    return outcomes_reply(outcomes, "Every approval is on a branch. To restore an archived memory, give its id.")
