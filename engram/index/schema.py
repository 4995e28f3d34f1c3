"""What an index file holds, where it is kept, and opening it."""

import sqlite3
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from engram.stores.layers import Layer

FORMAT = 7
"""Raise this when the tables, the terms or the parser change."""

PASSAGE_TERM = "¶"
"""Starts a term whose postings are of passages, and not of memories."""
LABEL_TERM = "§"
"""Starts a term whose postings are of the long memories that have it in their title, description or triggers."""
QUOTE_TERM = "`"
"""Starts a term whose postings are of the passages that quote a command."""
WHOLE = -1
"""The position of the one passage that a short memory is."""

_WAIT_SECONDS = 0.25


class Signs(NamedTuple):
    """What marks a passage as an order. Weights of the signs have the same form."""

    shouts: float
    demands: float
    quotes_code: float
    has_emphatic_lead: float
    is_first: float
    lateness: float
    bulk: float
    is_example: float


_TABLES = {
    "state": "(tree, ignore, size, length, files, passages, passage_length, unconditional_size)",
    "memories": """(number INTEGER PRIMARY KEY, path TEXT UNIQUE, blob TEXT, id, key TEXT, stem TEXT, type, title,
                    length, always, roles, branches, last_day, retired, ignored, has_condition)""",
    "passages": f"""(number INTEGER PRIMARY KEY, memory INTEGER, position, size, length, terms, is_guidance,
                    is_from_a_document, {", ".join(Signs._fields)})""",
    "texts": "(number INTEGER PRIMARY KEY, fields, body, terms)",
    "facets": "(kind TEXT, value TEXT, number INTEGER, PRIMARY KEY (kind, value, number)) WITHOUT ROWID",
    "postings": "(term TEXT PRIMARY KEY, numbers, codes)",
    "spellings": "(size INTEGER, word TEXT, PRIMARY KEY (size, word)) WITHOUT ROWID",
    "invalid": "(path TEXT PRIMARY KEY, line, cause)",
}
_INDEXES = {
    "by_key": "memories (key)",
    "by_blob": "memories (blob)",
    "by_stem": "memories (stem)",
    "by_type": "memories (always DESC, type, key)",
    "passages_by_memory": "passages (memory)",
    "facets_by_number": "facets (number)",
}


class State(NamedTuple):
    """What an index is for, and then its totals."""

    tree: str = ""
    ignore: str = ""
    size: int = 0
    length: int = 0
    files: int = 0
    passages: int = 0
    """Of long memories only."""
    passage_length: int = 0
    unconditional_size: int = 0
    """The bytes of the memories that wait for no file, command or error."""


def read_state(database: sqlite3.Connection) -> State:
    """That of an empty index, unless the file has tables of this format."""
    if database.execute("PRAGMA user_version").fetchone()[0] != FORMAT:
        return State()
    return State(*database.execute("SELECT * FROM state").fetchone())


def create_tables(database: sqlite3.Connection) -> None:
    for name, columns in _TABLES.items():
        database.execute(f"DROP TABLE IF EXISTS {name}")
        database.execute(f"CREATE TABLE {name} {columns}")
    database.execute(f"PRAGMA user_version = {FORMAT}")


def create_lookups(database: sqlite3.Connection) -> None:
    """New tables get them once they are full: sorting once is quicker than keeping them in order."""
    for name, columns in _INDEXES.items():
        database.execute(f"CREATE INDEX IF NOT EXISTS {name} ON {columns}")


def index_path(layer: Layer) -> Path:
    return layer.cache_dir / f"index-{FORMAT}.sqlite"


def interim_path(layer: Layer) -> Path:
    return layer.cache_dir / f"interim-{FORMAT}.sqlite"


def build_marker(layer: Layer) -> Path:
    """Present from the start of a background build until one has succeeded."""
    return layer.cache_dir / "indexing.progress"


def connect(path: Path | str) -> sqlite3.Connection:
    return sqlite3.connect(path, timeout=_WAIT_SECONDS, isolation_level=None, check_same_thread=False)


def begin_reading(database: sqlite3.Connection, layer: Layer, ignore: str) -> bool:
    """Whether the index is up to date. If so, it is left in a read transaction."""
    database.execute("BEGIN")
    state = read_state(database)
    if (state.tree, state.ignore) == (layer.tree, ignore):
        return True
    database.rollback()
    return False


def discard(path: Path) -> None:
    for ending in ("", "-wal", "-shm"):
        with suppress(OSError):
            Path(f"{path}{ending}").unlink()


def discard_index(layer: Layer) -> None:
    discard(index_path(layer))
    discard(interim_path(layer))
