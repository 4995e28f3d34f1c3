"""What a merge or a rebase has brought. Git compares files; this compares the two sides by what they mean."""

from collections.abc import Iterable, Iterator

from engram.app.browse import refresh_graph_file
from engram.approval.queue import enqueue
from engram.approval.requests import Action, Archival, Change, Request, Rewrite
from engram.git.objects import Delta
from engram.index.database import Entry
from engram.index.library import Library
from engram.memory.header import set_fields_as_saved
from engram.memory.model import ARCHIVE, is_memory_path, original_path, reference_key, split_archived
from engram.memory.wording import content_of
from engram.quality.verify import problem_at, tree_faults
from engram.related.compare import Relation, neighbours, relations
from engram.stores.session import Session
from engram.stores.store import Store
from engram.text import first_few

_MOST_NAMED = 5
_MOST_FAULTS = 20
_Deltas = dict[str, Delta]
"""What one side changed, by path."""


def report_arrivals(session: Session, store: Store, before: str | None, other: str | None) -> list[str]:
    """`before` was HEAD until the merge; `other` is the side that came in, unless it was a fast-forward."""
    deltas = [delta for path, delta in _changed(store, before, store.head).items() if is_memory_path(path)]
    library = Library.around(session, store)
    lines = []
    if deltas:
        refresh_graph_file(library)
        lines.append(f"memories arrived: {_summary(deltas)}")
        faults = tree_faults(library, {delta.path for delta in deltas})
        lines += [str(problem_at(store, *fault)) for fault in faults[:_MOST_FAULTS]]
    if before and other:
        lines += after_merge_lines(library, before, other)
    return lines


def _summary(deltas: list[Delta]) -> str:
    """As in `1 new (pin-images); 1 updated (retries)`."""
    ids_by_kind: dict[str, list[str]] = {}
    for path, old, new in deltas:
        kind = "updated" if old else "new"
        ids_by_kind.setdefault(kind if new else "removed", []).append(reference_key(path))
    return "; ".join(f"{len(ids)} {kind} ({first_few(ids, _MOST_NAMED)})" for kind, ids in ids_by_kind.items())


def after_merge_lines(library: Library, ours: str, theirs: str) -> list[str]:
    """The library's first store is the result of merging the two commits. Fixes are queued, never committed."""
    store = library.indexes[0].store
    base = store.repo.merge_base(ours, theirs)
    our_changes = _changed(store, base, ours)
    their_changes = _changed(store, base, theirs)
    if not our_changes or not their_changes:
        return []
    contradictions = []
    fixes: list[str] = []
    for removing, keeping in ((our_changes, their_changes), (their_changes, our_changes)):
        fixes += _restore_carried_edits(store, removing, keeping)
        fixes += _drop_dangling_dependencies(library, removing, keeping)
    for entry, relation in _related_across(library, our_changes, their_changes):
        one, other = entry.memory.id, relation.entry.memory.id
        if relation.kind == "contradiction":
            contradictions.append(f"{one} may contradict {other}; compare them with `engram show`, and archive one")
        else:
            fixes.append(_queue_fix(store, f"{one} may duplicate {other}", Archival(one, f"Duplicate of {other}.")))
    return contradictions + fixes


def _queue_fix(store: Store, why: str, request: Request) -> str:
    """Returns what to tell the user."""
    enqueue(store, [request], f"after a merge, {why}")
    return f"{why}; a fix waits in `engram review`"


def _changed(store: Store, old: str | None, new: str | None) -> _Deltas:
    return {delta.path: delta for delta in store.objects().diff_under(old, new, store.prefix)}


def _entries(library: Library, paths: Iterable[str]) -> list[Entry]:
    return library.indexes[0].at_paths(filter(is_memory_path, paths))


def _restore_carried_edits(store: Store, archiving: _Deltas, editing: _Deltas) -> Iterator[str]:
    """Git takes an archive for a rename, and moves the other side's edit into the archived file without a word."""
    for archived, delta in archiving.items():
        path = original_path(archived)
        was_edited = path in editing and editing[path].old and editing[path].new
        if not archived.startswith(ARCHIVE) or delta.old or not was_edited or store.blob(path):
            continue
        text = store.committed_text(archived)
        if text:
            name = reference_key(path)
            why = f"{name} was edited on one side and archived on the other"
            _, original = split_archived(text)
            changes = [Change(archived, text, None), Change(path, None, original)]
            yield _queue_fix(store, why, Rewrite(Action.RESTORE, name, changes, f"{why}; cancel to leave it archived"))


def _drop_dangling_dependencies(library: Library, removing: _Deltas, keeping: _Deltas) -> Iterator[str]:
    if all(delta.new for delta in removing.values()):
        return
    for entry in _entries(library, keeping):
        memory = entry.memory
        missing = [name for name in memory.depends_on if not library.find(name)]
        if missing:
            kept = [name for name in memory.depends_on if name not in missing]
            before = entry.store.objects().text(entry.blob, memory.path)
            change = Change(memory.path, before, set_fields_as_saved(before, {"depends_on": kept}))
            why = f"{memory.id} depends on {', '.join(missing)}, which the other side removed"
            yield _queue_fix(entry.store, why, Rewrite(Action.UPDATE, memory.id, [change], why))


def _related_across(library: Library, ours: _Deltas, theirs: _Deltas) -> list[tuple[Entry, Relation]]:
    """Pairs across the sides. Only a memory that its side added whole may be archived as a duplicate."""
    smaller, larger = sorted((ours, theirs), key=len)
    only_in_smaller = [path for path in smaller if path not in larger]
    only_in_larger = larger.keys() - smaller.keys()
    pairs = []
    for entry in _entries(library, only_in_smaller):
        text = content_of(entry.memory)
        is_new = not smaller[entry.memory.path].old
        near = neighbours(library, f"{entry.memory.title}\n{text}")
        across = [other for other in near if other.store == entry.store and other.memory.path in only_in_larger]
        for relation in relations(text, across, entry.memory.is_imported):
            if relation.kind == "contradiction" or (relation.kind == "duplicate" and is_new):
                pairs.append((entry, relation))
    return pairs
