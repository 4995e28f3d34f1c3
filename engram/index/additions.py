"""What memories add to an index. It takes no database to work that out, so a worker process can do it."""

import json
import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator
from math import log
from typing import NamedTuple

from engram.errors import InvalidMemory
from engram.index.globs import compile_globs, named_paths
from engram.index.schema import LABEL_TERM, PASSAGE_TERM, WHOLE, Signs
from engram.index.terms import encode, name_terms, quoted_terms, terms_of, words_of
from engram.memory.fields import HEADER_FIELDS, has_condition, is_enforced, is_guidance
from engram.memory.guidance import PULLED_IN, is_from_a_document
from engram.memory.model import Memory, reference_key
from engram.memory.parse import LINK_CAUSE, parse_memory
from engram.memory.passages import Outline, outline
from engram.memory.wording import searchable_text
from engram.text import size_of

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


class MemoryFile(NamedTuple):
    number: int
    path: str
    blob: str
    data: bytes | None
    """None for a link."""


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


def _facets(memory: Memory, text: str) -> set[tuple[str, str]]:
    """What a memory can be looked up by, besides its words."""
    facets = {("depends_on", reference_key(reference)) for reference in memory.depends_on}
    for field in HEADER_FIELDS:
        if field.is_indexed:
            facets.update((field.name, value) for value in memory.items(field.name))
        if field.is_check and field.kind == "list" and memory.items(field.name):
            facets.add((f"globs of {field.name}", json.dumps(compile_globs(memory.items(field.name)))))
    facets.update(("cites", path) for path in named_paths(text) if not path.startswith("/"))
    if patterns := memory.items("applies_to"):
        facets |= _scope_facets(patterns)
    return facets


class _Gathered:
    def __init__(self) -> None:
        self.rows: defaultdict[str, list[tuple[object, ...]]] = defaultdict(list)
        """By table."""
        self.totals: Counter[str] = Counter()
        self.numbers: defaultdict[str, array[int]] = defaultdict(lambda: array("q"))
        self.codes: defaultdict[str, bytearray] = defaultdict(bytearray)
        self.spellings: set[str] = set()

    def add_file(self, file: MemoryFile) -> None:
        if file.data is None:
            self._insert("invalid", file.path, 1, LINK_CAUSE)
            return
        try:
            self._add(file.number, file.blob, parse_memory(file.path, file.data))
        except InvalidMemory as error:
            self._insert("invalid", file.path, error.line, error.cause)

    def _post(self, number: int, counts: Counter[str]) -> None:
        codes = encode(counts.total())
        for term, count in counts.items():
            self.numbers[term].append(number)
            self.codes[term].append(codes[count] if count < len(codes) else codes[-1])

    def _add(self, number: int, blob: str, memory: Memory) -> None:
        labels, text = searchable_text(memory)
        words = [] if memory.retired else words_of(labels) * _LABEL_WEIGHT + words_of(text)
        counts = Counter([term for word in words for term in word.terms])
        if words:
            names = name_terms(f"{labels} {text}", memory.items("triggers"))
            counts.update(dict.fromkeys(sorted(names), _LABEL_WEIGHT))
        self.spellings.update([word.spelling for word in words if not word.is_compound])
        self._post(number, counts)
        self.totals.update(size=1, length=counts.total())
        if PULLED_IN in memory.items("source_hashes"):
            self._insert("facets", PULLED_IN, memory.text("source_files"), number)
        if not has_condition(memory):
            self.totals.update(unconditional_size=size_of(memory.body))
        for kind, value in _facets(memory, text):
            self._insert("facets", kind, value, number)
        terms = list(counts)
        if parts := outline(memory):
            label_counts = Counter({LABEL_TERM + term: 1 for term in terms_of(labels)})
            self._post(number, label_counts)
            terms += label_counts
            self._add_passages(number, parts, is_guidance(memory), is_from_a_document(memory))
        else:
            quotes = Counter(quoted_terms(text))
            self._post(number, quotes)
            terms += quotes
            signs = signs_of_whole(memory, text)
            origin = (is_guidance(memory), is_from_a_document(memory))
            self._insert("passages", number, number, WHOLE, size_of(text), 0, "", *origin, *signs)
        self._insert_memory(number, blob, memory, counts.total())
        self._insert("texts", number, json.dumps(memory.fields), memory.body, " ".join(terms))

    def _insert(self, table: str, *values: object) -> None:
        self.rows[table].append(values)

    def _insert_memory(self, number: int, blob: str, memory: Memory, length: int) -> None:
        names = (memory.path, blob, memory.id, memory.key, reference_key(memory.path), memory.type, memory.title)
        roles = ",".join(memory.items("role")).casefold()
        limits = (
            roles,
            "\n".join(memory.items("on_branch")),
            memory.last_day,
            memory.retired,
            False,
            has_condition(memory),
        )
        self._insert("memories", number, *names, length, memory.always, *limits)

    def _add_passages(self, memory: int, parts: Outline, of_guidance: bool, of_document: bool) -> None:
        """They are numbered on from their memory. Memories' numbers are hashes, and lie far apart."""
        for position, signs in enumerate(signs_of_passages(parts)):
            number = memory + 1 + position
            counts = Counter([PASSAGE_TERM + term for term in terms_of(parts.text_of([position]))])
            self._post(number, counts)
            self.totals.update(passages=1, passage_length=counts.total())
            own = parts.joined(parts.passages[position].own)
            quotes = Counter(quoted_terms(own))
            self._post(number, quotes)
            sizes = (size_of(own), counts.total(), " ".join([*counts, *quotes]))
            origin = (of_guidance and not signs.is_example, of_document)
            self._insert("passages", number, memory, position, *sizes, *origin, *signs)


class IndexRows(NamedTuple):
    """Plain values, which pass quickly between processes."""

    rows: dict[str, list[tuple[object, ...]]]
    totals: Counter[str]
    postings: list[tuple[str, bytes, bytes]]
    spellings: set[str]


def additions_of(files: list[MemoryFile]) -> IndexRows:
    """The files must be in ascending order of number."""
    gathered = _Gathered()
    for file in files:
        gathered.add_file(file)
    postings = [(term, numbers.tobytes(), bytes(gathered.codes[term])) for term, numbers in gathered.numbers.items()]
    return IndexRows(gathered.rows, gathered.totals, postings, gathered.spellings)


def _prose(text: str) -> str:
    return re.sub(r"(?s)```.*?```|`[^`\n]*`", "", text)


def _is_emphatic(text: str) -> bool:
    return bool(re.search(_SHOUT, _prose(text)) or re.search(DEMAND, _prose(text)))


def _signs(text: str, leads: str, is_first: bool, offset: int, is_example: bool) -> Signs:
    prose = _prose(text)
    return Signs(
        shouts=bool(re.search(_SHOUT, prose)),
        demands=bool(re.search(DEMAND, prose)),
        quotes_code="`" in text and not re.match(_DEFINITION, text),
        has_emphatic_lead=_is_emphatic(leads),
        is_first=is_first,
        lateness=log(1 + offset / _OPENING_BYTES),
        bulk=log(max(1, size_of(text) / _LINE_BYTES)),
        is_example=is_example,
    )


def signs_of_whole(memory: Memory, content: str) -> Signs:
    signs = _signs(content, "", is_first=True, offset=0, is_example=False)
    if is_enforced(memory):  # someone took the trouble to enforce it
        return signs._replace(demands=True, has_emphatic_lead=True)
    return signs


def signs_of_passages(outline: Outline) -> Iterator[Signs]:
    offset = 0
    for passage in outline.passages:
        own = list(passage.own)
        # The first point of a list also speaks for its lead-in, which is never served alone.
        if passage.is_first and outline.blocks[passage.leads[-1]].kind != "heading":
            own.append(passage.leads[-1])
        yield _signs(outline.joined(own), outline.joined(passage.leads), passage.is_first, offset, passage.is_example)
        offset += size_of(outline.joined(passage.own))
