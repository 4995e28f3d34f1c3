"""`undo`: taking an approval back with a new commit."""

from urllib.parse import unquote

from engram.app.history import StoreCommit, changes_of, commits_holding, memories_changed_by, paths_of
from engram.approval.requests import Change, Rewrite
from engram.errors import CheckFailed, EngramError, UsageError
from engram.git.history import Commit, commits_by_id, is_shallow_edge
from engram.memory.model import ARCHIVE, is_memory_path, original_path, reference_key
from engram.memory.parse import memory_id_in
from engram.merge.files import merge_file
from engram.stores.layers import Layer
from engram.stores.session import Session
from engram.stores.store import Store, is_project_path

_MOST_COMMITS = 50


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
    for found in commits_holding(session, None, scope, _MOST_COMMITS):
        if memories_changed_by(found.store, found.store.objects(), found.commit):
            return found
    raise EngramError("there is no approval to undo. `engram log` lists them.")


def _to_undo(session: Session, target: str | None, scope: str | None) -> tuple[StoreCommit, list[Change]]:
    """The commit, and those of its changes that are meant. A memory's id wins over a branch of the same name."""
    if target == "":  # as from a shell variable that was never set
        raise UsageError("the id is empty. Name a memory or a commit, or nothing to undo the last approval.")
    if target is None:
        found = _last_approval(session, scope)
        return found, _all_changes(*found)
    holding = commits_holding(session, target, scope, 1)
    if holding:
        found = holding[0]
        return found, _changes_to_memory(*found, paths_of(session, Layer.of(found.store), target))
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
    if set(memories_changed_by(store, store.objects(), commit)) - {reference_key(change.path) for change in made}:
        why = f"this reverses only what {commit.id[:8]} did to {subject}; `engram undo {commit.id[:8]}` takes it all"
    return store, Rewrite("undo", subject, changes, why)
