"""log, why and undo."""

import click

from engram.app import approving, history
from engram.app.history import Approval
from engram.cli.asking import decider, outcomes_reply
from engram.cli.base import Reply, command
from engram.cli.options import dry_run_option, force_option, scope_option
from engram.routing.library import Library
from engram.stores.session import Session


def _who(approval: Approval) -> str:
    how = (
        "method unknown: a plain git commit, a squash or an amend" if approval.method == "unknown" else approval.method
    )
    commit = click.style(approval.commit[:8], fg="yellow")
    return f"{commit} {approval.date[:10]} {approval.author} <{approval.email}> ({how}; {approval.signature})"


@command("log", "engram log", "engram log use-pnpm")
@click.argument("reference", required=False, metavar="[ID]")
@click.option(
    "--limit", "-n", type=click.IntRange(1), default=20, show_default=True, metavar="N", help="The most commits."
)
@scope_option
def log(session: Session, reference: str | None, limit: int, scope: str | None) -> Reply:
    """List approvals, of every memory or of one."""
    approvals = history.log(session, reference, scope, limit)
    lines = [f"{_who(one)}\n  {one.subject}{' [global]' if one.scope == 'global' else ''}" for one in approvals]
    return Reply(
        {"entries": [one._asdict() for one in approvals]}, "\n".join(lines) or "Nothing has been approved yet."
    )


@command("why", "engram why use-pnpm")
@click.argument("reference", metavar="ID")
@scope_option
def why(session: Session, reference: str, scope: str | None) -> Reply:
    """Show who approved each statement, when and how."""
    entry = Library(session, session.stores_in(scope)).require(reference)
    found = history.why(entry)
    lines = [
        click.style(entry.memory.title, bold=True),
        *(f"- {one.statement}\n  {_who(one.approval)}" for one in found),
    ]
    statements = [{"statement": one.statement, **one.approval._asdict()} for one in found]
    return Reply({"id": entry.memory.id, "statements": statements}, "\n".join(lines))


@command("undo", "engram undo", "engram undo use-pnpm", "engram undo 3fa85f64")
@click.argument("target", required=False, metavar="[ID_OR_COMMIT]")
@force_option
@scope_option
@dry_run_option
def undo(session: Session, target: str | None, accept_all: bool, scope: str | None, dry_run: bool) -> Reply:
    """Reverse an approval with a new commit.

    It takes the last approval, a memory's last change, or a commit. Only store paths are reversed.
    """
    store, request = history.undoing(session, target, scope)
    return outcomes_reply(approving.propose(session, [store], [request], decider(accept_all, dry_run)))
