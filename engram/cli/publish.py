"""The command `publish`."""

from dataclasses import asdict

from engram.app.publish.push import Published, publish
from engram.app.sync.remote import UNATTENDED_SECONDS
from engram.cli.base import Reply, at_terminal, command
from engram.cli.options import dry_run_option
from engram.stores.session import Session
from engram.text import did, first_few


@command("publish", "engram publish", "engram publish --dry-run")
@dry_run_option
def publish_command(session: Session, dry_run: bool) -> Reply:
    """Push the memory branch, for a pull request.

    With `commit.branch` set, approvals are committed to that branch. This pushes what stands there, on top of the
    remote's default branch, to a branch that is yours alone. Your current branch and files do not move.
    """
    timeout = None if at_terminal() else UNATTENDED_SECONDS
    done = publish(session, timeout, dry_run)
    data = asdict(done)
    notices = data.pop("notices")
    return Reply(data, "\n".join(_lines(done, dry_run)), notices=notices)


def _lines(done: Published, dry_run: bool) -> list[str]:
    if done.pushed:
        lines = [f"{did('Pushed', 'push', dry_run)} {done.branch} to {done.remote}."]
    elif done.is_open:
        lines = [f"Nothing new to publish: {done.remote} has all of {done.branch}."]
    else:
        return [f"Nothing to publish: no approval waits to be merged into {done.base}."]
    if not done.is_open:
        return [*lines, "Nothing on it is left to merge, so its pull request can be closed."]
    if done.memories:
        lines.append(f"Waiting to be merged into {done.base}: {first_few(done.memories)}")
    lines.append(f"Open a pull request from {done.branch} into {done.base}, unless one is open already.")
    if done.url:
        lines.append(f"  {done.url}")
    return lines
