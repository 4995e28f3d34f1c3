"""The `uninstall` command."""

from pathlib import Path

from engram.app.link.states import Linked
from engram.app.uninstall import Uninstalled, plan_uninstall, uninstall
from engram.cli.base import Reply, command, invocation
from engram.cli.link import change_lines, shown_path
from engram.cli.options import dry_run_option
from engram.stores.session import Session, open_session
from engram.stores.views import without_keeping
from engram.text import counted, did


# The usual session would first upgrade the hooks that are about to go.
@command("uninstall", "engram uninstall --dry-run", "engram uninstall", needs_session=False)
@dry_run_option
def uninstall_command(dry_run: bool) -> Reply:
    """Take Engram out of this clone. Memories stay.

    It unlinks every agent in each worktree, and removes the git hooks, the merge driver and the caches. It keeps the
    store, a private store and the proposals that wait, and says where they are. It commits nothing.
    """
    with without_keeping():  # or looking would make a cache to remove
        session = open_session(Path.cwd(), invocation().profile)
        if dry_run:
            done = plan_uninstall(session)
        else:
            done = uninstall(session)
    data = {
        "changes": [change._asdict() for change in done.changes],
        "hooks": done.hooks,
        "caches": done.caches,
        "kept": [kept._asdict() for kept in done.kept],
        "steps": done.steps,
        "dry_run": dry_run,
    }
    lines = _removal_lines(session, done, dry_run) or ["Nothing of Engram's is installed here."]
    for what, path in done.kept:
        lines.append(f"{did('Kept', 'keep', dry_run)} {what}: {shown_path(session, path)}")
    lines += [f"Next: {step}" for step in done.steps]
    return Reply(data, "\n".join(lines))


def _removal_lines(session: Session, done: Uninstalled, dry_run: bool) -> list[str]:
    lines = change_lines(session, Linked(done.changes, done.steps))
    removed = list(done.hooks)
    if done.caches:
        removed.append(counted(len(done.caches), "cache file"))
    if removed:
        lines.append(f"{did('Removed', 'remove', dry_run)} {', '.join(removed)}.")
    if lines and dry_run:
        lines.append("Dry run: nothing was written.")
    return lines
