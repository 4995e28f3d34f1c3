"""What a chat starts with: all that is marked `always`, the orders of other rules, and a catalogue of the rest."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from engram.index import queries
from engram.index.database import Entry
from engram.index.library import Library
from engram.index.queries import guidance_sizes, weightiest_orders
from engram.index.schema import WHOLE
from engram.memory.fields import has_condition, is_guidance
from engram.memory.model import Memory
from engram.memory.passages import outline
from engram.memory.wording import content_of
from engram.serving.graph import with_prerequisites
from engram.serving.selection import (
    FRAME_SIZE,
    USUAL_ROOM,
    ChatHistory,
    Piece,
    Selection,
    into_selections,
    under_heading,
)
from engram.serving.short_form import ShortForm
from engram.serving.tuning import LARGEST_PASTE, START_SHARE, WEIGHTS
from engram.settings import AUTOMATIC, Settings
from engram.text import size_of

_SMALLEST_ORDER = 30
_KEPT_BACK = 400
"""From the budget, for headings, and for the line that says what is left out."""
_CATALOGUE_SHARE = 0.08
_MOST_MISFITS = 20
_MOST_NAMED = 100
_MOST_TOPICS = 12

_LEAST_AUTOMATIC = 19_000


class Start(NamedTuple):
    always: list[Piece]
    standing: list[Piece]
    catalogue: list[Entry]
    unnamed: int
    """How many memories are neither sent nor in the catalogue."""
    closing: str
    """The line that says so."""

    @property
    def pieces(self) -> list[Piece]:
        return [*self.always, *self.standing]


class StartSize(NamedTuple):
    """In bytes."""

    always: int
    standing: int
    left_out: int
    """The orders that do not fit, and so arrive only when a prompt or an action calls for them."""


def _always_pieces(library: Library, known: ChatHistory) -> list[Piece]:
    pieces = []
    for entry in with_prerequisites(library, queries.always_entries(library)):
        reason = "marked always" if entry.memory.always else "a memory marked always depends on it"
        if new := known.new_part(Piece(entry, None, reason)):
            pieces.append(new)
    return pieces


def _whole_store(library: Library, selection: Selection, sent: set[str]) -> bool:
    """Whether all that has no condition fits. If so, the parcel holds it."""
    if queries.optional_size(library) > 2 * selection.room:  # spares reading a store that cannot fit
        return False
    entries = with_prerequisites(library, queries.unconditional_entries(library))
    selection.form.look_up_staleness(entries)
    unsent = [entry for entry in entries if entry.name not in sent]
    return all(selection.add(Piece(entry, None, "the whole store fits start.budget")) for entry in unsent)


def _orders(library: Library, most: int) -> Iterator[tuple[Entry, int]]:
    """Their memories are read a few at a time, as far as the budget lasts."""
    orders = weightiest_orders(library, WEIGHTS, most)
    for first in range(0, len(orders), 64):
        some = orders[first : first + 64]
        entries = library.fetch([order.memory for order in some])
        yield from zip(entries, [order.position for order in some], strict=True)


def _add_orders(library: Library, selection: Selection, sent: set[str], within: int) -> None:
    misfits = 0
    for entry, position in _orders(library, 4 * within // _SMALLEST_ORDER):
        passages = None if position == WHOLE else (position,)
        if entry.name in sent or selection.add(Piece(entry, passages, "a rule with no condition"), within):
            continue
        misfits += 1
        if misfits == _MOST_MISFITS:
            return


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


def start_of(form: ShortForm, library: Library, known: ChatHistory, budget: int) -> Start:
    """It depends on the store and the host, and not on what a chat has had."""
    known = known.at_first()
    always = _always_pieces(library, known)
    form.look_up_staleness([piece.entry for piece in always])
    sent = {piece.entry.name for piece in always}
    room = max(1, budget - _KEPT_BACK)
    selection = Selection(form, known, room)
    if not _whole_store(library, selection, sent):
        selection = Selection(form, known, room)
        _add_orders(library, selection, sent, int(room * (1 - _CATALOGUE_SHARE)) or 1)
    _add_catalogue(library, selection, sent)
    standing = list(selection.pieces.values())
    named = sent | selection.reused | set(selection.pieces) | {entry.name for entry in selection.pointers}
    unnamed = max(0, queries.servable_count(library) - len(named))
    closing = _closing(library, unnamed, has_parts=any(piece.passages for piece in standing))
    return Start(always, standing, selection.pointers, unnamed, closing)


def pages_of(start: Start, form: ShortForm, known: ChatHistory, reply_size: int = USUAL_ROOM) -> list[Selection]:
    """The start as replies that each fit a host's cap."""
    room = reply_size - FRAME_SIZE
    pages = into_selections(start.pieces, form, known, room)
    for entry in start.catalogue:
        if not pages[-1].point_to(entry):
            pages.append(Selection(form, known, room))
            pages[-1].point_to(entry)
    return pages


def page_texts(start: Start, pages: list[Selection]) -> list[str]:
    *earlier, last = [list(page.blocks()) for page in pages]
    return [*map(under_heading, earlier), under_heading([*last, start.closing])]


def _size_of_orders(memory: Memory) -> int:
    parts = outline(memory)
    if not parts:
        return size_of(content_of(memory))
    orders = [number for number, passage in enumerate(parts.passages) if not passage.is_example]
    return size_of(parts.text_of(orders))


def start_size(memories: Sequence[Memory], settings: Settings) -> StartSize:
    """An estimate for memories that are in no store yet."""
    always = sum(size_of(content_of(memory)) for memory in memories if memory.always)
    others = [memory for memory in memories if not memory.always and not has_condition(memory)]
    room = budget_for(memories, settings)
    everything = sum(size_of(content_of(memory)) for memory in others)
    if everything <= room:
        return StartSize(always, everything, 0)
    orders = sum(_size_of_orders(memory) for memory in others if memory.type == "rule")
    standing = min(orders, int(room * (1 - _CATALOGUE_SHARE)))
    return StartSize(always, standing, orders - standing)


def budget_range(settings: Settings) -> tuple[int, int]:
    """The least and the most that `start.budget` can come to."""
    if settings.values["start.budget"] == AUTOMATIC:
        return _LEAST_AUTOMATIC, int(START_SHARE * LARGEST_PASTE)
    return settings.count("start.budget"), settings.count("start.budget")


def _budget(settings: Settings, guidance: int, marked_always: int) -> int:
    """Imported guidance was in front of the agent all the time, so the start grows with it. Saved lessons were not."""
    least, most = budget_range(settings)
    wanted = int(START_SHARE * guidance) - marked_always
    return max(least, min(wanted, most))


def start_budget(library: Library) -> int:
    return _budget(library.settings, *guidance_sizes(library))


def budget_for(memories: Sequence[Memory], settings: Settings) -> int:
    """For memories that are in no store yet."""
    guidance = [memory for memory in memories if is_guidance(memory) and not has_condition(memory)]
    size = sum(size_of(memory.body) for memory in guidance)
    marked_always = sum(size_of(memory.body) for memory in guidance if memory.always)
    return _budget(settings, size, marked_always)
