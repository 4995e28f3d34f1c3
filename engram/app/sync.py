"""`sync`: fetch, merge, verify and push the active profile's one branch.

Most runs find nothing to do, so what merges and what verifies is imported where it is used.
"""

from collections.abc import Sequence
from typing import NamedTuple

from engram.errors import CannotCommit, CheckFailed, EngramError
from engram.git import network
from engram.git.branches import count_commits, steps_in
from engram.git.network import Remote
from engram.git.objects import EMPTY_TREE
from engram.memory.model import is_memory_path, original_path
from engram.stores.layers import is_record
from engram.stores.scaffold import scaffold_texts
from engram.stores.session import Session
from engram.stores.store import CONFIG_FILE, Store
from engram.text import did

UNATTENDED_SECONDS = 60

_NEVER_PUSHED = ("credential", "invisible", "invalid")
_MOST_NAMED = 5
# The TypeScript engram committed these too. They count as a store's only in a commit with its index or hashes.
_TYPESCRIPT_SIGNS = ("memory.hashes.json", "memory.index.json")
_TYPESCRIPT_FILES = ("memory.", "README.md", "changelog.md", "agent-hook-cache.json", "policy-audit.jsonl")
_TYPESCRIPT_FOLDERS = ("inbox/", "traces/", "review/")
_TYPESCRIPT_BACKUP = ".pre-v3.bak"
_RESUME = ["sync"]


class Synced(NamedTuple):
    remote: str
    pulled: bool
    pushed: bool
    remarks: Sequence[str] = ()
    notices: Sequence[str] = ()


def remote_of(session: Session, timeout: float | None = None) -> Remote | None:
    store = session.store("global")
    name = session.settings.text("global_git.remote")
    url = session.settings.text("global_git.remote_url")
    configured = store.repo.config(f"remote.{name}.url") if store.exists else None
    if not url and not configured:
        return None
    if url and configured and url != configured:
        name = f"engram-{name}"  # that remote is somewhere else, and its tracking branches are not ours to move
    branch = session.settings.text("global_git.branch")
    if session.profile and session.profile.branch:
        branch = session.profile.branch
    return Remote(name, url or name, branch, timeout)


def sync_state(session: Session) -> dict[str, object] | None:
    """As of the last sync; it does not touch the network."""
    store = session.global_store
    remote = remote_of(session) if store else None
    if not store or not remote:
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
    pulled = pushed = False
    remarks = []
    for _ in network.attempts(remote):
        theirs = network.fetch(store.repo, remote)
        store = store.refreshed()  # an approval may have been made while we waited for the remote
        _refuse_other_work(store, theirs)
        if theirs and not _holds(store, store.head, theirs):
            remarks += _pull(session, store, theirs, dry_run)
            if dry_run:  # it is the merge that would be verified, and that is not made yet
                return Synced(remote.shown, pulled=True, pushed=not _holds(store, theirs, store.head))
            pulled = True
            store = store.refreshed()
        if not store.head or store.head == theirs:
            break
        refuse_unsound(session, store, theirs)
        pushed = dry_run or network.push(store.repo, remote, store.head)
        if pushed:
            break
    if not pulled:
        return Synced(remote.shown, pulled, pushed)
    from engram.app.reindex import refresh_derived

    return Synced(remote.shown, pulled, pushed, remarks, refresh_derived(session))


def sync_lines(done: Synced, dry_run: bool = False) -> list[str]:
    lines = []
    if done.pulled:
        lines.append(f"{did('Pulled', 'pull', dry_run)} from {done.remote}.")
    if done.pushed:
        lines.append(f"{did('Pushed', 'push', dry_run)} to {done.remote}.")
    if not lines:
        lines.append(f"Already in step with {done.remote}.")
    return [*lines, *done.remarks]


def _holds(store: Store, tip: str | None, commit: str | None) -> bool:
    """Whether a branch has a commit. None stands for a branch that has not been started."""
    if not commit or commit == tip:
        return True
    return tip is not None and store.repo.is_ancestor(commit, tip)


def _pull(session: Session, store: Store, theirs: str, dry_run: bool) -> list[str]:
    """Takes in the remote's commit, and says what has arrived. A dry run fails where the real one would."""
    from engram.approval.commit import commit_changes, move, writing
    from engram.unmerged import changes_from, forget, stopped_merge

    with writing(store) as now:
        is_fast_forward = _holds(now, theirs, now.head)
        operation = now.repo.unfinished_operation()
        if is_fast_forward and operation:
            raise CannotCommit(f"a {operation} is in progress in {store.root}; finish or abort it")
        changes = [] if is_fast_forward else changes_from(now, theirs, _RESUME, dry_run)
        if dry_run:
            return []
        if not _holds(now, now.head, theirs):  # another sync here may have been quicker
            if is_fast_forward:
                move(now, theirs, now.head or EMPTY_TREE, {}, {})
            else:
                subject = session.global_settings.commit_subject("merge the remote store")
                commit_changes(now, changes, f"{subject}\n\nEngram-Approval: sync\n", merged=theirs)
        if stopped_merge(now) == _RESUME:
            forget(now)
    from engram.app.arrivals import report_arrivals

    other_side = None if is_fast_forward else theirs
    return report_arrivals(session, store.refreshed(), store.head, other_side)


def refuse_unsound(session: Session, store: Store, theirs: str | None) -> None:
    from engram.git.changes import Span
    from engram.quality.verify import introduced_problems

    problems = introduced_problems(session, store, Span([theirs or EMPTY_TREE], store.head))
    serious = [str(problem) for problem in problems if problem.kind in _NEVER_PUSHED]
    if serious:
        raise CheckFailed("\n".join(["nothing was pushed. Correct these in the commits that add them:", *serious]))


def _refuse_other_work(store: Store, theirs: str | None) -> None:
    """A push sends every commit that the remote lacks, so a file that was deleted again counts too."""
    if not store.head or store.head == theirs:
        return
    walk = [store.head, f"^{theirs}"] if theirs else [store.head]
    paths_by_commit: dict[str, list[str]] = {}
    for path, step in steps_in(store.repo, walk, "", "-c"):  # of a merge, what differs from every parent
        paths_by_commit.setdefault(step.commit, []).append(path)
    lines = []
    for commit, paths in paths_by_commit.items():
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
