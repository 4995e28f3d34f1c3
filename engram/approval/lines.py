"""Candidate lines, `TYPE: rule | TEXT: … | FIELD: …`, read and written."""

import re
from collections.abc import Collection

from engram.approval.line_fields import GivenFields
from engram.approval.line_syntax import escape_separators, field_called, is_meant_as_field, opening_of, split_fields
from engram.approval.requests import Candidate
from engram.errors import EngramError, UsageError
from engram.memory.fields import FIELDS, Field
from engram.memory.markdown import as_block, scan_fences
from engram.memory.model import TYPE_WORDS
from engram.text import normalised

BATCH_LIMIT = 2000
_RULE_CUES = (
    r"(?i)\b(?:always|never|must|should|do not|don['’]t|avoid|prefer|forbidden|required)\b"
    r"|^(?:(?:only )?use|keep|write|follow|ensure|make sure|no)\b"
    r"|반드시|항상|금지|않는다|[어여해]야 (?:한다|합니다)|마세요|必须|禁止|不要|不得|一律|优先|始终|必ず"
)
_SKILL_CUES = r"(?i)^(?:to|when|how to)\b.*\b(?:then|first|run)\b|\bsteps?\b|(?m:^ *1[.)] )"


def guess_type(text: str) -> str:
    """The type of a candidate that gives none."""
    if re.search(_RULE_CUES, text):
        return "rule"
    if re.search(_SKILL_CUES, text[:2000]):
        return "skill"
    return "knowledge"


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


class _BatchReader:
    def __init__(self, allowed: Collection[str]) -> None:
        self._allowed = allowed
        self._given = [GivenFields(1, allowed)]
        self._fence = ""

    def read(self, number: int, line: str) -> None:
        if self._fence:
            self._read_code(number, line)
        else:
            self._read_fields(number, line)
        check_batch_size(len(self._given) - 1)

    def candidates(self) -> list[Candidate]:
        candidates = [given.candidate() for given in self._given if given.values]
        if self._fence and candidates and re.search(r"(?m)^TYPE: \w+ \| TEXT:", candidates[-1].text):
            line = self._given[-1].line
            raise UsageError(f"line {line}: a code fence is not closed, and hides later candidates. Close it.")
        return candidates

    def _read_code(self, number: int, line: str) -> None:
        has_fields_after_closing_fence = re.match(rf"\s*{self._fence}+\s+\|\s+[A-Z_]+:", line)
        if not has_fields_after_closing_fence:
            self._add(None, line + "\n")
            return
        closing_fence, _, fields = line.partition("|")
        self._given[-1].extend(closing_fence)
        self._fence = ""
        self._read_fields(number, f" |{fields}")

    def _read_fields(self, number: int, line: str) -> None:
        opening = opening_of(line)
        if opening and opening.is_escaped:
            line = line.removeprefix("\\")
        elif opening:
            self._open(number, opening.name)
            line = opening.rest
        for name, value in split_fields(line + "\n", is_meant_as_field):
            self._add(name, value)

    def _open(self, number: int, name: str) -> None:
        if self._starts_a_candidate(name):
            self._given.append(GivenFields(number, self._allowed))
        given = self._given[-1]
        if name.lower() in TYPE_WORDS:
            given.start("type", name)
            given.start("text", "")
        else:
            given.start(name, "")

    def _starts_a_candidate(self, name: str) -> bool:
        field = field_called(name)
        if name.lower() in TYPE_WORDS or field == "type":
            return True
        so_far = self._given[-1].values
        return not so_far or (field == "text" and "text" in so_far)

    def _add(self, name: str | None, value: str) -> None:
        self._given[-1].add(name, value)
        self._fence = _fence_after(value, self._fence)


def parse_candidates(text: str, allowed: Collection[str] = ()) -> list[Candidate]:
    """`allowed` names fields of Engram's own that the caller checks for itself."""
    reader = _BatchReader(allowed)
    for number, line in enumerate(_unwrapped(normalised(text)).split("\n"), 1):
        reader.read(number, line)
    return reader.candidates()


def parse_one(memory_type: str, text: str) -> Candidate:
    """The text of `engram save`: all of it is the memory, apart from fields written in capitals."""
    given = GivenFields(1)
    given.start("type", memory_type)
    given.start("text", "")
    for line, fence, _ in scan_fences(normalised(text)):
        if fence:
            given.extend(line)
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
            lines.append("\\" + escape_separators(line))
        else:
            lines.append(escape_separators(line))
    if lines and lines[-1].lstrip().startswith(("```", "~~~")):
        lines.append("\n")  # a field after a closing fence would be taken for code
    return "".join(lines)


def _written_values(candidate: Candidate, field: Field) -> list[str]:
    if field.kind == "list":
        return [", ".join(candidate.items(field.name))]
    return candidate.items(field.name)


def candidate_line(candidate: Candidate) -> str:
    """A line that `parse_candidates` reads back as this candidate, but for the fields that only Engram sets."""
    parts = []
    for field in FIELDS.values():
        for value in _written_values(candidate, field):
            if value and not field.is_engrams:
                parts.append(f"{field.name.upper()}: {_escaped(value)}")
    return " | ".join(parts).rstrip("\n")
