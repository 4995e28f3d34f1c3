"""Whether a store's files are sound: format, ids, dependencies, credentials and markers."""

import json
from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from engram.approval.checks import Fault, dependency_faults, memory_faults, text_faults
from engram.files import decode
from engram.memory.model import Memory
from engram.progress import track
from engram.routing.library import Library
from engram.stores.session import Session
from engram.stores.store import Store


class Problem(NamedTuple):
    scope: str
    file: str
    line: int
    kind: str
    cause: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.cause}"


def problem_at(store: Store, path: str, fault: Fault) -> Problem:
    return Problem(store.scope, store.label(path), fault.line, fault.kind, fault.cause)


def tree_faults(library: Library, paths: Collection[str] | None = None) -> list[tuple[str, Fault]]:
    """The faults of the library's first store, in all of its files or in some."""
    index = library.indexes[0]
    if not index.store.tree:
        return []
    objects = index.store.objects()
    if paths is None:
        entries = index.entries()
    else:
        entries = index.entries("path IN (SELECT value FROM json_each(?))", json.dumps(list(paths)))
    faults = [
        (file.path, Fault("invalid", file.line, file.cause))
        for file in index.invalid()
        if paths is None or file.path in paths
    ]
    for entry in track(entries, "Verifying", long_from=2000):
        found = text_faults(decode(objects.read(entry.blob))) + memory_faults(entry.memory, library.settings)
        faults += [(entry.memory.path, fault) for fault in found]

    def find(reference: str) -> Memory | None:
        return entry.memory if (entry := library.find(reference)) else None

    memories = {entry.memory.path: entry.memory for entry in entries}
    faults += dependency_faults(memories, find)
    holders = defaultdict(list)
    for key, path in index.query(
        "SELECT key, path FROM memories WHERE key IN (SELECT key FROM memories GROUP BY key HAVING count(*) > 1)"
    ):
        holders[key].append(path)
    faults += [
        (path, Fault("duplicate-id", 1, f"{other} has the same id; change one"))
        for same in holders.values()
        for path, other in zip(same, same[1:] + same[:1], strict=True)
        if path in memories
    ]
    return sorted(faults)


def verify_store(session: Session, store: Store) -> list[Problem]:
    """The committed files, and the working files against them."""
    faults = tree_faults(Library.around(session, store))
    edited = Fault("edited", 1, "it differs from its approved text; approve or discard it with `engram review`")
    return [problem_at(store, *found) for found in [*faults, *((path, edited) for path in store.edited_paths())]]
