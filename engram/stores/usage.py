"""How often each memory of a store was of use in this clone. It holds ids and numbers, and nothing typed."""

import time
from collections.abc import Mapping
from typing import NamedTuple

from engram.cache import CacheFile
from engram.stores.store import Store

_MOST_ROWS = 100_000
_USAGE_TABLE = "CREATE TABLE IF NOT EXISTS usage (key TEXT PRIMARY KEY, served, refused, bytes, time)"
# REPLACE gives the row a new number, so the lowest numbers are those of the memories unused for longest.
_ADD = """
    REPLACE INTO usage
    SELECT ?1, ?2 + ifnull(sum(served), 0), ?3 + ifnull(sum(refused), 0), ?4 + ifnull(sum(bytes), 0), ?5
    FROM usage WHERE key = ?1
"""
_FORGET_OLDEST = """
    DELETE FROM usage WHERE rowid IN (
        SELECT rowid FROM usage ORDER BY rowid LIMIT max(0, (SELECT count(*) FROM usage) - ?)
    )
"""


class Usage(NamedTuple):
    served: int = 0
    refused: int = 0
    bytes: int = 0
    time: int = 0
    """Of the last use, in seconds since 1970."""


def _usage_file(store: Store, begin: str) -> CacheFile:
    return CacheFile(store.state_dir / "usage.sqlite", _USAGE_TABLE, begin)


def add_usage(store: Store, by_key: Mapping[str, Usage]) -> None:
    now = int(time.time())
    with _usage_file(store, "BEGIN IMMEDIATE") as file:
        file.run_each(_ADD, [(key, use.served, use.refused, use.bytes, now) for key, use in by_key.items()])
        file.run(_FORGET_OLDEST, _MOST_ROWS)


def usage_of(store: Store) -> dict[str, Usage]:
    """By each memory's key."""
    with _usage_file(store, "BEGIN") as file:
        if not file.path.exists():
            return {}
        return {key: Usage(*counts) for key, *counts in file.run("SELECT * FROM usage")}
