"""Looking over a scope's memories: what is wrong, the repairs, and a compact copy for an agent to restructure."""

from collections.abc import Sequence
from typing import NamedTuple

from engram.approval.lines import parse_candidates
from engram.approval.requests import Request
from engram.errors import UsageError
from engram.index.database import Entry
from engram.index.library import Library
from engram.memory.wording import content_of
from engram.quality.fixes import Repair, repair_requests
from engram.quality.flaws import Flaw, find_flaws
from engram.stores.session import Session, save_targets
from engram.stores.store import Store

_PAGE_CHARACTERS = 20_000
"""Hosts cut a command's output at about 30,000."""


class Packed(NamedTuple):
    id: str
    scope: str
    type: str
    title: str
    depends_on: list[str]
    text: str


class Checked(NamedTuple):
    total: int
    flaws: list[Flaw]
    notices: list[str]


class Survey(NamedTuple):
    scope: str
    total: int
    flaws: list[Flaw]
    pack: list[Packed]
    page: int
    pages: int
    notices: list[str]


def library_of(session: Session, scope: str | None) -> Library:
    return Library(session, session.layers(scope))


def check_quality(session: Session, references: Sequence[str], scope: str | None) -> Checked:
    """The findings about the named memories, or about all when none is named."""
    library = library_of(session, scope)
    chosen = [library.require(reference) for reference in references]
    flaws = find_flaws(library)
    if chosen:
        flaws = [flaw for flaw in flaws if flaw.entry in chosen or flaw.other in chosen]
    return Checked(len(chosen) or library.size, flaws, library.invalid_files())


def survey(session: Session, scope: str, page: int = 1) -> Survey:
    """The findings of `workspace`, `global` or `all`, and one page of its memories."""
    library = library_of(session, scope)
    flaws = find_flaws(library)
    entries = _flawed_first(library, flaws)
    pages = _pages(entries)
    if page > len(pages):
        raise UsageError(f"there is no page {page}. Give --page 1 to {len(pages)}.")
    return Survey(scope, len(entries), flaws, pages[page - 1], page, len(pages), library.invalid_files())


def _flawed_first(library: Library, flaws: list[Flaw]) -> list[Entry]:
    flawed = []
    for flaw in flaws:
        flawed.append(flaw.entry)
        if flaw.other:
            flawed.append(flaw.other)
    once_each = {}
    for entry in [*flawed, *library.entries()]:
        if not entry.memory.retired:
            once_each[entry.store, entry.number] = entry
    return list(once_each.values())


def _pages(entries: list[Entry]) -> list[list[Packed]]:
    pages: list[list[Packed]] = [[]]
    size = 0
    for entry in entries:
        memory = entry.memory
        packed = Packed(memory.id, entry.store.scope, memory.type, memory.title, memory.depends_on, content_of(memory))
        length = len(packed.id) + len(packed.title) + len(packed.text)
        if pages[-1] and size + length > _PAGE_CHARACTERS:
            pages.append([])
            size = 0
        pages[-1].append(packed)
        size += length
    return pages


def restructurings(session: Session, scope: str, lines: str) -> dict[Store, list[Request]]:
    """A change goes to the store that holds its memory. A new memory goes where `save` would put it."""
    library = library_of(session, scope)
    targets = save_targets(session, None if scope == "all" else scope)
    by_store: dict[Store, list[Request]] = {}
    for candidate in parse_candidates(lines):
        stores = targets
        edited = candidate.target and library.find(candidate.target)
        if edited:
            stores = [edited.store]
        for store in stores:
            by_store.setdefault(store, []).append(candidate)
    return by_store


def repairs(flaws: Sequence[Flaw]) -> dict[Store, list[Request]]:
    """One edit for each memory, however many faults it has."""
    merged: dict[tuple[Store, int], tuple[Entry, Repair]] = {}
    for flaw in flaws:
        if not flaw.repair:
            continue
        key = (flaw.entry.store, flaw.entry.number)
        entry, earlier = merged.get(key, (flaw.entry, Repair()))
        merged[key] = entry, _combined(earlier, flaw.repair)
    by_store: dict[Store, list[Request]] = {}
    for entry, repair in merged.values():
        by_store.setdefault(entry.store, []).extend(repair_requests(entry, repair))
    return by_store


def _combined(first: Repair, second: Repair) -> Repair:
    renames = {**first.renames, **second.renames}
    dropped = first.dropped_dependencies + second.dropped_dependencies
    drops_wordings = first.drops_lapsed_wordings or second.drops_lapsed_wordings
    return Repair(renames, dropped, first.parts or second.parts, drops_wordings)
