"""What a work tree was like when each chat's turn began.

It is kept in the user's own folder, since an agent's sandbox may have made `.git` read-only. It holds no file's text.
"""

import json
import time
from functools import partial
from pathlib import Path
from typing import NamedTuple

from engram.cache import CacheFile, once_answered
from engram.stores.profiles import config_dir

_TURN_KEPT_SECONDS = 7 * 24 * 3600
_TURNS_TABLE = "CREATE TABLE IF NOT EXISTS turns (name TEXT PRIMARY KEY, start, time)"


class TurnStart(NamedTuple):
    head: str
    """The commit, or the empty tree before the first one."""
    moves: int
    """How many entries HEAD's reflog had."""
    stash: str | None
    rules: list[int]
    """A checksum of each enforced rule."""
    offences: list[tuple[str, int]]
    """The path and a checksum of each uncommitted line that broke a rule already."""
    unread: list[str]
    """Untracked files that were too many or too large to look into."""


def _turns_file() -> CacheFile:
    return CacheFile(config_dir() / "turns.sqlite", _TURNS_TABLE, "BEGIN IMMEDIATE")


def _name(work_tree: Path, chat: str) -> str:
    return ascii((str(work_tree), chat))


def keep_start(work_tree: Path, chat: str, start: TurnStart) -> None:
    now = time.time()
    with _turns_file() as file:
        file.run("DELETE FROM turns WHERE time < ?", now - _TURN_KEPT_SECONDS)
        file.run("REPLACE INTO turns VALUES (?, ?, ?)", _name(work_tree, chat), json.dumps(start), now)


def take_start(work_tree: Path, chat: str) -> TurnStart | None:
    """It is given once, so a turn is judged once."""
    name = _name(work_tree, chat)
    with _turns_file() as file:
        rows = file.run("SELECT start FROM turns WHERE name = ?", name) if file.path.exists() else []
    if not rows or file.failure:
        return None
    once_answered(partial(_forget, name))
    return TurnStart(*json.loads(rows[0][0]))


def _forget(name: str) -> None:
    with _turns_file() as file:
        file.run("DELETE FROM turns WHERE name = ?", name)
