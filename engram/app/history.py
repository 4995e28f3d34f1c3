"""`log`, `why` and `undo`: who approved what, when and how, and taking an approval back with a new commit."""

from collections.abc import Iterator
from datetime import datetime
from heapq import merge
from typing import NamedTuple
from urllib.parse import unquote

from engram.approval.commit import digest
from engram.approval.requests import Action, Change, Rewrite
from engram.errors import CheckFailed, EngramError, UsageError
from engram.git.history import Commit, blame, commits_by_id, is_shallow_edge, signature_states, store_log
from engram.git.objects import Delta, Objects
from engram.index.database import Entry
from engram.index.library import Library, may_name_one_in
from engram.memory.header import split_header
from engram.memory.markdown import bare, is_heading, split_statements
from engram.memory.model import ARCHIVE, TYPE_WORDS, fold, is_memory_path, original_path, reference_key
from engram.memory.parse import memory_id_in
from engram.merge.files import merge_file
from engram.stores.layers import Layer
from engram.stores.session import Session
from engram.stores.store import Store, archived_files, is_project_path
from engram.text import decode, normalised

_MOST_PATHS_BY_NAME = 200
_OUT_OF_SIGHT = "Everything up to the oldest commit of this clone"

SHALLOW = "shallow"
"""The method of whatever was approved in or before the oldest commit of a shallow clone."""
_MOST_COMMITS = 50


class StoreCommit(NamedTuple):
    store: Store
    commit: Commit


def _commits_holding(session: Session, reference: str | None, scope: str | None, limit: int) -> list[StoreCommit]:
    """Newest first, over all stores."""
    logs = []
    for layer in session.layers(scope):
        if not layer.store.head or not may_name_one_in(layer.store, reference or ""):
            continue
        paths = _paths_of(session, layer, reference) if reference else None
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


def _paths_of(session: Session, layer: Layer, reference: str) -> list[str]:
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


def _memories_changed_by(store: Store, objects: Objects, commit: Commit) -> list[str]:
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
    found = _commits_holding(session, reference, scope, limit)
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
    for commit, signature in zip(commits, signature_states(store.repo, objects, commits), strict=True):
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
    changed = list(dict.fromkeys(_memories_changed_by(store, objects, commit)))
    methods = commit.trailer("Engram-Approval")
    if len(methods) != 1:
        return changed, "unknown"
    if changed and commit.trailer("Engram-Digest") != [digest(changes_of(store, objects, commit))]:
        return changed, "unknown"
    if commit.trailer("Engram-Subscription"):
        return changed, methods[0]
    return commit.trailer("Engram-Memory"), methods[0]


def _named_commit(session: Session, name: str, scope: str | None) -> StoreCommit | None:
    is_known = False
    for layer in session.layers(scope):
        store = layer.store
        if not store.head or not (commit := store.repo.resolve(f"{name}^{{commit}}")):
            continue
        is_known = True
        for tip in (store.head, *(origin.ref for origin in layer.origins)):
            if store.repo.is_ancestor(commit, tip):
                holder = store.on_ref(tip) if layer.label else store
                return StoreCommit(holder, commits_by_id(store.repo, [commit])[commit])
    if is_known:
        raise EngramError(f"{name} is not on this branch, so there is nothing of it to undo.")
    return None


def _last_approval(session: Session, scope: str | None) -> StoreCommit:
    last = None if scope == "global" else _named_commit(session, "HEAD", scope)
    if last and _source_changes(*last):  # a move of text that was stored already changes no memory
        return last
    for found in _commits_holding(session, None, scope, _MOST_COMMITS):
        if _memories_changed_by(found.store, found.store.objects(), found.commit):
            return found
    raise EngramError("there is no approval to undo. `engram log` lists them.")


def _to_undo(session: Session, target: str | None, scope: str | None) -> tuple[StoreCommit, list[Change]]:
    """The commit, and those of its changes that are meant. A memory's id wins over a branch of the same name."""
    if target == "":  # as from a shell variable that was never set
        raise UsageError("the id is empty. Name a memory or a commit, or nothing to undo the last approval.")
    if target is None:
        found = _last_approval(session, scope)
        return found, _all_changes(*found)
    holding = _commits_holding(session, target, scope, 1)
    if holding:
        found = holding[0]
        return found, _changes_to_memory(*found, _paths_of(session, Layer.of(found.store), target))
    named = _named_commit(session, target, scope)
    if not named:
        raise EngramError(f"no commit here holds a memory {target!r}. `engram list` shows the ids.")
    return named, _all_changes(*named)


def _all_changes(store: Store, commit: Commit) -> list[Change]:
    if is_shallow_edge(store.objects(), commit):
        raise EngramError(
            f"this clone is shallow, and does not have what came before {commit.id[:8]}. "
            f"Run `git fetch --unshallow`, then undo again."
        )
    return changes_of(store, store.objects(), commit) + _source_changes(store, commit)


def _changes_to_memory(store: Store, commit: Commit, paths: list[str]) -> list[Change]:
    """With its archive copy and its earlier name. A source comes back only with all that was moved out of it."""
    changes = _all_changes(store, commit)
    memories = [change for change in changes if is_memory_path(original_path(change.path))]
    ids = {_id_in(change) for change in memories if change.path in paths}
    own = [change for change in memories if _id_in(change) in ids]
    if len(own) < len(memories):
        return own
    return own + [change for change in changes if is_project_path(change.path)]


def _id_in(change: Change) -> str:
    return memory_id_in(change.path, change.after or change.before or "")


def _source_changes(store: Store, commit: Commit) -> list[Change]:
    """What `take-control --move` did outside the store. Any other file in a commit is not ours to take back."""
    paths = [unquote(written) for written in commit.trailer("Engram-Source")]
    if not paths or not store.prefix or not commit.parents:
        return []
    before = store.at(commit.parents.split()[0])
    after = store.at(commit.id)
    return [Change(path, before.committed_text(path), after.committed_text(path)) for path in paths]


def _reversal(store: Store, commit: Commit, change: Change) -> Change:
    current = store.committed_text(change.path)
    merged = merge_file(change.path, change.after, current, change.before)
    if not merged:
        return Change(change.path, current, None)
    if merged.conflicts:
        raise CheckFailed(
            f"{store.label(change.path)} was changed again after {commit.id[:8]}. Undo that change first, or edit it."
        )
    return Change(change.path, current, merged.text())


def _refuse_losing_moved_text(changes: list[Change], commit: Commit) -> None:
    if not commit.trailer("Engram-Source") or any(is_project_path(change.path) for change in changes):
        return
    for change in changes:
        if change.after is None:
            raise EngramError(
                f"{_id_in(change)} was moved out of its source, so its text would be in no file. "
                f"`engram undo {commit.id[:8]}` takes the whole move back, and `engram archive` retires one memory."
            )


def undoing(session: Session, target: str | None, scope: str | None = None) -> tuple[Store, Rewrite]:
    """The reverse of a commit, of a memory's last change, or of the last approval. Later changes are kept."""
    (store, commit), made = _to_undo(session, target, scope)
    changes = [_reversal(store, commit, change) for change in made]
    if not changes:
        raise EngramError(f"{commit.id[:8]} changes nothing in the store. `engram log` lists the commits that do.")
    if all(change.before == change.after for change in changes):
        raise EngramError(f"what {commit.id[:8]} did has been taken back already. `engram log` lists what came after.")
    _refuse_losing_moved_text(changes, commit)
    names = {reference_key(change.path) for change in changes if is_memory_path(change.path.removeprefix(ARCHIVE))}
    subject = names.pop() if len(names) == 1 else commit.id[:8]
    why = f"this reverses {commit.id[:8]}, {commit.subject}"
    if set(_memories_changed_by(store, store.objects(), commit)) - {reference_key(change.path) for change in made}:
        why = f"this reverses only what {commit.id[:8]} did to {subject}; `engram undo {commit.id[:8]}` takes it all"
    return store, Rewrite(Action.UNDO, subject, changes, why)
