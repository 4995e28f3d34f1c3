"""A project's store at one commit, read from git's objects alone: no index, and nothing of the work tree."""

import posixpath
from functools import cached_property
from typing import NamedTuple

from engram.errors import EngramError, InvalidMemory
from engram.git.objects import File
from engram.index.globs import matcher
from engram.index.indexing import read_memory
from engram.index.library import IGNORE_FILE
from engram.memory.model import ARCHIVE, SIZE_LIMIT, SUBSCRIBED, Memory, is_memory_path, reference_key, subscription_of
from engram.secrets.masking import mask_credentials
from engram.settings import Settings
from engram.stores.layers import Copy, Layer, overrides, subscriptions
from engram.stores.store import CONFIG_FILE, WORKSPACE_PREFIX, Store
from engram.text import decode_loosely, normalised, parse_json_object

_MOST_LINKS = 40


class Version(NamedTuple):
    """One memory file."""

    path: str
    file: File
    memory: Memory | None
    fault: str = ""
    """Why there is no memory."""
    is_encrypted: bool = False

    @property
    def id(self) -> str:
        return self.memory.id if self.memory else reference_key(self.path)


class Snapshot:
    """It reads only the files that it is asked about."""

    def __init__(self, store: Store, commit: str) -> None:
        self.store = store.at(commit)
        self.versions: dict[str, Version] = {}
        """The memory files that are compared, by path."""
        self.by_key: dict[str, Version] = {}
        """The same by id, with a local memory before a subscribed one."""
        self.archive: dict[str, File] = {}
        self.subscriptions = subscriptions(self.store)
        self._objects = store.objects()
        self.ignore_lines = self._project_text(IGNORE_FILE).split("\n")
        self._ignores = matcher(self.ignore_lines)

    def files_under(self, folder: str) -> dict[str, File]:
        return dict(self._objects.files(self._objects.subtree(self.store.tree, folder), folder))

    def take(self, files: dict[str, File]) -> None:
        """Makes some files part of the comparison."""
        self.archive |= {path: file for path, file in files.items() if path.startswith(ARCHIVE)}
        for version in self.read(files):
            self.versions[version.path] = version
            memory = version.memory
            if memory and (memory.key not in self.by_key or not memory.subscription):
                self.by_key[memory.key] = version

    def read(self, files: dict[str, File]) -> list[Version]:
        """Those of some files that are in a memory's place."""
        files = {path: file for path, file in files.items() if is_memory_path(path)}
        blobs = {path: file.blob for path, file in files.items() if file.is_regular}
        self._objects.prefetch(self.store.tree, list(blobs.values()))
        self._objects.read_ahead(blobs)
        return [self._read(path, file) for path, file in files.items()]

    def keys(self) -> set[tuple[str, bool]]:
        """Each id in the comparison, and whether it is a subscribed memory's."""
        memories = [version.memory for version in self.versions.values() if version.memory]
        return {(memory.key, bool(memory.subscription)) for memory in memories}

    @cached_property
    def locals(self) -> dict[str, Version]:
        """By id, in the whole store. It is slow in a large one, since any file can have any id."""
        files = {path: file for path, file in self.files_under("").items() if not subscription_of(path)}
        return {version.memory.key: version for version in self.read(files) if version.memory}

    def _read(self, path: str, file: File) -> Version:
        if self._is_encrypted(path, file):
            return Version(path, file, None, "it is encrypted", is_encrypted=True)
        try:
            return Version(path, file, read_memory(self._objects, path, file))
        except InvalidMemory as error:
            return Version(path, file, None, error.cause)

    def _is_encrypted(self, path: str, file: File) -> bool:
        """Even where this clone could read it, its text must not reach a comment."""
        if not file.is_regular or not self._objects.may_filter(path):
            return False
        return "crypt" in (self._objects.filter_of(path) or "")

    def _project_text(self, path: str) -> str:
        """A session reads the file through symbolic links, so those that stay in the commit are followed."""
        for _ in range(_MOST_LINKS):
            file = self._objects.file(self.store.head, path)
            if not file or (not file.is_regular and not self._objects.has(file.blob)):  # the latter is a submodule
                return ""
            text = decode_loosely(self._objects.read(file.blob))
            if file.is_regular:
                return text
            path = posixpath.normpath(posixpath.join(posixpath.dirname(path), text))
        return ""

    def text(self, path: str) -> str:
        """As it may be shown to others: with credentials masked, and empty for what is encrypted."""
        file = self.archive.get(path) or self.versions[path].file
        if not file.is_regular or self._is_encrypted(path, file):
            return ""
        return mask_credentials(decode_loosely(self._objects.read(file.blob, path)[:SIZE_LIMIT]))

    def overrider(self, memory: Memory) -> Version | None:
        winner = self.by_key[memory.key]
        version = self.versions[memory.path]
        return winner if self.overrides(winner, version) else None

    def overrides(self, local: Version, subscribed: Version) -> bool:
        if not local.memory or not subscribed.memory:
            return False
        layer = Layer.of(self.store)
        return overrides(
            Copy(layer, local.file.blob, local.memory), Copy(layer, subscribed.file.blob, subscribed.memory)
        )

    def is_ignored(self, path: str) -> bool:
        return self._ignores(path) or self._ignores(WORKSPACE_PREFIX + path)

    def settings(self) -> Settings:
        """A file that cannot be read sets nothing, as in a session."""
        try:
            text = normalised(self.store.committed_text(CONFIG_FILE) or "")
            return Settings({"shared": parse_json_object(text, CONFIG_FILE)})
        except EngramError:
            return Settings({})


def snapshots(store: Store, base: str, head: str) -> tuple[Snapshot, Snapshot]:
    """They hold the files that differ, and those that did not change but may have stopped loading."""
    before, after = Snapshot(store, base), Snapshot(store, head)
    deltas = store.objects().diff(before.store.tree, after.store.tree)
    before.take({path: old for path, old, _ in deltas if old})
    after.take({path: new for path, _, new in deltas if new})
    affected = _subscribed_namesakes(before, after) | _newly_ignored(before, after)
    before.take(affected)
    after.take(affected)
    return before, after


def _unchanged(before: Snapshot, folder: str) -> dict[str, File]:
    files = before.files_under(folder)
    return {path: file for path, file in files.items() if is_memory_path(path) and path not in before.versions}


def _subscribed_namesakes(before: Snapshot, after: Snapshot) -> dict[str, File]:
    """An id that comes or goes can override a subscribed memory, or leave one in its place."""
    keys = {key for key, _ in before.keys() ^ after.keys()}
    if not keys:
        return {}
    copies = before.read(_unchanged(before, SUBSCRIBED))
    return {copy.path: copy.file for copy in copies if copy.memory and copy.memory.key in keys}


def _newly_ignored(before: Snapshot, after: Snapshot) -> dict[str, File]:
    if before.ignore_lines == after.ignore_lines:
        return {}
    files = _unchanged(before, "")
    return {path: file for path, file in files.items() if after.is_ignored(path) and not before.is_ignored(path)}
