"""The inbox as the rows of one list: conflicts, then hand edits, then queued proposals."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from engram.app.editing import state_of
from engram.app.review import PART_SIZE, Inbox, ProposalPart, StoreEdits, inbox, parts_of, sort_out, source_of
from engram.approval.queue import Proposal
from engram.approval.requests import Archival, Candidate, Request
from engram.conflicts.unmerged import Unmerged
from engram.errors import EngramError, Problem
from engram.memory.model import reference_key
from engram.panel.rendering import digest
from engram.stores.session import Session
from engram.stores.store import Store

_MOST_CHECKED = 500


class Waiting(NamedTuple):
    kind: str
    """conflict, edit or proposal."""
    store: Store
    name: str
    """A path, or a proposal's id."""
    title: str
    detail: str = ""
    requests: Sequence[Request] = ()
    """Empty for a conflict, and for a file that cannot be read; `detail` then says why."""
    conflict: Unmerged | None = None
    problem: Problem | None = None
    """Of a hand edit that is no memory."""
    is_refused: bool = False
    """A hand edit that is a memory, and fails a check."""
    proposal: Proposal | None = None
    part: ProposalPart | None = None
    is_sum: bool = False
    """It stands for the rows that follow it."""

    @property
    def key(self) -> str:
        return self._key_with(self.part and self.part.requests[0])

    @property
    def keys(self) -> list[str]:
        """With the one that it had as a part, before the other parts were decided."""
        return [self.key, *map(self._key_with, self.requests[: 0 if self.is_sum else 1])]

    def _key_with(self, first_of_part: Request | None) -> str:
        return digest(self.kind, self.store.root, self.name, first_of_part)[:12]

    @property
    def version(self) -> str:
        """Changes whenever the content does."""
        if self.problem:
            return state_of(self.store, self.name)
        return digest(self.requests, self.conflict and self.conflict.merged)

    @property
    def is_summarised(self) -> bool:
        return self.is_sum and bool(self.proposal) and len(self.requests) > PART_SIZE


def count_of(found: Inbox) -> int:
    edits = sum(len(one.edits) + len(one.invalid) for one in found.edits)
    return len(found.conflicts) + edits + len(found.proposals)


def rows_of(session: Session, found: Inbox) -> list[Waiting]:
    rows = [conflict_row(file) for file in found.conflicts]
    for edits in found.edits:
        rows += _edit_rows(session, edits)
    for proposal in found.proposals:
        rows += _proposal_rows(proposal)
    return rows


class NoLongerWaits(EngramError):
    pass


def find_waiting(session: Session, key: str) -> Waiting:
    for row in rows_of(session, inbox(session)):
        if row.key == key:
            return row
    raise NoLongerWaits("this no longer waits: it was decided elsewhere, or its file has changed.")


def conflict_row(file: Unmerged) -> Waiting:
    return Waiting("conflict", file.store, file.path, reference_key(file.path), conflict=file)


def _edit_rows(session: Session, found: StoreEdits) -> Iterator[Waiting]:
    store, edits, invalid = found
    sound = edits
    if len(edits) <= _MOST_CHECKED:
        sound, _ = sort_out(session, store, edits)
    if len(sound) > 1:
        title = f"All {len(sound):,} edits, as one commit"
        if invalid or len(sound) < len(edits):
            title = f"The {len(sound):,} valid edits, as one commit"
        yield Waiting("edit", store, "", title, requests=sound, is_sum=True)
    sound_paths = {edit.changes[0].path for edit in sound}
    for edit in edits:
        path = edit.changes[0].path
        yield Waiting("edit", store, path, edit.subject, requests=[edit], is_refused=path not in sound_paths)
    for problem in invalid:
        cause = f"line {problem.line}: {problem.cause}"
        yield Waiting("edit", store, problem.file, reference_key(problem.file), cause, problem=problem)


def _proposal_rows(proposal: Proposal) -> list[Waiting]:
    title = _title(proposal)
    whole = Waiting(
        "proposal", proposal.store, proposal.id, title, proposal.cause, proposal.requests, proposal=proposal
    )
    parts = parts_of(proposal)
    if not parts:
        return [whole]
    rows = [whole._replace(title=_title_of_all(proposal, parts), is_sum=True)]
    for part in parts:
        rows.append(whole._replace(title=_title_of_part(part), requests=part.requests, part=part))
    return rows


def _title_of_all(proposal: Proposal, parts: list[ProposalPart]) -> str:
    sources = {part.source for part in parts if part.source}
    if len(sources) > 1:
        return f"An import of {len(sources):,} files, as one commit"
    return f"All {len(proposal.requests):,} changes, as one commit"


def _title_of_part(part: ProposalPart) -> str:
    title = part.source or _title_of(part.requests[0])
    if part.pages > 1:
        return f"{title} ({part.page} of {part.pages})"
    return title


def _title(proposal: Proposal) -> str:
    if not proposal.requests:
        return proposal.id
    first = proposal.requests[0]
    return source_of(first) or _title_of(first)


def _title_of(request: Request) -> str:
    if isinstance(request, Candidate):
        return request.title or request.text[:200]
    if isinstance(request, Archival):
        return f"Archive {request.reference}"
    return request.subject
