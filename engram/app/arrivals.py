"""Reporting on the memories that a merge or a rebase has brought."""

from engram.app.browse import refresh_graph_file
from engram.conflicts.aftermath import examine_merge
from engram.git.objects import Delta
from engram.index.library import Library
from engram.memory.model import is_memory_path, reference_key
from engram.quality.verify import problem_at, tree_faults
from engram.stores.session import Session
from engram.stores.store import Store

_MOST_NAMED = 5
_MOST_FAULTS = 20


def after_merge_lines(library: Library, ours: str, theirs: str) -> list[str]:
    found = examine_merge(library, ours, theirs)
    lines = [f"{pair}; compare them with `engram show`, and archive one" for pair in found.contradictions]
    lines += [f"{why}; a fix waits in `engram review`" for why in found.queued]
    return lines


def report_arrivals(session: Session, store: Store, before: str | None, other: str | None) -> list[str]:
    """`before` was HEAD until the merge; `other` is the side that came in, unless it was a fast-forward."""
    objects = store.objects()
    old_tree = objects.subtree(before, store.prefix)
    deltas = [delta for delta in objects.diff(old_tree, store.tree) if is_memory_path(delta.path)]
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
    for delta in deltas:
        ids_by_kind.setdefault(_kind_of(delta), []).append(reference_key(delta.path))
    parts = []
    for kind, ids in ids_by_kind.items():
        named = ids[:_MOST_NAMED]
        if len(ids) > _MOST_NAMED:
            named.append("…")
        parts.append(f"{len(ids)} {kind} ({', '.join(named)})")
    return "; ".join(parts)


def _kind_of(delta: Delta) -> str:
    _path, old, new = delta
    if not new:
        return "removed"
    if not old:
        return "new"
    return "updated"
