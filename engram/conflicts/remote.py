"""Bringing a fetched commit into a global store."""

from engram.approval.commit import commit_changes, move, writing
from engram.approval.requests import Change
from engram.conflicts.unmerged import copy_made_on_removal, forget, is_copy_of, merged_changes, stopped_merge
from engram.errors import CannotCommit
from engram.git.objects import EMPTY_TREE
from engram.merge.files import after_edit_against_archive
from engram.merge.parts import Versions, sides_disagree
from engram.stores.store import Store

_RESUME = ["sync"]


def merge_fetched(store: Store, theirs: str, subject: str, dry_run: bool = False) -> Store:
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
