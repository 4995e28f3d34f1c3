"""Proposals that wait for a person. They live beside the repository's git data, so no commit or push can carry them."""

import hashlib
import json
import os
import re
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from engram.approval.requests import Candidate, Request, request_from_json, request_to_json
from engram.errors import EngramError
from engram.memory.naming import fingerprint
from engram.stores.store import Store
from engram.text import read_json, read_loosely, write_whole

_IMPORT = "reimport"
_REJECTED = "rejected-proposals"
_MOST_KEPT = 2000


class Proposal(NamedTuple):
    store: Store
    id: str
    created: str
    cause: str
    requests: list[Request]
    branch: str = ""
    """The project's branch that it was proposed on, if any."""


def _path(store: Store, proposal_id: str) -> Path:
    return store.state_dir / "queue" / f"{proposal_id}.json"


def enqueue(store: Store, requests: list[Request], cause: str, proposal_id: str | None = None) -> str:
    """Proposing the same thing twice on one branch queues it once. A proposal that is put back keeps its branch."""
    listed = [request_to_json(request) for request in requests]
    branch = ""
    if store.prefix and proposal_id and _path(store, proposal_id).exists():
        branch = _read(store, _path(store, proposal_id)).branch
    elif store.prefix:
        branch = store.branch or store.repo.branch() or ""
    proposal_id = proposal_id or hashlib.sha256(ascii([branch, listed] if branch else listed).encode()).hexdigest()[:8]
    document = {"created": time.strftime("%Y-%m-%dT%H:%M:%S%z"), "cause": cause, "branch": branch, "requests": listed}
    write_whole(_path(store, proposal_id), json.dumps(document, indent=2))
    return proposal_id


def import_id(store: Store) -> str:
    """Of the proposal that follows changed sources. A later change on the same branch takes its place."""
    if not store.prefix:
        return _IMPORT
    return f"{_IMPORT}-{fingerprint(ascii(store.repo.branch()))}"


def dequeue(store: Store, proposal_id: str) -> None:
    _path(store, proposal_id).unlink(missing_ok=True)


def put_in_place_of(proposal: Proposal, requests: list[Request]) -> None:
    """They wait under its id, and keep its place in the queue."""
    path = _path(proposal.store, proposal.id)
    if not requests or not path.exists():
        dequeue(proposal.store, proposal.id)
        return
    queued_at = path.stat().st_mtime_ns
    enqueue(proposal.store, requests, proposal.cause, proposal.id)
    os.utime(path, ns=(queued_at, queued_at))


def take_out(proposal: Proposal, requests: Sequence[Request]) -> None:
    put_in_place_of(proposal, [request for request in proposal.requests if request not in requests])


def dequeue_answered(store: Store, saved: list[Request]) -> None:
    """Drops the proposals that these requests repeat with WAS or ADD_TO, since their question is settled."""
    as_asked = [
        replace(one, update=one.update or one.add_to, add_to="", was="") if isinstance(one, Candidate) else one
        for one in saved
    ]
    if as_asked == saved:
        return
    for proposal in queued(store):
        if proposal.requests == as_asked:
            dequeue(store, proposal.id)


def queued(store: Store) -> list[Proposal]:
    """Oldest first."""
    dated = []
    for path in (store.state_dir / "queue").glob("*.json"):
        try:
            dated.append((path.stat().st_mtime_ns, _read(store, path)))
        except FileNotFoundError:
            continue  # approved elsewhere just now
        except (KeyError, TypeError, ValueError, EngramError):
            if path.exists():
                dated.append((0, Proposal(store, path.stem, "", f"{path} is damaged; repair or delete it", [])))
    dated.sort(key=lambda pair: pair[0])
    # An import follows its own branch's files, and means nothing on another.
    return [one for _, one in dated if not one.id.startswith(_IMPORT) or one.id in (_IMPORT, import_id(store))]


def _read(store: Store, path: Path) -> Proposal:
    document = read_json(path)
    requests = [request_from_json(request) for request in document["requests"]]
    return Proposal(store, path.stem, document["created"], document["cause"], requests, document.get("branch", ""))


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
    write_whole(store.state_dir / _REJECTED, "\n".join([*earlier, *added][-_MOST_KEPT:]) + "\n")


def without_rejected(stores: Sequence[Store], requests: Sequence[Request]) -> list[Request]:
    rejected = set().union(*map(_digests, stores))
    return [request for request in requests if digest_of(request) not in rejected]


def _digests(store: Store) -> list[str]:
    """Of what was rejected, oldest first."""
    return read_loosely(store.state_dir / _REJECTED).split()
