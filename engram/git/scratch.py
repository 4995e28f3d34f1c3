"""A place for git objects that are never written to the disk."""

from functools import cache
from pathlib import Path

import pygit2

_BEFORE_THE_DISK = 10


class _InMemory(pygit2.OdbBackend):
    """The methods that libgit2 calls. A `KeyError` tells it to look on the disk."""

    def __init__(self) -> None:
        super().__init__()
        self._objects: dict[pygit2.Oid, tuple[int, bytes]] = {}

    def write_cb(self, object_id: pygit2.Oid, content: bytes, kind: int) -> None:
        self._objects[object_id] = (kind, content)

    def read_cb(self, object_id: pygit2.Oid) -> tuple[int, bytes]:
        return self._objects[object_id]

    def read_prefix_cb(self, object_id: pygit2.Oid) -> tuple[int, bytes, pygit2.Oid]:
        kind, content = self._objects[object_id]
        return kind, content, object_id

    def read_header_cb(self, object_id: pygit2.Oid) -> tuple[int, int]:
        kind, content = self._objects[object_id]
        return kind, len(content)

    def exists_cb(self, object_id: pygit2.Oid) -> bool:
        return object_id in self._objects

    def refresh_cb(self) -> None:
        """Nobody else writes here."""


@cache
def scratch_database(folder: Path) -> pygit2.Repository:
    """It reads the objects in a folder too, but what is written to it stays in memory."""
    objects = pygit2.Odb()
    objects.add_backend(_InMemory(), _BEFORE_THE_DISK)
    objects.add_disk_alternate(str(folder))
    database = pygit2.Repository()
    database.set_odb(objects)
    return database
