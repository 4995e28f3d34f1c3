"""Indexing a very large store in a process of its own, while hooks answer from an interim index.

Parsing every file would take too long, so they are picked by words in their frontmatter, which errs towards too many.
"""

import gc
import json
import re
import sqlite3
import sys
import time
from collections import defaultdict
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from engram.errors import InvalidMemory
from engram.git.objects import Objects
from engram.git.repo import Repo
from engram.index.indexing import Files, catch_up, is_far_behind, read_memory
from engram.index.schema import begin_reading, build_marker, connect, discard, index_path, interim_path
from engram.memory.fields import CHECK_FIELDS
from engram.memory.model import SUBSCRIBED, TYPE_WORDS, local_path, reference_key
from engram.processes import start_in_background
from engram.stores.layers import Layer
from engram.stores.store import Store
from engram.text import write_whole

_MOST_OTHERS = 1000
_CHECK_WORDS = [field.name.split("_")[0].encode() for field in CHECK_FIELDS]
_BINDING = (b"always", b"session-start", b"start-session", *_CHECK_WORDS)
_CONDITION = re.compile(rb"applies[-_]to|on[-_]command|on[-_]error")
_ID = re.compile(rb"\nid:[ \t\"']*([^\r\n\"']+)")

_INTERIM_SECONDS = 60
"""How long a hook waits for another to make the interim index. It could do nothing quicker by itself."""
_BUILD_SECONDS = 300
_RETRY_SECONDS = 30
"""Time for a new process to take its lock, and the least between two tries when builds fail."""


def _most_binding(objects: Objects, files: Files) -> Files:
    """Those that are marked `always` or have a check, and then some with a condition and some rules."""
    headers = {path: _frontmatter(objects.read(file.blob, path)) for path, file in files.items() if file.is_regular}
    binding, conditional = [], []
    for path, header in headers.items():
        if any(map(header.__contains__, _BINDING)):
            binding.append(path)
        elif _CONDITION.search(header):
            conditional.append(path)
    rules = [path for path in headers if TYPE_WORDS[local_path(path).partition("/")[0]] == "rule"]
    others = conditional[: _MOST_OTHERS // 2] + rules
    return _with_named(objects, files, headers, binding + others[:_MOST_OTHERS])


def _frontmatter(data: bytes) -> bytes:
    end = data.find(b"\n---", data.find(b"---") + 1)
    return data[: max(0, end)].lower()


def _with_named(objects: Objects, files: Files, headers: dict[str, bytes], paths: list[str]) -> Files:
    """With what they depend on, and the local memories that override subscribed ones."""
    by_name = defaultdict(list)
    for path, header in headers.items():
        by_name[reference_key(path)].append(path)
        if named := _ID.search(header):
            by_name[reference_key(named[1].decode(errors="replace"))].append(path)
    chosen = {}
    waiting = list(paths)
    while waiting:
        path = waiting.pop()
        if path in chosen:
            continue
        chosen[path] = files[path]
        if b"depends" in headers[path] or path.startswith(SUBSCRIBED):
            with suppress(InvalidMemory):
                memory = read_memory(objects, path, files[path])
                for name in (memory.id, *memory.depends_on):
                    waiting += by_name[reference_key(name)]
    return chosen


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
            discard(interim_path(layer))
            with suppress(sqlite3.Error), closing(connect(interim_path(layer))) as database:
                catch_up(database, layer, ignore, _most_binding)
            interim = _current_interim(layer, ignore)
        if interim and _is_build_due(layer):
            _start_build(layer, ignore)
        return interim
    return None


def _current_interim(layer: Layer, ignore: str) -> sqlite3.Connection | None:
    if not interim_path(layer).exists():
        return None
    with suppress(sqlite3.Error), ExitStack() as unless_current:
        database = unless_current.enter_context(closing(connect(interim_path(layer))))
        if begin_reading(database, layer, ignore):
            unless_current.pop_all()
            return database
    return None


def _is_build_due(layer: Layer) -> bool:
    with suppress(FileNotFoundError):
        if abs(time.time() - build_marker(layer).stat().st_mtime) < _RETRY_SECONDS:
            return False
    with suppress(Timeout), _build_lock(layer, 0):
        return True
    return False


def _start_build(layer: Layer, ignore: str) -> None:
    """The marker says what to build."""
    store, repo = layer.store, layer.store.repo
    folders = [str(repo.work_tree), str(repo.git_dir), str(repo.common_dir)]
    names = [store.scope, store.prefix, layer.tree, layer.label]
    write_whole(build_marker(layer), json.dumps([folders, repo.is_project, names, ignore]))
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
