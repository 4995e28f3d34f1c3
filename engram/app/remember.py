"""Standing instructions that a person typed to an agent, as proposals."""

from collections.abc import Iterable, Sequence

from engram.approval.queue import digest_of, enqueue, queued, without_rejected
from engram.approval.requests import Candidate, Request
from engram.approval.soundness import text_faults
from engram.index.library import Library
from engram.memory.points import points_of
from engram.memory.wording import content_of, guess_type
from engram.related.compare import neighbours
from engram.secrets.masking import mask
from engram.stores.session import Session, save_targets
from engram.stores.store import Store

_MOST_FROM_A_PROMPT = 10


def candidates_from(instructions: Iterable[str], roles: Sequence[str] = ()) -> list[Request]:
    """One for each distinct instruction that can be stored."""
    distinct: dict[str, Request] = {}
    for instruction in instructions:
        text = mask(instruction)
        candidate = Candidate(guess_type(text), text).with_values({"source": "transcript", "role": list(roles)})
        if not text_faults(text):
            distinct[digest_of(candidate)] = candidate
    return list(distinct.values())


def without_waiting(stores: Sequence[Store], requests: list[Request]) -> list[Request]:
    waiting: set[str] = set()
    for store in stores:
        for proposal in queued(store):
            waiting.update(map(digest_of, proposal.requests))
    return [request for request in requests if digest_of(request) not in waiting]


def queue_instructions(session: Session, instructions: list[str]) -> int:
    """Returns how many were new. Each is a proposal of its own, and always for the workspace."""
    (store,) = save_targets(session, "workspace")
    stores = [store, *session.stores]
    candidates = candidates_from(instructions[:_MOST_FROM_A_PROMPT])
    unanswered = without_waiting(stores, without_rejected(stores, candidates))
    library = Library(session)
    new = [candidate for candidate in unanswered if not _is_stored(library, candidate)]
    for candidate in new:
        enqueue(store.created(), [candidate], "you typed it in a chat")
    return len(new)


def _is_stored(library: Library, request: Request) -> bool:
    """As a memory's whole text, or as a sentence of one. A plan would tell too, but it loads the model."""
    assert isinstance(request, Candidate)
    for entry in neighbours(library, request.text):
        content = content_of(entry.memory)
        texts = [content] + [point.text for point in points_of(content) if not point.lead_ins]
        digests = {digest_of(Candidate("", text)) for text in texts}
        if digest_of(request) in digests and not entry.memory.retired:
            return True
    return False
