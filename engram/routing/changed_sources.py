"""Memories whose part of the file that they were imported from has changed.

A source is read once for each state of it, and otherwise costs one `stat`.
"""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from engram.cache import KeyValueCache, file_mark
from engram.errors import EngramError
from engram.index.database import Entry
from engram.index.library import Library
from engram.memory.model import Memory
from engram.stores.store import Store
from engram.text import read_source

PLACE = "place-"
"""Starts the mark of a source outside the project and the home, of which only the bare name is recorded."""


class ChangedSource(NamedTuple):
    path: str

    def __str__(self) -> str:
        return f"{self.path} has changed since this was imported from it; `engram take-control` imports it again"


def place_mark(memory: Memory) -> str | None:
    for mark in memory.items("source_hashes"):
        if mark.startswith(PLACE):
            return mark
    return None


def followed_files(memory: Memory) -> list[str]:
    """The project's files that a memory is a word-for-word copy of a part of. Text that was moved has none."""
    is_copy = any(mark.startswith("text-") for mark in memory.items("source_hashes"))
    if not is_copy or place_mark(memory):
        return []
    return memory.items("source_files")


def sources_cache(store: Store) -> KeyValueCache:
    return KeyValueCache(store.cache_dir / "sources.sqlite")


def changed_sources(library: Library, entries: Sequence[Entry]) -> list[tuple[Entry, ChangedSource]]:
    """A source that is gone has handed over to its memories."""
    by_file: dict[str, list[Entry]] = {}
    for entry in entries:
        for file in followed_files(entry.memory):
            by_file.setdefault(file, []).append(entry)
    changed: list[tuple[Entry, ChangedSource]] = []
    for file, imported in by_file.items():
        if state := file_mark(f"{library.session.root}/{file}"):
            changed += [(entry, ChangedSource(file)) for entry in _changed_in(library, file, state, imported)]
    return changed


def _changed_in(library: Library, file: str, state: str, entries: list[Entry]) -> list[Entry]:
    cache = sources_cache(entries[0].store)
    keys = [f"{entry.blob} {file}" for entry in entries]
    verdicts = cache.get(keys)
    if not all(verdicts.get(key, "").startswith(f"{state} ") for key in keys):
        answers = _compare_with_source(library, file, entries)
        verdicts = {key: f"{state} {is_changed}" for key, is_changed in zip(keys, answers, strict=True)}
        cache.put(verdicts)
    return [entry for entry, key in zip(entries, keys, strict=True) if verdicts[key] == f"{state} True"]


def _compare_with_source(library: Library, file: str, entries: list[Entry]) -> list[bool]:
    from engram.routing.source_marks import changed_in  # brings in hashlib

    text = source_text_or_nothing(f"{library.session.root}/{file}")
    return changed_in(text, [entry.memory for entry in entries])


def source_text_or_nothing(path: str) -> str:
    """Serving goes on without a source that cannot be read. `take-control` says why it cannot."""
    if not os.path.isfile(path):
        return ""
    try:
        return read_source(Path(path))
    except (EngramError, OSError):
        return ""
