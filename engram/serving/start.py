"""What a chat starts with: the floor, the orders of other rules within a budget, and a catalogue of the rest."""

import sys
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from engram.index import queries
from engram.index.database import Entry
from engram.index.library import Library
from engram.index.queries import Weighed, guidance_size, weighed, weightiest_orders
from engram.index.schema import WHOLE
from engram.memory.fields import has_condition, is_guidance
from engram.memory.model import Memory
from engram.memory.passages import outline
from engram.memory.wording import content_of
from engram.serving import tuning
from engram.serving.floor import Floor
from engram.serving.graph import with_prerequisites
from engram.serving.selection import ChatHistory, OwnLines, Piece, Selection, ShortForm, no_own_lines
from engram.settings import AUTOMATIC, Settings
from engram.stores.records import Chat
from engram.text import size_of

_SMALLEST_ORDER = 30
_KEPT_BACK = 400
"""From the budget, for headings, and for the line that says what is left out."""
_CATALOGUE_SHARE = 0.08
_READ_AT_ONCE = 64
_MOST_MISFITS = 20
_MOST_NAMED = 100
_MOST_TOPICS = 12
_LOADED_BY_HOST = "its host loaded it in every chat"

LEAST_AUTOMATIC = 19_000


class Start:
    """It depends on the store and on the files that the host reads, and not on what a chat has had."""

    def __init__(self, form: ShortForm, own_lines: OwnLines = no_own_lines, budget: int | None = None) -> None:
        """`budget` stands in for the setting."""
        self._form = form
        self._library = library = form.library
        self._known = ChatHistory(Chat.unrecorded(), library.settings.variant, own_lines)
        floor = Floor(library).in_every_chat()
        may_cut = budget is not None or not is_automatic(library.settings)
        self._guidance = [entry for entry in floor if may_cut and not entry.memory.always]
        """The part of the floor that a person's budget may cut."""
        uncut = [entry for entry in floor if entry.memory.always or not may_cut]
        self.pieces = self._uncut_pieces(uncut)
        self._sent = {entry.name for entry in uncut} | {piece.entry.name for piece in self.pieces}
        self.floor_size = sum(size_of(entry.memory.body) for entry in floor if entry.name in self._sent)
        """The bytes of what is sent whole, whatever the budget."""

        self.usual_budget = _budget(library.settings, guidance_size(library), [entry.memory for entry in floor])
        if budget is None:
            budget = self.usual_budget
        self._budgeted = Selection(form, self._known, max(1, budget - _KEPT_BACK))
        self.pieces += self._fill_budget()
        self.catalogue = self._fill_catalogue()
        named = {*self._sent, *self._budgeted.reused, *self._budgeted.pieces, *(one.name for one in self.catalogue)}
        self.unnamed = max(0, queries.servable_count(library) - len(named))
        """How many memories are neither sent nor in the catalogue."""
        self.closing = self._closing()

    @cached_property
    def whole(self) -> Selection:
        """All of it in one selection, for a file or a terminal."""
        selection = Selection(self._form, self._known, sys.maxsize)
        selection.add_in_order(self.pieces)
        selection.point_to_each(self.catalogue)
        return selection

    def text(self, gap: str = "\n\n") -> str:
        return self.whole.text(self.closing, gap)

    def cut_lines(self) -> dict[str, list[str]]:
        """By memory, the lines that a host loaded in every chat and that a person's `start.budget` leaves out."""
        known = self._known.at_first()
        known.note(self._budgeted)
        lines = {}
        for entry in self._guidance:
            if missing := known.new_part(Piece(entry)):
                lines[entry.memory.id] = _own_lines_of(missing)
        return lines

    def _uncut_pieces(self, uncut: list[Entry]) -> list[Piece]:
        pieces = []
        names = {entry.name for entry in uncut}
        for entry in with_prerequisites(self._library, uncut):
            reason = "a memory in every chat depends on it"
            if entry.name in names:
                reason = "marked always" if entry.memory.always else _LOADED_BY_HOST
            if piece := self._known.new_part(Piece(entry, None, reason)):
                pieces.append(piece)
        self._form.look_up_staleness([piece.entry for piece in pieces])
        return pieces

    def _fill_budget(self) -> list[Piece]:
        """The guidance goes before all else, and keeps its author's order even where it is cut."""
        within = int(self._budgeted.room * (1 - _CATALOGUE_SHARE)) or 1
        self._add_guidance(within)
        self._add_others(within)
        pieces = self._budgeted.pieces
        guidance = {entry.name: pieces[entry.name] for entry in self._guidance if entry.name in pieces}
        return list((guidance | pieces).values())

    def _add_guidance(self, within: int) -> None:
        if self._budgeted.add_all([Piece(entry, None, _LOADED_BY_HOST) for entry in self._guidance]):
            return
        passages = weighed(self._library, [], map(self._library.handle, self._guidance), tuning.WEIGHTS).values()
        orders = sorted((one for one in passages if one.is_guidance), key=lambda one: -one.weight)
        self._add_orders(orders, within, f"{_LOADED_BY_HOST}, and start.budget cuts it")

    def _add_others(self, within: int) -> None:
        library = self._library
        sent = self._sent | {entry.name for entry in self._guidance}
        if queries.optional_size(library, sent) <= 2 * self._budgeted.room:  # spares reading a store that cannot fit
            entries = with_prerequisites(library, queries.unconditional_entries(library))
            unsent = Floor(library).in_order(entry for entry in entries if entry.name not in sent)
            if self._budgeted.add_all([Piece(entry, None, "the whole store fits start.budget") for entry in unsent]):
                return
        orders = weightiest_orders(library, tuning.WEIGHTS, 4 * within // _SMALLEST_ORDER, sent)
        self._add_orders(orders, within, "a rule with no condition")

    def _add_orders(self, orders: list[Weighed], within: int, reason: str) -> None:
        """Their memories are read a few at a time, as far as the budget lasts."""
        misfits = 0
        for first in range(0, len(orders), _READ_AT_ONCE):
            some = orders[first : first + _READ_AT_ONCE]
            entries = self._library.fetch([order.memory for order in some])
            self._form.look_up_staleness(entries)
            for entry, order in zip(entries, some, strict=True):
                passages = None if order.position == WHOLE else (order.position,)
                misfits += not self._budgeted.add(Piece(entry, passages, reason), within)
                if misfits == _MOST_MISFITS:
                    return

    def _fill_catalogue(self) -> list[Entry]:
        selection = self._budgeted
        entries = queries.worth_naming(self._library, _MOST_NAMED + len(selection.pieces))
        within = selection.size + int(2 * _CATALOGUE_SHARE * selection.room)
        selection.point_to_each((entry for entry in entries if entry.name not in self._sent), within)
        return selection.pointers

    def _closing(self) -> str:
        """The line that says what is left out."""
        sentences = []
        if any(piece.passages for piece in self._budgeted.pieces.values()):
            sentences.append('The rest of a memory "in part" comes when it matters, or with `engram load --id <id>`.')
        if self.unnamed:
            topics = ", ".join(queries.commonest_tags(self._library, _MOST_TOPICS))[:100]
            about = f" (on {topics})" if topics else ""
            advice = 'use `engram list` or `engram search "<topic>"`'
            sentences.append(f"{self.unnamed:,} more in the store{about}: {advice}.")
        return " ".join(sentences)


def _own_lines_of(piece: Piece) -> list[str]:
    """Without the headings and lead-ins that its passages are served with."""
    parts = outline(piece.entry.memory)
    text = content_of(piece.entry.memory)
    if parts and piece.passages:
        text = parts.joined(block for number in piece.passages for block in parts.passages[number].own)
    return list(filter(str.strip, text.split("\n")))


def is_automatic(settings: Settings) -> bool:
    return settings.values["start.budget"] == AUTOMATIC


def _budget(settings: Settings, guidance: int, floor: Sequence[Memory]) -> int:
    """The bytes for what is not sent whole anyway. Unless it is set, it grows with the rules that were imported."""
    if not is_automatic(settings):  # guidance that was always on is never cut, but it uses the budget up
        return settings.count("start.budget") - _size_of_guidance(memory for memory in floor if memory.always)
    wanted = int(tuning.START_SHARE * min(guidance, tuning.LARGEST_PASTE)) - _size_of_guidance(floor)
    return max(LEAST_AUTOMATIC, wanted)


def _size_of_guidance(memories: Iterable[Memory]) -> int:
    return sum(size_of(memory.body) for memory in memories if is_guidance(memory))


class StartSize(NamedTuple):
    """In bytes."""

    always: int
    """Of what is sent whole, whatever the budget."""
    standing: int
    left_out: int
    """The orders that do not fit, and so arrive only when a prompt or an action calls for them."""
    cuts_guidance: bool = False
    """Whether some of those were in every chat before."""


def _size_of_orders(memory: Memory) -> int:
    parts = outline(memory)
    if not parts:
        return size_of(content_of(memory))
    orders = [number for number, passage in enumerate(parts.passages) if not passage.is_example]
    return size_of(parts.text_of(orders))


def start_size(library: Library, memories: Sequence[Memory]) -> StartSize:
    """An estimate for memories that are in no store yet."""
    floor = Floor(library)
    unconditional = [memory for memory in memories if memory.always or not has_condition(memory)]
    loaded = [memory for memory in unconditional if memory.always or floor.has(memory)]
    whole = {memory.path for memory in loaded if memory.always or is_automatic(library.settings)}
    always = sum(size_of(content_of(memory)) for memory in unconditional if memory.path in whole)
    others = [memory for memory in unconditional if memory.path not in whole]
    room = _budget(library.settings, _size_of_guidance(unconditional), loaded)
    everything = sum(size_of(content_of(memory)) for memory in others)
    if everything <= room:
        return StartSize(always, everything, 0)
    orders = sum(_size_of_orders(memory) for memory in others if memory.type == "rule")
    standing = min(orders, int(room * (1 - _CATALOGUE_SHARE)))
    return StartSize(always, standing, orders - standing, len(whole) < len(loaded))
