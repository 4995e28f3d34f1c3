"""Adding memories to an index and taking them out."""

import sqlite3
from array import array
from bisect import bisect_left
from collections import Counter, defaultdict

from engram.index.additions import Additions
from engram.index.schema import WHOLE, State
from engram.index.terms import is_repairable
from engram.text import size_of

_TOTALS = ("size", "length", "passages", "passage_length", "unconditional_size")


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

    def add(self, additions: Additions) -> None:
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
