"""Candidate lines, `TYPE: rule | TEXT: … | FIELD: …`, read and written."""

import re
from collections.abc import Callable, Collection, Iterator
from difflib import get_close_matches
from functools import lru_cache
from typing import Any, NamedTuple

from engram.approval.requests import Candidate
from engram.errors import EngramError, UsageError
from engram.memory.fields import FIELDS
from engram.memory.header import split_list, without_brackets
from engram.memory.markdown import as_block, scan_fences
from engram.memory.model import TYPE_WORDS
from engram.text import normalised

_COMMON_IN_PROSE = ("ID", "NOTE", "SOURCE")

_NAME = r"(?P<name>[A-Za-z]{2,20}(?:[_ -][A-Za-z]{2,20})?)[ \u00a0]?:(?!//|:)"
# Inline code is matched too, so that a pipe inside it is passed over.
_SEPARATOR = re.compile(rf"(?<!`)(?P<code>`++)[^`\n]++(?P=code)|(?<=\s)(?P<escape>\\*)\|[^\S\n]+(?={_NAME})")
_OPENING = re.compile(rf"(?P<escape>\\*+)[ \t]*+(?:(?:[-*]|\d++[.)]) +)?{_NAME}[^\S\n]*")

BATCH_LIMIT = 2000


class Opening(NamedTuple):
    """The start of a line that begins a candidate or gives one field."""

    name: str
    rest: str
    is_escaped: bool

    @property
    def is_field(self) -> bool:
        """`TYPE: is a column` is prose."""
        field = field_called(self.name) if self.name.isupper() else None
        return bool(field) and (field != "type" or _names_a_type(self))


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


def opening_of(line: str) -> Opening | None:
    found = _OPENING.match(line)
    if not found:
        return None
    name, rest = found["name"], line[found.end() :]
    opening = Opening(name, rest, is_escaped=bool(found["escape"]))
    # As in `title: Images | text: Pin them.`
    leads_other_fields = re.search(r"(?i)\s\|\s+(?:text|type) ?:", rest) and is_meant_as_field(name)
    is_in_capitals = name.isupper() and field_called(name) and name not in _COMMON_IN_PROSE
    # `rule: text`, but not a YAML key or a numbered step inside some other candidate's text.
    has_text = rest.strip()[:1] not in ("", "|")
    is_short_form = name.lower() in TYPE_WORDS and has_text and re.match(r"\\*(?:[-*] +)?[^\W\d]", line)
    if _names_a_type(opening) or leads_other_fields or is_in_capitals or is_short_form:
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


def _escape_separators(line: str) -> str:
    """Puts a backslash before each pipe that would start a field."""

    def escaped(found: re.Match[str]) -> str:
        return found[0] if found["code"] or not is_meant_as_field(found["name"]) else "\\" + found[0]

    # A separator follows white space, and so does the start of a value once it is written.
    return _SEPARATOR.sub(escaped, " " + line).removeprefix(" ")


class _GivenFields:
    """One candidate, as its lines are read."""

    def __init__(self, line: int, allowed: Collection[str] = ()) -> None:
        self._line = line
        self._allowed = allowed
        self._current = "text"
        self.values: dict[str, list[list[str]]] = {}
        """For each time that a field is given, its pieces."""
        self.fence = ""
        """The code fence that is open, in which no field starts."""

    def start(self, name: str, value: str = "") -> None:
        field = field_called(name)
        if not field:
            close = get_close_matches(name.lower(), SPELLINGS, n=1)
            hint = f"Did you mean {close[0].upper()}?" if close else "To keep it as text, write \\| for the pipe."
            raise self.error(f"{name} is not a field of a candidate. {hint}")
        if FIELDS[field].is_engrams and field not in self._allowed:
            raise self.error(f"only Engram sets {field.upper()}, as it imports a file. Leave it out.")
        if field in self.values and not FIELDS[field].is_list:
            raise self.error(f"{field.upper()} is given twice. Start each candidate with TYPE:.")
        self.values.setdefault(field, []).append([value])
        self._current = field

    def add(self, name: str | None, value: str) -> None:
        """With no name, it continues the field that was started last. Before any field, that is the text."""
        if name:
            self.start(name, value)
        elif self._current in self.values:
            self.values[self._current][-1].append(value)
        elif value.strip():
            self.start(self._current, value)

    def ends_before(self, opening: Opening) -> bool:
        """Whether a line that opens so begins the next candidate."""
        field = field_called(opening.name)
        if opening.name.lower() in TYPE_WORDS or field == "type":
            return True
        return not self.values or (field == "text" and "text" in self.values)

    def read_code(self, line: str) -> None:
        if re.match(rf"\s*{self.fence}+\s+\|\s+[A-Z_]+:", line):  # fields follow the closing fence
            closing_fence, _, fields = line.partition("|")
            self.add(None, closing_fence)
            self.fence = ""
            self.read_fields(f" |{fields}")
        else:
            self.add(None, line + "\n")
            self.fence = _fence_after(line + "\n", self.fence)

    def read_opening(self, opening: Opening) -> None:
        if opening.name.lower() in TYPE_WORDS:
            self.start("type", opening.name)
            self.start("text")
        else:
            self.start(opening.name)
        self.read_fields(opening.rest)

    def read_fields(self, line: str) -> None:
        for name, value in split_fields(line + "\n", is_meant_as_field):
            self.add(name, value)
            self.fence = _fence_after(value, self.fence)

    def candidate(self) -> Candidate:
        values: dict[str, Any] = {}
        for field, times in self.values.items():
            values[field] = _value_of(field, ["".join(pieces) for pieces in times])
        type_word = values.get("type", "")
        if type_word and type_word.lower() not in TYPE_WORDS:
            raise self.error(f"TYPE is rule, skill, workflow or knowledge, not {type_word[:40]!r}.")
        values["type"] = TYPE_WORDS.get(type_word.lower(), "")
        candidate = Candidate("", "").with_values(values)
        if not candidate.text and not (candidate.update or candidate.add_to):  # fields alone can change a memory
            raise self.error("the candidate has no TEXT. Write `TYPE: rule | TEXT: …`.")
        return candidate

    def error(self, cause: str) -> UsageError:
        return UsageError(f"line {self._line}: {cause}")


def _value_of(field: str, given: list[str]) -> str | list[str]:
    if FIELDS[field].is_repeated:  # patterns, which agents like to put in backticks
        return [re.sub(r"^`(.+)`$", r"\1", value.strip()) for value in given if value.strip()]
    if FIELDS[field].is_list:
        lists = [without_brackets(value.strip().replace("\n", ",")) for value in given]
        return split_list(",".join(lists))
    return given[0].strip()


def check_batch_size(count: int) -> None:
    if count > BATCH_LIMIT:
        raise EngramError(f"a batch holds at most {BATCH_LIMIT:,} candidates. Split it and try again.")


def _unwrapped(text: str) -> str:
    """Agents like to put their candidate lines in a code block."""
    lines = text.strip().split("\n")
    is_code_block = len(lines) > 2 and lines[0].startswith("```") and lines[-1] == "```"
    if is_code_block and opening_of(lines[1]):
        return "\n" + "\n".join(lines[1:-1])  # the blank line keeps the line numbers
    return text


def has_candidate_lines(text: str) -> bool:
    return any(opening_of(line) for line, fence, _ in scan_fences(_unwrapped(text)) if not fence)


def _fence_after(text: str, fence: str) -> str:
    """The code fence that is open after a text, given the one open before it. Empty for none."""
    still_open = fence
    for _, _, after in scan_fences(text, fence):
        still_open = after
    return still_open


def parse_candidates(text: str, allowed: Collection[str] = ()) -> list[Candidate]:
    """`allowed` names fields of Engram's own that the caller checks for itself."""
    batch = [_GivenFields(1, allowed)]
    for number, line in enumerate(_unwrapped(normalised(text)).split("\n"), 1):
        if batch[-1].fence:
            batch[-1].read_code(line)
            continue
        opening = opening_of(line)
        if not opening:
            batch[-1].read_fields(line)
        elif opening.is_escaped:
            batch[-1].read_fields(line.removeprefix("\\"))
        else:
            if batch[-1].ends_before(opening):
                batch.append(_GivenFields(number, allowed))
            batch[-1].read_opening(opening)
        check_batch_size(len(batch) - 1)
    candidates = [given.candidate() for given in batch if given.values]
    if batch[-1].fence and re.search(r"(?m)^TYPE: \w+ \| TEXT:", candidates[-1].text):
        raise batch[-1].error("a code fence is not closed, and hides later candidates. Close it.")
    return candidates


def parse_one(memory_type: str, text: str) -> Candidate:
    """The text of `engram save`: all of it is the memory, apart from fields written in capitals."""
    given = _GivenFields(1)
    given.start("type", memory_type)
    given.start("text")
    for line, fence, _ in scan_fences(normalised(text)):
        if fence:
            given.add(None, line)
            continue
        for name, value in split_fields(line, str.isupper):
            given.add(name, value)
    return given.candidate()


def _escaped(value: str) -> str:
    if _fence_after(value, ""):
        value = as_block(value)  # as it would be stored; left open, the fence would swallow what follows
    lines: list[str] = []
    for line, fence, _ in scan_fences(value):
        if fence:
            lines.append(line)
        elif lines and opening_of(line):
            lines.append("\\" + _escape_separators(line))
        else:
            lines.append(_escape_separators(line))
    if lines and lines[-1].lstrip().startswith(("```", "~~~")):
        lines.append("\n")  # a field after a closing fence would be taken for code
    return "".join(lines)


def candidate_line(candidate: Candidate) -> str:
    """A line that `parse_candidates` reads back as this candidate, but for the fields that only Engram sets."""
    parts = []
    for field in FIELDS.values():
        values = candidate.items(field.name)
        if field.kind == "list":
            values = [", ".join(values)]
        parts += [f"{field.name.upper()}: {_escaped(value)}" for value in values if value and not field.is_engrams]
    return " | ".join(parts).rstrip("\n")
