"""Of two memories that repeat or contradict each other, whether both should stay, and if not, which."""

from collections import defaultdict

from engram.git.moves import last_changes
from engram.index.database import Entry
from engram.index.library import Library
from engram.memory.fields import is_enforced
from engram.memory.model import Memory, reference_key
from engram.memory.wording import content_of
from engram.related.pairs import Pair
from engram.stores.store import Store

Ages = dict[tuple[Store, str], int]
"""By store and path: 0 for the memory that changed last, and more for each before it."""


def is_intended(pair: Pair) -> bool:
    first = pair.first.memory
    second = pair.second.memory
    if _names_either(first.items("distinct_from") + second.items("distinct_from"), pair):
        return True
    # A memory may restate what it builds on.
    if pair.kind == "duplicate" and _names_either([*first.depends_on, *second.depends_on], pair):
        return True
    return _never_apply_together(first, second)


def _names_either(names: list[str], pair: Pair) -> bool:
    keys = (pair.first.memory.key, pair.second.memory.key)
    return any(reference_key(name) in keys for name in names)


def _never_apply_together(first: Memory, second: Memory) -> bool:
    for name in ("role", "applies_to"):
        ours = set(first.items(name))
        theirs = set(second.items(name))
        if ours and theirs and ours.isdisjoint(theirs):
            return True
    return False


def ages_in_dispute(pairs: list[Pair]) -> Ages:
    files_by_store = defaultdict(set)
    for pair in pairs:
        for entry in (pair.first, pair.second):
            files_by_store[entry.store].add(entry.store.prefix + entry.memory.path)
    ages = {}
    for store, files in files_by_store.items():
        newest_first = last_changes(store.repo, store.head or "HEAD", store.prefix, files)
        for age, file in enumerate(newest_first):
            ages[store, file.removeprefix(store.prefix)] = age
    return ages


def older_first(pair: Pair, ages: Ages) -> list[Entry]:
    """Of two in dispute, the one to change and the one to keep. A workspace's is changed before a global one."""

    def worth(entry: Entry) -> tuple[bool, str, int]:
        age = ages.get((entry.store, entry.memory.path), 0)
        return entry.store.scope == "global", entry.memory.text("created"), -age

    return sorted((pair.first, pair.second), key=worth)


def lesser_first(pair: Pair, library: Library) -> list[Entry]:
    """Of two copies, the one to archive and the one to keep."""

    def worth(entry: Entry) -> tuple[int, ...]:
        memory = entry.memory
        is_global = entry.store.scope == "global"
        has_dependants = bool(library.dependants(entry))
        is_unlimited = not memory.items("role") and not memory.items("applies_to")
        return is_global, is_enforced(memory), has_dependants, memory.always, is_unlimited, len(content_of(memory))

    return sorted((pair.first, pair.second), key=worth)
