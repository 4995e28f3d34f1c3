"""The commits that touched a store or a memory, and what each changed."""

from collections.abc import Iterator
from datetime import datetime
from heapq import merge
from typing import NamedTuple

from engram.approval.requests import Change
from engram.errors import EngramError
from engram.git.history import Commit, store_log
from engram.git.objects import Delta, Objects
from engram.index.library import Library, may_name_one_in
from engram.memory.archive import original_path
from engram.memory.model import TYPE_WORDS, fold, is_memory_path, reference_key
from engram.memory.parse import memory_id_in
from engram.stores.layers import Layer
from engram.stores.session import Session
from engram.stores.store import Store, archived_files

_MOST_PATHS_BY_NAME = 200


class StoreCommit(NamedTuple):
    store: Store
    commit: Commit


def recent_commits(session: Session, reference: str | None, scope: str | None, limit: int) -> list[StoreCommit]:
    """Newest first, over all stores."""
    found = commits_holding(session, reference, scope, limit)
    if reference and not found:
        raise EngramError(f"no commit here holds a memory {reference!r}. `engram list` shows the ids.")
    return found


def commits_holding(session: Session, reference: str | None, scope: str | None, limit: int) -> list[StoreCommit]:
    logs = []
    for layer in session.layers(scope):
        if not layer.store.head or not may_name_one_in(layer.store, reference or ""):
            continue
        paths = paths_of(session, layer, reference) if reference else None
        for store, revisions, files in _histories(layer, paths):
            commits = store_log(store.repo, revisions, files, limit, merges=False)
            logs.append([StoreCommit(store, commit) for commit in commits])
    newest_first = merge(*logs, key=lambda found: datetime.fromisoformat(found.commit.date), reverse=True)
    return list(newest_first)[:limit]


def _histories(layer: Layer, paths: list[str] | None) -> Iterator[tuple[Store, str, list[str]]]:
    """The ranges of commits to look in, each with its files. With no paths, those of the whole store.

    A rule of another branch is that branch's business, and is looked up only by name.
    """
    store = layer.store
    if layer.label and paths is None:
        return
    for origin in layer.origins:
        files = [store.prefix + path for path in sorted(origin.paths) if paths is None or path in paths]
        if len(files) > _MOST_PATHS_BY_NAME:
            files = [store.prefix]
        if files:
            yield layer.store_of(min(origin.paths)), f"{store.head}..{origin.ref}", files
    if layer.label or not store.head:
        return
    if paths is None:
        yield store, store.head, [store.prefix or "."]
    else:
        yield store, store.head, [store.prefix + path for path in paths]


def paths_of(session: Session, layer: Layer, reference: str) -> list[str]:
    """Where a memory is or was: active, archived, or deleted since."""
    store = layer.store
    entry = Library(session, [layer]).find(reference)
    if entry:
        return [entry.memory.path]
    key = reference_key(reference)
    paths = [f"{folder}/{key}.md" for folder in TYPE_WORDS]
    written_path = reference.replace("\\", "/").removeprefix(store.prefix)
    if is_memory_path(written_path):
        paths.append(written_path)
    for path, text in archived_files(store).items():
        if key in (reference_key(path), fold(memory_id_in(path, text))):
            paths.append(original_path(path))
    return paths


def memories_changed_by(store: Store, objects: Objects, commit: Commit) -> list[str]:
    return [reference_key(delta.path) for delta in _deltas(store, objects, commit) if is_memory_path(delta.path)]


def changes_of(store: Store, objects: Objects, commit: Commit) -> list[Change]:
    changes = []
    for path, old, new in _deltas(store, objects, commit):
        before = objects.text(old.blob, path) if old else None
        after = objects.text(new.blob, path) if new else None
        changes.append(Change(path, before, after))
    return changes


def _deltas(store: Store, objects: Objects, commit: Commit) -> list[Delta]:
    first_parent = commit.parents.partition(" ")[0] or None
    return objects.diff(objects.subtree(first_parent, store.prefix), objects.subtree(commit.id, store.prefix))
