"""`uninstall`: taking Engram out of a clone and all its worktrees. Whatever could not be made again is kept."""

from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from engram.app.git_hooks import hook_states, leave_framework, plan_leaving_framework, uninstall_hooks
from engram.app.link import is_home, unlink
from engram.app.live_context import without_exclusion
from engram.approval.commit import recover
from engram.errors import EngramError, UsageError
from engram.git.discovery import worktree_roots
from engram.git.repo import Repo
from engram.hosts.host import HOSTS
from engram.hosts.installer import Draft, LinkChange, changes_of
from engram.sources.moved import files_with_a_note
from engram.stores.memory_branch import branch_notes
from engram.stores.profiles import config_dir, forget_workspace
from engram.stores.session import Session, open_session
from engram.text import first_few

# What is not listed here stays, so a file of a later version cannot be lost.
_CACHES = (
    *("*.sqlite", "*.sqlite-*", "*.vectors", "*.keys", "*.progress", "*.started", "*.lock", "*-view.json", ".*.tmp"),
    *("graph.json", "filters", "shared-settings", "told-proposals", "version", "set-up"),
)
_CACHE_FOLDER = "other-branches"
_RECORDS = {
    "queue": "proposals that wait for review",
    "approvals.jsonl": "the record of approvals",
    "rejected": "edits that were rejected",
    "rejected-proposals": "the list of rejected proposals",
    "learnt-lessons": "the list of lessons that were proposed",
    "settings.json": "this clone's settings",
    "memory-branches.json": "the record of approvals on the memory branch",
    "merge.json": "conflicts that wait for a decision",
    "synced": "the record of syncs",
}


class Kept(NamedTuple):
    what: str
    path: Path


class Uninstalled(NamedTuple):
    changes: list[LinkChange]
    hooks: list[str]
    """Their names, and "the merge driver"."""
    caches: list[Path]
    kept: list[Kept]
    steps: list[str]
    """What is left for the user to do."""


def plan_uninstall(session: Session) -> Uninstalled:
    """Raises if a file cannot be edited, so that `uninstall` does not stop half way."""
    if is_home(session):
        raise UsageError("this is your home folder, not a project. `engram unlink all --global` removes your links.")
    checkouts = _checkouts(session)
    changes = []
    for checkout in checkouts:
        changes += unlink(checkout, HOSTS, dry_run=True).changes
    hooks = []
    if session.project:
        leaving = [change.path for change in changes]
        changes += changes_of(without_exclusion(session.project, leaving))
        changes += changes_of(plan_leaving_framework(session.project, [one.root for one in checkouts]))
        hooks = uninstall_hooks(session.project, dry_run=True)
    changes = list(dict.fromkeys(changes))
    return Uninstalled(changes, hooks, _caches(checkouts), _kept(checkouts), list(_steps(session, changes)))


def uninstall(session: Session) -> Uninstalled:
    planned = plan_uninstall(session)
    checkouts = _checkouts(session)
    for checkout in checkouts:
        _finish_approvals(checkout)
        unlink(checkout, HOSTS)
        with suppress(EngramError):  # a damaged list of workspaces is no reason to stay
            forget_workspace(checkout.root)
    if session.project:
        uninstall_hooks(session.project)
        leave_framework(session.project, [one.root for one in checkouts])
    for cache in _caches(checkouts):
        with suppress(OSError):  # Windows refuses while a running agent's server has it open
            cache.unlink()
    for folder in _local_folders(checkouts):
        _remove_empty_folders(folder)
    left = _caches(checkouts)
    removed = [cache for cache in planned.caches if cache not in left]
    steps = list(planned.steps)
    if left:
        steps.append(f"{left[0]} is in use or protected. Close your agents, and run `engram uninstall` again.")
    return planned._replace(caches=removed, kept=_kept(checkouts), steps=steps)


def _checkouts(session: Session) -> list[Session]:
    """This one, then the clone's other worktrees: they share its hooks and settings, so they leave together."""
    checkouts = [session]
    if not session.project:
        return checkouts
    for root in worktree_roots(session.project):
        if (root / ".git").exists() and not root.samefile(session.root):
            other = open_session(root)
            if other.project and other.project.common_dir.samefile(session.project.common_dir):
                checkouts.append(other)
    return checkouts


def _finish_approvals(checkout: Session) -> None:
    """With Engram gone, nothing would mend an interrupted one, and the user's next commit could undo it."""
    for store in checkout.workspaces:
        if store.journal.exists():
            recover(store)


def _local_folders(checkouts: list[Session]) -> list[Path]:
    """Engram's folder in each git folder: the clone's, each worktree's, and a private store's."""
    git_dirs = []
    for checkout in checkouts:
        if checkout.project:
            git_dirs += [checkout.project.common_dir, checkout.project.git_dir]
        git_dirs += [store.repo.git_dir for store in checkout.workspaces]
    folders = [git_dir / "engram" for git_dir in dict.fromkeys(git_dirs)]
    return [folder for folder in folders if folder.is_dir()]


def _is_cache(path: Path) -> bool:
    return path.is_file() and any(fnmatchcase(path.name, pattern) for pattern in _CACHES)


def _caches(checkouts: list[Session]) -> list[Path]:
    files: list[Path] = []
    for folder in _local_folders(checkouts):
        files += [*folder.iterdir(), *folder.glob(f"{_CACHE_FOLDER}/*")]
    return sorted(filter(_is_cache, files))


def _remove_empty_folders(folder: Path) -> None:
    for inner in (*folder.iterdir(), folder):
        with suppress(OSError):
            inner.rmdir()


def _kept(checkouts: list[Session]) -> list[Kept]:
    kept = []
    for store in checkouts[0].workspaces:
        if store.is_private and store.exists:
            kept.append(Kept("the private store", store.root))
        elif store.root.is_dir():
            kept.append(Kept("the store", store.root))
    stores = [one.path for one in kept]
    for folder in _local_folders(checkouts):
        for path in sorted(folder.iterdir()):
            if path not in stores and _is_record(path):
                kept.append(Kept(_RECORDS.get(path.name, "a local record"), path))
    if config_dir().is_dir():
        kept.append(Kept("your global memory, settings and model", config_dir()))
    return kept


def _is_record(path: Path) -> bool:
    if path.is_dir():
        return path.name != _CACHE_FOLDER and any(path.iterdir())
    return not _is_cache(path)


def _steps(session: Session, changes: list[LinkChange]) -> Iterator[str]:
    if moved := files_with_a_note(session):
        yield f"Guidance was moved out of {first_few(moved, 3)}. `engram export --sources` writes it back."
    if session.project:
        yield from _project_steps(session.project, changes)
    if Draft(None).linked_hosts():
        yield "Your global links still serve this project; `engram unlink all --global` removes them."


def _project_steps(project: Repo, changes: list[LinkChange]) -> Iterator[str]:
    inside = [change.path for change in changes if change.path.is_relative_to(project.work_tree)]
    if any(project.is_tracked(path) for path in inside):
        yield "Git tracks some of these files. Commit the changes only if your whole team is leaving."
    for branch in branch_notes(project):
        yield f"Memories that were approved onto the branch {branch} stay there; merge it to keep them in view."
    for hook in hook_states(project):
        if hook.state == "called" and f"git-hook {hook.name}".encode() in hook.path.read_bytes():
            yield f"{hook.path} is your own, and calls `engram git-hook`. Delete that line."
