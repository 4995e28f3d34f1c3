"""Indexing a very large store in a process of its own, while hooks answer from an interim index.

Parsing every file would take too long, so they are picked by words in their frontmatter, which errs towards too many.
"""

import gc
import json
import re
import sqlite3
import sys
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from engram.errors import InvalidMemory
from engram.git.objects import Delta, File, Objects
from engram.git.repo import Repo
from engram.index.indexing import apply_deltas, begin_writing, catch_up, is_far_behind, memory_deltas, prepare_to_read
from engram.index.schema import (
    State,
    build_marker,
    connect,
    create_tables,
    discard,
    index_path,
    interim_path,
    is_current,
)
from engram.memory.fields import CHECK_FIELDS
from engram.memory.model import SUBSCRIBED, TYPE_WORDS, local_path, reference_key
from engram.memory.parse import parse_memory
from engram.processes import start_in_background
from engram.stores.layers import Layer
from engram.stores.store import Store
from engram.text import write_whole

_MOST_OTHERS = 1000
_BINDING = (
    b"always",
    b"session-start",
    b"start-session",
    *(field.name.split("_")[0].encode() for field in CHECK_FIELDS),
)
_CONDITION = re.compile(rb"applies[-_]to|on[-_]command|on[-_]error")
_ID = re.compile(rb"\nid:[ \t\"']*([^\r\n\"']+)")

_INTERIM_SECONDS = 60
"""How long a hook waits for another to make the interim index. It could do nothing quicker by itself."""
_BUILD_SECONDS = 300
_RETRY_SECONDS = 30
"""Time for a new process to take its lock, and the least between two tries when builds fail."""


class _Skimmed(NamedTuple):
    binding: list[str]
    conditional: list[str]
    by_name: dict[str, list[str]]
    """Paths under each id and file name."""


def build_interim(database: sqlite3.Connection, layer: Layer, ignore: str) -> None:
    objects = layer.store.objects()
    files = {path: new for path, _, new in memory_deltas(objects, "", layer.tree) if new and new.is_regular}
    prepare_to_read(objects, layer, files)
    skimmed = _skim(objects, files)
    rules = [path for path in files if TYPE_WORDS[local_path(path).partition("/")[0]] == "rule"]
    others = skimmed.conditional[: _MOST_OTHERS // 2] + rules
    chosen = _with_named(objects, files, skimmed.binding + others[:_MOST_OTHERS], skimmed.by_name)
    begin_writing(database)
    create_tables(database)
    deltas = [Delta(path, None, files[path]) for path in chosen]
    apply_deltas(database, objects, deltas, State(), State(layer.tree or "", ignore))


def _frontmatter(data: bytes) -> bytes:
    closing = data.find(b"\n---", data.find(b"---") + 1)
    return data[: max(0, closing)].lower()


def _skim(objects: Objects, files: dict[str, File]) -> _Skimmed:
    skimmed = _Skimmed([], [], {})
    for path, file in files.items():
        header = _frontmatter(objects.read(file.blob, path))
        if any(map(header.__contains__, _BINDING)):
            skimmed.binding.append(path)
        elif _CONDITION.search(header):
            skimmed.conditional.append(path)
        names = {reference_key(path)}
        if named := _ID.search(header):
            names.add(reference_key(named[1].decode(errors="replace")))
        for name in names:
            skimmed.by_name.setdefault(name, []).append(path)
    return skimmed


def _with_named(objects: Objects, files: dict[str, File], paths: list[str], by_name: dict[str, list[str]]) -> set[str]:
    """With what they depend on, and the local memories that override subscribed ones."""
    chosen = set()
    waiting = list(paths)
    while waiting:
        path = waiting.pop()
        if path in chosen:
            continue
        chosen.add(path)
        for name in _names_in(path, objects.read(files[path].blob, path)):
            waiting += by_name.get(reference_key(name), [])
    return chosen


def _names_in(path: str, data: bytes) -> list[str]:
    if b"depends" not in _frontmatter(data) and not path.startswith(SUBSCRIBED):
        return []
    try:
        memory = parse_memory(path, data)
    except InvalidMemory:
        return []
    return [memory.id, *memory.depends_on]


def _build_lock(layer: Layer, seconds: float) -> FileLock:
    return FileLock(layer.cache_dir / "indexing.lock", timeout=seconds)


def _interim_lock(layer: Layer) -> FileLock:
    return FileLock(layer.cache_dir / "interim.lock", timeout=_INTERIM_SECONDS)


def interim_index(whole: sqlite3.Connection, layer: Layer, ignore: str) -> sqlite3.Connection | None:
    """In a read transaction. None when the whole index is quickly brought up to date, or no build could be kept."""
    if not build_marker(layer).exists() and not is_far_behind(whole, layer):
        return None
    with suppress(OSError), _interim_lock(layer):
        interim = _current_interim(layer, ignore)
        if not interim and is_far_behind(whole, layer):
            interim = _new_interim(layer, ignore)
        if interim and _is_build_due(layer):
            _start_build(layer, ignore)
        return interim
    return None


def _current_interim(layer: Layer, ignore: str) -> sqlite3.Connection | None:
    if not interim_path(layer).exists():
        return None
    with suppress(sqlite3.Error), ExitStack() as unless_current:
        database = unless_current.enter_context(closing(connect(interim_path(layer))))
        database.execute("BEGIN")
        if is_current(database, layer, ignore):
            unless_current.pop_all()
            return database
    return None


def _new_interim(layer: Layer, ignore: str) -> sqlite3.Connection | None:
    discard(interim_path(layer))
    with suppress(sqlite3.Error), closing(connect(interim_path(layer))) as database:
        build_interim(database, layer, ignore)
    return _current_interim(layer, ignore)


def _is_build_due(layer: Layer) -> bool:
    with suppress(FileNotFoundError):
        if abs(time.time() - build_marker(layer).stat().st_mtime) < _RETRY_SECONDS:
            return False
    with suppress(Timeout), _build_lock(layer, 0):
        return True
    return False


def _start_build(layer: Layer, ignore: str) -> None:
    """The marker says what to build."""
    folders = [
        str(folder) for folder in (layer.store.repo.work_tree, layer.store.repo.git_dir, layer.store.repo.common_dir)
    ]
    names = [layer.store.scope, layer.store.prefix, layer.tree, layer.label]
    write_whole(build_marker(layer), json.dumps([folders, layer.store.repo.is_project, names, ignore]))
    start_in_background(__name__, str(build_marker(layer)))


def _build(marker: Path) -> None:
    folders, is_project, (scope, prefix, tree, label), ignore = json.loads(marker.read_bytes())
    work_tree, git_dir, common_dir = map(Path, folders)
    layer = Layer(Store(scope, Repo(work_tree, git_dir, common_dir, is_project), prefix), tree, label=label)
    with _build_lock(layer, _RETRY_SECONDS):
        with closing(connect(index_path(layer))) as database:
            database.execute(f"PRAGMA busy_timeout = {_BUILD_SECONDS * 1000}")  # a command may be at it already
            catch_up(database, layer, ignore)
        with _interim_lock(layer):
            discard(interim_path(layer))
            marker.unlink()


def wait_for_build(layer: Layer) -> None:
    with suppress(OSError), _build_lock(layer, _BUILD_SECONDS):
        pass


if __name__ == "__main__":
    gc.set_threshold(200_000)  # as in `main`
    _build(Path(sys.argv[1]))
