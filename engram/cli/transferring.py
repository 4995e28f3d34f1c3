"""sync and clone-memory."""

from dataclasses import asdict

import click

from engram.app import syncing
from engram.cli.base import Reply, at_terminal, command
from engram.cli.options import accept_all_option, choice, dry_run_option, flag
from engram.stores.session import Session


@command("sync", "engram config set global_git.remote_url git@example.com:me/memory.git", "engram sync")
@dry_run_option
def sync(session: Session, dry_run: bool) -> Reply:
    """Fetch, merge, verify and push your global memory.

    It uses your git credentials, sends only the active profile's branch, and never forces.
    """
    done = syncing.sync(session, None if at_terminal() else syncing.UNATTENDED_SECONDS, dry_run)
    if done.pulled and not dry_run:
        from engram.app.approving import refresh_derived

        refresh_derived(session)
    words = ("Would pull from", "Would push to") if dry_run else ("Pulled from", "Pushed to")
    steps = [step for step, happened in zip(words, (done.pulled, done.pushed), strict=True) if happened]
    lines = [f"{step} {done.remote}." for step in steps or ["Already in step with"]]
    return Reply(asdict(done), "\n".join([*lines, *done.remarks]))


@command("clone-memory", "engram clone-memory workspace global", "engram clone-memory global workspace --force")
@click.argument("source", type=choice("workspace", "global"))
@click.argument("target", type=choice("workspace", "global"))
@flag("--force", "-f", help="Overwrite memories that have the same id.")
@flag("--metacognize", help="Review each memory as a candidate, beside related ones.")
@accept_all_option
@dry_run_option
def clone_memory(
    session: Session, source: str, target: str, force: bool, metacognize: bool, accept_all: bool, dry_run: bool
) -> Reply:
    """Copy memories between the workspace and global stores."""
    from engram.app import copying
    from engram.approval.decision import approved_as
    from engram.cli.asking import decider, outcomes_reply

    decide = decider(accept_all, dry_run) if metacognize or dry_run else approved_as("clone")
    outcomes, skipped = copying.clone_memory(session, source, target, force, decide, metacognize)
    reply = outcomes_reply(outcomes, "Nothing to copy.")
    note = f"\nSkipped {len(skipped):,} that exist there; --force overwrites them." if skipped else ""
    return reply._replace(data=reply.data | {"skipped": skipped}, text=reply.text + note)
