"""Disposable SQLite files. One that cannot be read or written is simply empty, and a damaged one is deleted."""

import json
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

_WAIT_SECONDS = 0.5
_postponed: list[list[Callable[[], None]]] = []


class CacheFile:
    """One transaction, from the first statement to the end of the `with` block. It is kept unless the block fails."""

    is_disposable = True

    def __init__(self, path: Path, schema: str, begin: str = "BEGIN") -> None:
        """`BEGIN IMMEDIATE` also keeps other writers out for that long."""
        self.path = path
        self.failure: Exception | None = None
        self._opening = f"PRAGMA synchronous = OFF; {begin}; {schema}"
        self._database: sqlite3.Connection | None = None

    def __enter__(self) -> "CacheFile":
        self.failure = None  # each block tries anew: a damaged file has been deleted, and a lock may have been freed
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        self.close(keep=failure is None)

    def _connection(self) -> sqlite3.Connection:
        if not self._database:
            self.path.parent.mkdir(exist_ok=True)
            self._database = sqlite3.connect(self.path, timeout=_WAIT_SECONDS, isolation_level=None)
            self._database.executescript(self._opening)
        return self._database

    def _give_up(self, error: Exception) -> None:
        self.failure = error
        self.close(keep=False)
        if is_damage(error) and self.is_disposable:
            with suppress(OSError):
                self.path.unlink()

    def run(self, sql: str, *parameters: object) -> list[Any]:
        if self.failure:
            return []
        try:
            return self._connection().execute(sql, parameters).fetchall()
        except (sqlite3.Error, OSError) as error:
            self._give_up(error)
            return []

    def run_each(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        if self.failure:
            return
        try:
            self._connection().executemany(sql, rows)
        except (sqlite3.Error, OSError) as error:
            self._give_up(error)

    def close(self, keep: bool) -> None:
        if not self._database:
            return
        try:
            if keep:
                self._database.commit()
        except sqlite3.Error as error:
            self.failure = error
        self._database.close()
        self._database = None


def is_damage(error: Exception) -> bool:
    """Whether SQLite failed because of what is in the file, so that a new one would do better."""
    return getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))


class KeyValueCache:
    def __init__(self, path: Path) -> None:
        self.path = path

    def _file(self) -> CacheFile:
        return CacheFile(self.path, "CREATE TABLE IF NOT EXISTS cache (key TEXT PRIMARY KEY, value)")

    def get(self, keys: Iterable[str]) -> dict[str, Any]:
        if not self.path.exists():
            return {}
        sql = "SELECT key, value FROM cache WHERE key IN (SELECT value FROM json_each(?))"
        with self._file() as file:
            return dict(file.run(sql, json.dumps(list(keys))))

    def put(self, values: Mapping[str, str | bytes]) -> None:
        with self._file() as file:
            file.run_each("INSERT OR REPLACE INTO cache VALUES (?, ?)", values.items())


def file_mark(path: str | Path) -> str:
    """Changes whenever a file does. Empty when there is no such file."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return ""
    return f"{status.st_ino}-{status.st_size}-{status.st_mtime_ns}-{status.st_ctime_ns}"


@contextmanager
def postponing() -> Iterator[list[Callable[[], None]]]:
    """For a server, whose answer may never be taken: it gives the writes of `once_answered`, to be made if it is."""
    writes: list[Callable[[], None]] = []
    _postponed.append(writes)
    try:
        yield writes
    finally:
        _postponed.pop()


def is_postponing() -> bool:
    return bool(_postponed)


def once_answered(write: Callable[[], None]) -> None:
    """Notes something that holds only if the agent gets the answer."""
    if _postponed:
        _postponed[-1].append(write)
    else:
        write()
