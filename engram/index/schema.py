"""What an index file holds."""

import sqlite3
from typing import NamedTuple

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
                    length, always, roles, last_day, retired, ignored, has_condition)""",
    "passages": f"""(number INTEGER PRIMARY KEY, memory INTEGER, position, size, length, terms, is_guidance,
                    {", ".join(Signs._fields)})""",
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


def read_state(database: sqlite3.Connection) -> State | None:
    if database.execute("PRAGMA user_version").fetchone()[0] != FORMAT:
        return None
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
