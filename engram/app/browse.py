"""Listing and reading the approved memories, and their graph."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from engram.app.load import entry_data
from engram.index.database import Entry
from engram.index.library import Handle, Library, entry_batches
from engram.memory.model import TYPE_WORDS
from engram.serving.graph import Dependencies, neighbourhood, reachable, related_edges
from engram.serving.ranking import rank
from engram.stores.layers import Subscription, subscriptions
from engram.text import decode, json_text, write_whole

_TOPIC_SIZE = 12


def listed_data(library: Library, type_word: str | None, tag: str | None) -> Iterator[dict[str, Any]]:
    for batch in entry_batches(library, TYPE_WORDS.get(type_word or "", "")):
        served = library.servable(map(library.handle, batch))
        for entry in batch:
            if not tag or tag.casefold() in map(str.casefold, entry.memory.tags):
                yield entry_data(entry) | {"tags": entry.memory.tags, "served": library.handle(entry) in served}


def shown_data(entry: Entry) -> dict[str, Any]:
    """With the text of its approved file."""
    text = decode(entry.store.objects().read(entry.blob, entry.memory.path))
    return entry_data(entry) | {"fields": entry.memory.fields, "text": text}


class MemoryOrigin(NamedTuple):
    branch: str
    """The other branch that holds it."""
    subscription: Subscription | None
    source_files: list[str]
    """What it was imported from."""


def origin_of(entry: Entry) -> MemoryOrigin:
    memory = entry.memory
    subscription = None
    if memory.subscription:
        subscription = subscriptions(entry.store).get(memory.subscription)
    return MemoryOrigin(entry.branch, subscription, list(memory.items("source_files")))


class Graph(NamedTuple):
    layers: list[list[Entry]]
    depends_on: list[tuple[str, str]]
    related: list[tuple[str, str, float]]


def graph_of(library: Library, topic: str = "") -> Graph:
    """A topic, or an id, gives its memories with what they build on and what builds on them."""
    if not topic:
        return graph_over(library, library.only_servable(library.entries()))
    entries = _entries_about(library, topic)
    return graph_over(library, _with_dependants(library, entries), with_related=True)


def _with_dependants(library: Library, entries: list[Entry]) -> list[Entry]:
    """Also what builds on them through other memories."""
    known = {library.handle(entry): entry for entry in entries}

    def users_of(handle: Handle) -> list[Handle]:
        users = {library.handle(user): user for user in library.only_servable(library.dependants(known[handle]))}
        known.update(users)
        return list(users)

    return [known[handle] for handle in reachable(list(known), users_of)]


def _entries_about(library: Library, topic: str) -> list[Entry]:
    named = library.find(topic)
    if named:
        return [named, *neighbourhood(library, named)]
    matches = rank(library, topic).related[:_TOPIC_SIZE]
    return library.fetch([match.handle for match in matches])


def graph_over(library: Library, entries: list[Entry], with_related: bool = False) -> Graph:
    dependencies = Dependencies(library, entries)
    ids = {key: entry.memory.id for key, entry in dependencies.entries.items()}
    depends_on = []
    for key, needs in dependencies.edges.items():
        for need in needs:
            depends_on.append((ids[key], ids[need]))
    related = []
    if with_related:
        related = related_edges(library, list(dependencies.entries.values()))
    return Graph(dependencies.layers(list(dependencies.edges)), depends_on, related)


def graph_data(graph: Graph) -> dict[str, Any]:
    layers, nodes = [], []
    for depth, layer in enumerate(graph.layers):
        layers.append([entry.memory.id for entry in layer])
        for entry in layer:
            nodes.append(entry_data(entry) | {"layer": depth})
    edges: list[dict[str, Any]] = []
    for user, need in graph.depends_on:
        edges.append({"from": user, "to": need, "kind": "depends_on"})
    for one, other, score in graph.related:
        edges.append({"from": one, "to": other, "kind": "related", "score": round(score, 2)})
    return {"layers": layers, "nodes": nodes, "edges": edges}


def _graph_path(library: Library) -> Path | None:
    for index in library.indexes:
        if index.store.exists:
            return index.store.cache_dir / "graph.json"
    return None


def write_graph_file(library: Library) -> Path | None:
    """The file is for the user's own tools. Routing does not read it."""
    path = _graph_path(library)
    if path:
        write_whole(path, json_text(graph_data(graph_of(library))))
    return path


def refresh_graph_file(library: Library) -> None:
    """Writes it again where someone has asked for it before."""
    path = _graph_path(library)
    if path and path.exists():
        write_graph_file(library)
