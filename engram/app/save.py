"""Reading memories from text, proposing them, and keeping what follows from an approval up to date."""

from collections.abc import Mapping, Sequence

from engram.app.publish.destination import destination, fitted_to, land
from engram.app.reindex import refresh_derived
from engram.app.sync.remote import remote_of, sync
from engram.approval.decision import Decider
from engram.approval.gate import Outcome, submit
from engram.approval.line_syntax import field_called, opening_of
from engram.approval.lines import parse_candidates, parse_one
from engram.approval.requests import Candidate, Request
from engram.errors import EngramError, UsageError
from engram.memory.model import TYPE_WORDS, Fields
from engram.stores.session import Session
from engram.stores.store import Store
from engram.stores.targets import privacy_notices, save_targets
from engram.text import normalised

_SYNC_SECONDS = 15


def read_one(text: str, memory_type: str = "", roles: Sequence[str] = ()) -> list[Request]:
    """One memory, stored exactly. A text that opens with a field is read as a candidate line."""
    text = normalised(text)
    if not text.strip():
        raise UsageError('give the text to save, as in `engram save rule "Run the tests before a release."`.')
    opening = opening_of(text.lstrip().partition("\n")[0])
    if opening and opening.name.isupper() and field_called(opening.name):
        return read_batch(text, memory_type, roles)
    return _with_defaults([parse_one(memory_type, text)], memory_type, roles)


def read_batch(text: str, memory_type: str = "", roles: Sequence[str] = ()) -> list[Request]:
    """Candidate lines, or a note from `engram observe`. The type and roles go to candidates that name none."""
    return _with_defaults(_candidates_in(normalised(text)), memory_type, roles)


def _candidates_in(text: str) -> list[Candidate]:
    if text.lstrip().startswith("---"):
        from engram.intake.notes import note_candidates  # brings in the whole import

        from_note = note_candidates(text)
        if from_note is not None:
            return from_note
    return parse_candidates(text)


def _with_defaults(candidates: list[Candidate], memory_type: str, roles: Sequence[str]) -> list[Request]:
    default_type = TYPE_WORDS.get(memory_type.lower(), "")
    defaults: Fields = {"type": default_type, "role": list(roles)}
    return [one.with_values(defaults | one.values) for one in candidates]


def propose(
    session: Session, stores: list[Store], requests: list[Request], decide: Decider, proposal_id: str | None = None
) -> list[Outcome]:
    """What every door calls to write."""
    stores = [destination(session, store, requests) for store in stores]
    requests = [fitted_to(stores[0], request) for request in requests]
    outcomes = submit(session, stores, requests, decide, proposal_id, land)
    outcomes[0].notices += privacy_notices(session, stores)
    saved = [outcome.plan.store for outcome in outcomes if outcome.status == "saved"]
    if saved:
        outcomes[-1].notices += _after_commit(session, saved)
    return outcomes


def propose_by_store(session: Session, batches: Mapping[Store, Sequence[Request]], decide: Decider) -> list[Outcome]:
    """Each store's requests are a proposal of their own."""
    outcomes = []
    for store, requests in batches.items():
        outcomes += propose(session, [store], list(requests), decide)
    return outcomes


def save(session: Session, requests: list[Request], decide: Decider, scope: str | None = None) -> list[Outcome]:
    return propose(session, save_targets(session, scope), requests, decide)


def notices_of(outcomes: list[Outcome]) -> list[str]:
    notices = []
    for outcome in outcomes:
        notices += outcome.notices
    return notices


def _sync_if_automatic(session: Session) -> list[str]:
    try:
        if session.settings.flag("global_git.enabled") and remote_of(session):
            done = sync(session, _SYNC_SECONDS)
            return [*done.remarks, *done.notices]
    except EngramError as error:
        return [f"Committed here, but not synced: {error}"]
    return []


def _after_commit(session: Session, stores: list[Store]) -> list[str]:
    """The notices of what follows a commit."""
    notices = []
    if session.global_store and any(store.root == session.global_store.root for store in stores):
        notices += _sync_if_automatic(session.refreshed())
    return notices + refresh_derived(session)
