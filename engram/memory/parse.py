"""From the bytes of a file to a memory, or to the line and cause of its fault; and a copy's checksum."""

import hashlib
import json
import re
from datetime import datetime
from functools import lru_cache

from engram.errors import LOCKED, InvalidMemory
from engram.memory.fields import HEADER_FIELDS
from engram.memory.header import Header, set_fields, split_header
from engram.memory.markdown import bare_statements, find_conflict_marker, is_heading, without_blank_opening
from engram.memory.model import (
    CHECKSUM,
    NULLS,
    SIZE_LIMIT,
    TYPE_WORDS,
    Memory,
    original_path,
    reference_key,
    split_archived,
)
from engram.memory.naming import title_from
from engram.text import decode, exact_bytes, normalised

LINK_CAUSE = "it is a link or a submodule, which Engram never follows; replace it with a file"
MARKER_CAUSE = "it holds git conflict markers; run `engram resolve-conflicts`, or edit them out"
_ENCRYPTED = b"\0GITCRYPT\0"
_LFS_POINTER = b"version https://git-lfs.github.com/spec/"
_BETWEEN_PARTS_OF_A_DATE = r"(?:[\s,./年月日년월일-]|(?<=\d)(?:st|nd|rd|th)\b)+"
_DATE_FIELDS = {field.name for field in HEADER_FIELDS if field.kind == "date"}
_DATE_FORMS = ("%Y %m %d", "%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y", "%d %m %Y", "%m %d %Y")


def memory_text(data: bytes) -> str:
    if len(data) > SIZE_LIMIT:
        raise InvalidMemory(1, "it is over the limit of 256 KiB; split it into several memories")
    if data.startswith(_ENCRYPTED):
        raise InvalidMemory(1, LOCKED)
    if data.startswith(_LFS_POINTER):
        raise InvalidMemory(1, "it is only a pointer in this clone; run `git lfs install` and `git lfs pull`")
    try:
        text = decode(data)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InvalidMemory(line, "it is not UTF-8 (UTF-16 or a legacy encoding?); save it as UTF-8") from None
    if "\0" in text:
        raise InvalidMemory(1, "it is not UTF-8 text (UTF-16?); save it as UTF-8")
    return text


def parse_memory(path: str, data: bytes) -> Memory:
    text = memory_text(data)
    marker_line = find_conflict_marker(text)
    if marker_line:
        raise InvalidMemory(marker_line, MARKER_CAUSE)
    header = split_header(text)
    fields = header.fields
    folder = path.partition("/")[0]
    stem = path.rpartition("/")[2][: -len(".md")]
    memory_id = fields.get("id", stem)
    if not isinstance(memory_id, str) or not _is_one_name(memory_id):
        raise InvalidMemory(_line_of(header, "id"), "the id must be one name, with no slash or leading dot")
    memory_type = TYPE_WORDS.get(str(fields.get("type", folder)).lower())
    if not memory_type:
        raise InvalidMemory(_line_of(header, "type"), "the type must be rule, skill, workflow or knowledge")
    for name in _DATE_FIELDS.intersection(fields):
        fields[name] = _iso_date(name, str(fields[name]), _line_of(header, name))
    body = without_blank_opening(header.body).rstrip("\n")
    if not body.strip():
        raise InvalidMemory(len(header.lines) + 1, "it has no text; write some, or delete the file")
    return Memory(path, memory_id, memory_type, _title(body) or stem, fields, body)


def _is_one_name(name: str) -> bool:
    return name.isprintable() and "/" not in name and "\\" not in name and not name.startswith(".")


def _line_of(header: Header, field: str) -> int:
    if field not in header.spans:
        return 1
    return header.spans[field].start + 2  # lines count from 1, and the first is the row of dashes


def _title(body: str) -> str:
    if body.startswith("# "):
        first_line = body.partition("\n")[0]
        return first_line.removeprefix("# ").strip()
    for statement in bare_statements(body):
        if not is_heading(statement):
            return title_from(statement)
    return ""


def _iso_date(name: str, written: str, line: int) -> str:
    if written.lower() in ("never", "none", *NULLS):
        return ""
    without_time = re.sub(r"[Tt ]\d\d?:\d\d.*", "", written)
    parted = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1 \2 \3", without_time)
    spaced = re.sub(_BETWEEN_PARTS_OF_A_DATE, " ", parted).strip()
    # 31/01/2027 and 01/31/2027 can only mean one day; 01/02/2027 cannot.
    readings = set()
    for form in _DATE_FORMS:
        try:
            readings.add(datetime.strptime(spaced, form).date().isoformat())
        except ValueError:
            continue
    if len(readings) != 1:
        raise InvalidMemory(line, f"{name} {written!r} is not one clear date; write it as YYYY-MM-DD", name)
    return readings.pop()


@lru_cache(maxsize=20_000)  # each reference is tried against every archived file
def memory_id_in(path: str, text: str) -> str:
    try:
        return parse_memory(original_path(path), exact_bytes(split_archived(text)[1])).id
    except InvalidMemory:
        return reference_key(path)


def _checksum(fields: dict[str, str | list[str]], body: str) -> str:
    others = {name: value for name, value in fields.items() if name != CHECKSUM}
    lines = [line.rstrip() for line in body.split("\n") if line.strip()]
    return hashlib.sha256(json.dumps([others, lines], sort_keys=True).encode()).hexdigest()[:12]


def with_checksum(text: str) -> str:
    header = split_header(text)
    return set_fields(text, {CHECKSUM: _checksum(header.fields, header.body)})


def without_checksum(text: str) -> str:
    return set_fields(normalised(text), {CHECKSUM: ""})


def without_checksum_lines(diff: list[str]) -> list[str]:
    """They tell a reader nothing."""
    return [line for line in diff if not re.fullmatch(rf'.{CHECKSUM}: "?[0-9a-f]{{12}}"?', line)]


def checksum_of(memory: Memory) -> str:
    """Of what it says now."""
    return _checksum(memory.fields, memory.body)


def is_edited(copy: Memory) -> bool:
    return copy.text(CHECKSUM) != checksum_of(copy)
