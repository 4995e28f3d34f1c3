"""Reading this clone's private record of what was approved in it."""

import json
import re
from pathlib import Path
from typing import Any

from engram.memory.markdown import word_set
from engram.stores.store import Store

CLOCK_SLACK = 86400
"""Seconds by which a commit's date may lie before the approval that it holds."""
_SHARED_WORDS = 0.6


def record_path(store: Store) -> Path:
    return store.state_dir / "approvals.jsonl"


def record_entries(store: Store) -> list[dict[str, Any]]:
    """Oldest first. A damaged line is passed over."""
    return [entry for entry in map(_entry_in, _lines_of_record(store)) if entry]


def damaged_lines(store: Store) -> list[int]:
    """Their numbers, from 1. A line that a crash tore is no damage: its approval was recorded again."""
    lines = enumerate(_lines_of_record(store), 1)
    return [number for number, line in lines if line and not line.startswith(b'{"commit"') and not _entry_in(line)]


def _lines_of_record(store: Store) -> list[bytes]:
    path = record_path(store)
    return path.read_bytes().split(b"\n") if path.is_file() else []


def _entry_in(line: bytes) -> dict[str, Any] | None:
    try:
        entry, _ = json.JSONDecoder().raw_decode(line.decode())  # whatever was appended to a line with no end
    except (ValueError, RecursionError):
        return None
    match entry:
        case {"commit": str(), "time": int(), "changes": list(changes)} if all(map(_is_a_change, changes)):
            return dict(entry)
    return None


def _is_a_change(values: object) -> bool:
    match values:
        case [str(), str() | None, str() | None]:
            return True
    return False


def line_set(text: str | None) -> set[str]:
    return {line.strip() for line in (text or "").split("\n") if line.strip()}


def body_lines(text: str | None) -> set[str]:
    """Commits hold digests made with exactly this cut, so it must not follow the parser."""
    return line_set(re.sub(r"(?s)\A\W*---\s.*?\n---", "", text or ""))


def is_rewording(approved: str, other: str) -> bool:
    """Whether a file has most of an approved one's words and all of its fields, under whatever id and title."""
    fields = {line for line in line_set(approved) - body_lines(approved) if not line.startswith("id:")}
    ours, theirs = (
        word_set(" ".join(line for line in body_lines(text) if line[0] != "#")) for text in (approved, other)
    )
    return fields <= line_set(other) and 2 * len(ours & theirs) >= _SHARED_WORDS * (len(ours) + len(theirs))
