"""Going through every memory while holding only a few."""

from collections.abc import Iterator

from engram.index.database import Entry
from engram.index.library import Library

_BATCH = 200
_NEXT = f"path > ?1 AND ?2 IN ('', type) ORDER BY path LIMIT {_BATCH}"


def entry_batches(library: Library, kind: str) -> Iterator[list[Entry]]:
    """Store by store, in order of path, served or not. `kind` is a type, or empty for all types."""
    for index in library.indexes:
        batch = index.entries(_NEXT, "", kind)
        while batch:
            yield library.without_overridden(batch)
            batch = index.entries(_NEXT, batch[-1].memory.path, kind)
