"""Bringing an index up to date by applying the diff between its tree and the store's."""

import json
import re
import sqlite3
import sys
import zlib
from array import array
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import islice
from math import log
from typing import NamedTuple

from engram.errors import InvalidMemory
from engram.git.objects import Delta, File, Objects
from engram.index.globs import compile_globs, ignore_matcher, named_paths
from engram.index.schema import LABEL_TERM, PASSAGE_TERM, WHOLE, Signs, State, create_lookups, create_tables, read_state
from engram.index.terms import encode, is_repairable, name_terms, quoted_terms, terms_of, words_of
from engram.memory.fields import HEADER_FIELDS, has_condition, is_enforced, is_guidance
from engram.memory.guidance import PULLED_IN, is_from_a_document
from engram.memory.model import Memory, is_memory_path, reference_key
from engram.memory.parse import LINK_CAUSE, parse_memory
from engram.memory.passages import Outline, outline
from engram.memory.wording import searchable_text
from engram.progress import track
from engram.stores.layers import Layer
from engram.text import size_of
from engram.workers import in_batches

_MOST_AT_ONCE = 2000
"""More files than these are not indexed while an agent waits."""
_TOTALS = State._fields[2:]
_LABEL_WEIGHT = 2

_SHOUT = r"\b[A-ZÀ-ÞА-Я]{4,}\b|[⚠❗‼🚨⛔🚫]|중요|주의|重要|注意"
DEMAND = (
    r"(?i)\b(?:always|never|must|do not|don['’]t|required|forbidden|only|avoid|before|after"
    r"|immer|niemals|nie|muss|müssen|verboten|nur|toujours|jamais|doit|doivent|interdit"
    r"|siempre|nunca|debe|deben|prohibido|sempre|deve|devem|proibido|mai|vietato"
    r"|всегда|никогда|обязательно|нельзя|запрещено)\b"
    r"|반드시|항상|절대|금지|않는다|마세요|必须|禁止|不要|不得|务必|始终|必ず|必須|常に|ないで|しない"
)
_DEFINITION = r"[\s*+\d.-]*`\w+`\**(?: \*?\([^\n]*?\)\*?)?(?::| [-–—] )"
"""A point of a reference list, such as "`timeout`: seconds to wait". It is needed only when that name comes up."""
_OPENING_BYTES = 400
_LINE_BYTES = 80

Files = dict[str, File]
"""By path."""


def read_memory(objects: Objects, path: str, file: File) -> Memory:
    if not file.is_regular:
        raise InvalidMemory(1, LINK_CAUSE)
    return parse_memory(path, objects.read(file.blob, path))


def _memory_deltas(objects: Objects, old: str, new: str | None) -> list[Delta]:
    return [delta for delta in objects.diff(old, new) if is_memory_path(delta.path)]


def _usable_state(database: sqlite3.Connection, objects: Objects) -> State:
    """It has no tree when the index has to start from nothing."""
    state = read_state(database)
    return state if state.tree and objects.has(state.tree) else State()


def is_far_behind(database: sqlite3.Connection, layer: Layer) -> bool:
    objects = layer.store.objects()
    state = _usable_state(database, objects)
    if state.tree:
        return len(_memory_deltas(objects, state.tree, layer.tree)) > _MOST_AT_ONCE
    return len(list(islice(objects.files(layer.tree), _MOST_AT_ONCE + 1))) > _MOST_AT_ONCE


def catch_up(
    database: sqlite3.Connection, layer: Layer, ignore: str, choose: Callable[[Objects, Files], Files] | None = None
) -> int:
    """How many files it indexed: all that are new, or those of them that `choose` picks."""
    database.execute("PRAGMA journal_mode = WAL")
    database.execute("PRAGMA synchronous = NORMAL")
    database.execute("PRAGMA cache_size = -65536")
    database.execute("BEGIN IMMEDIATE")
    objects = layer.store.objects()
    state = _usable_state(database, objects)
    if not state.tree:
        create_tables(database)
    update = _Update(database, state)
    files = {}
    for path, old, new in _memory_deltas(objects, state.tree, layer.tree):
        if old:
            update.remove(path, old)
        if new:
            files[path] = new
    _prepare_to_read(objects, layer, files)
    if choose:
        files = choose(objects, files)
    update.add(objects, files)
    if ignore != state.ignore:
        _mark_ignored(database, ignore, [path for (path,) in database.execute("SELECT path FROM memories")])
    elif ignore:
        _mark_ignored(database, ignore, list(files))
    update.commit(layer.tree or "", ignore)
    return len(files)


def _prepare_to_read(objects: Objects, layer: Layer, files: Files) -> None:
    """Has git fetch and filter them all at once."""
    blobs = {path: file.blob for path, file in files.items() if file.is_regular}
    objects.prefetch(layer.tree, list(blobs.values()))
    if objects.read_ahead(blobs):
        layer.store.note_filters()


def _mark_ignored(database: sqlite3.Connection, ignore: str, paths: list[str]) -> None:
    is_ignored = ignore_matcher(ignore)
    database.executemany("UPDATE memories SET ignored = ? WHERE path = ?", [(is_ignored(path), path) for path in paths])


class _MemoryFile(NamedTuple):
    number: int
    path: str
    blob: str
    data: bytes | None
    """None for a link."""


def _number(path: str, file: File) -> int:
    return int(file.blob[:15], 16) ^ zlib.crc32(path.encode())


def _in_order_of_number(objects: Objects, files: Files) -> Iterator[_MemoryFile]:
    numbered = sorted((_number(path, file), path, file) for path, file in files.items())
    for number, path, file in track(numbered, "Indexing"):
        yield _MemoryFile(number, path, file.blob, objects.read(file.blob, path) if file.is_regular else None)


class _Update:
    """Gathers the changes to each term's postings, so that each is rewritten once."""

    def __init__(self, database: sqlite3.Connection, state: State) -> None:
        self._database = database
        self._totals = Counter({name: getattr(state, name) for name in _TOTALS})
        self._removed: defaultdict[str, list[int]] = defaultdict(list)
        self._added = _IndexPart([])

    def remove(self, path: str, file: File) -> None:
        number = _number(path, file)
        execute = self._database.execute
        self._totals.update(files=-1)
        sql = "SELECT terms, length, body, has_condition FROM memories JOIN texts USING (number) WHERE number = ?"
        for terms, length, body, is_conditional in execute(sql, (number,)).fetchall():
            self._totals.update(size=-1, length=-length, unconditional_size=0 if is_conditional else -size_of(body))
            self._unpost(number, terms)
        sql = "SELECT number, terms, length FROM passages WHERE memory = ? AND position != ?"
        for passage, terms, length in execute(sql, (number, WHOLE)).fetchall():
            self._totals.update(passages=-1, passage_length=-length)
            self._unpost(passage, terms)
        for table in ("memories", "texts", "facets"):
            execute(f"DELETE FROM {table} WHERE number = ?", (number,))
        execute("DELETE FROM passages WHERE memory = ?", (number,))
        execute("DELETE FROM invalid WHERE path = ?", (path,))

    def _unpost(self, number: int, terms: str) -> None:
        for term in terms.split():
            self._removed[term].append(number)

    def add(self, objects: Objects, files: Files) -> None:
        with closing(in_batches(_IndexPart, _in_order_of_number(objects, files), len(files))) as batches:
            for batch in batches:
                for table, rows in batch.rows.items():
                    places = ", ".join("?" * len(rows[0]))
                    self._database.executemany(f"INSERT INTO {table} VALUES ({places})", rows)
                for term, numbers in batch.numbers.items():
                    self._added.numbers[term] += numbers
                    self._added.codes[term] += batch.codes[term]
                self._added.spellings |= batch.spellings
                self._totals.update(batch.totals)

    def commit(self, tree: str, ignore: str) -> None:
        """The index is then for this tree and this text of the ignore file."""
        execute = self._database.execute
        for term in sorted({*self._removed, *self._added.numbers}):
            numbers, codes = self._postings_after(term)
            if numbers:
                execute("INSERT OR REPLACE INTO postings VALUES (?, ?, ?)", (term, numbers, codes))
            else:
                execute("DELETE FROM postings WHERE term = ?", (term,))
        spellings = sorted((len(word), word) for word in self._added.spellings if is_repairable(word))
        self._database.executemany("INSERT OR IGNORE INTO spellings VALUES (?, ?)", spellings)
        create_lookups(self._database)
        execute("DELETE FROM state")
        totals = [self._totals[name] for name in _TOTALS]
        execute("INSERT INTO state VALUES (?, ?, ?, ?, ?, ?, ?, ?)", (tree, ignore, *totals))
        self._database.commit()

    def _postings_after(self, term: str) -> tuple[bytes, bytes]:
        new_numbers, new_codes = bytes(self._added.numbers.pop(term, b"")), bytes(self._added.codes.pop(term, b""))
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


class _IndexPart:
    """What some files add to an index. It takes no database to work that out, so a worker process can do it."""

    def __init__(self, files: list[_MemoryFile]) -> None:
        """The files must be in ascending order of number."""
        self.rows: defaultdict[str, list[tuple[object, ...]]] = defaultdict(list)
        """By table."""
        self.totals = Counter(files=len(files))
        self.numbers: defaultdict[str, bytearray] = defaultdict(bytearray)
        self.codes: defaultdict[str, bytearray] = defaultdict(bytearray)
        self.spellings: set[str] = set()
        for number, path, blob, data in files:
            if data is None:
                self._insert("invalid", path, 1, LINK_CAUSE)
                continue
            try:
                self._add(number, blob, parse_memory(path, data))
            except InvalidMemory as error:
                self._insert("invalid", path, error.line, error.cause)

    def _insert(self, table: str, *values: object) -> None:
        self.rows[table].append(values)

    def _post(self, number: int, counts: Counter[str]) -> list[str]:
        """Returns the terms, which are kept so that they can be taken back."""
        packed = number.to_bytes(8, sys.byteorder)
        codes = encode(counts.total())
        for term, count in counts.items():
            self.numbers[term] += packed
            self.codes[term].append(codes[count] if count < len(codes) else codes[-1])
        return list(counts)

    def _add(self, number: int, blob: str, memory: Memory) -> None:
        labels, text = searchable_text(memory)
        words = [] if memory.retired else words_of(labels) * _LABEL_WEIGHT + words_of(text)
        counts = Counter([term for word in words for term in word.terms])
        if words:
            names = name_terms(f"{labels} {text}", memory.items("triggers"))
            counts.update(dict.fromkeys(sorted(names), _LABEL_WEIGHT))
        self.spellings.update([word.spelling for word in words if not word.is_compound])
        terms = self._post(number, counts)
        for kind, value in _facets(memory, text):
            self._insert("facets", kind, value, number)
        origin = (is_guidance(memory), is_from_a_document(memory))
        if parts := outline(memory):
            terms += self._post(number, Counter({LABEL_TERM + term: 1 for term in terms_of(labels)}))
            self._add_passages(number, parts, *origin)
        else:
            terms += self._post(number, Counter(quoted_terms(text)))
            signs = _signs_of_whole(memory, text)
            self._insert("passages", number, number, WHOLE, size_of(text), 0, "", *origin, *signs)
        self._insert_memory(number, blob, memory, counts.total())
        self._insert("texts", number, json.dumps(memory.fields), memory.body, " ".join(terms))

    def _insert_memory(self, number: int, blob: str, memory: Memory, length: int) -> None:
        is_conditional = has_condition(memory)
        names = (memory.path, blob, memory.id, memory.key, reference_key(memory.path), memory.type, memory.title)
        roles = ",".join(memory.items("role")).casefold()
        limits = (roles, "\n".join(memory.items("on_branch")), memory.last_day, memory.retired, False, is_conditional)
        self._insert("memories", number, *names, length, memory.always, *limits)
        self.totals.update(size=1, length=length, unconditional_size=0 if is_conditional else size_of(memory.body))

    def _add_passages(self, memory: int, parts: Outline, of_guidance: bool, of_document: bool) -> None:
        """They are numbered on from their memory. Memories' numbers are hashes, and lie far apart."""
        offset = 0
        for position, passage in enumerate(parts.passages):
            number = memory + 1 + position
            own = parts.joined(passage.own)
            counts = Counter([PASSAGE_TERM + term for term in terms_of(parts.text_of([position]))])
            terms = self._post(number, counts) + self._post(number, Counter(quoted_terms(own)))
            self.totals.update(passages=1, passage_length=counts.total())
            sizes = (size_of(own), counts.total(), " ".join(terms))
            origin = (of_guidance and not passage.is_example, of_document)
            signs = _signs_of_passage(parts, position, offset)
            self._insert("passages", number, memory, position, *sizes, *origin, *signs)
            offset += size_of(own)


def _facets(memory: Memory, text: str) -> set[tuple[str, str]]:
    """What a memory can be looked up by, besides its words."""
    facets = {("depends_on", reference_key(reference)) for reference in memory.depends_on}
    for field in HEADER_FIELDS:
        if field.is_indexed:
            facets.update((field.name, value) for value in memory.items(field.name))
        if field.is_check and field.kind == "list" and memory.items(field.name):
            facets.add((f"globs of {field.name}", json.dumps(compile_globs(memory.items(field.name)))))
    facets.update(("cites", path) for path in named_paths(text) if not path.startswith("/"))
    if PULLED_IN in memory.items("source_hashes"):
        facets.add((PULLED_IN, memory.text("source_files")))
    if patterns := memory.items("applies_to"):
        facets |= _scope_facets(patterns)
    return facets


def _scope_facets(patterns: list[str]) -> set[tuple[str, str]]:
    globs = compile_globs(patterns)
    facets = {("globs", json.dumps(globs))}
    for literal, _, _ in globs:
        facets.add(("glob_literal", literal))
    for pattern in patterns:
        fixed_part = re.sub(r"[^/]*[*?[{].*", "", pattern).removeprefix("./").strip("/")
        if fixed_part and not fixed_part.startswith("!"):
            facets.add(("cites", fixed_part))
    return facets


def _prose(text: str) -> str:
    return re.sub(r"(?s)```.*?```|`[^`\n]*`", "", text)


def _signs(text: str, leads: str, is_first: bool, offset: int, is_example: bool) -> Signs:
    prose, lead = _prose(text), _prose(leads)
    return Signs(
        shouts=bool(re.search(_SHOUT, prose)),
        demands=bool(re.search(DEMAND, prose)),
        quotes_code="`" in text and not re.match(_DEFINITION, text),
        has_emphatic_lead=bool(re.search(_SHOUT, lead) or re.search(DEMAND, lead)),
        is_first=is_first,
        lateness=log(1 + offset / _OPENING_BYTES),
        bulk=log(max(1, size_of(text) / _LINE_BYTES)),
        is_example=is_example,
    )


def _signs_of_whole(memory: Memory, content: str) -> Signs:
    signs = _signs(content, "", is_first=True, offset=0, is_example=False)
    if is_enforced(memory):  # someone took the trouble to enforce it
        return signs._replace(demands=True, has_emphatic_lead=True)
    return signs


def _signs_of_passage(parts: Outline, position: int, offset: int) -> Signs:
    passage = parts.passages[position]
    own = list(passage.own)
    # The first point of a list also speaks for its lead-in, which is never served alone.
    if passage.is_first and parts.blocks[passage.leads[-1]].kind != "heading":
        own.append(passage.leads[-1])
    return _signs(parts.joined(own), parts.joined(passage.leads), passage.is_first, offset, passage.is_example)
