"""Indexing a very large store in a short-lived process of its own, while hooks answer from an interim index."""

import gc
import json
import sqlite3
import sys
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from engram.git.repo import Repo
from engram.index.files import build_marker, connect, discard, index_path, interim_path, is_current
from engram.index.indexing import catch_up, is_far_behind
from engram.index.interim import build_interim
from engram.stores.detached import start_in_background
from engram.stores.layers import Layer
from engram.stores.store import Store
from engram.text import write_whole

_INTERIM_SECONDS = 60
"""How long a hook waits for another to make the interim index. It could do nothing quicker by itself."""
_BUILD_SECONDS = 300
_RETRY_SECONDS = 30
"""Time for a new process to take its lock, and the least between two tries when builds fail."""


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
