"""Candidate lines, `TYPE: rule | TEXT: … | FIELD: …`, read and written."""

import re
from collections.abc import Iterator
from dataclasses import fields as dataclass_fields
from difflib import get_close_matches
from functools import lru_cache
from typing import Any

from engram.approval.requests import Candidate
from engram.errors import EngramError, UsageError
from engram.memory.body import as_block, scan_fences
from engram.memory.header import split_list, without_brackets
from engram.memory.model import TYPE_WORDS

BATCH_LIMIT = 2000
_OTHER_SPELLINGS = {
    "type": "kind memory_type",
    "text": "memory summary content",
    "context": "origin why rationale",
    "triggers": "trigger retrieve_when use_for retrieval_hints",
    "depends_on": "depends dependency dependencies prerequisites",
    "level": "depth dependency_depth",
    "update": "update_id merge_with existing",
    "role": "roles",
    "tags": "tag",
}
_OWN_NAMES = [field.name for field in dataclass_fields(Candidate)]
_NAMES = {name: name for name in _OWN_NAMES} | {
    spelling: name for name, spellings in _OTHER_SPELLINGS.items() for spelling in spellings.split()
}
_LISTS = {field.name for field in dataclass_fields(Candidate) if field.type == list[str]}
_NAME = r"([A-Za-z]{2,20}(?:[_ -][A-Za-z]{2,20})?) ?:(?!//|:)"
_SEPARATOR = re.compile(rf"(?<!`)(`++)[^`\n]++\1|(?<=\s)(\\*)\|[ \t]+(?={_NAME})")
_OPENING = re.compile(rf"(\\*+)[ \t]*+(?:(?:[-*]|\d++[.)]) +)?{_NAME}[ \t]*")
_RULE_CUES = (
    r"(?i)\b(?:always|never|must|should|do not|don['’]t|avoid|prefer|forbidden|required)\b"
    r"|^(?:(?:only )?use|keep|write|follow|ensure|make sure|no)\b"
    r"|반드시|항상|금지|않는다|[어여해]야 (?:한다|합니다)|마세요|必须|禁止|不要|不得|一律|优先|始终|必ず"
)
_SKILL_CUES = r"(?i)^(?:to|when|how to)\b.*\b(?:then|first|run)\b|\bsteps?\b|(?m:^ *1[.)] )"


def guess_type(text: str) -> str:
    return "rule" if re.search(_RULE_CUES, text) else "skill" if re.search(_SKILL_CUES, text[:2000]) else "knowledge"


def _canonical(name: str) -> str | None:
    return _NAMES.get(re.sub("[ -]", "_", name.lower()))


@lru_cache(maxsize=1000)
def _is_field(name: str, upper_only: bool) -> bool:
    """Whether `| name:` is meant as a field, rightly spelt or not."""
    if upper_only and not name.isupper():
        return False
    is_jumbled = any(sorted(name.lower()) == sorted(own) for own in _OWN_NAMES if own[0] == name[0].lower())
    return bool(
        _canonical(name) or name.isupper() or is_jumbled or get_close_matches(name.lower(), _OWN_NAMES, 1, 0.85)
    )


def _opens(line: str) -> re.Match[str] | None:
    """The start of a line that begins a candidate or gives one field."""
    opening = _OPENING.match(line)
    if not opening:
        return None
    name, rest = opening[2], line[opening.end() :]
    names_a_type = _canonical(name) == "type" and re.split(r"[\s|]", rest)[0].lower() in TYPE_WORDS
    has_fields = re.search(r"(?i)\s\|\s+(?:text|type) ?:", rest) and _is_field(name, False)
    is_own_field = name.isupper() and _canonical(name) in _OWN_NAMES and name not in ("ID", "NOTE", "SOURCE")
    # `rule: text`, but not a YAML key or a numbered step inside some other candidate's text.
    is_short_form = (
        name.lower() in TYPE_WORDS and rest.strip()[:1] not in ("", "|") and re.match(r"\\*(?:[-*] +)?[^\W\d]", line)
    )
    return opening if names_a_type or has_fields or is_own_field or is_short_form else None


def _split_line(line: str, upper_only: bool) -> Iterator[tuple[str | None, str]]:
    """Pieces of a line: (field name, value), the first with None for what continues the field before."""
    name, start = None, 0
    pieces: list[str] = []
    for found in _SEPARATOR.finditer(line):
        if found[1] or found.start() < start or not _is_field(found[3], upper_only):
            continue
        pieces.append(line[start : found.start()])
        if found[2]:  # a backslash keeps the pipe as text
            start = found.start() + 1
            continue
        yield name, "".join(pieces)
        name, pieces, start = found[3], [], line.index(":", found.end()) + 1
    yield name, "".join([*pieces, line[start:]])


class _Draft:
    def __init__(self, line: int) -> None:
        self.line = line
        self.values: dict[str, list[list[str]]] = {}
        """For each time that a field is given, its pieces."""
        self._open = "text"

    def add(self, name: str | None, value: str) -> None:
        if name is None:
            if value.strip() or self._open in self.values:
                self.values.setdefault(self._open, [[]])[-1].append(value)
            return
        field = _canonical(name)
        if not field:
            close = get_close_matches(name.lower(), _NAMES, 1)
            hint = f"Did you mean {close[0].upper()}?" if close else "To keep it as text, write \\| for the pipe."
            raise UsageError(f"line {self.line}: {name} is not a field of a candidate. {hint}")
        if field in self.values and field not in _LISTS:
            raise UsageError(f"line {self.line}: {field.upper()} is given twice. Start each candidate with TYPE:.")
        self.values.setdefault(field, []).append([value])
        self._open = field

    def finish(self) -> Candidate:
        values: dict[str, Any] = {}
        for name, pieces in self.values.items():
            given = ["".join(value) for value in pieces]
            if name == "forbid":  # commas and brackets belong to a pattern, so each takes a field of its own
                values[name] = [re.sub(r"^`(.+)`$", r"\1", value.strip()) for value in given if value.strip()]
            else:
                values[name] = split_list(",".join(map(_unbracketed, given))) if name in _LISTS else given[0].strip()
        written = values.get("type", "")
        if written and written.lower() not in TYPE_WORDS:
            raise UsageError(f"line {self.line}: TYPE is rule, skill, workflow or knowledge, not {written[:40]!r}.")
        if not values.get("text"):
            raise UsageError(f"line {self.line}: the candidate has no TEXT. Write `TYPE: rule | TEXT: …`.")
        values["type"] = TYPE_WORDS.get(written.lower(), "")
        return Candidate(**values)


def _unbracketed(value: str) -> str:
    return without_brackets(value.strip().replace("\n", ","))


def _unwrapped(text: str) -> str:
    """Agents like to put their candidate lines in a code block."""
    lines = text.strip().split("\n")
    is_wrapped = len(lines) > 2 and lines[0].startswith("```") and lines[-1] == "```" and _opens(lines[1])
    return "\n".join(["", *lines[1:-1]]) if is_wrapped else text


def has_candidate_lines(text: str) -> bool:
    return any(_opens(line) for line, fence, _ in scan_fences(_unwrapped(text)) if not fence)


def parse_candidates(text: str) -> list[Candidate]:
    drafts = [_Draft(1)]
    in_code = ""
    for number, line in enumerate(_unwrapped(text.replace("\r\n", "\n")).split("\n"), 1):
        if in_code and re.match(rf"\s*{in_code}+\s+\|\s+[A-Z_]+:", line):  # fields after the closing fence
            fence, _, fields = line.partition("|")
            drafts[-1].add(None, fence)
            line, in_code = f" |{fields}", ""  # noqa: PLW2901
        opening = None if in_code else _opens(line)
        if opening and not opening[1]:
            name, line = opening[2], line[opening.end() :]  # noqa: PLW2901
            field = "type" if name.lower() in TYPE_WORDS else _canonical(name)
            taken = drafts[-1].values
            if field == "type" or (field == "text" and field in taken) or not taken:
                drafts.append(_Draft(number))
            if name.lower() in TYPE_WORDS:
                drafts[-1].add("type", name)
            drafts[-1].add("text" if name.lower() in TYPE_WORDS else name, "")
        elif opening:
            line = line[1:]  # noqa: PLW2901
        for name_or_none, value in [(None, f"{line}\n")] if in_code else _split_line(f"{line}\n", False):
            drafts[-1].add(name_or_none, value)
            in_code = next(scan_fences(value or "\n", in_code))[2]
        if len(drafts) > BATCH_LIMIT + 1:
            raise EngramError(f"a batch holds at most {BATCH_LIMIT:,} candidates. Split it and try again.")
    candidates = [draft.finish() for draft in drafts if draft.values]
    if in_code and candidates and re.search(r"(?m)^TYPE: \w+ \| TEXT:", candidates[-1].text):
        raise UsageError(f"line {drafts[-1].line}: a code fence is not closed, and hides later candidates. Close it.")
    return candidates


def parse_one(memory_type: str, text: str) -> Candidate:
    """The text of `engram save`: all of it is the memory, apart from fields written in capitals."""
    draft = _Draft(1)
    draft.add("type", memory_type)
    draft.add("text", "")
    for line, before, _ in scan_fences(text.replace("\r\n", "\n")):
        for name, value in [(None, line)] if before else _split_line(line, True):
            draft.add(name, value)
    return draft.finish()


def _escaped(value: str) -> str:
    def escape(found: re.Match[str]) -> str:
        return found[0] if found[1] or not _is_field(found[3], False) else f"\\{found[0]}"

    if any(still_open for _, _, still_open in list(scan_fences(value))[-1:]):
        value = as_block(value)  # as it would be stored; left open, the fence would swallow what follows
    lines = [
        line if fence else ("\\" if number and _opens(line) else "") + _SEPARATOR.sub(escape, f" {line}")[1:]
        for number, (line, fence, _) in enumerate(scan_fences(value))
    ]
    # A field after a closing fence would be taken for code.
    return "".join(lines) + ("\n" if lines and lines[-1].lstrip().startswith(("```", "~~~")) else "")


def candidate_line(candidate: Candidate) -> str:
    """A line that `parse_candidates` reads back as this candidate."""
    parts = []
    for name in _OWN_NAMES:
        value = getattr(candidate, name)
        values = value if name == "forbid" else [", ".join(value) if name in _LISTS else value]
        parts += [f"{name.upper()}: {_escaped(one)}" for one in values if one]
    return " | ".join(parts).rstrip("\n")
