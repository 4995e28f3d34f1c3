"""Where a candidate line's fields begin, and what they are called."""

import re
from collections.abc import Callable, Iterator
from difflib import get_close_matches
from functools import lru_cache
from typing import NamedTuple

from engram.memory.fields import FIELDS
from engram.memory.model import TYPE_WORDS

_COMMON_IN_PROSE = ("ID", "NOTE", "SOURCE")

_NAME = r"(?P<name>[A-Za-z]{2,20}(?:[_ -][A-Za-z]{2,20})?)[ \u00a0]?:(?!//|:)"
# Inline code is matched too, so that a pipe inside it is passed over.
_SEPARATOR = re.compile(rf"(?<!`)(?P<code>`++)[^`\n]++(?P=code)|(?<=\s)(?P<escape>\\*)\|[^\S\n]+(?={_NAME})")
_OPENING = re.compile(rf"(?P<escape>\\*+)[ \t]*+(?:(?:[-*]|\d++[.)]) +)?{_NAME}[^\S\n]*")


class Opening(NamedTuple):
    """The start of a line that begins a candidate or gives one field."""

    name: str
    rest: str
    is_escaped: bool


def _fields_by_spelling() -> dict[str, str]:
    spelt: dict[str, str] = {}
    for field in FIELDS.values():
        spelt |= dict.fromkeys([field.name, *field.spellings.split()], field.name)
    return spelt


SPELLINGS = _fields_by_spelling()


def field_called(name: str) -> str | None:
    return SPELLINGS.get(re.sub("[ -]", "_", name.lower()))


def _is_misspelt_field(name: str) -> bool:
    for field in FIELDS:
        if field[0] == name[0] and sorted(field) == sorted(name):
            return True
    longer = [field for field in FIELDS if len(field) > 3]  # `wasm` is no slip for `was`
    return bool(get_close_matches(name, longer, n=1, cutoff=0.85))


@lru_cache(maxsize=1000)
def is_meant_as_field(name: str) -> bool:
    """Whether `| name:` is meant as a field, rightly spelt or not."""
    return name.isupper() or field_called(name) is not None or _is_misspelt_field(name.lower())


def _names_a_type(opening: Opening) -> bool:
    """As in `type: rule`."""
    first_word = re.split(r"[\s|]", opening.rest)[0]
    return field_called(opening.name) == "type" and first_word.lower() in TYPE_WORDS


def _leads_other_fields(opening: Opening) -> bool:
    """As in `title: Images | text: Pin them.`"""
    return bool(re.search(r"(?i)\s\|\s+(?:text|type) ?:", opening.rest)) and is_meant_as_field(opening.name)


def _is_field_in_capitals(name: str) -> bool:
    return name.isupper() and field_called(name) is not None and name not in _COMMON_IN_PROSE


def _is_short_form(opening: Opening, line: str) -> bool:
    """`rule: text`, but not a YAML key or a numbered step inside some other candidate's text."""
    if opening.name.lower() not in TYPE_WORDS:
        return False
    text = opening.rest.strip()
    if not text or text.startswith("|"):
        return False
    return bool(re.match(r"\\*(?:[-*] +)?[^\W\d]", line))


def opening_of(line: str) -> Opening | None:
    found = _OPENING.match(line)
    if not found:
        return None
    opening = Opening(found["name"], line[found.end() :], is_escaped=bool(found["escape"]))
    if _names_a_type(opening) or _leads_other_fields(opening):
        return opening
    if _is_field_in_capitals(opening.name) or _is_short_form(opening, line):
        return opening
    return None


def split_fields(line: str, is_field: Callable[[str], bool]) -> Iterator[tuple[str | None, str]]:
    """Each field's name and value. The first has no name, since it continues the field of the line before."""
    name = None
    pieces: list[str] = []
    start = 0
    for found in _SEPARATOR.finditer(line):
        if found["code"] or found.start() < start or not is_field(found["name"]):
            continue
        pieces.append(line[start : found.start()])
        if found["escape"]:  # a backslash keeps the pipe as text
            start = found.start() + 1
            continue
        yield name, "".join(pieces)
        name = found["name"]
        pieces = []
        start = line.index(":", found.end()) + 1
    pieces.append(line[start:])
    yield name, "".join(pieces)


def _escaped_separator(found: re.Match[str]) -> str:
    if found["code"] or not is_meant_as_field(found["name"]):
        return found[0]
    return "\\" + found[0]


def escape_separators(line: str) -> str:
    """Puts a backslash before each pipe that would start a field."""
    # A separator follows white space, and so does the start of a value once it is written.
    return _SEPARATOR.sub(_escaped_separator, " " + line).removeprefix(" ")
