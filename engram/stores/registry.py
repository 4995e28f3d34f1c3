"""The workspaces that this machine has seen. It is only a convenience: nothing else reads it."""

import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path

from engram.errors import EngramError
from engram.stores.profiles import config_dir


def _run(sql: str, *parameters: str) -> list[tuple[str, str]]:
    path = config_dir() / "engram.db"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path, timeout=0.25)) as database, database:
            database.execute("CREATE TABLE IF NOT EXISTS seen_workspaces (path TEXT PRIMARY KEY, day TEXT)")
            return database.execute(sql, parameters).fetchall()
    except (sqlite3.Error, OSError) as error:
        raise EngramError(
            f"the list of workspaces is unavailable, because SQLite cannot use {path} ({error}). "
            "Everything else works; delete that file to start the list again."
        ) from None


def remember_workspace(root: Path) -> None:
    with suppress(EngramError):
        _run("INSERT OR IGNORE INTO seen_workspaces VALUES (?, ?)", str(root), time.strftime("%Y-%m-%d"))


def forget_workspace(root: Path) -> None:
    _run("DELETE FROM seen_workspaces WHERE path = ?", str(root))


def known_workspaces() -> list[tuple[str, str]]:
    return _run("SELECT path, day FROM seen_workspaces ORDER BY path")
