"""Where a store's index is kept, and opening it."""

import sqlite3
from contextlib import suppress
from pathlib import Path

from engram.index.schema import FORMAT, read_state
from engram.stores.layers import Layer

_WAIT_SECONDS = 0.25


def index_path(layer: Layer) -> Path:
    return layer.cache_dir / f"index-{FORMAT}.sqlite"


def interim_path(layer: Layer) -> Path:
    return layer.cache_dir / f"interim-{FORMAT}.sqlite"


def build_marker(layer: Layer) -> Path:
    """Present from the start of a background build until one has succeeded."""
    return layer.cache_dir / "indexing.progress"


def connect(path: Path | str) -> sqlite3.Connection:
    return sqlite3.connect(path, timeout=_WAIT_SECONDS, isolation_level=None, check_same_thread=False)


def is_current(database: sqlite3.Connection, layer: Layer, ignore: str) -> bool:
    state = read_state(database)
    return state is not None and (state.tree, state.ignore) == (layer.tree, ignore)


def discard(path: Path) -> None:
    for ending in ("", "-wal", "-shm"):
        with suppress(OSError):
            Path(f"{path}{ending}").unlink()


def discard_index(layer: Layer) -> None:
    discard(index_path(layer))
    discard(interim_path(layer))
