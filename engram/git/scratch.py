"""A place for git objects that are never written to the disk."""

import pygit2


class InMemory(pygit2.OdbBackend):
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
