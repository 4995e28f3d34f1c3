"""What a store holds of its subscriptions now."""

from contextlib import suppress
from typing import NamedTuple

from engram.errors import InvalidMemory
from engram.index.library import Library
from engram.memory.archive import original_path
from engram.memory.model import Memory, fold, is_memory_path, subscription_of
from engram.memory.parse import memory_id_in, parse_memory
from engram.stores.store import Store, archived_files
from engram.stores.subscriptions import Subscription
from engram.text import exact_bytes


class Held(NamedTuple):
    texts: dict[str, str]
    """Every file of the subscription's folder, by path."""
    copies: dict[str, Memory]
    """Those that are valid memories, by path."""
    archived: set[str]
    """The ids of the copies that were archived here."""

    @property
    def keys(self) -> set[str]:
        return {copy.key for copy in self.copies.values()}


def held_of(store: Store, subscription: Subscription) -> Held:
    held = Held(files_under(store, subscription.folder), {}, set())
    for path, text in held.texts.items():
        if is_memory_path(path):
            with suppress(InvalidMemory):
                held.copies[path] = parse_memory(path, exact_bytes(text))
    for path, text in archived_copies(store, subscription).items():
        held.archived.add(fold(memory_id_in(path, text)))
    held.archived.difference_update(held.keys)
    return held


def files_under(store: Store, folder: str) -> dict[str, str]:
    if not store.tree:
        return {}
    objects = store.objects()
    blobs = {path: file.blob for path, file in objects.files(objects.subtree(store.tree, folder), folder)}
    objects.read_ahead(blobs)
    return {path: objects.text(blob, path) for path, blob in blobs.items()}


def archived_copies(store: Store, subscription: Subscription) -> dict[str, str]:
    archived = archived_files(store)
    return {path: text for path, text in archived.items() if subscription_of(original_path(path)) == subscription.name}


def overridden(library: Library, copies: list[Memory]) -> list[Memory]:
    """The stored copies whose place a local memory of the library's first store has taken."""
    entries = library.indexes[0].at_paths(copy.path for copy in copies)
    standing = library.without_overridden(entries)
    return [entry.memory for entry in entries if entry not in standing]
