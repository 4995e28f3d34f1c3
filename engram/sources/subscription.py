"""A subscription: what its origin offers, none of which is trusted, and what it takes to bring a store to that."""

import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from itertools import islice
from typing import Literal, NamedTuple

from engram.approval.items import Overlay, local_copy
from engram.approval.lines import BATCH_LIMIT
from engram.approval.requests import Action, Change
from engram.approval.soundness import by_name, dependency_faults, memory_faults, text_faults
from engram.errors import EngramError, InvalidMemory
from engram.git.address import Address
from engram.git.network import blob_sizes, fetched
from engram.git.objects import File, Objects
from engram.git.repo import Repo
from engram.index.library import Library
from engram.memory.fields import Reason
from engram.memory.header import set_fields
from engram.memory.model import (
    ARCHIVE,
    CHECKSUM,
    SIZE_LIMIT,
    TYPE_WORDS,
    Fields,
    Memory,
    fold,
    is_memory_path,
    local_path,
    original_path,
    reference_key,
    subscription_of,
)
from engram.memory.parse import checksum_of, memory_id_in, memory_text, parse_memory, with_checksum
from engram.memory.weakening import is_binding, weakenings
from engram.progress import track
from engram.secrets.masking import mask_credentials
from engram.settings import Settings
from engram.sources.reconcile import reconcile, standing
from engram.stores.layers import Subscription
from engram.stores.store import WORKSPACE_PREFIX, Store, archived_files
from engram.text import exact_bytes

_TOTAL_LIMIT = 25 * 1024 * 1024
_MOST_FILES_LOOKED_AT = 10 * BATCH_LIMIT
_LONGEST_PATH = 160
# What Windows or macOS would refuse, or take for another name: `git~1` is `.git` there.
_UNPORTABLE = re.compile(r'[\\<>:"|?*~]|[. ]/|\.md/|/(?:con|prn|aux|nul|com\d|lpt\d)[./]')


class OfferedFile(NamedTuple):
    memory: Memory
    text: str


class Offer(NamedTuple):
    """What an origin holds at one commit."""

    commit: str
    sources: list[OfferedFile]
    refused: dict[str, str]
    """By path, why a file is not taken."""


def read_origin(address: Address, branch: str, settings: Settings, timeout: float | None) -> Offer:
    with fetched(address, branch, timeout) as (repo, commit):
        return _offer_in(repo, commit, address, settings)


def _offer_in(repo: Repo, commit: str, address: Address, settings: Settings) -> Offer:
    """Nothing refers to its packs once this returns. Windows could not delete the repository while they are open."""
    objects = Objects(repo)
    files = _memory_files(objects, commit, address)
    sizes = blob_sizes(repo, [file.blob for file in files.values() if file.is_regular])
    _check_totals(address, [sizes.get(file.blob, 0) for file in files.values()])
    offer = Offer(commit, [], {})
    taken: dict[str, str] = {}
    for path, file in track(list(files.items()), "Reading"):
        try:
            _check_file(path, file, sizes)
            source = _read(path, objects.read(file.blob), settings)
            if not source.memory.retired:
                _claim(source.memory, taken)
                offer.sources.append(source)
        except InvalidMemory as error:
            offer.refused[path] = mask_credentials(error.cause)
    return offer


def _memory_files(objects: Objects, commit: str, address: Address) -> dict[str, File]:
    """A project has its store in a folder; a global store is the whole repository."""
    in_project = objects.subtree(commit, WORKSPACE_PREFIX)
    root = in_project or commit
    folders = {folder: objects.subtree(root, folder) for folder in TYPE_WORDS}
    if not in_project and not any(folders.values()) and not objects.subtree(root, "archive"):
        raise EngramError(
            f"{address.shown} has no store: it has committed neither {WORKSPACE_PREFIX} nor rules/, skills/ "
            "or knowledge/. Check the address, or name another branch with `--branch`."
        )
    files = {}
    for folder, tree in folders.items():
        found = list(islice(objects.files(tree, f"{folder}/"), _MOST_FILES_LOOKED_AT))
        if len(found) == _MOST_FILES_LOOKED_AT:
            raise EngramError(f"the origin's {folder}/ has too many files to be a store's. Check the address.")
        files.update({path: file for path, file in found if is_memory_path(path)})
    return files


def _check_totals(address: Address, sizes: list[int]) -> None:
    advice = "Ask its owners to put what is meant for sharing in a store of its own."
    if len(sizes) > BATCH_LIMIT:
        raise EngramError(f"{address.shown} has {len(sizes):,} memories, over the limit of {BATCH_LIMIT:,}. {advice}")
    if sum(size for size in sizes if size <= SIZE_LIMIT) > _TOTAL_LIMIT:
        raise EngramError(f"the memories of {address.shown} are over the limit of 25 MiB. {advice}")


def _check_file(path: str, file: File, sizes: dict[str, int]) -> None:
    if not file.is_regular:
        raise InvalidMemory(1, "it is a link or a submodule, which Engram never follows")
    is_portable = path.isprintable() and not _UNPORTABLE.search(fold(path)) and "//" not in path
    if not is_portable or len(path.encode()) > _LONGEST_PATH or text_faults(path):
        raise InvalidMemory(1, "its name is not safe on every system")
    if sizes[file.blob] > SIZE_LIMIT:
        raise InvalidMemory(1, "it is over the limit of 256 KiB")


def _read(path: str, data: bytes, settings: Settings) -> OfferedFile:
    text = memory_text(data)
    faults = text_faults(text)
    if not faults:
        memory = parse_memory(path, data)
        faults = memory_faults(memory, settings)
    if faults:
        raise InvalidMemory(faults[0].line, faults[0].cause)
    return OfferedFile(memory, text)


def _claim(memory: Memory, taken: dict[str, str]) -> None:
    """Paths that differ only in case are one file on macOS and Windows."""
    names = (memory.key, fold(memory.path))
    for name in names:
        if name in taken:
            raise InvalidMemory(1, f"{taken[name]} has the same id or file name")
    taken.update(dict.fromkeys(names, memory.path))


def copies_of(offer: Offer, subscription: Subscription, own: Collection[str], others: Collection[str]) -> Offer:
    """The offered memories with the paths, ids and checksums that they have in a subscription's folder.

    `own` and `others` are the ids that this subscription and the other ones have here.
    """
    memories = {memory.path: memory for memory, _ in offer.sources}
    named = by_name(memories)

    def find(reference: str) -> Memory | None:
        return named.get(reference_key(reference))

    def id_here(memory: Memory) -> str:
        """No origin can displace another's memory: the later one's id gets a prefix, and keeps it."""
        prefixed = f"{subscription.name}-{memory.id}"
        has_prefix_already = fold(prefixed) in own and fold(prefixed) not in named
        return prefixed if memory.key in others or has_prefix_already else memory.id

    resolved = {}
    for path, memory in memories.items():
        resolved[path] = memory._replace(fields={"depends_on": list(filter(find, memory.depends_on))})
    in_circles = {path for path, _ in dependency_faults(resolved, find)}
    copies = Offer(offer.commit, [], dict(offer.refused))
    for memory, text in offer.sources:
        fields: Fields = {"id": id_here(memory), "type": memory.type, "source": "", "source_hashes": ""}
        if memory.is_imported:  # it stays imported guidance, which may be long, but names no file
            fields["source_files"] = [f"subscription {subscription.name}"]
        for name in ("depends_on", "distinct_from"):
            fields[name] = [id_here(other) for other in map(find, memory.items(name)) if other]
        if memory.path in in_circles:
            fields["depends_on"] = []
        try:
            copies.sources.append(_copy(subscription.folder + memory.path, text, fields))
        except InvalidMemory as error:
            copies.refused[memory.path] = error.cause
    return copies


def _copy(path: str, original: str, fields: Fields) -> OfferedFile:
    text = with_checksum(set_fields(original, fields))
    copy = parse_memory(path, text.encode())
    # YAML can spell a header in ways that an edit of its lines does not reach.
    for name, value in fields.items():
        if copy.fields.get(name, "") != (value or ""):
            raise InvalidMemory(1, f"its {name} is not on a line of its own")
    return OfferedFile(copy, text)


class Held:
    """What a store has of a subscription."""

    def __init__(self, store: Store, subscription: Subscription) -> None:
        self.subscription = subscription
        self.texts = _files_under(store, subscription.folder)
        self.copies: list[Memory] = []
        """Those of the files that are valid memories."""
        for path in filter(is_memory_path, self.texts):
            with suppress(InvalidMemory):
                self.copies.append(parse_memory(path, exact_bytes(self.texts[path])))
        self.keys = {copy.key for copy in self.copies}
        self.archived_texts = {}
        for path, text in archived_files(store).items():
            if subscription_of(original_path(path)) == subscription.name:
                self.archived_texts[path] = text
        self.archived = {fold(memory_id_in(path, text)) for path, text in self.archived_texts.items()} - self.keys
        """The ids of the copies that were archived here."""


def _files_under(store: Store, folder: str) -> dict[str, str]:
    if not store.tree:
        return {}
    objects = store.objects()
    blobs = {path: file.blob for path, file in objects.files_under(store.tree, folder).items()}
    objects.read_ahead(blobs)
    return {path: objects.text(blob, path) for path, blob in blobs.items()}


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


class Revision:
    """One subscription, from what it was to what it will be. A start has no `old`, and an end no `new`."""

    def __init__(self, overlay: Overlay, held: Held, old: Subscription | None, new: Subscription | None) -> None:
        self._overlay = overlay
        self._held = held
        self._texts: dict[str, str] = {}
        """The memory files that the folder will have."""
        self.name = held.subscription.name
        self.old = old
        self.new = new
        self.changes: list[Change] = []
        self.differences: list[CopyChange] = []
        self.remarks: list[str] = []
        self.refused: dict[str, str] = {}
        """By path at the origin, why a file is left out."""

    @property
    def action(self) -> Action:
        if not self.new:
            return Action.UNSUBSCRIBE
        return Action.UPDATE if self.old else Action.SUBSCRIBE

    def follow(self, copies: Offer) -> None:
        self.refused = copies.refused
        sources = [source for source in copies.sources if source.memory.key not in self._held.archived]
        for source, copy in reconcile(sources, self._held.copies, lambda new: [new.memory.key], lambda old: [old.key]):
            if source:
                self._texts[source.memory.path] = source.text
            if copy:
                self._revise(copy, source)
            elif source:
                self.differences.append(CopyChange("added", source.memory, None, source.text, []))
        self._write(filter(is_memory_path, self._held.texts))
        for memory in overridden(self._overlay.library, [difference.memory for difference in self.differences]):
            self.remarks.append(f"{memory.id} is overridden by a local memory, which stays")

    def end(self) -> None:
        for copy in self._held.copies:
            self._revise(copy, None)
        self._write(self._held.texts)
        in_archive = _files_under(self._overlay.store, ARCHIVE + self._held.subscription.folder)
        self.changes += [Change(path, text, None) for path, text in (in_archive | self._held.archived_texts).items()]

    def _revise(self, copy: Memory, source: OfferedFile | None) -> None:
        before = self._held.texts[copy.path]
        if not source and local_path(copy.path) in self.refused:  # a fault at the origin lifts no rule here
            self._texts[copy.path] = before
            self.remarks.append(f"{copy.id} stays as it was, since its new text is left out")
            return
        offered = source.memory.text(CHECKSUM) if source else None
        state = standing(offered, copy.text(CHECKSUM), checksum_of(copy))
        if state == "clash" and not overridden(self._overlay.library, [copy]):
            kept = local_copy(self._overlay, copy.path, before)
            self.changes.append(kept)
            self.remarks.append(f"{copy.id} was edited here, and is kept as the local memory {kept.path}")
        if not source:
            self.differences.append(CopyChange("removed", copy, before, None, []))
        elif state != "same":
            reasons = weakenings(copy, source.memory) if is_binding(copy) else []
            self.differences.append(CopyChange("changed", source.memory, before, source.text, reasons))
        elif offered == copy.text(CHECKSUM):  # an edit made here stays
            self._texts[source.memory.path] = before

    def _write(self, old_paths: Iterable[str]) -> None:
        for path in sorted({*old_paths, *self._texts}):
            change = Change(path, self._held.texts.get(path), self._texts.get(path))
            if change.before != change.after:
                self.changes.append(change)
