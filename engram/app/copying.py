"""Taking memories from one store to another: `clone-memory` and `profile merge`."""

from dataclasses import replace
from typing import NamedTuple

from engram.app.profiles import profile_store
from engram.app.save import propose
from engram.approval.decision import Decider, approved_as, preview_only
from engram.approval.gate import Outcome
from engram.approval.requests import Action, Archival, Change, Request, Rewrite, as_candidate
from engram.errors import UsageError
from engram.index.database import Entry
from engram.index.library import Library
from engram.index.queries import active_entries
from engram.memory.header import set_fields_as_saved
from engram.memory.model import SUBSCRIBED, is_memory_path, reference_key, subscription_of
from engram.merge.parts import Versions
from engram.sources.reconcile import reconcile
from engram.stores.layers import OVERRIDES
from engram.stores.session import Session, open_session, save_targets
from engram.stores.store import Store
from engram.text import json_text, read_json, write_whole
from engram.unmerged import forget, merged_changes

_MERGED_FROM = "merged-from.json"


class Copied(NamedTuple):
    outcomes: list[Outcome]
    skipped: list[str]
    """Ids that the target has already."""


def clone_memory(session: Session, source: str, target: str, force: bool, decide: Decider) -> Copied:
    """Copies each file exactly as it is."""
    return _clone(session, source, target, force, decide, exactly=True)


def clone_as_candidates(session: Session, source: str, target: str, force: bool, decide: Decider) -> Copied:
    """Offers each memory as a candidate, beside its related memories."""
    return _clone(session, source, target, force, decide, exactly=False)


def _clone(session: Session, source: str, target: str, force: bool, decide: Decider, exactly: bool) -> Copied:
    if source == target:
        raise UsageError("copy from workspace to global, or from global to workspace.")
    giver, taker = session.store(source), save_targets(session, target)[0]
    # Apart from its record, a subscribed copy could never be updated.
    entries = [one for one in active_entries(Library.of(session, [giver]).indexes[0]) if not one.memory.subscription]
    if not entries:  # a store that is not made yet has no objects to open
        return Copied([], [])
    objects = giver.objects()
    local_first = Library.of(session, [taker]).indexes[0].entries(f"1 ORDER BY path GLOB '{SUBSCRIBED}*'")
    requests: list[Request] = []
    skipped = []
    for entry, old in reconcile(entries, local_first, _names_of, _names_of):
        if not entry:
            continue
        if old and not (force and old.memory.key == entry.memory.key):  # a shared file name does not make it the same
            skipped.append(entry.memory.id)
        elif exactly:
            requests.append(_as_exact_copy(taker, entry, objects.text(entry.blob, entry.memory.path), old))
        else:
            requests.append(replace(as_candidate(entry.memory), replace=old.memory.id if old else ""))
    return Copied(propose(session, [taker], requests, decide) if requests else [], skipped)


def _names_of(entry: Entry) -> tuple[str, str]:
    return entry.memory.key, entry.memory.path


def _as_exact_copy(target: Store, entry: Entry, text: str, old: Entry | None) -> Rewrite:
    path = entry.memory.path
    changes = []
    if old and old.memory.subscription:
        text = set_fields_as_saved(text, {OVERRIDES: old.memory.subscription})
    elif old and old.memory.path != path:
        changes.append(Change(old.memory.path, target.committed_text(old.memory.path), None))
    changes.append(Change(path, target.committed_text(path) if old else None, text))
    return Rewrite(Action.COPY, entry.memory.id, changes)


def merge_profiles(session: Session, source_name: str, target_name: str, force: bool, dry_run: bool) -> list[Outcome]:
    source = profile_store(session, source_name)
    target = profile_store(session, target_name)
    if source.root == target.root:
        raise UsageError("name two different profiles: the one to read, then the one to merge into.")
    files = _files_to_merge(source, target, force)
    if not dry_run:
        target = target.created()
    changes = merged_changes(target, files, ["profile", source_name, target_name], dry_run)
    requests = list(map(_merge_request, changes))
    # The target's own settings decide what follows the commit, such as where it is pushed.
    as_target = open_session(session.folder, target_name)
    if dry_run:
        return propose(as_target, [target], requests, preview_only)
    outcomes = propose(as_target, [target], requests, approved_as("profile-merge"))
    if source.head and not any(outcome.is_waiting for outcome in outcomes):
        _note_merge(target, source, source.head)
        _note_merge(source, target, None)  # only the newest merge, in either direction, is the base of the next
        forget(target)
    return outcomes


def _files_to_merge(source: Store, target: Store, force: bool) -> dict[str, Versions]:
    base = _last_merge(source, target)
    ours = _active_texts(target, target.head)
    theirs = _active_texts(source, source.head)
    files = {}
    for path in sorted(base.keys() | theirs.keys()):
        if force:
            # With our side as the base, it looks as if only theirs has changed.
            files[path] = Versions(ours.get(path), ours.get(path), theirs.get(path))
        elif base.get(path) != theirs.get(path):
            files[path] = Versions(base.get(path), ours.get(path), theirs.get(path))
    return files


def _merge_request(change: Change) -> Request:
    if change.after is None:
        return Archival(change.path, "Removed in the profile that was merged into this one.")
    return Rewrite(Action.MERGE, reference_key(change.path), [change])


def _active_texts(store: Store, commit: str | None) -> dict[str, str]:
    if not commit or not store.objects().has(commit):
        return {}
    objects = store.objects()
    return objects.texts(dict(objects.files(commit)), lambda path: is_memory_path(path) and not subscription_of(path))


def _last_merge(source: Store, target: Store) -> dict[str, str]:
    """The memories that the two last had in common. They are read where they came from; no history is copied."""
    for giver, taker in ((source, target), (target, source)):
        commit = read_json(taker.state_dir / _MERGED_FROM).get(str(giver.root))
        if commit:
            return _active_texts(giver, commit)
    return {}


def _note_merge(taker: Store, giver: Store, commit: str | None) -> None:
    path = taker.state_dir / _MERGED_FROM
    write_whole(path, json_text(read_json(path) | {str(giver.root): commit}))
