"""What a preview or an approval is about. It is looked up afresh for each call."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from engram.app.archive import restorations
from engram.app.review import ProposalPart
from engram.app.undo import undoing
from engram.approval.queue import Proposal
from engram.approval.requests import Archival, Candidate, Change, Request, Rewrite
from engram.errors import EngramError
from engram.index.library import Library
from engram.panel.rendering import Form, digest
from engram.panel.waiting import NoLongerWaits, Waiting, find_waiting
from engram.stores.session import Session, save_targets
from engram.stores.store import Store


class Subject(NamedTuple):
    title: str
    stores: list[Store]
    requests: Sequence[Request]
    proposal: Proposal | None = None
    part: ProposalPart | None = None
    is_summarised: bool = False
    """Too long to show as diffs, which its parts do."""

    @property
    def version(self) -> str:
        return digest(self.requests)

    @property
    def memory(self) -> str:
        """Of a hand edit of one file: what to edit instead, should that be committed meanwhile."""
        first = self.requests[0]
        if self.proposal or len(self.requests) > 1 or not isinstance(first, Rewrite) or not first.changes:
            return ""
        return f"{self.stores[0].scope}:{first.changes[0].path}"

    def is_as_seen(self, form: Form) -> bool:
        """If not, what was typed would overwrite a change that nobody has seen."""
        return not form["version"] or self.version in (form["version"], form["accepted"])


def of_waiting(waiting: Waiting) -> Subject:
    if not waiting.requests:
        raise EngramError(waiting.detail or "this is a conflict. Choose a side instead.")
    title = "Edit, then approve"
    return Subject(title, [waiting.store], waiting.requests, waiting.proposal, waiting.part, waiting.is_summarised)


def _waiting(session: Session, form: Form) -> Subject:
    try:
        return of_waiting(find_waiting(session, form["id"]))
    except NoLongerWaits:
        if not form["memory"]:
            raise
        return _edit(session, Form(id=form["memory"]))


def _new(session: Session, form: Form) -> Subject:
    scope = form.one_of("scope", "", "workspace", "global", "both")
    return Subject("New memory", save_targets(session, scope), [Candidate("", "")])


def _edit(session: Session, form: Form) -> Subject:
    entry = Library(session).require(form["id"])
    store = entry.layer.store_of(entry.memory.path)
    text = store.committed_text(entry.memory.path)
    request = Rewrite("edit", entry.memory.id, [Change(entry.memory.path, text, text)])
    return Subject(f"Edit {entry.memory.id}", [store], [request])


def _archive(session: Session, form: Form) -> Subject:
    entry = Library(session).require(form["id"])
    return Subject(f"Archive {entry.memory.id}", [entry.store], [Archival(entry.memory.path, "")])


def _restore(session: Session, form: Form) -> Subject:
    store, requests = restorations(session, [form["id"]], form["scope"]).popitem()
    return Subject(f"Restore {requests[0].subject}", [store], requests)


def _undo(session: Session, form: Form) -> Subject:
    store, request = undoing(session, form["id"], form["scope"])
    return Subject(f"Undo {form['id'][:8]}", [store], [request])


_FINDERS: dict[str, Callable[[Session, Form], Subject]] = {
    "waiting": _waiting,
    "new": _new,
    "edit": _edit,
    "archive": _archive,
    "restore": _restore,
    "undo": _undo,
}


def find_subject(session: Session, form: Form) -> Subject:
    about = form.one_of("about", *_FINDERS)
    return _FINDERS[about](session, form)
