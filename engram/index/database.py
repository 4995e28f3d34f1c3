"""A disposable SQLite index of one layer, keyed by its tree id. Whatever is wrong with the file, answers stay right."""

import json
import sqlite3
from array import array
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any, NamedTuple

from engram.cache import is_damage
from engram.errors import LOCKED, Problem
from engram.index.schema import begin_reading, build_marker, connect, discard_index, index_path, read_state
from engram.memory.model import Memory
from engram.stores.layers import Copy, Layer
from engram.stores.store import Store

_is_hurried = ContextVar("is_hurried", default=False)


class Entry(NamedTuple):
    """A memory as an index gives it."""

    layer: Layer
    number: int
    blob: str
    memory: Memory

    @property
    def store(self) -> Store:
        return self.layer.store

    @property
    def name(self) -> str:
        """Tells it from a memory with the same id. `Library.find` takes it."""
        return self.layer.name + self.memory.path

    @property
    def copy(self) -> Copy:
        return Copy(self.layer, self.blob, self.memory)

    @property
    def branch(self) -> str:
        """The other branch that it comes from, if any."""
        return self.layer.branch_of(self.memory.path)

    @property
    def file(self) -> Path:
        return self.store.root / self.memory.path


class Postings(NamedTuple):
    numbers: Sequence[int]
    """The memories that hold a term, ascending."""
    codes: bytes
    """For each, the term's count and the memory's length, packed by `terms.encode`."""


@contextmanager
def hurried() -> Iterator[None]:
    """For a caller with a time limit. Within it, an index that is far behind answers from the most binding memories."""
    before = _is_hurried.set(True)
    try:
        yield
    finally:
        _is_hurried.reset(before)


class Index:
    """One consistent view: it holds a read transaction for as long as it lives."""

    def __init__(self, layer: Layer, ignore: str = "", keep: bool = True) -> None:
        """With `keep` off the file is left as it is, for looking at a tree other than HEAD's."""
        self.layer = layer
        self.store = layer.store
        self._ignore = ignore
        self.newly_indexed = 0
        self.is_whole = True
        """False while a background process builds the index, and a part of the store stands in for it."""
        self._database = connect(":memory:")
        try:
            if layer.tree:
                self._open(keep)
        except (sqlite3.Error, OSError) as error:
            self._start_over(error)
        self.state = read_state(self._database)

    def __del__(self) -> None:
        self._database.close()

    def _use(self, database: sqlite3.Connection) -> None:
        self._database.close()
        self._database = database

    def _catch_up(self) -> None:
        from engram.index.indexing import catch_up  # brings in pygit2 and YAML

        self.newly_indexed = catch_up(self._database, self.layer, self._ignore)

    def _open(self, keep: bool) -> None:
        """The file if it is up to date or can be made so, and else a copy in memory."""
        if self.store.take_filter_change():  # as by `git-crypt unlock`, which changes the text and not the tree
            discard_index(self.layer)
        self.layer.cache_dir.mkdir(parents=True, exist_ok=True)
        self._use(connect(index_path(self.layer)))
        if begin_reading(self._database, self.layer, self._ignore):
            return
        if keep and (self._open_interim() or self._update_file()):
            return
        copy = connect(":memory:")
        self._database.execute("BEGIN")
        read_state(self._database)  # takes the read lock, for which `backup` would wait without end
        self._database.backup(copy)
        self._use(copy)
        self._catch_up()

    def _update_file(self) -> bool:
        with suppress(sqlite3.OperationalError):  # locked, read-only or full
            self._catch_up()
        self._database.rollback()
        return begin_reading(self._database, self.layer, self._ignore)

    def _open_interim(self) -> bool:
        """Whoever has the time waits for a background build instead, rather than do the same work beside it."""
        if not _is_hurried.get() and not build_marker(self.layer).exists():
            return False
        from engram.index import background  # brings in pygit2, YAML and filelock

        if not _is_hurried.get():
            background.wait_for_build(self.layer)
            return False
        interim = background.interim_index(self._database, self.layer, self._ignore)
        if interim:
            self._use(interim)
            self.is_whole = False
        return bool(interim)

    def _start_over(self, error: Exception) -> None:
        self._use(connect(":memory:"))
        has_wrong_tables = getattr(error, "sqlite_errorname", "").startswith("SQLITE_ERROR")
        if is_damage(error) or has_wrong_tables:
            discard_index(self.layer)
        self._catch_up()

    def query(self, sql: str, *parameters: object) -> list[Any]:
        """A parameter that is a list is passed as JSON, for `json_each`."""
        if not self.layer.tree:
            return []
        values = [json.dumps(value) if isinstance(value, list) else value for value in parameters]
        try:
            return self._database.execute(sql, values).fetchall()
        except sqlite3.DatabaseError as error:
            self._start_over(error)  # numbers depend on content alone, so those already handed out still hold
            return self._database.execute(sql, values).fetchall()

    def entries(self, where: str = "1", *parameters: object) -> list[Entry]:
        columns = "number, blob, path, id, type, title, fields, body"
        sql = f"SELECT {columns} FROM memories JOIN texts USING (number) WHERE {where}"
        return [
            Entry(self.layer, number, blob, Memory(path, memory_id, memory_type, title, json.loads(fields), body))
            for number, blob, path, memory_id, memory_type, title, fields, body in self.query(sql, *parameters)
        ]

    def numbered(self, numbers: Iterable[int]) -> dict[int, Entry]:
        found = self.entries("number IN (SELECT value FROM json_each(?))", list(numbers))
        return {entry.number: entry for entry in found}

    def at_paths(self, paths: Iterable[str]) -> list[Entry]:
        return self.entries("path IN (SELECT value FROM json_each(?))", list(paths))

    def named(self, key: str) -> list[Entry]:
        """The memories with an id, else with a file name. Local ones come before subscribed ones."""
        return sorted(
            self.entries("key = ?1 OR stem = ?1", key),
            key=lambda entry: (entry.memory.key != key, bool(entry.memory.subscription)),
        )

    def with_facet(self, kind: str, value: str | None = None) -> list[Entry]:
        condition = "kind = ?1 AND ?2 IS NULL" if value is None else "kind = ?1 AND value = ?2"
        return self.entries(f"number IN (SELECT number FROM facets WHERE {condition})", kind, value)

    def citing(self, paths: Iterable[str]) -> list[tuple[Entry, str]]:
        sql = "SELECT number, value FROM facets WHERE kind = 'cites' AND value IN (SELECT value FROM json_each(?))"
        rows = self.query(sql, list(paths))
        entries = self.numbered(number for number, _ in rows) if rows else {}
        return [(entries[number], path) for number, path in rows]

    def postings(self, terms: Iterable[str]) -> dict[str, Postings]:
        rows = self.query("SELECT * FROM postings WHERE term IN (SELECT value FROM json_each(?))", list(terms))
        return {term: Postings(array("q", numbers), codes) for term, numbers, codes in rows}

    def invalid(self) -> list[Problem]:
        rows = self.query("SELECT * FROM invalid ORDER BY path")
        return [Problem("invalid", line, cause, path) for path, line, cause in rows]

    @property
    def locked(self) -> int:
        """How many files are encrypted in this clone."""
        return sum(problem.cause == LOCKED for problem in self.invalid())
