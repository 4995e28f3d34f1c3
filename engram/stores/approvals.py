"""Reading this clone's private record of what was approved in it."""

import json
import re
from contextlib import suppress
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
    """Oldest first."""
    path = record_path(store)
    if not path.is_file():
        return []
    entries = []
    for line in path.read_bytes().split(b"\n"):
        with suppress(ValueError):
            entries.append(json.loads(line))
    return entries


def lines_of(text: str | None) -> set[str]:
    return {line.strip() for line in (text or "").split("\n") if line.strip()}


def body_lines(text: str | None) -> set[str]:
    """Commits hold digests made with exactly this cut, so it must not follow the parser."""
    return lines_of(re.sub(r"(?s)\A\W*---\s.*?\n---", "", text or ""))


def is_rewording(approved: str, other: str) -> bool:
    """Whether a file has most of an approved one's words and all of its fields, under whatever id and title."""
    fields = {line for line in lines_of(approved) - body_lines(approved) if not line.startswith("id:")}
    ours, theirs = (
        word_set(" ".join(line for line in body_lines(text) if line[0] != "#")) for text in (approved, other)
    )
    return fields <= lines_of(other) and 2 * len(ours & theirs) >= _SHARED_WORDS * (len(ours) + len(theirs))
