"""`log` and `why`: the commits that touched a store or a memory, and who approved what, when and how."""

from collections.abc import Iterator
from datetime import datetime
from heapq import merge
from typing import NamedTuple

from engram.approval.record import digest
from engram.approval.requests import Change
from engram.errors import EngramError
from engram.git.history import Commit, blame, commits_by_id, is_shallow_edge, signature_states, store_log
from engram.git.objects import Delta, Objects
from engram.index.database import Entry
from engram.index.library import Library, may_name_one_in
from engram.memory.header import split_header
from engram.memory.markdown import bare, is_heading, split_statements
from engram.memory.model import TYPE_WORDS, fold, is_memory_path, original_path, reference_key
from engram.memory.parse import memory_id_in
from engram.stores.layers import Layer
from engram.stores.session import Session
from engram.stores.store import Store, archived_files
from engram.text import decode, normalised

_MOST_PATHS_BY_NAME = 200
_OUT_OF_SIGHT = "Everything up to the oldest commit of this clone"

SHALLOW = "shallow"
"""The method of whatever was approved in or before the oldest commit of a shallow clone."""


class StoreCommit(NamedTuple):
    store: Store
    commit: Commit


def commits_holding(session: Session, reference: str | None, scope: str | None, limit: int) -> list[StoreCommit]:
    """Newest first, over all stores."""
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
    if store.head and not layer.label:
        yield store, store.head, [store.prefix + path for path in paths] if paths else [store.prefix or "."]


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
    return objects.diff_under(commit.parents.partition(" ")[0], commit.id, store.prefix)


class Approval(NamedTuple):
    scope: str
    commit: str
    author: str
    email: str
    date: str
    subject: str
    memories: list[str]
    method: str
    """`unknown` for a plain git commit, and after a squash or an amend."""
    signature: str


class Provenance(NamedTuple):
    statement: str
    approval: Approval


def log(session: Session, reference: str | None = None, scope: str | None = None, limit: int = 20) -> list[Approval]:
    found = commits_holding(session, reference, scope, limit)
    if reference and not found:
        raise EngramError(f"no commit here holds a memory {reference!r}. `engram list` shows the ids.")
    by_store: dict[Store, list[Commit]] = {}
    for store, commit in found:
        by_store.setdefault(store, []).append(commit)
    approvals = {store: _approvals(store, commits) for store, commits in by_store.items()}
    return [approvals[store][commit.id] for store, commit in found]


def why(entry: Entry) -> list[Provenance]:
    """Each statement, with the newest commit among those that wrote its lines."""
    store = entry.store
    text = decode(store.objects().read(entry.blob, entry.memory.path))
    body = split_header(text).body
    writers = _writers(entry, text)
    approvals = _approvals(store, list(commits_by_id(store.repo, set(writers)).values()))
    age = {commit: position for position, commit in enumerate(approvals)}
    line = text.count("\n") - body.count("\n")
    found = []
    for statement in split_statements(body):
        length = statement.rstrip("\n").count("\n") + 1
        if bare(statement) and not is_heading(statement):
            newest = min(writers[line : line + length], key=lambda commit: age[commit])
            found.append(Provenance(bare(statement), approvals[newest]))
        line += statement.count("\n")
    return found


def _writers(entry: Entry, text: str) -> list[str]:
    """The commit that wrote each line. Git can tell only where the lines that it stores are those of the text."""
    store, path = entry.store, entry.memory.path
    objects = store.objects()
    head = store.repo.commit_of(entry.layer.ref_of(path) or store.head or "HEAD")
    is_as_stored = not objects.may_filter(path) and objects.text(entry.blob).count("\n") == text.count("\n")
    if is_as_stored and store.at(head).blob(path) == entry.blob:
        return blame(store.repo, head, store.prefix + path)

    def lines_at(commit: str) -> set[str]:
        return {line.strip() for line in normalised(objects.text_in(commit, path) or "").split("\n")}

    commits = store_log(store.repo, head, [store.prefix + path])
    writers: dict[str, str] = {}
    for commit in reversed(commits):
        added = lines_at(commit.id).difference(*map(lines_at, commit.parents.split()))
        writers |= dict.fromkeys(added, commit.id)
    return [writers.get(line.strip(), commits[0].id) for line in text.split("\n")]


def _approvals(store: Store, commits: list[Commit]) -> dict[str, Approval]:
    """By commit id, in the order given."""
    objects = store.objects()
    approvals = {}
    for commit, signature in zip(commits, signature_states(store.repo, commits), strict=True):
        is_edge = is_shallow_edge(objects, commit)
        memories, method = ([], SHALLOW) if is_edge else _memories_and_method(store, objects, commit)
        approval = Approval(
            scope=store.scope,
            commit=commit.id,
            author=commit.author,
            email=commit.email,
            date=commit.date,
            subject=commit.subject,
            memories=memories,
            method=method,
            signature=signature,
        )
        if is_edge:  # the commit's author may have had nothing to do with it
            approval = approval._replace(author="unknown", email="", subject=_OUT_OF_SIGHT, signature="unsigned")
        approvals[commit.id] = approval
    return approvals


def _memories_and_method(store: Store, objects: Objects, commit: Commit) -> tuple[list[str], str]:
    """A commit's trailers are believed only while their digest still fits what it changes."""
    changed = list(dict.fromkeys(memories_changed_by(store, objects, commit)))
    methods = commit.trailer("Engram-Approval")
    if len(methods) != 1:
        return changed, "unknown"
    if changed and commit.trailer("Engram-Digest") != [digest(changes_of(store, objects, commit))]:
        return changed, "unknown"
    if commit.trailer("Engram-Subscription"):
        return changed, methods[0]
    return commit.trailer("Engram-Memory"), methods[0]
