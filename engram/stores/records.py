"""Local records: what each chat was given, what it has done, and how often each memory was of use. No text is kept."""

import json
import os
import time
import zlib
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

from engram.cache import CacheFile, is_postponing, once_answered
from engram.stores.profiles import config_dir
from engram.stores.store import Store

_CHAT_KEPT_SECONDS = 30 * 24 * 3600
_CHATS_TABLE = """
    CREATE TABLE IF NOT EXISTS sent (chat, reader, item, mark, time, prompt, PRIMARY KEY (chat, reader, item))
    WITHOUT ROWID
"""

_WORK_KEPT_SECONDS = 7 * 24 * 3600
_WORK_TABLE = "CREATE TABLE IF NOT EXISTS work (chat, key, value, time, PRIMARY KEY (chat, key)) WITHOUT ROWID"

_MOST_ROWS = 100_000
_USAGE_TABLE = """
    CREATE TABLE IF NOT EXISTS usage (key TEXT PRIMARY KEY, served, refused, bytes, time);
    CREATE TABLE IF NOT EXISTS overrides (key TEXT PRIMARY KEY, count)
"""
# REPLACE gives the row a new number, so the lowest numbers are those of the memories unused for longest.
_ADD = """
    REPLACE INTO usage
    SELECT ?1, ?2 + ifnull(sum(served), 0), ?3 + ifnull(sum(refused), 0), ?4 + ifnull(sum(bytes), 0), ?5
    FROM usage WHERE key = ?1
"""
_ALL_USAGE = "SELECT usage.*, ifnull(count, 0) FROM usage LEFT JOIN overrides USING (key)"
_FORGET_OLDEST = """
    DELETE FROM usage WHERE rowid IN (
        SELECT rowid FROM usage ORDER BY rowid LIMIT max(0, (SELECT count(*) FROM usage) - ?)
    )
"""


def _mark(text: str) -> int:
    return zlib.crc32(text.encode("utf-8", "replace"))


class Chat:
    """What one reader in a chat was given. Use it in a `with` block: changes are written if that succeeds."""

    def __init__(self, folder: Path | None, name: str, reader: str) -> None:
        self._file = None
        if folder and name:
            # Hosts run copies of a hook side by side, and one must win, so a hook locks from its first read.
            # A server waits for that lock too, but lets go at once, since a hook that gives up on it would need it.
            self._file = CacheFile(folder / "chats.sqlite", _CHATS_TABLE, "BEGIN IMMEDIATE")
        self._name, self._reader = ascii(name), ascii(reader)
        self.prompt = ""
        """The id of the prompt that what is noted now follows from."""
        self._changed: dict[str, int] = {}
        self._deletions: list[tuple[str, list[object]]] = []

    def __enter__(self) -> "Chat":
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if self._file and failure is None and (self._changed or self._deletions):
            once_answered(partial(self._write, self._file))
        elif self._file:
            self._file.close(keep=False)

    @classmethod
    def unrecorded(cls) -> "Chat":
        """One that lasts only as long as this object."""
        return cls(None, "", "")

    @property
    def is_recorded(self) -> bool:
        """Whether what is noted now will be known at the next event."""
        _ = self._marks  # only reading the file shows whether it can be opened
        if not self._file or self._file.failure:
            return False
        return os.access(self._file.path, os.W_OK) and os.access(self._file.path.parent, os.W_OK)

    def of_reader(self, reader: str) -> "Chat":
        """What another reader of this chat has been given so far. Nothing can be added to it."""
        other = Chat.unrecorded()
        other._marks = self._read(ascii(reader))
        return other

    def _query(self, sql: str, *parameters: object) -> list[Any]:
        if not self._file:
            return []
        rows = self._file.run(sql, *parameters)
        if self._file.failure:  # a frozen server may hold the lock, and reading needs none
            with CacheFile(self._file.path, _CHATS_TABLE) as file:
                return file.run(sql, *parameters)
        if is_postponing():
            self._file.close(keep=False)  # a commit, even of nothing, would shut readers out for a moment
        return rows

    def _read(self, reader: str) -> dict[str, int]:
        return dict(self._query("SELECT item, mark FROM sent WHERE chat = ? AND reader = ?", self._name, reader))

    def copy(self) -> "Chat":
        """An unrecorded chat that has been given the same."""
        twin = Chat.unrecorded()
        twin._marks = dict(self._marks)
        return twin

    @cached_property
    def _marks(self) -> dict[str, int]:
        return self._read(self._reader)

    def has(self, item: str, text: str) -> bool:
        return self._marks.get(item) == _mark(text)

    def note(self, item: str, text: str) -> None:
        self._marks[item] = self._changed[item] = _mark(text)

    def count(self, item: str) -> int:
        return self._marks.get(item, 0)

    def set_count(self, item: str, count: int) -> None:
        self._marks[item] = self._changed[item] = count

    def counted(self, start: str) -> list[str]:
        """The rest of the name of each item that starts so and has a count."""
        return [item.removeprefix(start) for item, count in self._marks.items() if count and item.startswith(start)]

    def forget(self) -> None:
        self._deletions.append(("DELETE FROM sent WHERE chat = ?", [self._name]))
        self._marks, self._changed = {}, {}

    def forget_prompts(self, prompts: Collection[str]) -> None:
        """Forgets what was given in turns that the person has taken back."""
        if not self._file or not prompts:
            return
        where = "chat = ? AND reader = ? AND prompt IN (SELECT value FROM json_each(?))"
        parameters: list[object] = [self._name, self._reader, json.dumps(list(map(ascii, prompts)))]
        for (item,) in self._query(f"SELECT item FROM sent WHERE {where}", *parameters):
            self._marks.pop(item, None)
        self._deletions.append((f"DELETE FROM sent WHERE {where}", parameters))

    def forget_old_chats(self) -> None:
        self._deletions.append(("DELETE FROM sent WHERE time < ?", [time.time() - _CHAT_KEPT_SECONDS]))

    def has_been_summarised(self, transcript: str, sign: bytes) -> bool:
        """For a host with no compaction event: looks for its summary in what the transcript has gained."""
        is_written = False
        with suppress(OSError, ValueError), open(transcript, "rb") as file:
            size = os.fstat(file.fileno()).st_size
            seen = self._marks.get("transcript", size)
            if seen <= size:
                file.seek(seen)
            is_written = any(sign in line for line in file)
            self.set_count("transcript", size)
        return is_written

    def _write(self, file: CacheFile) -> None:
        now = time.time()
        with file:
            for sql, parameters in self._deletions:
                file.run(sql, *parameters)
            rows = [
                (self._name, self._reader, item, mark, now, ascii(self.prompt)) for item, mark in self._changed.items()
            ]
            file.run_each("REPLACE INTO sent VALUES (?, ?, ?, ?, ?, ?)", rows)


class Work:
    """What one chat has done, for judging its turns. Use it in a `with` block: changes are written if that succeeds.

    It is kept in the user's own folder, since it spans checkouts. Each value has a row, as agents work side by side.
    """

    def __init__(self, chat: str) -> None:
        self._chat = ascii(chat)
        self._changed: dict[tuple[str, ...], Any] = {}
        path = config_dir() / "turns.sqlite"
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
        with CacheFile(path, _WORK_TABLE) as file:
            rows = file.run("SELECT key, value FROM work WHERE chat = ?", self._chat) if chat else []
        self.is_recorded = bool(chat) and not file.failure and os.access(path, os.W_OK)
        self._values = {tuple(json.loads(key)): json.loads(value) for key, value in rows}

    def __enter__(self) -> "Work":
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if self._changed and self.is_recorded and failure is None:
            once_answered(self._write)

    def get(self, *key: str) -> Any:
        return self._values.get(key)

    def under(self, *start: str) -> dict[str, Any]:
        """The values whose keys start so, by the last part of their key."""
        return {key[-1]: value for key, value in self._values.items() if key[:-1] == start and value is not None}

    def put(self, key: tuple[str, ...], value: object) -> None:
        """None takes it out."""
        if self._values.get(key) != value:
            self._values[key] = self._changed[key] = value

    def _write(self) -> None:
        now = time.time()
        rows = [(self._chat, json.dumps(key), json.dumps(value), now) for key, value in self._changed.items()]
        with CacheFile(config_dir() / "turns.sqlite", _WORK_TABLE, "BEGIN IMMEDIATE") as file:
            file.run_each("REPLACE INTO work VALUES (?, ?, ?, ?)", rows)
            if None in self._changed.values():  # as a turn ends
                file.run("DELETE FROM work WHERE value = 'null' OR time < ?", now - _WORK_KEPT_SECONDS)


class Usage(NamedTuple):
    served: int = 0
    refused: int = 0
    bytes: int = 0
    time: int = 0
    """Of the last use, in seconds since 1970."""
    overridden: int = 0
    """How often an agent went on without what it required."""


def _usage_file(store: Store, begin: str) -> CacheFile:
    return CacheFile(store.state_dir / "usage.sqlite", _USAGE_TABLE, begin)


def add_usage(store: Store, by_key: Mapping[str, Usage]) -> None:
    now = int(time.time())
    with _usage_file(store, "BEGIN IMMEDIATE") as file:
        file.run_each(_ADD, [(key, use.served, use.refused, use.bytes, now) for key, use in by_key.items()])
        overrides = [(key, use.overridden) for key, use in by_key.items() if use.overridden]
        file.run_each(
            "INSERT INTO overrides VALUES (?1, ?2) ON CONFLICT (key) DO UPDATE SET count = count + ?2", overrides
        )
        file.run(_FORGET_OLDEST, _MOST_ROWS)


def rename_usage(store: Store, old_key: str, new_key: str) -> None:
    with _usage_file(store, "BEGIN IMMEDIATE") as file:
        for table in ("usage", "overrides"):
            file.run(f"UPDATE OR REPLACE {table} SET key = ? WHERE key = ?", new_key, old_key)


def usage_of(store: Store) -> dict[str, Usage]:
    """By each memory's key."""
    with _usage_file(store, "BEGIN") as file:
        if not file.path.exists():
            return {}
        return {key: Usage(*counts) for key, *counts in file.run(_ALL_USAGE)}
