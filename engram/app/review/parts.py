"""A proposal in parts that can be read and decided one at a time: an import by source, and a long batch by page."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from engram.app.save import propose
from engram.approval.decision import Decider
from engram.approval.gate import Outcome
from engram.approval.queue import Proposal, dequeue, enqueue
from engram.approval.rejected import note_rejected
from engram.approval.requests import Archival, Candidate, Request, is_move
from engram.errors import InvalidMemory
from engram.memory.model import is_memory_path
from engram.memory.parse import parse_memory
from engram.stores.session import Session
from engram.text import exact_bytes

PART_SIZE = 50


class Part(NamedTuple):
    source: str
    """The file that it was imported from, if any."""
    requests: list[Request]
    page: int
    pages: int
    """How many parts the source takes."""


def source_of(request: Request) -> str:
    if isinstance(request, Candidate):
        return ", ".join(request.items("source_files"))
    if isinstance(request, Archival):
        return ""
    for change in request.changes:
        if change.after and is_memory_path(change.path):
            with suppress(InvalidMemory):  # the plan will say what is wrong with it
                return parse_memory(change.path, exact_bytes(change.after)).text("source_files")
    return ""


def parts_of(proposal: Proposal) -> list[Part]:
    """None if it is best read whole. A move is, since it takes all its text out of the sources at once."""
    if len(proposal.requests) < 2 or any(map(is_move, proposal.requests)):
        return []
    by_source: dict[str, list[Request]] = {}
    for request in proposal.requests:
        by_source.setdefault(source_of(request), []).append(request)
    parts = []
    for source, requests in by_source.items():
        starts = range(0, len(requests), PART_SIZE)
        for page, start in enumerate(starts, 1):
            parts.append(Part(source, requests[start : start + PART_SIZE], page, len(starts)))
    if len(parts) == 1:
        return []
    return parts


def _take_out(proposal: Proposal, requests: Sequence[Request]) -> None:
    """What is left goes on waiting under the same id."""
    rest = [request for request in proposal.requests if request not in requests]
    if rest:
        enqueue(proposal.store, rest, proposal.cause, proposal.id)
    else:
        dequeue(proposal.store, proposal.id)


def reject_part(proposal: Proposal, requests: Sequence[Request]) -> None:
    """The part may be the whole."""
    note_rejected(proposal.store, requests)
    _take_out(proposal, requests)


def offer_part(
    session: Session, proposal: Proposal, part: Part, revised: list[Request], decide: Decider
) -> list[Outcome]:
    """`revised` is the part as the person left it. If git cannot take it now, it waits as a proposal of its own."""
    outcomes = propose(session, [proposal.store], revised, decide)
    if outcomes[0].status in ("saved", "unchanged", "queued"):
        _take_out(proposal, part.requests)
    return outcomes
