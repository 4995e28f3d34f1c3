"""What it takes to bring a subscription's folder to what its origin offers, losing nothing that was done here."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from engram.app.subscribe.held import Held, overridden
from engram.app.subscribe.reading import Offer, Source
from engram.approval.items import local_copy
from engram.approval.overlay import Overlay
from engram.approval.requests import Change
from engram.memory.copies import CHECKSUM, checksum_of, is_edited
from engram.memory.fields import Reason
from engram.memory.model import Memory, is_memory_path, local_path
from engram.memory.weakening import weakenings
from engram.stores.subscriptions import Subscription


class Difference(NamedTuple):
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
    differences: list[Difference] = field(default_factory=list)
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
        old = {copy.key: copy for copy in self._held.copies.values()}
        for source in offer.sources:
            if source.memory.key not in self._held.archived:
                self._take(source, old.pop(source.memory.key, None))
        for copy in old.values():
            if local_path(copy.path) in offer.refused:  # a fault at the origin must not lift a rule here
                self._texts[copy.path] = self._held.texts[copy.path]
                self._revision.remarks.append(f"{copy.id} stays as it was, since its new text is left out")
            else:
                self._drop(copy)
        self._write([path for path in self._held.texts if is_memory_path(path)])
        self._remark_on_overrides()

    def end(self) -> None:
        for copy in self._held.copies.values():
            self._drop(copy)
        self._write(list(self._held.texts))

    def _take(self, source: Source, old: Memory | None) -> None:
        new = source.memory
        if not old:
            self._texts[new.path] = source.text
            self._revision.differences.append(Difference("added", new, None, source.text, []))
            return
        before = self._held.texts[old.path]
        if old.text(CHECKSUM) == new.text(CHECKSUM):
            self._texts[new.path] = before
            return
        self._texts[new.path] = source.text
        if checksum_of(old) == checksum_of(new):  # as after a merge that kept the other side's checksum
            return
        self._keep_edit(old)
        self._revision.differences.append(Difference("changed", new, before, source.text, weakenings(old, new)))

    def _drop(self, copy: Memory) -> None:
        self._keep_edit(copy)
        self._revision.differences.append(Difference("removed", copy, self._held.texts[copy.path], None, []))

    def _keep_edit(self, copy: Memory) -> None:
        if not is_edited(copy) or overridden(self._overlay.library, [copy]):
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
