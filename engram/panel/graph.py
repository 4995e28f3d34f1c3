"""The Graph tab: a part of the graph that is small enough to read."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain, pairwise
from typing import NamedTuple

from engram.app.browse import Graph, graph_of, graph_over
from engram.index.database import Entry
from engram.index.library import Library
from engram.index.queries import users_by_prerequisite
from engram.panel.rendering import Form, render
from engram.serving.graph import reachable
from engram.serving.ranking import rank
from engram.stores.session import Session

_MOST_BOXES = 48
_MOST_AROUND = 12
_MOST_BESIDE = 5
_MOST_PER_FOUNDATION = 8

WIDTH = 248
HEIGHT = 54
_COLUMN = WIDTH + 72
_ROW = HEIGHT + 12
_LOOP_REACH = 40
_ROWS_BETWEEN_FAMILIES = 0.25


class Box(NamedTuple):
    entry: Entry | None
    """None for the topic in the middle of a neighbourhood."""
    x: float = 0
    y: float = 0
    score: float | None = None
    """How like the middle one it is."""


class Curve(NamedTuple):
    start: int
    end: int
    """Positions in the picture's boxes."""
    path: str


class Picture(NamedTuple):
    boxes: list[Box]
    lines: list[Curve]
    height: float

    @property
    def width(self) -> float:
        return max(box.x for box in self.boxes) + WIDTH

    @property
    def columns(self) -> list[float]:
        return sorted({box.x for box in self.boxes})


def _overview(library: Library) -> tuple[Graph, int]:
    """The memories that are most built on, with some that build on each; and the store's count of dependencies."""
    users = users_by_prerequisite(library)
    counts = Counter({need: len(handles) for need, handles in users.items()})
    wanted = []
    for need, _ in counts.most_common(_MOST_BOXES):
        wanted.extend(users[need][:_MOST_PER_FOUNDATION])
    distinct = list(dict.fromkeys(wanted))
    entries = library.only_servable(library.fetch(distinct[:_MOST_BOXES]))
    return graph_over(library, entries), counts.total()


def _nearest_ids(graph: Graph, centre: Entry | None) -> set[str]:
    """Only memories with a dependency, and of those the nearest to the centre."""
    linked: dict[str, list[str]] = {}
    for user, need in graph.depends_on:
        linked.setdefault(user, []).insert(0, need)
        linked.setdefault(need, []).append(user)

    starts = [centre.memory.id] if centre else list(linked)
    reached: dict[str, object] = {}
    for start in starts:
        if len(reached) >= _MOST_BOXES - 1:  # a dependency takes two boxes
            break
        if start in linked and start not in reached:
            reached |= reachable([start], linked.__getitem__)
    return set(list(reached)[:_MOST_BOXES])


def _layers(graph: Graph, centre: Entry | None) -> Picture | None:
    ids = _nearest_ids(graph, centre)
    edges = [edge for edge in graph.depends_on if ids.issuperset(edge)]
    if not edges:
        return None
    layers = []
    for layer in graph.layers:
        shown = [entry for entry in layer if entry.memory.id in ids]
        if shown:
            layers.append(shown)
    return layered(layers, edges)


def _neighbours(library: Library, graph: Graph, topic: str, centre: Entry | None) -> list[Box]:
    """The most alike first, not placed yet."""
    if not centre:  # the graph also holds what the matches build on, which may be about something else
        return [Box(entry) for entry in library.fetch([match.handle for match in rank(library, topic).related])]
    entries = {entry.memory.id: entry for entry in chain.from_iterable(graph.layers)}
    boxes = []
    for one, other, score in sorted(graph.related, key=lambda edge: edge[2], reverse=True):
        if centre.memory.id in (one, other):
            boxes.append(Box(entries[other if one == centre.memory.id else one], score=score))
    return boxes


def tab(session: Session, form: Form) -> str:
    library = Library(session)
    topic = (form["id"] or form["topic"]).strip()
    if topic:
        centre = library.find(topic)
        graph = graph_of(library, topic)
        neighbours = _neighbours(library, graph, topic, centre)
        total = 0  # only the overview counts the store's dependencies
    else:
        centre = None
        neighbours = []
        graph, total = _overview(library)
    layers = _layers(graph, centre)
    return render(
        "graph",
        form=form,
        topic=topic,
        centre=centre,
        layers=layers,
        is_cut=layers and (len(layers.boxes) >= _MOST_BOXES - 1 or len(layers.lines) < total),
        neighbourhood=_around(centre, neighbours[:_MOST_AROUND]) if neighbours else None,
        total=total,
        missing=[name for name in centre.memory.depends_on if not library.find(name)] if centre else [],
        size=(WIDTH, HEIGHT),
    )


def _side_facing(box: Box, other: Box) -> float:
    return box.x if other.x < box.x else box.x + WIDTH


def _path(route: list[Box]) -> str:
    """From the side of each box to the facing side of the next; within a column, a loop on the right."""
    steps = []
    for one, other in pairwise(route):
        x1, y1 = _side_facing(one, other), one.y + HEIGHT / 2
        x2, y2 = _side_facing(other, one), other.y + HEIGHT / 2
        bend = (x1 + x2) / 2
        if x1 == x2:
            bend += _LOOP_REACH
        steps.append(f"{x1:g} {y1:g}C{bend:g} {y1:g} {bend:g} {y2:g} {x2:g} {y2:g}")
    return "M" + "L".join(steps)


class _Rows:
    """Gives each memory a row, with rows of its own for what builds on it, so that no two boxes overlap."""

    def __init__(self, columns: dict[str, int], depends_on: Sequence[tuple[str, str]]) -> None:
        self._columns = columns
        self._users: dict[str, list[str]] = defaultdict(list)
        self._linked: dict[str, list[str]] = defaultdict(list)
        for user, need in depends_on:
            self._users[need].append(user)
            self._linked[need].append(user)
            self._linked[user].append(need)
        self._rows: dict[str, float] = {}

    def assign(self) -> dict[str, float]:
        """Memories that are linked are placed together, foundations first."""
        free = 0.0
        for name in self._columns:
            if name in self._rows:
                continue
            family: list[str] = []
            self._gather(name, family)
            for member in sorted(family, key=self._columns.__getitem__):
                if member not in self._rows:
                    free = self._place(member, free)
            free += _ROWS_BETWEEN_FAMILIES
        return self._rows

    def _gather(self, name: str, family: list[str]) -> None:
        family.append(name)
        for other in self._linked[name]:
            if other not in family:
                self._gather(other, family)

    def _place(self, name: str, top: float) -> float:
        """Places a memory beside the first few that build on it. Returns the first row that is still free."""
        user_rows = []
        free = top
        for user in self._users[name]:
            if user not in self._rows and self._columns[user] > self._columns[name]:
                free = self._place(user, free)
                user_rows.append(self._rows[user])
        if not user_rows:
            self._rows[name] = top
            return top + 1
        self._rows[name] = (user_rows[0] + user_rows[:_MOST_BESIDE][-1]) / 2
        return free


def layered(layers: Sequence[Sequence[Entry]], depends_on: Sequence[tuple[str, str]]) -> Picture:
    """A column for each layer, with foundations on the left. A line gets a row in each column that it skips."""
    entries = {entry.memory.id: entry for layer in layers for entry in layer}
    columns = {entry.memory.id: column for column, layer in enumerate(layers) for entry in layer}
    routes = []
    for user, need in depends_on:
        gaps = {f"{user} {need} {column}": column for column in range(columns[user] - 1, columns[need], -1)}
        columns |= gaps
        routes.append([user, *gaps, need])
    rows = _Rows(columns, [step for route in routes for step in pairwise(route)]).assign()
    boxes = {name: Box(entries.get(name), columns[name] * _COLUMN, row * _ROW) for name, row in rows.items()}
    shown = [name for name in boxes if name in entries]
    lines = []
    for route in routes:
        lines.append(Curve(shown.index(route[0]), shown.index(route[-1]), _path([boxes[name] for name in route])))
    return Picture([boxes[name] for name in shown], lines, max(box.y for box in boxes.values()) + HEIGHT)


def _around(centre: Entry | None, neighbours: list[Box]) -> Picture:
    """The closest at the top, on alternate sides."""
    on_right = len(neighbours) // 2
    on_left = len(neighbours) - on_right
    boxes = [Box(centre, _COLUMN, (on_left - 1) / 2 * _ROW)]
    for number, neighbour in enumerate(neighbours):
        x = 0
        row: float = number // 2
        if number % 2:
            x = 2 * _COLUMN
            row += (on_left - on_right) / 2  # centres the right side, which may be one shorter
        boxes.append(neighbour._replace(x=x, y=row * _ROW))
    lines = [Curve(0, position, _path([boxes[0], boxes[position]])) for position in range(1, len(boxes))]
    return Picture(boxes, lines, max(box.y for box in boxes) + HEIGHT)
