"""An import that waits for review: there is one, it leaves out what was rejected, and it follows its sources."""

from engram.app.take_control import plan_import, propose_batches, requests_of
from engram.approval.decision import leave_queued
from engram.approval.gate import Outcome
from engram.approval.queue import Proposal, put_in_place_of, queued, without_rejected
from engram.approval.requests import Candidate, Request
from engram.sources.finding import SourceChoice, find_sources
from engram.sources.tracking import Options
from engram.stores.session import Session, save_targets


def _section_mark(request: Request) -> str:
    """Empty for all but the text of a source's section. An agent's own wording has none."""
    hashes = request.items("source_hashes") if isinstance(request, Candidate) else []
    return next((mark for mark in hashes if mark.startswith("text-")), "")


def _sections_by_file(proposal: Proposal) -> dict[str, list[Candidate]]:
    by_file: dict[str, list[Candidate]] = {}
    for request in proposal.requests:
        if isinstance(request, Candidate) and _section_mark(request):
            by_file.setdefault(request.items("source_files")[0], []).append(request)
    return by_file


def queue_import(session: Session) -> tuple[list[Outcome], list[str]]:
    """What `engram take-control` proposes and does not wait already, left for review; and its notices."""
    (store,) = save_targets(session, "workspace")
    found = plan_import(session, store, SourceChoice(), Options())
    waiting = {file for proposal in queued(store) for file in _sections_by_file(proposal)}
    new = found._replace(readings=[one for one in found.readings if one.source.file not in waiting])
    batches = [batch._replace(requests=without_rejected([store], batch.requests)) for batch in new.batches()]
    return propose_batches(session, [batch for batch in batches if batch.requests], leave_queued), found.notices()


def follow_sources(session: Session, proposal: Proposal) -> None:
    """The sections of a source that has changed are read again. What a person has typed into one that stays is kept."""
    store = proposal.store
    by_file = _sections_by_file(proposal)
    if not by_file or proposal.branch not in ("", store.repo.branch()):  # another branch has other files
        return
    changed = []
    for source in find_sources(session, SourceChoice(), by_file, store):
        sections = by_file.get(source.file, [])
        if not source.skipped and any(source.hash not in one.items("source_hashes") for one in sections):
            changed.append(source.file)
    if not changed:
        return
    old = [section for file in changed for section in by_file[file]]
    by_mark = {_section_mark(section): section for section in old}
    requests = [request for request in proposal.requests if request not in old]
    files = [str(session.root / file) for file in changed]
    for reading in plan_import(session, store, SourceChoice(files), Options()).readings:
        for request in without_rejected([store], requests_of(reading)) if reading.source.file in changed else []:
            earlier = by_mark.get(_section_mark(request))
            if earlier and isinstance(request, Candidate):
                requests.append(earlier.with_values({"source_hashes": request.items("source_hashes")}))
            else:
                requests.append(request)
    put_in_place_of(proposal, requests)
