"""Blobs, trees and diffs through pygit2.

Only the object database is opened: a whole `pygit2.Repository` fails on reftable, split-index and sparse repositories.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from engram.errors import EngramError
from engram.git.filters import Attributes, BlobAt, filter_name, smudged, write_cleaned
from engram.git.repo import Repo
from engram.lazy import OnFirstUse
from engram.text import exact_bytes, exact_text

if TYPE_CHECKING:
    import pygit2
else:
    pygit2 = OnFirstUse("pygit2")

EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
_BEFORE_THE_DISK = 10
_MANY_BLOBS = 5000
"""Git reads so many in one call several times as fast: libgit2 keeps too few of the bases that deltas build on."""


class File(NamedTuple):
    blob: str
    is_regular: bool = True


class Delta(NamedTuple):
    path: str
    old: File | None
    new: File | None


def _mode_in_place_of(entry: pygit2.Object | None) -> pygit2.enums.FileMode:
    """A file that is written anew stays executable if it was."""
    if entry is not None and entry.filemode == pygit2.enums.FileMode.BLOB_EXECUTABLE:
        return pygit2.enums.FileMode.BLOB_EXECUTABLE
    return pygit2.enums.FileMode.BLOB


def _file(object_id: pygit2.Oid, mode: int) -> File | None:
    if not mode:
        return None
    return File(str(object_id), mode in (pygit2.enums.FileMode.BLOB, pygit2.enums.FileMode.BLOB_EXECUTABLE))


@contextmanager
def _as_os_error() -> Iterator[None]:
    """libgit2 reports a folder that cannot be written to as either."""
    try:
        yield
    except pygit2.GitError as error:
        raise OSError(str(error)) from None


def _database_of(objects: pygit2.Odb) -> pygit2.Repository:
    database = pygit2.Repository()
    database.set_odb(objects)
    return database


@cache
def _scratch_database(folder: str) -> pygit2.Repository:
    """It reads the objects in a folder too, but what is written to it stays in memory."""
    written: dict[pygit2.Oid, tuple[int, bytes]] = {}

    class InMemory(pygit2.OdbBackend):  # defined here, since that imports pygit2
        """The methods that libgit2 calls. A `KeyError` tells it to look on the disk."""

        def write_cb(self, object_id: pygit2.Oid, content: bytes, kind: int) -> None:
            written[object_id] = (kind, content)

        def read_cb(self, object_id: pygit2.Oid) -> tuple[int, bytes]:
            return written[object_id]

        def read_prefix_cb(self, object_id: pygit2.Oid) -> tuple[int, bytes, pygit2.Oid]:
            return *written[object_id], object_id

        def read_header_cb(self, object_id: pygit2.Oid) -> tuple[int, int]:
            kind, content = written[object_id]
            return kind, len(content)

        def exists_cb(self, object_id: pygit2.Oid) -> bool:
            return object_id in written

        def refresh_cb(self) -> None:
            """Nobody else writes here."""

    objects = pygit2.Odb()
    objects.add_backend(InMemory(), _BEFORE_THE_DISK)
    objects.add_disk_alternate(folder)
    return _database_of(objects)


class Objects:
    def __init__(self, repo: Repo, repo_path: Callable[[str], str] = str) -> None:
        """`repo_path` turns the path that a file is read or written by into one from the top of the work tree."""
        self.repo = repo
        self._repo_path = repo_path
        self._attributes = Attributes(repo)
        self._stored: dict[str, bytes | None] = {}
        self._smudged: dict[BlobAt, bytes] = {}
        self._folder = str(repo.common_dir / "objects")
        self._database = _database_of(pygit2.Odb(self._folder))

    def in_memory(self) -> Objects:
        """What is written through it can be read in this process, and never reaches the repository."""
        objects = Objects(self.repo, self._repo_path)
        objects._database = _scratch_database(self._folder)
        return objects

    def has(self, object_id: str) -> bool:
        return object_id in self._database

    def _get(self, object_id: str) -> pygit2.Object:
        found = self._database.get(object_id)
        if found is None:
            found = _scratch_database(self._folder).get(object_id)
        if found is None:
            self.repo.ask("cat-file", "-e", object_id)  # makes a partial clone fetch it
            found = self._database.get(object_id)
        if found is None:
            raise EngramError(f"git object {object_id} is missing. Run `git fetch`, then `git fsck`.")
        return found

    def prefetch(self, tree: str | None, blobs: list[str]) -> None:
        """Has a partial clone fetch a tree's missing blobs in one request rather than one each."""
        if tree and self.has(tree) and not all(map(self.has, blobs)):
            self.repo.run("diff-tree", "-r", "--shortstat", EMPTY_TREE, tree)

    def may_filter(self, path: str) -> bool:
        return self._attributes.may_filter(self._repo_path(path))

    def filter_of(self, path: str) -> str | None:
        if not self.may_filter(path):
            return None
        return filter_name(self.repo, self._repo_path(path))

    def read_ahead(self, blobs: Mapping[str, str]) -> bool:
        """Has one git call read or filter many blobs, given by path. False when none has a filter."""
        if len(blobs) >= _MANY_BLOBS:
            ids = set(blobs.values())
            self._stored = dict(zip(ids, self.repo.contents(ids, "--no-replace-objects"), strict=True))
        filtered = [BlobAt(blob, self._repo_path(path)) for path, blob in blobs.items() if self.may_filter(path)]
        unread = [file for file in filtered if file not in self._smudged]
        if unread:
            self._smudged.update(zip(unread, smudged(self.repo, unread), strict=True))
        return bool(filtered)

    def read(self, blob: str, path: str = "") -> bytes:
        """The content of the file at a path, through its filter if it has one. With no path, the blob as stored."""
        stored = self._stored.get(blob) or self._get(blob).read_raw()
        if not path or not self.may_filter(path):
            return stored
        self.read_ahead({path: blob})
        return self._smudged[BlobAt(blob, self._repo_path(path))]

    def text(self, blob: str, path: str = "") -> str:
        """Every byte, in the form that `write_blob` takes back."""
        return exact_text(self.read(blob, path))

    def text_or_none(self, blob: str | None, path: str) -> str | None:
        return self.text(blob, path) if blob else None

    def text_in(self, commit: str | None, path: str) -> str | None:
        """The text of the file at a path, if a commit has one there."""
        file = self.file(commit, self._repo_path(path))
        return self.text(file.blob, path) if file else None

    def tree(self, treeish: str) -> pygit2.Tree:
        return self._get(treeish).peel(pygit2.Tree)

    def commit(self, commit: str) -> pygit2.Commit:
        return self._get(commit).peel(pygit2.Commit)

    def _entry(self, treeish: str | None, path: str) -> pygit2.Object | None:
        if not treeish:
            return None
        entry: pygit2.Object = self.tree(treeish)
        for name in filter(None, path.split("/")):
            if entry.type_str != "tree":
                return None
            folder = self.tree(str(entry.id))
            if name not in folder:
                return None
            entry = folder[name]
        return entry

    def subtree(self, treeish: str | None, folder: str) -> str | None:
        entry = self._entry(treeish, folder)
        if entry is None or entry.type_str != "tree":
            return None
        return str(entry.id)

    def file(self, treeish: str | None, path: str) -> File | None:
        entry = self._entry(treeish, path)
        return None if entry is None else _file(entry.id, entry.filemode)

    def mode_for(self, treeish: str | None, path: str) -> int:
        """The mode that `write_tree` gives a file at that path."""
        return _mode_in_place_of(self._entry(treeish, path))

    def files(self, treeish: str | None, under: str = "") -> Iterator[tuple[str, File]]:
        if not treeish:
            return
        for entry in self.tree(treeish):
            path = under + (entry.raw_name or b"").decode("utf-8", "replace")
            if entry.type_str == "tree":
                yield from self.files(str(entry.id), f"{path}/")
            elif file := _file(entry.id, entry.filemode):
                yield path, file

    def files_under(self, treeish: str | None, folder: str) -> dict[str, File]:
        return dict(self.files(self.subtree(treeish, folder), folder))

    def texts(self, files: Mapping[str, File], is_wanted: Callable[[str], bool]) -> dict[str, str]:
        """By path, of the regular files whose paths are wanted."""
        blobs = {path: file.blob for path, file in files.items() if file.is_regular and is_wanted(path)}
        self.read_ahead(blobs)
        return {path: self.text(blob, path) for path, blob in blobs.items()}

    def diff(self, old: str | None, new: str | None) -> list[Delta]:
        if old == new:
            return []
        if not new:
            return [Delta(path, file, None) for path, file in self.files(old)]
        if not old:
            return [Delta(path, None, file) for path, file in self.files(new)]
        changes = self.tree(old).diff_to_tree(self.tree(new), pygit2.enums.DiffOption.INCLUDE_TYPECHANGE)
        return [
            Delta(
                delta.new_file.raw_path.decode("utf-8", "replace"),
                _file(delta.old_file.id, delta.old_file.mode),
                _file(delta.new_file.id, delta.new_file.mode),
            )
            for delta in changes.deltas
        ]

    def diff_under(self, old: str | None, new: str | None, folder: str) -> list[Delta]:
        """Between two commits, with paths from inside the folder."""
        return self.diff(self.subtree(old, folder), self.subtree(new, folder))

    def write_blob(self, text: str, path: str = "") -> str:
        """The blob for the file at a path, through its filter if it has one. With no path, the text as it is."""
        name = path and self.filter_of(path)
        if name:
            return write_cleaned(self.repo, self._repo_path(path), text, name)
        with _as_os_error():
            return str(self._database.create_blob(exact_bytes(text)))

    def write_tree(self, base: str | None, blobs: Mapping[str, str | None], programs: Collection[str] = ()) -> str:
        """The tree of `base` with each path set to a blob, or removed for None. `programs` are executable."""
        builder = self._database.TreeBuilder(self.tree(base)) if base else self._database.TreeBuilder()
        folders: dict[str, dict[str, str | None]] = {}
        for path, blob in blobs.items():
            name, _, rest = path.partition("/")
            if rest:
                folders.setdefault(name, {})[rest] = blob
            elif blob and name in programs:
                builder.insert(name, blob, pygit2.enums.FileMode.BLOB_EXECUTABLE)
            elif blob:
                builder.insert(name, blob, _mode_in_place_of(builder.get(name)))
            elif builder.get(name) is not None:
                builder.remove(name)
        for name, inner in folders.items():
            entry = builder.get(name)
            if entry is not None and entry.type_str != "tree":
                raise EngramError(f"{name} is committed as a link or a file, but must be a folder. `git rm` it.")
            inside = [path.removeprefix(f"{name}/") for path in programs if path.startswith(f"{name}/")]
            tree = self.write_tree(None if entry is None else str(entry.id), inner, inside)
            if tree != EMPTY_TREE:
                builder.insert(name, tree, pygit2.enums.FileMode.TREE)
            elif entry is not None:
                builder.remove(name)
        with _as_os_error():
            return str(builder.write())
