"""What each chat has been given. It is a cache: when it cannot be used, a memory is only given again."""

import os
import time
import zlib
from contextlib import suppress
from functools import partial
from pathlib import Path

from engram.cache import CacheFile, is_postponing, once_answered

_CHAT_KEPT_SECONDS = 30 * 24 * 3600
_CHATS_TABLE = """
    CREATE TABLE IF NOT EXISTS given (chat, reader, item, mark, time, PRIMARY KEY (chat, reader, item)) WITHOUT ROWID
"""


def _mark(text: str) -> int:
    return zlib.crc32(text.encode("utf-8", "replace"))


class Chat:
    def __init__(self, folder: Path | None, name: str, reader: str) -> None:
        self._file = None
        if folder and name:
            # Hosts run copies of a hook side by side, and one must win, so a hook locks from its first read.
            # A server answers one at a time, and must hold no lock that a hook which gives up would need.
            self._file = CacheFile(
                folder / "chats.sqlite", _CHATS_TABLE, "BEGIN" if is_postponing() else "BEGIN IMMEDIATE"
            )
        self._name, self._reader = ascii(name), ascii(reader)
        self._changed: dict[str, int] = {}
        self._deletions: list[tuple[str, object]] = []
        self._marks: dict[str, int] | None = None

    @classmethod
    def unrecorded(cls) -> "Chat":
        """One that lasts only as long as this object."""
        return cls(None, "", "")

    def copy(self) -> "Chat":
        """An unrecorded chat that has been given the same."""
        twin = Chat.unrecorded()
        twin._marks = dict(self._known())
        return twin

    def _known(self) -> dict[str, int]:
        if self._marks is None:
            sql = "SELECT item, mark FROM given WHERE chat = ? AND reader = ?"
            self._marks = dict(self._file.run(sql, self._name, self._reader)) if self._file else {}
            if self._file and is_postponing():
                self._file.close(keep=True)
        return self._marks

    def has(self, item: str, text: str) -> bool:
        return self._known().get(item) == _mark(text)

    def note(self, item: str, text: str) -> None:
        self._known()[item] = self._changed[item] = _mark(text)

    def count(self, item: str) -> int:
        return self._known().get(item, 0)

    def set_count(self, item: str, count: int) -> None:
        self._known()[item] = self._changed[item] = count

    def counted(self, start: str) -> list[str]:
        """The rest of the name of each item that starts so and has a count."""
        return [item.removeprefix(start) for item, count in self._known().items() if count and item.startswith(start)]

    def forget(self) -> None:
        self._deletions.append(("DELETE FROM given WHERE chat = ?", self._name))
        self._marks, self._changed = {}, {}

    def forget_old_chats(self) -> None:
        self._deletions.append(("DELETE FROM given WHERE time < ?", time.time() - _CHAT_KEPT_SECONDS))

    def forget_if_written(self, transcript: str, sign: bytes) -> bool:
        """For a host with no compaction event: looks for its summary in what the transcript has gained."""
        is_written = False
        with suppress(OSError, ValueError), open(transcript, "rb") as file:
            size = os.fstat(file.fileno()).st_size
            seen = self._known().get("transcript", size)
            if seen <= size:
                file.seek(seen)
            is_written = any(sign in line for line in file)
            if is_written:
                self.forget()
            self.set_count("transcript", size)
        return is_written

    def close(self, keep: bool) -> None:
        if self._file and keep and (self._changed or self._deletions):
            once_answered(partial(self._write, self._file))
        elif self._file:
            self._file.close(keep)

    def _write(self, file: CacheFile) -> None:
        now = time.time()
        with file:
            for sql, parameter in self._deletions:
                file.run(sql, parameter)
            rows = [(self._name, self._reader, item, mark, now) for item, mark in self._changed.items()]
            file.run_each("REPLACE INTO given VALUES (?, ?, ?, ?, ?)", rows)
