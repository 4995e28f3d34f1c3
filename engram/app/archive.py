"""`archive` and `restore`: retiring memories, and bringing back those or approvals that no branch holds."""

from typing import NamedTuple

from engram.app.save import propose_by_store
from engram.approval.commit import LostApproval, append_to_record, entry_for, lost_approvals
from engram.approval.decision import Decider
from engram.approval.gate import Outcome
from engram.approval.requests import Action, Archival, Change, Request, Rewrite
from engram.errors import EngramError, UsageError
from engram.index.library import Library, may_name_one_in
from engram.memory.model import (
    ARCHIVE,
    archive_reason,
    fold,
    is_memory_path,
    original_path,
    reference_key,
    split_archived,
)
from engram.memory.parse import memory_id_in
from engram.merge.files import merge_file
from engram.stores.session import Session
from engram.stores.store import Store, archived_files
from engram.unmerged import newest_first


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


class Archived(NamedTuple):
    id: str
    scope: str
    file: str
    reason: str


def list_archived(session: Session, scope: str | None) -> list[Archived]:
    found = []
    for store in session.stores_in(scope):
        for path, text in archived_files(store).items():
            found.append(Archived(memory_id_in(path, text), store.scope, path, archive_reason(text)))
    return found


def _is_named(reference: str, path: str, text: str) -> bool:
    """A path names that file, or the copies of that file. An id names every copy of the memory."""
    spelled = fold(reference).replace("\\", "/")
    _, folder, rest = spelled.rpartition(ARCHIVE)  # from wherever the path starts
    if folder and is_memory_path(original_path(folder + rest)):
        return folder + rest == fold(path)
    if "/" in spelled and spelled.endswith(".md"):
        return spelled.endswith(fold(original_path(path)))
    return reference_key(reference) in (reference_key(path), fold(memory_id_in(path, text)))


def _from_archive(store: Store, copies: dict[str, str]) -> Rewrite:
    """The copy that was archived last."""
    path, *others = newest_first(store, list(copies))
    text = copies[path]
    target = original_path(path)
    if store.blob(target):
        raise EngramError(f"{target} exists again, so {path} cannot go back. Archive or rename it first.")
    changes = [Change(path, text, None), Change(target, None, split_archived(text)[1])]
    why = f"this is the copy archived last; to restore another, give its path: {', '.join(others)}" if others else ""
    return Rewrite(Action.RESTORE, memory_id_in(path, text), changes, why)


def _from_record(store: Store, lost: LostApproval) -> Rewrite:
    """What was approved since is kept beside it."""
    path, before, approved, _ = lost.change
    current = store.committed_text(path)
    name = memory_id_in(path, approved or "")
    merged = merge_file(path, before, current, approved)
    if not current or not merged:
        return Rewrite(Action.RESTORE, name, [Change(path, current, approved)])
    why = "the same part was changed since, and both wordings are kept" if merged.conflicts else ""
    return Rewrite(Action.RESTORE, name, [Change(path, current, merged.text("both"))], why)


def forget_lost(session: Session, references: list[str], scope: str | None, dry_run: bool) -> list[str]:
    """The ids that `status` will no longer list. Their text stays in the record."""
    wanted = set(map(reference_key, references))
    forgotten = []
    for store in session.stores_in(scope):
        for commit, change, _ in lost_approvals(store):
            name = reference_key(change.path)
            if wanted and name not in wanted:
                continue
            forgotten.append(name)
            entry = entry_for(commit, [change._replace(after=None)])
            if entry and not dry_run:
                append_to_record(store, entry)
    return forgotten


def restorations(session: Session, references: list[str], scope: str | None) -> dict[Store, list[Rewrite]]:
    """With no references, every approval that no branch holds."""
    found: dict[Store, list[Rewrite]] = {}
    missing = list(dict.fromkeys(references))
    for store in session.stores_in(scope):
        lost = lost_approvals(store)
        requests = [] if references else [_from_record(store, approval) for approval in lost]
        archived = archived_files(store) if missing else {}
        for reference in [name for name in missing if may_name_one_in(store, name)]:
            approvals = [one for one in lost if _is_named(reference, one.change.path, one.change.after or "")]
            copies = {path: text for path, text in archived.items() if _is_named(reference, path, text)}
            if approvals or copies:
                requests.append(_from_record(store, approvals[-1]) if approvals else _from_archive(store, copies))
                missing.remove(reference)
        if requests:  # two references may name one file
            found[store] = list({request.changes[0].path: request for request in requests}.values())
    if missing:
        raise EngramError(f"{missing[0]!r} is not archived or lost. See `engram list --archived` and `engram status`.")
    return found
