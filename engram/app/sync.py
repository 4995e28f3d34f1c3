"""`sync`: fetch, merge, verify and push the active profile's one branch."""

import random
import time
from dataclasses import dataclass, field

from engram.app.arrivals import report_arrivals
from engram.app.reindex import refresh_derived
from engram.approval.commit import commit_changes, move, writing
from engram.approval.requests import Change
from engram.conflicts.unmerged import copy_made_on_removal, forget, is_copy_of, merged_changes, stopped_merge
from engram.errors import CannotCommit, CheckFailed, EngramError
from engram.git import network
from engram.git.branches import count_commits
from engram.git.changes import Span, paths_by_commit
from engram.git.network import Remote
from engram.git.objects import EMPTY_TREE
from engram.memory.model import is_memory_path, original_path
from engram.merge.files import after_edit_against_archive
from engram.merge.parts import Versions, sides_disagree
from engram.quality.verify import introduced_problems
from engram.stores.layers import is_record
from engram.stores.scaffold import scaffold_texts
from engram.stores.session import Session
from engram.stores.store import CONFIG_FILE, Store
from engram.text import did

UNATTENDED_SECONDS = 60

_ATTEMPTS = 8
_NEVER_PUSHED = ("credential", "invisible", "invalid")

_MOST_NAMED = 5
# The TypeScript engram committed these too. They count as a store's only in a commit with its index or hashes.
_TYPESCRIPT_SIGNS = ("memory.hashes.json", "memory.index.json")
_TYPESCRIPT_FILES = ("memory.", "README.md", "changelog.md", "agent-hook-cache.json", "policy-audit.jsonl")
_TYPESCRIPT_FOLDERS = ("inbox/", "traces/", "review/")
_TYPESCRIPT_BACKUP = ".pre-v3.bak"
_RESUME = ["sync"]


@dataclass
class Synced:
    remote: str
    pulled: bool = False
    pushed: bool = False
    remarks: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


def remote_of(session: Session, timeout: float | None = None) -> Remote | None:
    store = session.store("global")
    name = session.settings.text("global_git.remote")
    url = session.settings.text("global_git.remote_url")
    configured = _configured_url(store, name)
    if not url and not configured:
        return None
    if url and configured and url != configured:
        name = f"engram-{name}"  # that remote is somewhere else, and its tracking branches are not ours to move
    branch = session.settings.text("global_git.branch")
    if session.profile and session.profile.branch:
        branch = session.profile.branch
    return Remote(name, url or name, branch, timeout)


def _configured_url(store: Store, name: str) -> str | None:
    if not store.exists:
        return None
    return store.repo.config(f"remote.{name}.url")


def sync_state(session: Session) -> dict[str, object] | None:
    """As of the last sync; it does not touch the network."""
    store = session.global_store
    if not store:
        return None
    remote = remote_of(session)
    if not remote:
        return None
    unpushed = 0
    if store.head:
        unpushed = count_commits(store.repo, store.head, network.last_seen(store.repo, remote))
    return {"remote": remote.shown, "unpushed": unpushed, "automatic": session.settings.flag("global_git.enabled")}


def sync(session: Session, timeout: float | None, dry_run: bool = False) -> Synced:
    """A timeout also means that nobody is there to answer a prompt."""
    remote = remote_of(session, timeout)
    if not remote:
        raise EngramError("this profile has no remote. Set one with `engram config set global_git.remote_url <url>`.")
    store = session.store("global").created()
    theirs = network.fetch(store.repo, remote)
    store = store.refreshed()  # an approval may have been made while we waited for the remote
    if theirs == store.head:
        return Synced(remote.shown)

    if dry_run:
        return preview(session, store, remote, theirs)
    return exchange(session, store, remote, theirs)


def sync_lines(done: Synced, dry_run: bool = False) -> list[str]:
    lines = []
    if done.pulled:
        lines.append(f"{did('Pulled', 'pull', dry_run)} from {done.remote}.")
    if done.pushed:
        lines.append(f"{did('Pushed', 'push', dry_run)} to {done.remote}.")
    if not lines:
        lines.append(f"Already in step with {done.remote}.")
    return lines + done.remarks


def exchange(session: Session, store: Store, remote: Remote, theirs: str | None) -> Synced:
    """`theirs` is the remote's commit, just fetched, and `store` has been read since."""
    done = _merge_and_push(session, store, remote, theirs)
    if done.pulled:
        done.notices = refresh_derived(session)
    return done


def _merge_and_push(session: Session, store: Store, remote: Remote, theirs: str | None) -> Synced:
    """Another machine may push between our fetch and our push. Then we start again, after a growing pause."""
    done = Synced(remote.shown)
    for attempt in range(_ATTEMPTS):
        refuse_other_work(store, theirs)
        if theirs and _lacks(store, theirs):
            merged = _merge_fetched(store, theirs, _merge_subject(session), dry_run=False)
            done.remarks += _arrivals(session, store, merged, theirs)
            done.pulled = True
            store = merged
        if not store.head or store.head == theirs:
            return done
        refuse_unsound(session, store, theirs)
        if network.push(store.repo, remote, store.head):
            done.pushed = True
            return done
        time.sleep(random.uniform(0, 0.1 * 2**attempt))
        theirs = network.fetch(store.repo, remote)
        store = store.refreshed()
    raise EngramError(f"{remote.shown} kept changing while we pushed. Your commits are safe; run `engram sync` again.")


def preview(session: Session, store: Store, remote: Remote, theirs: str | None) -> Synced:
    done = Synced(remote.shown)
    refuse_other_work(store, theirs)
    if theirs and _lacks(store, theirs):
        _merge_fetched(store, theirs, _merge_subject(session), dry_run=True)  # fails where the real merge would
        done.pulled = True
    if not store.head or (theirs and store.repo.is_ancestor(store.head, theirs)):
        return done
    if not done.pulled:  # otherwise it is the merge that would be pushed, and that is not made yet
        refuse_unsound(session, store, theirs)
    done.pushed = True
    return done


def _lacks(store: Store, commit: str) -> bool:
    if not store.head:
        return True
    return commit != store.head and not store.repo.is_ancestor(commit, store.head)


def _merge_subject(session: Session) -> str:
    return session.global_settings.commit_subject("merge the remote store")


def _arrivals(session: Session, before: Store, merged: Store, theirs: str) -> list[str]:
    if merged.head == before.head:
        return []
    if merged.head == theirs:  # a fast-forward has no second side to compare
        return report_arrivals(session, merged, before.head, None)
    return report_arrivals(session, merged, before.head, theirs)


def refuse_unsound(session: Session, store: Store, theirs: str | None) -> None:
    problems = introduced_problems(session, store, Span([theirs or EMPTY_TREE], store.head))
    serious = [str(problem) for problem in problems if problem.kind in _NEVER_PUSHED]
    if serious:
        raise CheckFailed("\n".join(["nothing was pushed. Correct these in the commits that add them:", *serious]))


def refuse_other_work(store: Store, theirs: str | None) -> None:
    """A push sends every commit that the remote lacks, so a file that was deleted again counts too."""
    if not store.head or store.head == theirs:
        return
    lines = []
    for commit, paths in paths_by_commit(store.repo, store.head, theirs).items():
        others = _other_files(paths)
        if others:
            lines.append(f"  {commit[:10]} {others[0]!r}")
    if lines:
        heading = f"nothing was synced. These commits in {store.root} are not memory:"
        advice = "Push them yourself with git, or give the profile a repository of its own."
        raise CheckFailed("\n".join([heading, *lines[:_MOST_NAMED], advice]))


def _other_files(paths: list[str]) -> list[str]:
    others = [path for path in paths if not _is_store_file(path)]
    if any(sign in others for sign in _TYPESCRIPT_SIGNS):
        return [path for path in others if not path.startswith(_TYPESCRIPT_FILES + _TYPESCRIPT_FOLDERS)]
    return others


def _is_store_file(path: str) -> bool:
    if path == CONFIG_FILE or path in scaffold_texts({}) or path.endswith("/.gitkeep") or is_record(path):
        return True
    return is_memory_path(original_path(path).removesuffix(_TYPESCRIPT_BACKUP))


def _merge_fetched(store: Store, theirs: str, subject: str, dry_run: bool = False) -> Store:
    """The store afterwards. Two machines that began apart have no ancestor, and keep both sets."""
    with writing(store) as now:
        if not now.head:
            _fast_forward(now, theirs, dry_run)
        elif not now.repo.is_ancestor(theirs, now.head):
            if now.repo.is_ancestor(now.head, theirs):
                _fast_forward(now, theirs, dry_run)
            else:
                _commit_merge(now, theirs, subject, dry_run)
        if not dry_run and stopped_merge(now) == _RESUME:
            forget(now)
    return store.refreshed()


def _fast_forward(store: Store, theirs: str, dry_run: bool) -> None:
    operation = store.repo.unfinished_operation()
    if operation:
        raise CannotCommit(f"a {operation} is in progress in {store.root}; finish or abort it")
    if not dry_run:
        move(store, theirs, store.head or EMPTY_TREE, {}, {})


def _commit_merge(store: Store, theirs: str, subject: str, dry_run: bool) -> None:
    files = _three_sides(store, theirs)
    changes = merged_changes(store, files, _RESUME, dry_run)
    changes = _with_archives_settled(store, files, changes)
    if not dry_run:
        commit_changes(store, changes, f"{subject}\n\nEngram-Approval: sync\n", merged=theirs)


def _three_sides(store: Store, theirs: str) -> dict[str, Versions]:
    """Each file that the other side changed."""
    objects = store.objects()
    base = store.repo.merge_base(store.head or "", theirs)
    files = {}
    for path, old, new in objects.diff(base, theirs):
        if new is None or new.is_regular:
            ours = objects.file(store.tree, path)
            texts = [objects.text(file.blob, path) if file else None for file in (old, ours, new)]
            files[path] = Versions(*texts)
    return files


def _with_archives_settled(store: Store, files: dict[str, Versions], changes: list[Change]) -> list[Change]:
    """Where one side edited what the other archived, only one of the two files stays."""
    by_path = {change.path: change for change in changes}
    for path, sides in files.items():
        if not _is_edit_against_removal(sides):
            continue
        for twin, archived in _archive_copies(store, path, sides, changes).items():
            kept = sides.ours
            if path in by_path:
                kept = by_path[path].after
            active_text, archived_text = after_edit_against_archive(sides, kept, archived)
            by_path[path] = Change(path, store.committed_text(path), active_text)
            by_path[twin] = Change(twin, store.committed_text(twin), archived_text)
    return [change for change in by_path.values() if change.before != change.after]


def _is_edit_against_removal(sides: Versions) -> bool:
    return bool(sides.base) and None in (sides.ours, sides.theirs) and sides_disagree(*sides)


def _archive_copies(store: Store, path: str, sides: Versions, changes: list[Change]) -> dict[str, str]:
    """The archive copies of a file, by path: theirs arrive among the changes, and ours is committed."""
    if sides.ours:
        files = {change.path: change.after for change in changes if change.before is None}
    else:
        copy = copy_made_on_removal(store, path)
        files = {copy: store.committed_text(copy)} if copy else {}
    return {twin: text for twin, text in files.items() if text and is_copy_of(path, twin)}
