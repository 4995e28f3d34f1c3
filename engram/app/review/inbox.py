"""Everything that waits for a person: conflicts, hand edits and queued proposals."""

from collections.abc import Sequence
from typing import NamedTuple

from engram.app.conflicts import conflicted_stores
from engram.app.intake.watching import queue_changed_sources
from engram.approval.hand_edits import hand_edits
from engram.approval.queue import Proposal, queued
from engram.approval.requests import Rewrite
from engram.errors import Problem
from engram.merge import pending
from engram.merge.conflicts import Unmerged, unmerged_files
from engram.stores.session import Session
from engram.stores.store import Store


class StoreEdits(NamedTuple):
    store: Store
    edits: list[Rewrite]
    invalid: list[Problem]


class Inbox(NamedTuple):
    conflicts: list[Unmerged]
    edits: list[StoreEdits]
    proposals: list[Proposal]
    operations: dict[Store, str]
    """Merges, rebases and the like that git has not finished."""
    stopped: list[Store]
    """Where a sync or a profile merge is decided, and has only to be finished."""
    notices: Sequence[str] = ()


def inbox(session: Session, scope: str | None = None) -> Inbox:
    stores = session.stores_in(scope)
    merging = conflicted_stores(session)
    if scope in ("workspace", "global"):
        merging = [store for store in merging if store.scope == scope]
    conflicts = conflicts_in(merging)
    operations = _unfinished_operations(stores)
    notices = [] if operations else queue_changed_sources(session).warnings  # where no git hook has done it
    # In the middle of a merge, what differs from HEAD is the other side's work.
    edits = [_edits_in(store, conflicts) for store in stores if store not in operations]
    stopped = [store for store in merging if pending.stopped_merge(store) and not pending.undecided(store)]
    return Inbox(conflicts, edits, waiting_proposals(session, scope), operations, stopped, notices)


def conflicts_in(stores: list[Store]) -> list[Unmerged]:
    conflicts = []
    for store in stores:
        conflicts += unmerged_files(store)
    return conflicts


def waiting_proposals(session: Session, scope: str | None = None) -> list[Proposal]:
    proposals = []
    for store in session.stores_in(scope):
        proposals += queued(store)
    return proposals


def _unfinished_operations(stores: list[Store]) -> dict[Store, str]:
    operations = {}
    for store in stores:
        if not store.exists:
            continue
        operation = store.repo.unfinished_operation()
        if operation:
            operations[store] = operation
    return operations


def _edits_in(store: Store, conflicts: list[Unmerged]) -> StoreEdits:
    """A file in conflict waits as a conflict, and not as an edit too."""
    in_conflict = {file.path for file in conflicts if file.store == store}
    found = hand_edits(store)
    edits = [edit for edit in found.edits if edit.changes[0].path not in in_conflict]
    invalid = [problem for problem in found.invalid if problem.file not in in_conflict]
    return StoreEdits(store, edits, invalid)
