"""The memories that carry patterns."""

import json
from typing import NamedTuple

from engram.index.database import Index
from engram.index.globs import Compiled
from engram.index.library import IN_DATE
from engram.memory.model import Memory, today

_NUMBERS = "SELECT number FROM facets WHERE kind = ?1"


class Forbidding(NamedTuple):
    memory: Memory
    globs: Compiled | None
    """The files that it applies to; None for all."""
    is_ignored: bool


def patterns_in(index: Index, field: str) -> list[tuple[str, int]]:
    """Each pattern of that field, with its memory's number."""
    return index.query("SELECT value, number FROM facets WHERE kind = ?", field)


def forbidding(index: Index, field: str) -> list[Forbidding]:
    """Those with a pattern in that field that are neither superseded nor expired."""
    where = f"NOT retired AND {IN_DATE} AND number IN (SELECT number FROM facets WHERE kind = ?2)"
    entries = index.entries(where, today(), field)
    if not entries:
        return []
    rows = index.query(f"SELECT number, value FROM facets WHERE kind = 'globs' AND number IN ({_NUMBERS})", field)
    globs = {number: json.loads(value) for number, value in rows}
    ignored = dict(index.query(f"SELECT number, ignored FROM memories WHERE number IN ({_NUMBERS})", field))
    return [Forbidding(entry.memory, globs.get(entry.number), bool(ignored[entry.number])) for entry in entries]
