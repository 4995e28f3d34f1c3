"""Looking over a scope's memories: what is wrong, and a compact copy for an agent to restructure."""

from collections.abc import Sequence
from typing import NamedTuple

from engram.approval.lines import parse_candidates
from engram.approval.requests import Request
from engram.errors import UsageError
from engram.index.database import Entry
from engram.index.library import Library
from engram.memory.wording import content_of
from engram.quality.flaws import Flaw, find_flaws
from engram.stores.session import Session, save_targets
from engram.stores.store import Store
from engram.text import in_pages

_PAGE_CHARACTERS = 20_000
"""Hosts cut a command's output at about 30,000."""


class Checked(NamedTuple):
    total: int
    flaws: list[Flaw]
    notices: list[str]


class Survey(NamedTuple):
    scope: str
    total: int
    flaws: list[Flaw]
    pack: list[Entry]
    page: int
    pages: int
    notices: list[str]


def check_quality(session: Session, references: Sequence[str], scope: str | None) -> Checked:
    """The findings about the named memories, or about all when none is named."""
    library = Library(session, session.layers(scope))
    chosen = [library.require(reference) for reference in references]
    flaws = find_flaws(library)
    if chosen:
        flaws = [flaw for flaw in flaws if flaw.entry in chosen or flaw.other in chosen]
    return Checked(len(chosen) or library.size, flaws, library.invalid_files())


def survey(session: Session, scope: str, page: int = 1) -> Survey:
    """The findings of `workspace`, `global` or `all`, and one page of its memories."""
    library = Library(session, session.layers(scope))
    flaws = find_flaws(library)
    entries = _flawed_first(library, flaws)
    pages = in_pages(entries, _length, _PAGE_CHARACTERS)
    if page > len(pages):
        raise UsageError(f"there is no page {page}. Give --page 1 to {len(pages)}.")
    return Survey(scope, len(entries), flaws, pages[page - 1], page, len(pages), library.invalid_files())


def _flawed_first(library: Library, flaws: list[Flaw]) -> list[Entry]:
    flawed: list[Entry] = []
    for flaw in flaws:
        flawed += filter(None, [flaw.entry, flaw.other])
    once_each = {library.handle(entry): entry for entry in [*flawed, *library.entries()]}
    return [entry for entry in once_each.values() if not entry.memory.retired]


def _length(entry: Entry) -> int:
    return len(entry.memory.id) + len(entry.memory.title) + len(content_of(entry.memory))


def restructurings(session: Session, scope: str, lines: str) -> dict[Store, list[Request]]:
    """A change goes to the store that holds its memory. A new memory goes where `save` would put it."""
    library = Library(session, session.layers(scope))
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
