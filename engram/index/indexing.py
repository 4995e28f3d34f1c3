"""Bringing an index up to date by applying the diff between its tree and the store's."""

import sqlite3
import zlib
from array import array
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing
from itertools import islice

from engram.errors import InvalidMemory
from engram.git.objects import Delta, File, Objects
from engram.index.additions import IndexRows, MemoryFile, additions_of
from engram.index.globs import matcher
from engram.index.schema import WHOLE, State, create_lookups, create_tables, read_state
from engram.index.terms import is_repairable
from engram.memory.model import Memory, is_memory_path
from engram.memory.parse import LINK_CAUSE, parse_memory
from engram.progress import track
from engram.stores.layers import Layer
from engram.stores.store import WORKSPACE_PREFIX
from engram.text import size_of
from engram.workers import in_batches

_MOST_AT_ONCE = 2000
"""More files than these are not indexed while an agent waits."""

_TOTALS = ("size", "length", "passages", "passage_length", "unconditional_size")


def read_memory(objects: Objects, path: str, file: File) -> Memory:
    if not file.is_regular:
        raise InvalidMemory(1, LINK_CAUSE)
    return parse_memory(path, objects.read(file.blob, path))


def memory_deltas(objects: Objects, old: str, new: str | None) -> list[Delta]:
    return [delta for delta in objects.diff(old or None, new) if is_memory_path(delta.path)]


def _usable_state(database: sqlite3.Connection, objects: Objects) -> State | None:
    """None when the index has to start from nothing."""
    state = read_state(database)
    if state is None or not objects.has(state.tree):
        return None
    return state


def is_far_behind(database: sqlite3.Connection, layer: Layer) -> bool:
    objects = layer.store.objects()
    state = _usable_state(database, objects)
    if state:
        return len(memory_deltas(objects, state.tree, layer.tree)) > _MOST_AT_ONCE
    return len(list(islice(objects.files(layer.tree), _MOST_AT_ONCE + 1))) > _MOST_AT_ONCE


def catch_up(database: sqlite3.Connection, layer: Layer, ignore: str) -> int:
    """How many files it read."""
    begin_writing(database)
    objects = layer.store.objects()
    state = _usable_state(database, objects)
    if state is None:
        create_tables(database)
        state = State()
    deltas = memory_deltas(objects, state.tree, layer.tree)
    files = {path: new for path, _, new in deltas if new}
    prepare_to_read(objects, layer, files)
    apply_deltas(database, objects, deltas, state, State(layer.tree or "", ignore))
    return len(files)


def begin_writing(database: sqlite3.Connection) -> None:
    database.execute("PRAGMA journal_mode = WAL")
    database.execute("PRAGMA synchronous = NORMAL")
    database.execute("PRAGMA cache_size = -65536")
    database.execute("BEGIN IMMEDIATE")


def prepare_to_read(objects: Objects, layer: Layer, files: dict[str, File]) -> None:
    """Has git fetch and filter them all at once."""
    blobs = {path: file.blob for path, file in files.items() if file.is_regular}
    objects.prefetch(layer.tree, list(blobs.values()))
    if objects.read_ahead(blobs):
        layer.store.note_filters()


def apply_deltas(
    database: sqlite3.Connection, objects: Objects, deltas: list[Delta], state: State, goal: State
) -> None:
    """It ends the transaction. `goal` has the tree and the ignore file that the index is then for."""
    update = Update(database, state)
    for path, old, _ in deltas:
        if old:
            update.remove(_number(path, old), path)
    added = sorted((_number(path, new), path, new) for path, _, new in deltas if new)
    with closing(in_batches(additions_of, _memory_files(objects, added), len(added))) as batches:
        for additions in batches:
            update.add(additions)
    update.finish()
    create_lookups(database)
    if goal.ignore != state.ignore:
        _mark_ignored(database, goal.ignore, [path for (path,) in database.execute("SELECT path FROM memories")])
    elif goal.ignore:
        _mark_ignored(database, goal.ignore, [path for _, path, _ in added])
    files = state.files + sum(bool(new) - bool(old) for _, old, new in deltas)
    database.execute("DELETE FROM state")
    state = update.state._replace(tree=goal.tree, ignore=goal.ignore, files=files)
    database.execute("INSERT INTO state VALUES (?, ?, ?, ?, ?, ?, ?, ?)", state)
    database.commit()


def _memory_files(objects: Objects, added: list[tuple[int, str, File]]) -> Iterator[MemoryFile]:
    for number, path, file in track(added, "Indexing"):
        data = None
        if file.is_regular:
            data = objects.read(file.blob, path)
        yield MemoryFile(number, path, file.blob, data)


def _number(path: str, file: File) -> int:
    return int(file.blob[:15], 16) ^ zlib.crc32(path.encode())


def _mark_ignored(database: sqlite3.Connection, ignore: str, paths: list[str]) -> None:
    matches = matcher(ignore.split("\n"))
    marks = [(matches(path) or matches(WORKSPACE_PREFIX + path), path) for path in paths]
    database.executemany("UPDATE memories SET ignored = ? WHERE path = ?", marks)


class Update:
    """Gathers the changes to each term's postings, so that each is rewritten once."""

    def __init__(self, database: sqlite3.Connection, state: State) -> None:
        self._database = database
        self._totals = Counter({name: getattr(state, name) for name in _TOTALS})
        self._removed: defaultdict[str, list[int]] = defaultdict(list)
        self._numbers: defaultdict[str, bytearray] = defaultdict(bytearray)
        self._codes: defaultdict[str, bytearray] = defaultdict(bytearray)
        self._spellings: set[str] = set()

    @property
    def state(self) -> State:
        return State()._replace(**{name: self._totals[name] for name in _TOTALS})  # type: ignore[arg-type]

    def remove(self, number: int, path: str) -> None:
        execute = self._database.execute
        sql = "SELECT terms, length, body, has_condition FROM memories JOIN texts USING (number) WHERE number = ?"
        for terms, length, body, has_condition in execute(sql, (number,)).fetchall():
            self._totals.subtract({"size": 1, "length": length})
            if not has_condition:
                self._totals.subtract({"unconditional_size": size_of(body)})
            self._unpost(number, terms)
        sql = "SELECT number, terms, length FROM passages WHERE memory = ? AND position != ?"
        for passage, terms, length in execute(sql, (number, WHOLE)).fetchall():
            self._totals.subtract({"passages": 1, "passage_length": length})
            self._unpost(passage, terms)
        for table in ("memories", "texts", "facets"):
            execute(f"DELETE FROM {table} WHERE number = ?", (number,))
        execute("DELETE FROM passages WHERE memory = ?", (number,))
        execute("DELETE FROM invalid WHERE path = ?", (path,))

    def _unpost(self, number: int, terms: str) -> None:
        for term in terms.split():
            self._removed[term].append(number)

    def add(self, additions: IndexRows) -> None:
        """Their numbers must be above those that were added before."""
        for table, rows in additions.rows.items():
            places = ", ".join("?" * len(rows[0]))
            self._database.executemany(f"INSERT INTO {table} VALUES ({places})", rows)
        for term, numbers, codes in additions.postings:
            self._numbers[term] += numbers
            self._codes[term] += codes
        self._totals.update(additions.totals)
        self._spellings |= additions.spellings

    def finish(self) -> None:
        for term in sorted({*self._removed, *self._numbers}):
            numbers, codes = self._postings_after(term)
            if numbers:
                row = (term, numbers, codes)
                self._database.execute("INSERT OR REPLACE INTO postings VALUES (?, ?, ?)", row)
            else:
                self._database.execute("DELETE FROM postings WHERE term = ?", (term,))
        spellings = sorted((len(word), word) for word in self._spellings if is_repairable(word))
        self._database.executemany("INSERT OR IGNORE INTO spellings VALUES (?, ?)", spellings)

    def _postings_after(self, term: str) -> tuple[bytes, bytes]:
        new_numbers, new_codes = bytes(self._numbers.pop(term, b"")), bytes(self._codes.pop(term, b""))
        stored = self._database.execute("SELECT numbers, codes FROM postings WHERE term = ?", (term,)).fetchone()
        if not stored:
            return new_numbers, new_codes
        numbers, codes = array("q", stored[0]), bytearray(stored[1])
        for number in self._removed[term]:
            position = bisect_left(numbers, number)
            del numbers[position], codes[position]
        for number, code in zip(array("q", new_numbers), new_codes, strict=True):
            position = bisect_left(numbers, number)
            numbers.insert(position, number)
            codes.insert(position, code)
        return numbers.tobytes(), bytes(codes)
