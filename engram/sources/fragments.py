"""Memories that hold a source's text in other pieces than it is now cut into, as those of earlier releases do."""

from collections import Counter, defaultdict
from typing import NamedTuple

from engram.approval.requests import Candidate
from engram.index.terms import terms_of
from engram.memory.markdown import read_lines, split_sections, split_statements
from engram.memory.model import Memory
from engram.memory.wording import content_of
from engram.serving.source_marks import line_key, line_keys, source_lines

_FIELDS_OF_AN_IMPORT = frozenset(
    (
        "id",
        "type",
        "confidence",
        "created",
        "source",
        "source_files",
        "source_hashes",
        "applies_to",
        "always",
        "description",
    )
)


class _Statement(NamedTuple):
    key: str
    lines: range
    kind: str


def has_additions(memory: Memory) -> bool:
    """Whether a person gave it something that its source does not have, such as a note or a `forbid` pattern."""
    has_note = any(section.name == "human note" for section in split_sections(memory.body))
    return has_note or memory.text("confidence") != "high" or not _FIELDS_OF_AN_IMPORT.issuperset(memory.fields)


def _blocks(text: str) -> list[_Statement]:
    blocks = []
    start = 0
    for statement in split_statements("\n".join(source_lines(text)) + "\n"):
        lines = range(start, start + statement.rstrip().count("\n") + 1)
        start += statement.count("\n")
        if statement.strip():
            blocks.append(_Statement(line_key(statement), lines, read_lines(statement)[0].kind))
    return blocks


def lines_held_by(texts: list[str], source_text: str) -> set[int]:
    """The lines of a source that some memories were made of. A lead-in stays as long as what it leads in does."""
    blocks = _blocks(source_text)
    places = defaultdict(list)
    for position, block in enumerate(blocks):
        if block.kind != "heading":
            places[block.key].append(position)
    held: set[int] = set()
    for text in texts:
        keys = [block.key for block in _blocks(text) if block.key in places]
        if not keys:
            continue
        # A short line may stand in several sections. The longest one shows which is meant.
        anchor = places[max(keys, key=len)][0]
        for key in keys:
            distances = {abs(position - anchor): position for position in places[key]}
            held.add(distances[min(distances)])
    lines: set[int] = set()
    for position in held:
        if not _leads_in(blocks, position, held):
            lines.update(blocks[position].lines)
    return lines


def _leads_in(blocks: list[_Statement], position: int, held: set[int]) -> bool:
    if blocks[position].kind != "prose":
        return False
    for following in range(position + 1, len(blocks)):
        if blocks[following].kind in ("heading", "prose"):
            return False
        if following not in held:
            return True
    return False


class Successors:
    """Finds the section that now holds a memory's text."""

    def __init__(self, sections: list[Candidate]) -> None:
        self._by_line: defaultdict[str, list[int]] = defaultdict(list)
        self._by_term: defaultdict[str, list[int]] = defaultdict(list)
        for number, section in enumerate(sections):
            for key in line_keys(section.text) | set(section.title.split(" > ")):
                self._by_line[key].append(number)
            for term in set(terms_of(f"{section.title}\n{section.text}")):
                self._by_term[term].append(number)

    def of(self, memory: Memory) -> int | None:
        """The section's number: by the memory's lines, or else by its words."""
        keys = line_keys(content_of(memory)) - {"```"}
        if keys and 2 * len(keys & self._by_line.keys()) >= len(keys):
            return _most_named(self._by_line, keys, least=1)
        terms = set(terms_of(f"{memory.title}\n{content_of(memory)}"))
        return _most_named(self._by_term, terms, least=len(terms) / 2)


def _most_named(sections_by_key: dict[str, list[int]], keys: set[str], least: float) -> int | None:
    votes: Counter[int] = Counter()
    for key in sorted(keys):
        votes.update(sections_by_key.get(key, ()))
    for number, count in votes.most_common(1):
        if count >= least:
            return number
    return None
