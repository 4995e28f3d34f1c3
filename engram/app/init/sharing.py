"""`init --shared`: turning a private workspace into one that the project tracks."""

import time
from pathlib import Path

from engram.app.save import propose
from engram.approval.decision import Decider, Decision
from engram.approval.gate import Outcome
from engram.approval.plan import Plan
from engram.approval.queue import enqueue, queued
from engram.approval.requests import Change, Request, Rewrite
from engram.approval.transaction import writing
from engram.errors import EngramError, UsageError
from engram.git.repo import Repo
from engram.memory.archive import original_path
from engram.memory.model import is_memory_path
from engram.memory.parse import memory_id_in
from engram.merge.files import merge_file
from engram.stores.scaffold import scaffold_texts
from engram.stores.session import Session, private_root
from engram.stores.store import WORKSPACE_PREFIX, Store, own_store, project_store

FUTURE_IGNORE = b"/.engram/\n/.gitignore\n"
"""What `.agents/.gitignore` holds to keep a private store out of a repository that is made later."""


def share(session: Session, decide: Decider, dry_run: bool) -> list[Outcome]:
    """Proposes every file of the private store. Once all are committed, that store is put aside."""
    project = session.require_project()
    private = session.workspace
    if not private or not private.is_private or not private.exists:
        return []
    tracked = project_store(project.work_tree)
    assert tracked
    _refuse_obstacles(project, private)
    requests = _requests(private, tracked)

    def decide_and_make_room(plans: list[Plan]) -> Decision:
        decision = decide(plans)
        if decision.is_skip:
            return Decision("cancel")
        if decision.verdict == "wait":  # queued, it would be approved later with nobody to put the store aside
            return Decision("preview")
        if decision.verdict == "approve":
            _make_room(project, private)
        return decision

    # Planned as it will be afterwards, when the private store is no longer read.
    afterwards = session._replace(workspaces=(tracked,))
    outcomes = propose(afterwards, [tracked], requests, decide_and_make_room)
    outcome = outcomes[-1]
    if outcome.status == "saved" or (outcome.status == "unchanged" and not dry_run):
        _make_room(project, private)
        outcome.notices.append(_put_aside(project, tracked.refreshed()))
    return outcomes


def _refuse_obstacles(project: Repo, private: Store) -> None:
    if project.sha256:
        raise UsageError("memory cannot be shared here: this repository uses SHA-256, which Engram cannot read.")
    if (project.work_tree / ".agents").is_symlink() or (project.work_tree / WORKSPACE_PREFIX).is_symlink():
        raise UsageError(f"{WORKSPACE_PREFIX} is behind a symbolic link. Replace that with a folder first.")
    if _is_attached(project, private):
        raise UsageError(
            f"{WORKSPACE_PREFIX} is a submodule or a worktree, which moving would break. Share it by pushing it. Or "
            "copy its memory files, remove it with git, run `engram init`, and put the copies in the new store."
        )
    rule = project.ignore_rule(f"{WORKSPACE_PREFIX}rules/any.md")
    if rule and not (rule.startswith(".agents/.gitignore:") and _has_own_ignore_file(project)):
        raise UsageError(f"git ignores {WORKSPACE_PREFIX} (rule {rule}). Remove that line, then run this again.")
    if private.edited_paths():
        raise EngramError("hand edits of private memory wait for approval. Run `engram review` first.")


def _is_attached(project: Repo, private: Store) -> bool:
    """Whether git has noted elsewhere where the store's repository lies."""
    folder = WORKSPACE_PREFIX.rstrip("/")
    return (private.root / ".git").is_file() or folder in project.tracked_files(folder)


def _ignore_file(project: Repo) -> Path:
    return project.work_tree / ".agents" / ".gitignore"


def _has_own_ignore_file(project: Repo) -> bool:
    return _ignore_file(project).is_file() and _ignore_file(project).read_bytes() == FUTURE_IGNORE


def _requests(private: Store, tracked: Store) -> list[Request]:
    """One for each memory, archived or not, so that a person can pick; and one for the store's other files."""
    requests: list[Request] = []
    others = []
    for change in _changes(private, tracked):
        if is_memory_path(original_path(change.path)):
            why = "the team has this memory too, and both wordings are kept" if change.before else ""
            requests.append(Rewrite("share", memory_id_in(change.path, change.after or ""), [change], why))
        else:
            others.append(change)
    return [*requests, Rewrite("set up", "the memory store", others)]


def _changes(private: Store, tracked: Store) -> list[Change]:
    """What the tracked store lacks. Where it has the file too, the two are merged; its own scaffolding stays."""
    if not private.tree:
        return []
    objects = private.objects()
    changes = []
    for path, file in objects.files(private.tree):
        before = tracked.committed_text(path)
        if not file.is_regular or (before is not None and path in scaffold_texts({})):
            continue
        text = objects.text(file.blob, path)
        if before is not None and _has_all_lines(before, text):
            continue
        merged = merge_file(path, None, before, text)
        if merged and is_memory_path(original_path(path)):
            changes.append(Change(path, before, merged.text("both")))
        elif merged and not merged.conflicts and merged.text() != before:  # the team's settings win
            changes.append(Change(path, before, merged.text()))
    return changes


def _has_all_lines(text: str, other: str) -> bool:
    return set(other.splitlines()) <= set(text.splitlines())


def _make_room(project: Repo, private: Store) -> None:
    """A store that was made before the repository lies where the tracked one goes. It stays private where it moves."""
    if private.root == private_root(project) or not private.exists:
        return
    private_root(project).parent.mkdir(exist_ok=True)
    private.root.rename(private_root(project))
    if _has_own_ignore_file(project):
        _ignore_file(project).unlink()


def _put_aside(project: Repo, tracked: Store) -> str:
    """Returns what became of the private store. Its history is kept, and what waited in it moves over."""
    private = own_store("workspace", private_root(project))
    with writing(private) as now:
        left = [change for change in _changes(now, tracked) if change.before is None]
        if left:
            return "What you left out stays private, and so do new saves. `engram init --shared` offers the rest."
        for proposal in queued(now):
            if proposal.requests:
                enqueue(tracked, proposal.requests, proposal.cause)
        for note in (now.root / "inbox").glob("*.md"):
            (tracked.root / "inbox").mkdir(parents=True, exist_ok=True)
            if not (tracked.root / "inbox" / note.name).exists():
                note.rename(tracked.root / "inbox" / note.name)
    kept = private.root.rename(private.root.with_name(f"private-until-{time.strftime('%Y%m%d-%H%M%S')}"))
    return f"Memory is now shared. The private store and its history are kept in {kept}."
