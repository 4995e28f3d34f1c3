"""What a memory builds on, and which memories resemble each other."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from itertools import combinations
from typing import TypeVar

from engram.index.database import Entry
from engram.index.library import Library
from engram.index.terms import terms_of
from engram.memory.wording import searchable_text
from engram.serving.matching import most_alike
from engram.serving.meaning import Meaning

Node = TypeVar("Node")

_MOST_ENTRIES = 60


def reachable(start: Iterable[Node], needs: Callable[[Node], Iterable[Node]]) -> dict[Node, list[Node]]:
    """The nodes that `start` leads to, nearest first, each with what it needs."""
    edges: dict[Node, list[Node]] = {}
    queue = list(start)
    for node in queue:
        if node not in edges:
            edges[node] = list(needs(node))
            queue += edges[node]
    return edges


def depths(edges: Mapping[Node, Sequence[Node]]) -> tuple[dict[Node, int], list[Node]]:
    """Each node's layer, 0 for those that need nothing; and the nodes in or behind a cycle, which get the last."""
    sorter: TopologicalSorter[Node] = TopologicalSorter()
    for node, needs in edges.items():
        sorter.add(node, *filter(edges.__contains__, needs))
    with suppress(CycleError):  # the sorter still gives every node that no cycle holds up
        sorter.prepare()
    layers: dict[Node, int] = {}
    depth = 0
    while ready := sorter.get_ready():
        layers |= dict.fromkeys(ready, depth)
        sorter.done(*ready)
        depth += 1
    stuck = [node for node in edges if node not in layers]
    return layers | dict.fromkeys(stuck, depth), stuck


def cycles(edges: Mapping[Node, Sequence[Node]]) -> list[list[Node]]:
    """One way round each cycle, with its first node repeated at the end."""
    stuck = dict.fromkeys(depths(edges)[1])
    found, seen = [], set()
    for start in stuck:
        path, node = [], start
        while node not in seen:
            seen.add(node)
            path.append(node)
            node = next(need for need in edges[node] if need in stuck)
        if node in path:
            found.append([*path[path.index(node) :], node])
    return found


class Dependencies:
    """The prerequisites of some memories, by key. Missing and unservable ones are passed over."""

    def __init__(self, library: Library, entries: Sequence[Entry]) -> None:
        self._library = library
        self.entries = {entry.name: entry for entry in reversed(entries)}
        self.edges = reachable([entry.name for entry in entries], self._needs)

    def _needs(self, key: str) -> list[str]:
        found = list(filter(None, map(self._library.find, self.entries[key].memory.depends_on)))
        if not found:
            return []
        needed = []
        for entry in self._library.only_servable(found):
            self.entries.setdefault(entry.name, entry)
            needed.append(entry.name)
        return list(dict.fromkeys(needed))

    def with_prerequisites(self, key: str) -> list[str]:
        return list(reachable([key], self.edges.__getitem__))

    def layers(self, keys: Sequence[str]) -> list[list[Entry]]:
        """Foundations first. Within a layer `level` orders them, and then the order given."""
        layer_of = depths({key: self.edges[key] for key in keys})[0]
        layers: list[list[Entry]] = [[] for _ in range(max(layer_of.values(), default=-1) + 1)]
        for key in sorted(keys, key=lambda key: self.entries[key].memory.level):
            layers[layer_of[key]].append(self.entries[key])
        return layers


def with_prerequisites(library: Library, entries: Sequence[Entry]) -> list[Entry]:
    """Some memories and all that they build on, foundations first."""
    dependencies = Dependencies(library, entries)
    return [entry for layer in dependencies.layers(list(dependencies.edges)) for entry in layer]


def _text(entry: Entry) -> str:
    return "\n".join(searchable_text(entry.memory))


def _similarity_among(library: Library, entries: list[Entry]) -> Callable[[int, int], float]:
    """Takes two positions. It goes by stored vectors, and by shared terms where one is missing."""
    stored = {}
    if meaning := Meaning.of(library):
        stored = meaning.vectors(library.handle(entry) for entry in entries if meaning.understands(entry.memory.body))
    vectors = [stored.get(library.handle(entry)) for entry in entries]
    terms = [set(terms_of(_text(entry))) for entry in entries]

    def similarity(first: int, second: int) -> float:
        one, other = vectors[first], vectors[second]
        if one and other:
            return one.similarity(other)
        fewest = min(len(terms[first]), len(terms[second]))
        return len(terms[first] & terms[second]) / max(1, fewest)

    return similarity


def related_edges(library: Library, entries: list[Entry]) -> list[tuple[str, str, float]]:
    """The strongest links among a few memories."""
    settings, entries = library.settings, entries[:_MOST_ENTRIES]
    if not settings.flag("graph.enabled"):
        return []
    similarity = _similarity_among(library, entries)
    pairs = [(similarity(first, second), first, second) for first, second in combinations(range(len(entries)), 2)]
    room = [settings.count("graph.max_related")] * len(entries)
    edges = []
    for score, first, second in sorted(pairs, reverse=True):
        if score >= settings.number("graph.min_related_score") and room[first] and room[second]:
            room[first], room[second] = room[first] - 1, room[second] - 1
            edges.append((entries[first].memory.id, entries[second].memory.id, score))
    return edges


def neighbourhood(library: Library, entry: Entry) -> list[Entry]:
    """The memories that one memory is linked to."""
    settings = library.settings
    if not settings.flag("graph.enabled"):
        return []
    near = [entry, *(other for other in most_alike(library, _text(entry), 24) if other != entry)]
    similarity = _similarity_among(library, near)
    scores = {at: similarity(0, at) for at in range(1, len(near))}
    ranked = sorted(scores, key=lambda at: -scores[at])[: settings.count("graph.max_related")]
    return [near[at] for at in ranked if scores[at] >= settings.number("graph.min_related_score")]
