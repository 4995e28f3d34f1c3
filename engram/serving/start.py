"""What a chat starts with: the floor, the orders of other rules within a budget, and a catalogue of the rest."""

import sys
from collections.abc import Sequence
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
from engram.serving.selection import ChatHistory, Piece, Selection
from engram.serving.short_form import ShortForm
from engram.settings import AUTOMATIC, Settings
from engram.text import size_of

_SMALLEST_ORDER = 30
_KEPT_BACK = 400
"""From the budget, for headings, and for the line that says what is left out."""
_CATALOGUE_SHARE = 0.08
_READ_AT_ONCE = 64
_MOST_MISFITS = 20
_MOST_NAMED = 100
_MOST_TOPICS = 12

LEAST_AUTOMATIC = 19_000


class Start(NamedTuple):
    pieces: list[Piece]
    catalogue: list[Entry]
    unnamed: int
    """How many memories are neither sent nor in the catalogue."""
    closing: str
    """The line that says so."""
    cut: list[Piece]
    """What a host loaded in every chat, and a `start.budget` that a person has set leaves out."""
    floor_size: int
    """The bytes of what is sent whole, whatever the budget."""

    def whole(self, form: ShortForm, known: ChatHistory) -> Selection:
        """All of it in one selection, for a file or a terminal."""
        selection = Selection(form, known, sys.maxsize)
        selection.add_in_order(self.pieces)
        for entry in self.catalogue:
            selection.point_to(entry)
        return selection


class StartSize(NamedTuple):
    """In bytes."""

    always: int
    """Of what is sent whole, whatever the budget."""
    standing: int
    left_out: int
    """The orders that do not fit, and so arrive only when a prompt or an action calls for them."""
    cuts_guidance: bool = False
    """Whether some of those were in every chat before."""


def _add_catalogue(library: Library, selection: Selection, sent: set[str]) -> None:
    within = selection.size + int(2 * _CATALOGUE_SHARE * selection.room)
    for entry in queries.worth_naming(library, _MOST_NAMED + len(selection.pieces)):
        if entry.name not in sent and not selection.point_to(entry, within):
            return


def _closing(library: Library, unnamed: int, has_parts: bool) -> str:
    sentences = []
    if has_parts:
        sentences.append('The rest of a memory "in part" comes when it matters, or with `engram load --id <id>`.')
    if unnamed:
        topics = ", ".join(queries.commonest_tags(library, _MOST_TOPICS))[:100]
        about = f" (on {topics})" if topics else ""
        sentences.append(f'{unnamed:,} more in the store{about}: use `engram list` or `engram search "<topic>"`.')
    return " ".join(sentences)


def _size_of_orders(memory: Memory) -> int:
    parts = outline(memory)
    if not parts:
        return size_of(content_of(memory))
    orders = [number for number, passage in enumerate(parts.passages) if not passage.is_example]
    return size_of(parts.text_of(orders))


def _pieces(library: Library, known: ChatHistory, floor: list[Entry]) -> list[Piece]:
    pieces = []
    names = {entry.name for entry in floor}
    for entry in with_prerequisites(library, floor):
        reason = "a memory in every chat depends on it"
        if entry.name in names:
            reason = "marked always" if entry.memory.always else "its host loaded it in every chat"
        pieces.append(known.new_part(Piece(entry, None, reason)))
    return list(filter(None, pieces))


def _add_all(selection: Selection, entries: Sequence[Entry], reason: str) -> bool:
    """Adds all the memories, if they fit."""
    trial = selection.copy()
    selection.form.look_up_staleness(entries)
    if not all(trial.add(Piece(entry, None, reason)) for entry in entries):
        return False
    return all(selection.add(Piece(entry, None, reason)) for entry in entries)


def _add_orders(library: Library, selection: Selection, orders: list[Weighed], within: int, reason: str) -> None:
    """Their memories are read a few at a time, as far as the budget lasts."""
    misfits = 0
    for first in range(0, len(orders), _READ_AT_ONCE):
        some = orders[first : first + _READ_AT_ONCE]
        for entry, order in zip(library.fetch([order.memory for order in some]), some, strict=True):
            passages = None if order.position == WHOLE else (order.position,)
            misfits += not selection.add(Piece(entry, passages, reason), within)
            if misfits == _MOST_MISFITS:
                return


def _add_within_budget(library: Library, selection: Selection, guidance: list[Entry], sent: set[str]) -> None:
    """`guidance` is the part of the floor that a person's budget may cut. It goes before all else."""
    within = int(selection.room * (1 - _CATALOGUE_SHARE)) or 1
    if not _add_all(selection, guidance, "its host loaded it in every chat"):
        passages = weighed(library, [], map(library.handle, guidance), tuning.WEIGHTS).values()
        orders = sorted((one for one in passages if one.is_guidance), key=lambda one: -one.weight)
        _add_orders(library, selection, orders, within, "its host loaded it in every chat, and start.budget cuts it")
    sent = sent | {entry.name for entry in guidance}
    if queries.optional_size(library, sent) <= 2 * selection.room:  # spares reading a store that cannot fit
        entries = with_prerequisites(library, queries.unconditional_entries(library))
        unsent = Floor(library).in_order(entry for entry in entries if entry.name not in sent)
        if _add_all(selection, unsent, "the whole store fits start.budget"):
            return
    orders = weightiest_orders(library, tuning.WEIGHTS, 4 * within // _SMALLEST_ORDER, sent)
    _add_orders(library, selection, orders, within, "a rule with no condition")


def _left_out(guidance: list[Entry], selection: Selection) -> list[Piece]:
    known = selection.known.at_first()
    selection.note_as_sent(known)
    return list(filter(None, (known.new_part(Piece(entry)) for entry in guidance)))


def start_of(form: ShortForm, library: Library, known: ChatHistory, budget: int | None = None) -> Start:
    """It depends on the store and the host, and not on what a chat has had. `budget` stands in for the setting."""
    known = known.at_first()
    floor = Floor(library).in_every_chat()
    may_cut = budget is not None or not is_automatic(library.settings)
    guidance = [entry for entry in floor if may_cut and not entry.memory.always]
    uncut = _pieces(library, known, [entry for entry in floor if entry.memory.always or not may_cut])
    form.look_up_staleness([piece.entry for piece in uncut])
    sent = {entry.name for entry in floor if entry.memory.always or not may_cut} | {one.entry.name for one in uncut}
    if budget is None:
        budget = _budget(library.settings, guidance_size(library), [entry.memory for entry in floor])
    selection = Selection(form, known, max(1, budget - _KEPT_BACK))
    _add_within_budget(library, selection, guidance, sent)
    _add_catalogue(library, selection, sent)
    standing = [selection.pieces[entry.name] for entry in guidance if entry.name in selection.pieces]
    standing += [piece for piece in selection.pieces.values() if piece not in standing]
    named = sent | selection.reused | set(selection.pieces) | {entry.name for entry in selection.pointers}
    unnamed = max(0, queries.servable_count(library) - len(named))
    closing = _closing(library, unnamed, has_parts=any(piece.passages for piece in standing))
    floor_size = sum(size_of(entry.memory.body) for entry in floor if entry.name in sent)
    return Start([*uncut, *standing], selection.pointers, unnamed, closing, _left_out(guidance, selection), floor_size)


def is_automatic(settings: Settings) -> bool:
    return settings.values["start.budget"] == AUTOMATIC


def _budget(settings: Settings, guidance: int, floor: Sequence[Memory]) -> int:
    """The bytes for what is not sent whole anyway. Unless it is set, it grows with the rules that were imported."""
    if not is_automatic(settings):  # guidance that was always on is never cut, but it uses the budget up
        return settings.count("start.budget") - sum(
            size_of(one.body) for one in floor if one.always and is_guidance(one)
        )
    in_floor = sum(size_of(memory.body) for memory in floor if is_guidance(memory))
    wanted = int(tuning.START_SHARE * min(guidance, tuning.LARGEST_PASTE)) - in_floor
    return max(LEAST_AUTOMATIC, wanted)


def start_budget(library: Library) -> int:
    floor = [entry.memory for entry in Floor(library).in_every_chat()]
    return _budget(library.settings, guidance_size(library), floor)


def start_size(library: Library, memories: Sequence[Memory]) -> StartSize:
    """An estimate for memories that are in no store yet."""
    floor = Floor(library)
    unconditional = [memory for memory in memories if memory.always or not has_condition(memory)]
    loaded = [memory for memory in unconditional if memory.always or floor.has(memory)]
    whole = {memory.path for memory in loaded if memory.always or is_automatic(library.settings)}
    always = sum(size_of(content_of(memory)) for memory in unconditional if memory.path in whole)
    others = [memory for memory in unconditional if memory.path not in whole]
    room = _budget(library.settings, sum(size_of(one.body) for one in unconditional if is_guidance(one)), loaded)
    everything = sum(size_of(content_of(memory)) for memory in others)
    if everything <= room:
        return StartSize(always, everything, 0)
    orders = sum(_size_of_orders(memory) for memory in others if memory.type == "rule")
    standing = min(orders, int(room * (1 - _CATALOGUE_SHARE)))
    return StartSize(always, standing, orders - standing, len(whole) < len(loaded))
