"""Gathering the fields of one candidate as its lines are read."""

import re
from collections.abc import Collection
from difflib import get_close_matches
from typing import Any

from engram.approval.line_syntax import SPELLINGS, field_called
from engram.approval.requests import Candidate
from engram.errors import UsageError
from engram.memory.fields import FIELDS
from engram.memory.header import split_list, without_brackets
from engram.memory.model import TYPE_WORDS


class GivenFields:
    def __init__(self, line: int, allowed: Collection[str] = ()) -> None:
        self._allowed = allowed
        self.line = line
        self.values: dict[str, list[list[str]]] = {}
        """For each time that a field is given, its pieces."""
        self._current = "text"

    def start(self, name: str, value: str) -> None:
        field = field_called(name)
        if not field:
            raise self._error(f"{name} is not a field of a candidate. {_spelling_hint(name)}")
        if FIELDS[field].is_engrams and field not in self._allowed:
            raise self._error(f"only Engram sets {field.upper()}, as it imports a file. Leave it out.")
        if field in self.values and not FIELDS[field].is_list:
            raise self._error(f"{field.upper()} is given twice. Start each candidate with TYPE:.")
        self.values.setdefault(field, []).append([value])
        self._current = field

    def extend(self, text: str) -> None:
        """Continues the field that was started last. Before any field, this is the text."""
        if self._current in self.values:
            self.values[self._current][-1].append(text)
        elif text.strip():
            self.values[self._current] = [[text]]

    def add(self, name: str | None, value: str) -> None:
        """Takes a piece from `split_fields`."""
        if name is None:
            self.extend(value)
        else:
            self.start(name, value)

    def candidate(self) -> Candidate:
        values: dict[str, Any] = {}
        for field, times in self.values.items():
            values[field] = _value_of(field, ["".join(pieces) for pieces in times])
        type_word = values.get("type", "")
        if type_word and type_word.lower() not in TYPE_WORDS:
            raise self._error(f"TYPE is rule, skill, workflow or knowledge, not {type_word[:40]!r}.")
        values["type"] = TYPE_WORDS.get(type_word.lower(), "")
        candidate = Candidate("", "").with_values(values)
        if not candidate.text and not (candidate.update or candidate.add_to):  # fields alone can change a memory
            raise self._error("the candidate has no TEXT. Write `TYPE: rule | TEXT: …`.")
        return candidate

    def _error(self, cause: str) -> UsageError:
        return UsageError(f"line {self.line}: {cause}")


def _spelling_hint(name: str) -> str:
    close = get_close_matches(name.lower(), SPELLINGS, n=1)
    if close:
        return f"Did you mean {close[0].upper()}?"
    return "To keep it as text, write \\| for the pipe."


def _value_of(field: str, given: list[str]) -> str | list[str]:
    if FIELDS[field].kind == "patterns":
        return [_without_backticks(value.strip()) for value in given if value.strip()]
    if FIELDS[field].is_list:
        lists = [without_brackets(value.strip().replace("\n", ",")) for value in given]
        return split_list(",".join(lists))
    return given[0].strip()


def _without_backticks(pattern: str) -> str:
    return re.sub(r"^`(.+)`$", r"\1", pattern)
