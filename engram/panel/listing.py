"""One page of memories, by title or by search, without reading the whole store."""

from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from engram.index.database import Entry
from engram.index.library import Handle, Library
from engram.index.listing import by_title, count_of_type, with_words_in_name, with_words_in_text
from engram.memory.archive import archive_reason
from engram.memory.parse import memory_id_in
from engram.routing.ranking import search
from engram.stores.session import Session
from engram.stores.store import archived_files

_PAGE = 40
_MOST_FOUND = 200
_MOST_WORDS = 8
_MOST_LETTERS = 100
Row = TypeVar("Row")


@dataclass
class Page(Generic[Row]):
    rows: list[Row]
    start: int
    total: int
    is_capped: bool = False

    @property
    def number(self) -> int:
        return self.start // _PAGE


class Archived(NamedTuple):
    scope: str
    path: str
    id: str
    reason: str
    text: str


def _start(page: int, total: int) -> int:
    """A page past the end is the last page."""
    last_page = max(0, total - 1) // _PAGE
    return min(page, last_page) * _PAGE


def _words_in(query: str) -> list[str]:
    """SQLite takes neither a NUL nor a lone surrogate."""
    text = query.replace("\0", "?").encode(errors="replace").decode()
    return [word[:_MOST_LETTERS] for word in text.split()[:_MOST_WORDS]]


def _ranked(library: Library, kind: str, query: str) -> list[Handle]:
    matches = [match.handle for match in search(library, query, _PAGE)]
    if not kind:
        return matches
    servable = library.servable(matches)
    return [handle for handle in matches if servable[handle][1] == kind]


def _found(library: Library, kind: str, query: str) -> list[Handle]:
    """Those with the words in their title or id, then what `engram search` gives, then the words anywhere."""
    words = _words_in(query)
    ranked = _ranked(library, kind, query)
    named = with_words_in_name(library, kind, words, _MOST_FOUND)
    anywhere = with_words_in_text(library, kind, words, _MOST_FOUND)
    ranked_and_named = [handle for handle in ranked if handle in named]
    return list(dict.fromkeys([*ranked_and_named, *named, *ranked, *anywhere]))


def search_page(library: Library, kind: str, query: str, page: int) -> Page[Entry]:
    handles = _found(library, kind, query)[:_MOST_FOUND]
    start = _start(page, len(handles))
    rows = library.fetch(handles[start : start + _PAGE])
    return Page(rows, start, len(handles), is_capped=len(handles) == _MOST_FOUND)


def title_page(library: Library, kind: str, page: int) -> Page[Entry]:
    total = count_of_type(library, kind)
    start = _start(page, total)
    handles = by_title(library, kind, start + _PAGE)
    return Page(library.fetch(handles[start : start + _PAGE]), start, total)


def page_of(rows: list[Row], page: int) -> Page[Row]:
    start = _start(page, len(rows))
    return Page(rows[start : start + _PAGE], start, len(rows))


def archived(scope: str, path: str, text: str) -> Archived:
    return Archived(scope, path, memory_id_in(path, text), archive_reason(text), text)


def archive_page(session: Session, query: str, page: int) -> Page[Archived]:
    words = query.casefold().split()
    files = []
    for store in session.stores:
        for path, text in archived_files(store).items():
            searched = f"{path} {text}".casefold()
            if all(word in searched for word in words):
                files.append((store.scope, path, text))
    start = _start(page, len(files))
    rows = [archived(scope, path, text) for scope, path, text in files[start : start + _PAGE]]
    return Page(rows, start, len(files))
