"""A subscribed copy carries a checksum of what it said when it arrived, which tells an edit made since."""

import hashlib
import json
import re

from engram.memory.header import set_fields, split_header
from engram.memory.model import CHECKSUM, Memory
from engram.text import normalised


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
