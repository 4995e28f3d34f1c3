"""Proposals that wait for a person. They live beside the repository's git data, so no commit or push can carry them."""

import hashlib
import json
import time
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from engram.approval.requests import Candidate, Request, request_from_json, request_to_json
from engram.errors import EngramError
from engram.memory.naming import fingerprint
from engram.stores.store import Store
from engram.text import read_json, write_whole

_IMPORT = "reimport"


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
    """Proposing the same thing twice on one branch queues it once."""
    listed = [request_to_json(request) for request in requests]
    branch = _branch_for(store, proposal_id)
    proposal_id = proposal_id or hashlib.sha256(ascii([branch, listed] if branch else listed).encode()).hexdigest()[:8]
    document = {"created": time.strftime("%Y-%m-%dT%H:%M:%S%z"), "cause": cause, "branch": branch, "requests": listed}
    write_whole(_path(store, proposal_id), json.dumps(document, indent=2))
    return proposal_id


def _branch_for(store: Store, proposal_id: str | None) -> str:
    """A proposal that is put back keeps its branch."""
    if not store.prefix:
        return ""
    if proposal_id and _path(store, proposal_id).exists():
        return _read(store, _path(store, proposal_id)).branch
    return store.branch or store.repo.branch() or ""


def import_id(store: Store) -> str:
    """Of the proposal that follows changed sources. A later change on the same branch takes its place."""
    if not store.prefix:
        return _IMPORT
    return f"{_IMPORT}-{fingerprint(ascii(store.repo.branch()))}"


def dequeue(store: Store, proposal_id: str) -> None:
    _path(store, proposal_id).unlink(missing_ok=True)


def dequeue_answered(store: Store, saved: list[Request]) -> None:
    """Drops the proposals that these requests repeat with WAS or ADD_TO, since their question is settled."""
    as_asked = [_as_first_asked(request) for request in saved]
    if as_asked == saved:
        return
    for proposal in queued(store):
        if proposal.requests == as_asked:
            dequeue(store, proposal.id)


def _as_first_asked(request: Request) -> Request:
    if not isinstance(request, Candidate):
        return request
    return replace(request, update=request.update or request.add_to, add_to="", was="")


def queued(store: Store) -> list[Proposal]:
    """Oldest first."""
    dated = []
    for path in (store.state_dir / "queue").glob("*.json"):
        try:
            dated.append((path.stat().st_mtime_ns, _read(store, path)))
        except FileNotFoundError:
            continue  # approved elsewhere just now
        except (KeyError, TypeError, EngramError):
            if path.exists():
                damaged = Proposal(store, path.stem, "", f"{path} is damaged; repair or delete it", [])
                dated.append((0, damaged))
    dated.sort(key=lambda pair: pair[0])
    # An import follows its own branch's files, and means nothing on another.
    return [one for _, one in dated if not one.id.startswith(_IMPORT) or one.id in (_IMPORT, import_id(store))]


def _read(store: Store, path: Path) -> Proposal:
    document = read_json(path)
    requests = [request_from_json(request) for request in document["requests"]]
    return Proposal(store, path.stem, document["created"], document["cause"], requests, document.get("branch", ""))
