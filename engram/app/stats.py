"""Counting what memories do, and `engram stats`. Hooks count here, so it imports nothing heavy."""

import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple

from engram.cache import once_answered
from engram.index.database import Entry
from engram.index.library import Library
from engram.index.queries import ids_and_keys
from engram.rules.enforced import Rule
from engram.stores.records import Usage, add_usage, usage_of
from engram.stores.store import Store
from engram.text import size_of


class MemoryStats(NamedTuple):
    id: str
    scope: str
    served: int
    refused: int
    overridden: int
    """How often an agent went on without what it required."""
    bytes: int
    last_used: str | None
    """In UTC, as `2026-01-31T09:30:00Z`. None for a memory that was never used."""


def count_served(served: Iterable[tuple[Entry, str]]) -> None:
    """Takes each memory with the text that an agent was given of it."""
    _add((entry.store, entry.memory.key, Usage(served=1, bytes=size_of(text))) for entry, text in served)


def count_refused(rules: Sequence[Rule], ids: Iterable[str]) -> None:
    """Once for each rule with one of the ids, however many lines broke it."""
    broken = set(ids)
    _add((rule.store, rule.memory.key, Usage(refused=1)) for rule in rules if rule.store and rule.memory.id in broken)


def count_overridden(rules: Sequence[Rule]) -> None:
    _add((rule.store, rule.memory.key, Usage(overridden=1)) for rule in rules if rule.store)


def _add(uses: Iterable[tuple[Store, str, Usage]]) -> None:
    by_store: defaultdict[Store, dict[str, Usage]] = defaultdict(dict)
    for store, key, usage in uses:
        by_store[store][key] = usage
    for store, by_key in by_store.items():
        once_answered(partial(add_usage, store, by_key))


def memory_stats(library: Library) -> list[MemoryStats]:
    """Every memory, the most used first."""
    stats = []
    for index in library.indexes:
        by_key = usage_of(index.store)
        for memory_id, key in ids_and_keys(index):
            served, refused, size, seconds, overridden = by_key.get(key, Usage())
            last_used = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds)) if seconds else None
            stats.append(MemoryStats(memory_id, index.store.scope, served, refused, overridden, size, last_used))
    return sorted(stats, key=lambda one: (-one.served - one.refused, one.id))
