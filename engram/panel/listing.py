"""One page of memories, by title or by search, without reading the whole store."""

from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from engram.app.restoring import archived_files, memory_id_in
from engram.memory.archive import archive_reason
from engram.routing.index import Entry
from engram.routing.library import Handle, Library
from engram.routing.ranking import search
from engram.stores.session import Session

_PAGE = 40
_MOST_FOUND = 200
_MOST_WORDS = 8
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
    return min(page, max(0, total - 1) // _PAGE) * _PAGE


def _by_title(library: Library, kind: str, most: int) -> list[Handle]:
    sql = "SELECT lower(title), number FROM memories WHERE ? IN ('', type) ORDER BY 1, 2 LIMIT ?"
    rows = [
        (title, Handle(shelf, number))
        for shelf, index in enumerate(library.indexes)
        for title, number in index.query(sql, kind, most)
    ]
    return [handle for _, handle in sorted(rows)]


def _containing(library: Library, kind: str, words: list[str], source: str, text: str) -> list[Handle]:
    """Ranking knows whole words. This finds one that is still being typed, and memories that are not served."""
    tests = " AND ".join(f"{text} LIKE ? ESCAPE '^'" for _ in words)
    patterns = ["%" + word.replace("^", "^^").replace("%", "^%").replace("_", "^_") + "%" for word in words]
    sql = f"SELECT number FROM {source} WHERE ? IN ('', type) AND {tests} LIMIT {_MOST_FOUND}"
    return [
        Handle(shelf, number)
        for shelf, index in enumerate(library.indexes)
        for (number,) in index.query(sql, kind, *patterns)
    ]


def _found(library: Library, kind: str, query: str) -> list[Handle]:
    """Those with the words in their title or id, then what `engram search` gives, then the words anywhere."""
    words = [word[:100] for word in query.replace("\0", "?").encode(errors="replace").decode().split()[:_MOST_WORDS]]
    matches = [match.handle for match in search(library, query, _PAGE)]
    types = library.servable(matches)
    ranked = [handle for handle in matches if kind in ("", types[handle][1])]
    named = _containing(library, kind, words, "memories", "title || ' ' || id")
    anywhere = _containing(library, kind, words, "memories JOIN texts USING (number)", "body")
    return list(dict.fromkeys([*(handle for handle in ranked if handle in named), *named, *ranked, *anywhere]))


def active_page(library: Library, kind: str, query: str, page: int) -> Page[Entry]:
    if query.strip():
        handles = _found(library, kind, query)[:_MOST_FOUND]
        start = _start(page, len(handles))
        return Page(library.fetch(handles[start : start + _PAGE]), start, len(handles), len(handles) == _MOST_FOUND)
    sql = "SELECT count(*) FROM memories WHERE ? IN ('', type)"
    total = sum(count for index in library.indexes for (count,) in index.query(sql, kind))
    start = _start(page, total)
    return Page(library.fetch(_by_title(library, kind, start + _PAGE)[start : start + _PAGE]), start, total)


def archived(scope: str, path: str, text: str) -> Archived:
    return Archived(scope, path, memory_id_in(path, text), archive_reason(text), text)


def archive_page(session: Session, query: str, page: int) -> Page[Archived]:
    words = query.casefold().split()
    files = [
        (store.scope, path, text)
        for store in session.stores
        for path, text in archived_files(store).items()
        if all(word in f"{path} {text}".casefold() for word in words)
    ]
    start = _start(page, len(files))
    return Page([archived(*file) for file in files[start : start + _PAGE]], start, len(files))
