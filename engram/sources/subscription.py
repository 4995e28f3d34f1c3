"""What a store holds of a subscription, and what it takes to bring that to what its origin offers."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from engram.approval.items import local_copy
from engram.approval.overlay import Overlay
from engram.approval.requests import Change
from engram.errors import InvalidMemory
from engram.index.library import Library
from engram.memory.fields import Reason
from engram.memory.model import CHECKSUM, Memory, fold, is_memory_path, local_path, original_path, subscription_of
from engram.memory.parse import checksum_of, memory_id_in, parse_memory
from engram.memory.weakening import is_binding, weakenings
from engram.sources.origin import Offer, OfferedFile
from engram.sources.reconcile import Offered, Stored, reconcile
from engram.stores.layers import Subscription
from engram.stores.store import Store, archived_files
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


class CopyChange(NamedTuple):
    kind: Literal["added", "changed", "removed"]
    memory: Memory
    before: str | None
    after: str | None
    weakenings: list[Reason]


@dataclass
class Revision:
    """One subscription, from what it was to what it will be."""

    name: str
    old: Subscription | None
    new: Subscription | None
    changes: list[Change] = field(default_factory=list)
    differences: list[CopyChange] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    refused: dict[str, str] = field(default_factory=dict)
    """By path at the origin, why a file is left out."""


class Reviser:
    def __init__(self, overlay: Overlay, held: Held, revision: Revision) -> None:
        self._overlay = overlay
        self._held = held
        self._revision = revision
        self._texts: dict[str, str] = {}
        """The memory files that the folder will have."""

    def follow(self, offer: Offer) -> None:
        self._revision.refused = offer.refused
        sources = [source for source in offer.sources if source.memory.key not in self._held.archived]
        self._reconcile(sources, offer.refused)
        self._write([path for path in self._held.texts if is_memory_path(path)])
        self._remark_on_overrides()

    def end(self) -> None:
        self._reconcile([], ())
        self._write(list(self._held.texts))

    def _reconcile(self, sources: list[OfferedFile], refused: Collection[str]) -> None:
        offered = [Offered(source, (source.memory.key,), source.memory.text(CHECKSUM)) for source in sources]
        stored = [
            Stored(copy, (copy.key,), copy.text(CHECKSUM), checksum_of(copy)) for copy in self._held.copies.values()
        ]
        for state, source, copy in reconcile(offered, stored):
            if copy and not source and local_path(copy.path) in refused:  # a fault at the origin lifts no rule here
                self._texts[copy.path] = self._held.texts[copy.path]
                self._revision.remarks.append(f"{copy.id} stays as it was, since its new text is left out")
                continue
            if copy and state in ("clash", "orphaned"):
                self._keep_edit(copy)
            if source:
                self._take(source, copy, is_same=state == "same")
            elif copy:
                self._revision.differences.append(CopyChange("removed", copy, self._held.texts[copy.path], None, []))

    def _take(self, source: OfferedFile, old: Memory | None, is_same: bool) -> None:
        new = source.memory
        self._texts[new.path] = source.text
        if not old:
            self._revision.differences.append(CopyChange("added", new, None, source.text, []))
        elif not is_same:
            reasons = weakenings(old, new) if is_binding(old) else []
            self._revision.differences.append(
                CopyChange("changed", new, self._held.texts[old.path], source.text, reasons)
            )
        elif old.text(CHECKSUM) == new.text(CHECKSUM):  # an edit made here stays
            self._texts[new.path] = self._held.texts[old.path]

    def _keep_edit(self, copy: Memory) -> None:
        if overridden(self._overlay.library, [copy]):
            return
        change = local_copy(self._overlay, copy.path, self._held.texts[copy.path])
        self._revision.changes.append(change)
        self._revision.remarks.append(f"{copy.id} was edited here, and is kept as the local memory {change.path}")

    def _write(self, old_paths: list[str]) -> None:
        for path in sorted({*old_paths, *self._texts}):
            change = Change(path, self._held.texts.get(path), self._texts.get(path))
            if change.before != change.after:
                self._revision.changes.append(change)

    def _remark_on_overrides(self) -> None:
        differing = [difference.memory for difference in self._revision.differences]
        for memory in overridden(self._overlay.library, differing):
            self._revision.remarks.append(f"{memory.id} is overridden by a local memory, which stays")
