"""Questions about passages. A short memory is one passage."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from engram.index.database import Index
from engram.index.library import SERVABLE, Handle, Library, by_layer
from engram.index.schema import Signs
from engram.memory.model import today


class Weighed(NamedTuple):
    memory: Handle
    name: str
    blob: str
    is_guidance: bool
    """Whether it is the prose of an imported rule: text that was written to be always in view."""
    position: int
    weight: float


def _weight(weights: Signs) -> str:
    return " + ".join(f"{float(weight)} * {sign}" for sign, weight in weights._asdict().items())


def _select(index: Index, layer: int, weights: Signs, where: str, *parameters: object) -> dict[Handle, Weighed]:
    sql = (
        f"SELECT passages.number, memory, '{index.layer.name}' || path, blob, is_guidance, position,"
        f" {_weight(weights)} AS weight FROM passages JOIN memories ON memories.number = memory WHERE {SERVABLE} AND {where}"
    )
    found = {}
    for number, memory, *rest in index.query(sql, today(), *parameters):
        found[Handle(layer, number)] = Weighed(Handle(layer, memory), *rest)
    return found


def _only_servable(library: Library, found: dict[Handle, Weighed]) -> dict[Handle, Weighed]:
    servable = library.servable({passage.memory for passage in found.values()})
    return {handle: passage for handle, passage in found.items() if passage.memory in servable}


def weighed(
    library: Library, passages: Iterable[Handle], memories: Iterable[Handle], weights: Signs
) -> dict[Handle, Weighed]:
    """Some passages, and all those of some memories, as far as they may be served."""
    found: dict[Handle, Weighed] = {}
    for layer, numbers in by_layer(passages).items():
        where = "passages.number IN (SELECT value FROM json_each(?2))"
        found |= _select(library.indexes[layer], layer, weights, where, json.dumps(numbers))
    for layer, numbers in by_layer(memories).items():
        where = "memory IN (SELECT value FROM json_each(?2))"
        found |= _select(library.indexes[layer], layer, weights, where, json.dumps(numbers))
    return _only_servable(library, found)


def weightiest_orders(library: Library, weights: Signs, most: int) -> list[Weighed]:
    """The prose of rules that have no condition and are not marked `always`, most binding first."""
    where = "type = 'rule' AND NOT always AND NOT has_condition AND NOT is_example"
    order = "ORDER BY weight DESC, passages.number LIMIT ?2"
    found: dict[Handle, Weighed] = {}
    for layer, index in enumerate(library.indexes):
        found |= _select(index, layer, weights, f"{where} {order}", most)
    return sorted(_only_servable(library, found).values(), key=lambda passage: -passage.weight)
