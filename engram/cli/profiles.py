"""The commands for profiles, `sync` and `publish`. Those that need the gate import it, since `sync` seldom does."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from engram.app.profiles import (
    create_profile,
    drop_workspace,
    list_profiles,
    list_workspaces,
    make_default_profile,
    pin_profile,
    profile_in_use,
    remove_profile,
    why_in_use,
)
from engram.app.sync import UNATTENDED_SECONDS, sync, sync_lines, sync_state
from engram.cli.base import Reply, at_terminal, command, command_group
from engram.cli.options import accept_all_option, choice, dry_run_option, flag, one_of, save_scope_option
from engram.stores.session import Session
from engram.text import did, first_few

if TYPE_CHECKING:
    from engram.app.publish import Published


@command("status", "engram profile status")
def profile_status_command(session: Session) -> Reply:
    """Show which profile applies here, and why."""
    name = profile_in_use(session)
    why = why_in_use(session)
    store = session.global_store
    state = sync_state(session)
    if store:
        lines = [f"profile: {name} ({why})", f"  {store.root}"]
    else:
        lines = ["profile: none"]
    lines.append(f"workspace memory: {'on' if session.workspace else 'off'}")
    if state:
        lines.append(f"sync: {state['remote']}, {state['unpushed']} not pushed")
    else:
        lines.append("sync: no remote")
    data = {
        "profile": name,
        "chosen_by": why,
        "path": store and store.root,
        "workspace": bool(session.workspace),
        "sync": state,
    }
    return Reply(data, "\n".join(lines))


@command("list", "engram profile list")
def profile_list_command(session: Session) -> Reply:
    """List the profiles of this machine."""
    profiles = list_profiles(session)
    lines = []
    for one in profiles:
        mark = "*" if one["in_use"] else " "
        line = f"{mark} {one['name']:16} {one['path']}"
        if one["branch"]:
            line += f" (branch {one['branch']})"
        lines.append(line)
    return Reply({"profiles": profiles}, "\n".join(lines))


@command("create", "engram profile create personal --global-path ~/Documents/engram-personal --use")
@click.argument("name")
@click.option("--global-path", metavar="FOLDER", help="Give it a repository of its own, rather than a branch.")
@flag("--use", help="Make it your default.")
@flag("--workspace", "pin", help="Pin this clone to it.")
@save_scope_option
@dry_run_option
def profile_create_command(
    session: Session, name: str, global_path: str | None, use: bool, pin: bool, scope: str | None, dry_run: bool
) -> Reply:
    """Make a profile: global memory that is kept apart."""
    if pin:
        session.store("workspace")  # fails where there is nothing to pin, before anything is made
    made = create_profile(session, name, global_path, scope, dry_run)
    data = {"name": name, "path": made.root, "branch": made.branch}
    if dry_run:
        return Reply(data, f"Would create {name} in {made.root}.")
    sentences = [f"Created {name} in {made.root}."]
    notices = []
    if pin:
        pin_profile(session, name)
        sentences.append("This clone is pinned to it.")
    if use:
        notices = make_default_profile(session.refreshed(), name)
        sentences.append("It is your default.")
    if not pin and not use:
        sentences.append(f"Switch with `engram profile use {name}`.")
    return Reply(data, " ".join(sentences), notices=notices)


@command("use", "engram profile use company --workspace")
@click.argument("name")
@flag("--workspace", "pin", help="Pin this clone to it, whatever your default is.")
@flag("--user", help="Make it your default (this is what happens with no option).")
@dry_run_option
def profile_use_command(session: Session, name: str, pin: bool, user: bool, dry_run: bool) -> Reply:
    """Switch profile. `default` is the plain global store."""
    one_of(workspace=pin, user=user)
    data = {"profile": name, "pinned": pin}
    verb = "would be" if dry_run else "is now"
    if pin:
        pin_profile(session, name, dry_run)
        return Reply(data, f"This clone {verb} pinned to {name}.")
    notices = make_default_profile(session, name, dry_run)
    return Reply(data, f"Your default {verb} {name}.", notices=notices)


@command("merge", "engram profile merge personal company --dry-run")
@click.argument("source")
@click.argument("target")
@flag("--force", "-f", help="Where they differ, overwrite the target's memory.")
@dry_run_option
def profile_merge_command(session: Session, source: str, target: str, force: bool, dry_run: bool) -> Reply:
    """Merge one profile's active memories into another."""
    from engram.app.copying import merge_profiles
    from engram.cli.dialogue import outcomes_reply

    return outcomes_reply(merge_profiles(session, source, target, force, dry_run), f"{target} has all of {source}.")


@command("remove", "engram profile remove personal", needs_session=False)
@click.argument("name")
@dry_run_option
def profile_remove_command(name: str, dry_run: bool) -> Reply:
    """Forget a profile. Its memories are not deleted."""
    root = remove_profile(name, dry_run).root
    return Reply(
        {"name": name, "path": root}, f"{did('Removed', 'remove', dry_run)} {name}. Its memories stay in {root}."
    )


profile = command_group(
    "profile",
    "Keep separate sets of global memory.",
    "status",
    profile_status_command,
    profile_list_command,
    profile_create_command,
    profile_use_command,
    profile_merge_command,
    profile_remove_command,
)


@command("list", "engram workspace list")
def workspace_list_command(session: Session) -> Reply:
    """List the workspaces that Engram has seen on this machine."""
    rows = list_workspaces()
    lines = [row["path"] if row["exists"] else f"{row['path']}  (gone)" for row in rows]
    return Reply({"workspaces": rows}, "\n".join(lines) or "None yet. `engram init` adds one.")


@command("forget", "engram workspace forget ~/old-project")
@click.argument("folder", type=click.Path(path_type=Path))
@dry_run_option
def workspace_forget_command(session: Session, folder: Path, dry_run: bool) -> Reply:
    """Take a workspace off the list. Its memories are not touched."""
    path = drop_workspace(folder, dry_run)
    return Reply({"forgotten": path}, f"{did('Forgot', 'forget', dry_run)} {path}.")


workspace = command_group(
    "workspace", "List the workspaces of this machine.", "list", workspace_list_command, workspace_forget_command
)


@command("clone-memory", "engram clone-memory workspace global", "engram clone-memory global workspace --force")
@click.argument("source", type=choice("workspace", "global"))
@click.argument("target", type=choice("workspace", "global"))
@flag("--force", "-f", help="Overwrite memories that have the same id.")
@flag("--metacognize", help="Review each memory as a candidate, beside related ones.")
@accept_all_option
@dry_run_option
def clone_memory_command(
    session: Session, source: str, target: str, force: bool, metacognize: bool, accept_all: bool, dry_run: bool
) -> Reply:
    """Copy memories between the workspace and global stores."""
    from engram.app.copying import clone_as_candidates, clone_memory
    from engram.approval.decision import approved_as
    from engram.cli.dialogue import decider, outcomes_reply

    clone = clone_as_candidates if metacognize else clone_memory
    decide = decider(accept_all, dry_run) if metacognize or dry_run else approved_as("clone")
    copied = clone(session, source, target, force, decide)
    reply = outcomes_reply(copied.outcomes, "Nothing to copy.")
    text = reply.text
    if copied.skipped:
        text += f"\nSkipped {len(copied.skipped):,} that exist there; --force overwrites them."
    return reply._replace(data=reply.data | {"skipped": copied.skipped}, text=text)


@command("sync", "engram config set global_git.remote_url git@example.com:me/memory.git", "engram sync")
@dry_run_option
def sync_command(session: Session, dry_run: bool) -> Reply:
    """Fetch, merge, verify and push your global memory.

    It uses your git credentials, sends only the active profile's branch, and never forces.
    """
    timeout = None if at_terminal() else UNATTENDED_SECONDS
    done = sync(session, timeout, dry_run)
    data = {"remote": done.remote, "pulled": done.pulled, "pushed": done.pushed, "remarks": done.remarks}
    return Reply(data, "\n".join(sync_lines(done, dry_run)), notices=done.notices)


@command("publish", "engram publish", "engram publish --dry-run")
@dry_run_option
def publish_command(session: Session, dry_run: bool) -> Reply:
    """Push the memory branch, for a pull request.

    With `commit.branch` set, approvals are committed to that branch. This pushes what stands there, on top of the
    remote's default branch, to a branch that is yours alone. Your current branch and files do not move.
    """
    from engram.app.publish import publish

    timeout = None if at_terminal() else UNATTENDED_SECONDS
    done = publish(session, timeout, dry_run)
    data = dict(vars(done))
    notices = data.pop("notices")
    return Reply(data, "\n".join(_lines(done, dry_run)), notices=notices)


def _lines(done: "Published", dry_run: bool) -> list[str]:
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
