"""Proposing a change, and keeping everything that follows from an approval up to date."""

from collections.abc import Iterator
from typing import NamedTuple

from engram.app.syncing import remote_of, sync
from engram.app.warming import warm
from engram.approval.decision import Decider
from engram.approval.gate import Outcome, submit
from engram.approval.hand_edits import hand_edits
from engram.approval.plan import make_plan
from engram.approval.queue import Proposal, queued
from engram.approval.requests import Archival, Request, Rewrite
from engram.errors import EngramError, explain
from engram.memory.model import reference_key
from engram.routing.library import Library
from engram.stores.session import Session
from engram.stores.store import Store
from engram.stores.targets import save_targets

_SYNC_SECONDS = 15


def propose(
    session: Session, stores: list[Store], requests: list[Request], decide: Decider, proposal_id: str | None = None
) -> list[Outcome]:
    """What every door calls to write."""
    outcomes = submit(session, stores, requests, decide, proposal_id)
    if saved := [outcome.plan.store for outcome in outcomes if outcome.status == "saved"]:
        _after_commit(session, saved)
    return outcomes


def save(session: Session, requests: list[Request], decide: Decider, scope: str | None = None) -> list[Outcome]:
    return propose(session, save_targets(session, scope), requests, decide)


def refresh_derived(session: Session) -> None:
    """Caches and generated files. What was committed stands whatever happens here, so a failure is only a notice."""
    try:
        warm(session.refreshed())
    except (EngramError, OSError) as error:
        session.notices.append(explain(error))


def _after_commit(session: Session, stores: list[Store]) -> None:
    own_global = session.global_store and any(store.root == session.global_store.root for store in stores)
    if own_global and session.settings.flag("global_git.enabled"):
        try:
            if remote_of(session.refreshed()):
                session.notices.extend(sync(session.refreshed(), _SYNC_SECONDS).remarks)
        except EngramError as error:
            session.notices.append(f"Committed here, but not synced: {error}")
    refresh_derived(session)


def store_holding(session: Session, reference: str, scope: str | None) -> Store:
    library = Library(session, session.stores_in(scope))
    for index in library.indexes:
        if any(reference_key(file.path) == reference_key(reference) for file in index.invalid()):
            return index.store
    return library.require(reference).store


def archive(session: Session, references: list[str], reason: str, decide: Decider, scope: str | None) -> list[Outcome]:
    by_store: dict[Store, list[Request]] = {}
    for reference in references:
        by_store.setdefault(store_holding(session, reference, scope), []).append(Archival(reference, reason))
    return [outcome for store, requests in by_store.items() for outcome in propose(session, [store], requests, decide)]


class PendingEdits(NamedTuple):
    store: Store
    edits: list[Rewrite]
    refused: list[str]
    """Each names a file and why it cannot be approved as it is."""


def pending_edits(session: Session, store: Store) -> PendingEdits:
    """One bad edit does not hold up the others."""
    edits, invalid = hand_edits(store)
    refused = [store.label(str(file)) for file in invalid]

    def fault_in(batch: list[Rewrite]) -> str | None:
        try:
            make_plan(session, store, list(batch))
        except EngramError as error:
            return str(error).removesuffix(" Nothing was written.")
        return None

    if edits and fault_in(edits):
        faults = [fault_in([edit]) for edit in edits]
        refused += filter(None, faults)
        edits = [edit for edit, fault in zip(edits, faults, strict=True) if not fault]
    return PendingEdits(store, edits, refused)


def waiting_proposals(session: Session, scope: str | None = None) -> Iterator[Proposal]:
    for store in session.stores_in(scope):
        yield from queued(store)


def decide_proposal(session: Session, proposal: Proposal, decide: Decider) -> list[Outcome]:
    return propose(session, [proposal.store.refreshed()], proposal.requests, decide, proposal.id)
