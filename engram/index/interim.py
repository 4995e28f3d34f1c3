"""The part of a very large store that is indexed first: what is always served or enforced, then some of the rules.

Parsing every file would take too long, so they are picked by words in their frontmatter, which errs towards too many.
"""

import re
import sqlite3
from typing import NamedTuple

from engram.errors import InvalidMemory
from engram.git.objects import Delta, File, Objects
from engram.index.indexing import apply_deltas, begin_writing, memory_deltas, prepare_to_read
from engram.index.schema import State, create_tables
from engram.memory.model import SUBSCRIBED, TYPE_WORDS, local_path, reference_key
from engram.memory.parse import parse_memory
from engram.stores.layers import Layer

_MOST_OTHERS = 1000
_BINDING = (b"always", b"forbid", b"session-start", b"start-session")
_CONDITION = re.compile(rb"applies[-_]to|on[-_]command|on[-_]error")
_ID = re.compile(rb"\nid:[ \t\"']*([^\r\n\"']+)")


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
