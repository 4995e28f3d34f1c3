"""`archive`: retiring memories."""

from engram.app.save import propose_by_store
from engram.approval.decision import Decider
from engram.approval.gate import Outcome
from engram.approval.requests import Archival, Request
from engram.errors import UsageError
from engram.index.library import Library, may_name_one_in
from engram.memory.model import reference_key
from engram.stores.session import Session
from engram.stores.store import Store


def _file_named(library: Library, reference: str) -> tuple[Store, str]:
    """A file that cannot be read as a memory can be archived too."""
    for index in library.indexes:
        for problem in index.invalid():
            is_named = reference_key(problem.file) == reference_key(reference)
            if is_named and may_name_one_in(index.store, reference):
                return index.store, problem.file
    entry = library.require(reference)
    return entry.layer.store_of(entry.memory.path), entry.memory.path


def archive(session: Session, references: list[str], reason: str, decide: Decider, scope: str | None) -> list[Outcome]:
    if not reason.strip():
        raise UsageError("--reason is empty. Say why the memory no longer holds.")
    by_store: dict[Store, list[Request]] = {}
    library = Library(session, session.layers(scope))
    files = {_file_named(library, reference): reference for reference in references}
    for (store, _), reference in files.items():
        by_store.setdefault(store, []).append(Archival(reference, reason))
    return propose_by_store(session, by_store, decide)
