"""What a person has turned down, so that nothing proposes it again unasked. Digests are kept, and no text."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from engram.approval.queue import dequeue, queued
from engram.approval.requests import Candidate, Request, request_to_json
from engram.stores.store import Store
from engram.text import decode_loosely, write_whole

_MOST_KEPT = 2000


def digest_of(request: Request) -> str:
    """A new memory is known by its text, whatever its case, spacing or final stop. An edit is known by all of it."""
    if isinstance(request, Candidate) and not request.target:
        words = request.text.casefold().replace("`", "").split()
        identity = re.sub(r"^[-*] ", "", " ".join(words)).rstrip(".!。")
    else:
        identity = str(request_to_json(request))
    return hashlib.sha256(ascii(identity).encode()).hexdigest()[:16]


def reject(store: Store, proposal_id: str) -> None:
    for proposal in queued(store):
        if proposal.id == proposal_id:
            note_rejected(store, proposal.requests)
    dequeue(store, proposal_id)


def note_rejected(store: Store, requests: Iterable[Request]) -> None:
    added = [digest_of(request) for request in requests]
    if not added or not store.exists:
        return
    earlier = [digest for digest in _digests(store) if digest not in added]
    write_whole(_rejected_path(store), "\n".join([*earlier, *added][-_MOST_KEPT:]) + "\n")


def without_rejected(stores: Sequence[Store], requests: Sequence[Request]) -> list[Request]:
    rejected: set[str] = set()
    for store in stores:
        rejected.update(_digests(store))
    return [request for request in requests if digest_of(request) not in rejected]


def _rejected_path(store: Store) -> Path:
    return store.state_dir / "rejected-proposals"


def _digests(store: Store) -> list[str]:
    """Oldest first."""
    if not _rejected_path(store).is_file():
        return []
    return decode_loosely(_rejected_path(store).read_bytes()).split()
