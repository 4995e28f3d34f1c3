"""What it takes to bring a subscription's folder to what its origin offers, losing nothing that was done here."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from engram.app.subscribe.held import Held, overridden
from engram.app.subscribe.reading import Offer, OfferedFile
from engram.approval.items import local_copy
from engram.approval.overlay import Overlay
from engram.approval.requests import Change
from engram.intake.reconcile import Offered, Stored, reconcile
from engram.memory.copies import checksum_of
from engram.memory.fields import Reason
from engram.memory.model import CHECKSUM, Memory, is_memory_path, local_path
from engram.memory.weakening import is_binding, weakenings
from engram.stores.subscriptions import Subscription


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
