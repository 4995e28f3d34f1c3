"""What a person decides on: the rows of Review, and the changes that begin at a memory's page."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from engram.app.archive import restorations
from engram.app.editing import state_of
from engram.app.history import undoing
from engram.app.review import PART_SIZE, Inbox, ProposalPart, StoreEdits, inbox, parts_of, sort_out, source_of
from engram.approval.queue import Proposal
from engram.approval.requests import Action, Archival, Candidate, Change, Request, Rewrite
from engram.errors import EngramError, Problem
from engram.index.library import Library
from engram.memory.model import reference_key
from engram.panel.rendering import Form, digest
from engram.stores.session import Session, save_targets
from engram.stores.store import Store
from engram.unmerged import Unmerged

_MOST_CHECKED = 500


class Subject(NamedTuple):
    title: str
    stores: list[Store]
    """Only a new memory can go to two."""
    requests: Sequence[Request] = ()
    """Empty for a conflict, and for a file that cannot be read; `detail` then says why."""
    kind: str = ""
    """Of what waits in Review: conflict, edit or proposal."""
    name: str = ""
    """A path, or a proposal's id."""
    detail: str = ""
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
    def store(self) -> Store:
        return self.stores[0]

    @property
    def key(self) -> str:
        return self._key_with(self.part and self.part.requests[0])

    @property
    def keys(self) -> list[str]:
        """With the one that it had as a part, before the other parts were decided."""
        if self.is_sum or not self.requests:
            return [self.key]
        return [self.key, self._key_with(self.requests[0])]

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
        """Too long to show as diffs, which its parts do."""
        return self.is_sum and bool(self.proposal) and len(self.requests) > PART_SIZE

    @property
    def memory(self) -> str:
        """Of a hand edit of one file: what to edit instead, should that be committed meanwhile."""
        first = self.requests[0]
        if self.proposal or len(self.requests) > 1 or not isinstance(first, Rewrite) or not first.changes:
            return ""
        return f"{self.store.scope}:{first.changes[0].path}"


def waiting_rows(session: Session, found: Inbox) -> list[Subject]:
    """Conflicts, then hand edits, then queued proposals."""
    rows = [conflict_row(file) for file in found.conflicts]
    for edits in found.edits:
        rows += _edit_rows(session, edits)
    for proposal in found.proposals:
        rows += _proposal_rows(proposal)
    return rows


def conflict_row(file: Unmerged) -> Subject:
    return Subject(reference_key(file.path), [file.store], kind="conflict", name=file.path, conflict=file)


def _edit_rows(session: Session, found: StoreEdits) -> Iterator[Subject]:
    store, edits, invalid = found
    sound = edits
    if len(edits) <= _MOST_CHECKED:
        sound, _ = sort_out(session, store, edits)
    if len(sound) > 1:
        title = f"All {len(sound):,} edits, as one commit"
        if invalid or len(sound) < len(edits):
            title = f"The {len(sound):,} valid edits, as one commit"
        yield Subject(title, [store], sound, "edit", is_sum=True)
    sound_paths = {edit.changes[0].path for edit in sound}
    for edit in edits:
        path = edit.changes[0].path
        yield Subject(edit.subject, [store], [edit], "edit", path, is_refused=path not in sound_paths)
    for problem in invalid:
        cause = f"line {problem.line}: {problem.cause}"
        yield Subject(reference_key(problem.file), [store], (), "edit", problem.file, cause, problem=problem)


def _proposal_rows(proposal: Proposal) -> list[Subject]:
    requests = proposal.requests
    title = _title_of(requests[0]) if requests else proposal.id
    whole = Subject(title, [proposal.store], requests, "proposal", proposal.id, proposal.cause, proposal=proposal)
    parts = parts_of(proposal)
    if not parts:
        return [whole]
    sources = {part.source for part in parts if part.source}
    title = f"All {len(requests):,} changes, as one commit"
    if len(sources) > 1:
        title = f"An import of {len(sources):,} files, as one commit"
    rows = [whole._replace(title=title, is_sum=True)]
    for part in parts:
        title = _title_of(part.requests[0])
        if part.pages > 1:
            title += f" ({part.page} of {part.pages})"
        rows.append(whole._replace(title=title, requests=part.requests, part=part))
    return rows


def _title_of(request: Request) -> str:
    if isinstance(request, Candidate):
        return source_of(request) or request.title or request.text[:200]
    if isinstance(request, Archival):
        return f"Archive {request.reference}"
    return source_of(request) or request.subject


def find_waiting(session: Session, key: str, memory: str = "") -> Subject:
    """A row of Review. Once that is gone, an editor goes on with the `memory` that it was opened on."""
    for row in waiting_rows(session, inbox(session)):
        if row.key == key:
            return row
    if memory:
        return _stored(session, memory)
    raise EngramError("this no longer waits: it was decided elsewhere, or its file has changed.")


def _stored(session: Session, reference: str) -> Subject:
    entry = Library(session).require(reference)
    store = entry.layer.store_of(entry.memory.path)
    text = store.committed_text(entry.memory.path)
    request = Rewrite(Action.EDIT, entry.memory.id, [Change(entry.memory.path, text, text)])
    return Subject(f"Edit {entry.memory.id}", [store], [request])


def find_subject(session: Session, form: Form) -> Subject:
    """What an editor is opened on."""
    about = form.one_of("about", "waiting", "new", "edit", "archive", "restore", "undo")
    if about == "new":
        scope = form.one_of("scope", "", "workspace", "global", "both")
        return Subject("New memory", save_targets(session, scope), [Candidate("", "")])
    if about == "edit":
        return _stored(session, form["id"])
    if about == "archive":
        entry = Library(session).require(form["id"])
        return Subject(f"Archive {entry.memory.id}", [entry.store], [Archival(entry.memory.path, "")])
    if about == "restore":
        store, requests = restorations(session, [form["id"]], form["scope"]).popitem()
        return Subject(f"Restore {requests[0].subject}", [store], requests)
    if about == "undo":
        store, request = undoing(session, form["id"], form["scope"])
        return Subject(f"Undo {form['id'][:8]}", [store], [request])
    waiting = find_waiting(session, form["id"], form["memory"])
    if not waiting.requests:
        raise EngramError(waiting.detail or "this is a conflict. Choose a side instead.")
    return waiting
