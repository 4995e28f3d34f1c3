"""Whether a store's files are sound: format, ids, dependencies, credentials and markers."""

from collections import Counter
from collections.abc import Collection
from functools import partial
from itertools import chain, pairwise

from engram.approval.soundness import (
    dependency_faults,
    memory_faults,
    names_private_memory,
    private_references,
    text_faults,
)
from engram.errors import Problem
from engram.git.changes import ChangedFile, Span, changed_files
from engram.git.history import signature_states, store_log
from engram.index.database import Entry
from engram.index.library import Library
from engram.index.queries import entries_with_text, paths_by_shared_id
from engram.memory.markdown import find_conflict_marker, split_sections
from engram.memory.model import ARCHIVE, Memory, is_memory_path
from engram.memory.parse import LINK_CAUSE, MARKER_CAUSE
from engram.memory.wording import lapsed_variants
from engram.progress import track
from engram.secrets.masking import credential_values
from engram.stores.session import Session
from engram.stores.store import Store
from engram.text import decode, normalised
from engram.workers import in_batches

FaultAt = tuple[str, Problem]
"""A fault, after the path inside the store of the file that has it."""

_QUICKER_THAN_INDEXING = 6
_EDITED = Problem("edited", 1, "it differs from its approved text; approve or discard it with `engram review`")


def problem_at(store: Store, path: str, fault: Problem) -> Problem:
    return fault._replace(file=store.label(path), scope=store.scope)


def verify_store(session: Session, store: Store) -> list[Problem]:
    """The committed files, and the working files against them."""
    library = Library.around(session, store)
    faults = tree_faults(library) + _lapsed_wordings(library)
    for path in store.edited_paths():
        faults.append((path, _EDITED))
    return [problem_at(store, path, fault) for path, fault in faults]


def _lapsed_wordings(library: Library) -> list[FaultAt]:
    """These never block a commit, since the edited content is what is served."""
    faults = []
    for entry in entries_with_text(library.indexes[0], "variant"):
        for name in lapsed_variants(split_sections(entry.memory.body)):
            cause = f"its {name.capitalize()} wording is stale; reword it, or run `engram quality-check --fix`"
            faults.append((entry.memory.path, Problem("stale-wording", 1, cause)))
    return faults


def tree_faults(library: Library, paths: Collection[str] | None = None) -> list[FaultAt]:
    """The faults of the library's first store, in all of its files or in some."""
    index = library.indexes[0]
    if not index.layer.tree:
        return []
    faults = []
    for problem in index.invalid():
        if paths is None or problem.file in paths:
            faults.append((problem.file, Problem("invalid", problem.line, problem.cause)))
    entries = index.entries() if paths is None else index.at_paths(paths)
    faults += _faults_in_texts(index.store, entries)
    settings = library.session.settings_for(index.store)
    for entry in entries:
        private = private_references(entry.memory, partial(names_private_memory, library))
        faults += [(entry.memory.path, fault) for fault in (*memory_faults(entry.memory, settings), *private)]
    memories = {entry.memory.path: entry.memory for entry in entries}
    faults += dependency_faults(memories, partial(_memory_called, library))
    faults += _shared_id_faults(library, memories)
    return sorted(faults)


def _faults_in_texts(store: Store, entries: list[Entry]) -> list[FaultAt]:
    objects = store.objects()
    blobs = {entry.memory.path: entry.blob for entry in entries}
    objects.read_ahead(blobs)
    files = ((path, objects.read(blobs[path], path)) for path in track(list(blobs), "Verifying", long_from=2000))
    return list(chain.from_iterable(in_batches(faults_in_files, files, len(blobs) // _QUICKER_THAN_INDEXING)))


def faults_in_files(files: list[tuple[str, bytes]]) -> list[FaultAt]:
    faults = []
    for path, data in files:
        faults += [(path, fault) for fault in text_faults(decode(data))]
    return faults


def _memory_called(library: Library, reference: str) -> Memory | None:
    entry = library.find(reference)
    return entry.memory if entry else None


def _shared_id_faults(library: Library, paths: Collection[str]) -> list[FaultAt]:
    faults = []
    for sharing in paths_by_shared_id(library.indexes[0]):
        # Each names the next, and the last names the first.
        for path, other in pairwise([*sharing, sharing[0]]):
            if path in paths:
                faults.append((path, Problem("duplicate-id", 1, f"{other} has the same id; change one")))
    return faults


def introduced_problems(session: Session, store: Store, span: Span) -> list[Problem]:
    """Faults that a change brings in. What any parent already had is not its doing, and never blocks it."""
    files = _changed_from_every_parent(store, span)
    if not files:
        return []
    is_merge = len(span.parents) > 1
    after = library_after(session, store, span)
    objects = store.objects()
    parents = [_library_of(session, store, objects.subtree(parent, store.prefix)) for parent in span.parents]
    paths = _with_dependants(files, parents[0], after)
    faults = tree_faults(after, paths)
    if is_merge:  # a dependency that a merge leaves dangling gets a queued fix afterwards
        faults = [(path, fault) for path, fault in faults if fault.kind != "dependency"]
    with_credentials = {path for path, fault in faults if fault.kind == "credential"}
    faults = [(path, fault) for path, fault in faults if fault.kind != "credential"]
    faults = _not_inherited(faults, parents, paths)
    faults += _new_credentials(after, with_credentials, parents, paths)
    for path, file in files.items():
        faults += [(path, fault) for fault in _unindexed_faults(store, path, file, is_merge)]
    return [problem_at(store, path, fault) for path, fault in faults]


def library_after(session: Session, store: Store, span: Span) -> Library:
    """The store as a change would leave it."""
    parent = span.parents[0]
    blobs = {}
    for path, file in _store_files(store, span, parent).items():
        blobs[path] = file.blob if file.is_regular else None
    objects = store.objects()
    tree = objects.write_tree(objects.subtree(parent, store.prefix), blobs)
    return _library_of(session, store, tree)


def _library_of(session: Session, store: Store, tree: str | None) -> Library:
    return Library.around(session, store._replace(tree=tree), keep=False)


def _store_files(store: Store, span: Span, parent: str) -> dict[str, ChangedFile]:
    files = changed_files(store.repo, span, parent)
    return {file.path.removeprefix(store.prefix): file for file in files if file.path.startswith(store.prefix)}


def _changed_from_every_parent(store: Store, span: Span) -> dict[str, ChangedFile]:
    files = _store_files(store, span, span.parents[0])
    for parent in span.parents[1:]:
        also_changed = _store_files(store, span, parent)
        files = {path: file for path, file in files.items() if path in also_changed}
    return files


def _with_dependants(changed: Collection[str], before: Library, after: Library) -> set[str]:
    paths = set(changed)
    for entry in before.indexes[0].at_paths(changed):
        paths.update(dependant.memory.path for dependant in after.dependants(entry))
    return paths


def _not_inherited(faults: list[FaultAt], parents: list[Library], paths: set[str]) -> list[FaultAt]:
    if not faults:
        return []
    surplus = _counted(faults)
    for parent in parents:
        surplus -= _counted(tree_faults(parent, paths))
    return [(path, fault) for path, fault in faults if surplus[path, fault.cause]]


def _new_credentials(after: Library, suspects: set[str], parents: list[Library], paths: set[str]) -> list[FaultAt]:
    """Told by value, so one that moves with its file passes, and one that takes another's place does not."""
    if not suspects:
        return []
    committed = []
    for parent in parents:
        committed += [parent.indexes[0].store.committed_text(path) for path in paths]
    known = credential_values(committed)
    faults = []
    for path in sorted(suspects):
        text = normalised(after.indexes[0].store.committed_text(path) or "")
        faults += [(path, fault) for fault in text_faults(text, known) if fault.kind == "credential"]
    return faults


def _counted(faults: list[FaultAt]) -> Counter[tuple[str, str]]:
    """By file and cause, since an edit elsewhere in the file moves a fault's line."""
    return Counter((path, fault.cause) for path, fault in faults)


def _unindexed_faults(store: Store, path: str, file: ChangedFile, is_merge: bool) -> list[Problem]:
    """Of links, archived files and the store's other files."""
    if not file.blob:
        return []
    if not file.is_regular:
        return [Problem("invalid", 1, LINK_CAUSE)]
    if is_memory_path(path):
        return []
    text = store.objects().text(file.blob, path)
    if not path.startswith(ARCHIVE):
        return [fault for fault in text_faults(text) if fault.kind == "credential"]
    marker_line = find_conflict_marker(text)
    if is_merge and marker_line:
        return [Problem("invalid", marker_line, MARKER_CAUSE)]
    return []


def unsigned_approvals(store: Store, revisions: str | None) -> list[Problem]:
    if not store.head:
        return []
    commits = store_log(store.repo, revisions or store.head, store.memory_folders, merges=False)
    problems = []
    for commit, state in zip(commits, signature_states(store.repo, store.objects(), commits), strict=True):
        if state in ("unsigned", "badly signed"):
            cause = f"the approval {commit.subject!r} is {state}; sign it again"
            problems.append(Problem("unsigned", 1, cause, commit.id[:12], store.scope))
    return problems
