"""The files that an instruction file pulls in with `@path`.

It runs in hooks. A file is read once for each state of it, and otherwise costs one `stat`.
"""

import json
import os
from collections.abc import Sequence

from engram.cache import KeyValueCache, file_mark
from engram.routing.changed_sources import source_text_or_nothing, sources_cache
from engram.stores.session import Session

_MOST_HOPS = 4


def with_imports(session: Session, files: Sequence[str]) -> list[str]:
    """The files, and those that they pull in with `@path`, for a host that follows such lines."""
    store = session.workspace
    found = list(files)
    if not store:
        return found
    newest = found
    for _ in range(_MOST_HOPS):
        imported = []
        for file in newest:
            path = os.path.join(session.root, file)
            for name in _imported_by(sources_cache(store), path):
                imported.append(os.path.normpath(os.path.join(os.path.dirname(file), name)))
        newest = [file for file in dict.fromkeys(imported) if file not in found]
        found = found + newest
    return found


def _imported_by(cache: KeyValueCache, path: str) -> list[str]:
    state = file_mark(path)
    if not state:
        return []
    key = f"imports {path!a}"
    known_state, _, listed = cache.get([key]).get(key, "").partition(" ")
    if known_state != state:
        from engram.intake.references import imported_names  # only when the file has changed

        listed = json.dumps(list(imported_names(source_text_or_nothing(path), lambda name: False)))
        cache.put({key: f"{state} {listed}"})
    return list(json.loads(listed))
