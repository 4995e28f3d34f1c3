"""The patterns in a memory's fields, such as `forbid`. They take time linear in the text, whoever wrote them.

They are written in RE2's syntax and run by Rust's `regex`, which pydantic-core ships for every platform and whose
`\\b` knows all letters. It takes an interpreter start to load, so it is asked only about lines that might match.
"""

import unicodedata
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache

from engram.index.pattern_syntax import in_rust_syntax, needed_texts

Search = Callable[[str], bool]


def _composed(text: str) -> str:
    """One spelling for each accented letter, and none of the stray bytes that the engine cannot take."""
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", text.encode("utf-8", "replace").decode())


def _compiled(pattern: str) -> Search:
    spelled = in_rust_syntax(_composed(pattern))
    try:
        return _engine(spelled)
    except ValueError:
        # Hundreds of `\w` with every script's letters are more than the engine holds. RE2's own has ASCII only.
        return _engine(spelled.replace(r"\w", "[[:word:]]").replace(r"\W", "[[:^word:]]"))


def _engine(spelled: str) -> Search:
    from pydantic_core import SchemaError, SchemaValidator, core_schema

    schema = core_schema.str_schema(pattern=spelled, regex_engine="rust-regex")
    try:
        return SchemaValidator(schema).isinstance_python
    except SchemaError as error:
        raise ValueError(str(error).splitlines()[-1].rpartition("rror: ")[2].strip(" .")) from None


def _matches_every_line(search: Search) -> bool:
    return search("") and search("a") and search("0")


def pattern_fault(pattern: str, field: str = "forbid") -> str | None:
    """Why a pattern cannot be used, for the person who wrote it in that field."""
    try:
        search = _compiled(pattern)
    except ValueError as error:
        if "size limit" in str(error):
            return f"the {field} pattern {pattern!r} is too large to run; use smaller counts, or + in their place"
        return f"the {field} pattern {pattern!r} is not RE2 ({error}); put \\ before punctuation meant as text"
    if _matches_every_line(search):
        return f"the {field} pattern {pattern!r} matches every line; narrow it"
    return None


@lru_cache(maxsize=4096)
def _search_for(pattern: str) -> Search:
    """A faulty pattern matches nothing."""
    with suppress(ValueError):
        search = _compiled(pattern)
        if not _matches_every_line(search):
            return search
    return lambda line: False


def _clues(patterns: Sequence[str]) -> list[tuple[str, str]]:
    """Pairs of a text and a pattern. A pattern can match only a line that holds one of its texts."""
    clues = []
    for pattern in dict.fromkeys(patterns):
        with suppress(ValueError):
            clues += [(text, pattern) for text in needed_texts(_composed(pattern))]
    return clues


def possible_patterns(patterns: Sequence[str], text: str) -> list[str]:
    """Leaves out those whose plain words are not all in the text, in any order. It never loads the engine."""
    folded = _composed(text).casefold()
    possible = []
    for clue, pattern in _clues(patterns):
        if all(word in folded for word in clue.split()):
            possible.append(pattern)
    return possible


def line_matcher(patterns: Sequence[str]) -> Callable[[str], list[str]]:
    """A function that gives the patterns which a line matches. Faulty patterns match nothing."""
    clues = _clues(patterns)

    def matching(line: str) -> list[str]:
        line = _composed(line)
        folded = line.casefold()
        possible = [pattern for text, pattern in clues if text in folded]
        if not possible:
            return []
        return [pattern for pattern in dict.fromkeys(possible) if _search_for(pattern)(line)]

    return matching


def line_counter(patterns: Sequence[str]) -> Callable[[str], int]:
    """A function that counts the lines of a text which match any of the patterns."""
    matching = line_matcher(patterns)
    clues = _clues(patterns)

    def count(text: str) -> int:
        folded = _composed(text).casefold()
        if not any(clue in folded for clue, _ in clues):  # this rules out most files
            return 0
        return sum(1 for line in text.split("\n") if matching(line))

    return count


def first_matches(patterns: Sequence[str], lines: list[str]) -> dict[str, str]:
    matching = line_matcher(patterns)
    found: dict[str, str] = {}
    for line in dict.fromkeys(lines):
        for pattern in matching(line):
            found.setdefault(pattern, line)
    return found
