"""Duplicates and contradictions among stored memories, without comparing every pair or holding every text."""

import sys
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

from engram.index.database import Entry
from engram.index.library import Handle, Library
from engram.memory.wording import content_of
from engram.progress import track
from engram.related.compare import compare, same_point, statements_of

_RAREST = 4
_WINDOW = 8
_MOST_PARTNERS = 8
_READ_AT_ONCE = 500

_Terms = tuple[str, ...]


class Pair(NamedTuple):
    kind: str
    first: Entry
    second: Entry


class _Points(NamedTuple):
    """For each statement, the position of its memory and its terms. A point is a position in these."""

    owners: list[int]
    terms: list[_Terms]


def related_pairs(library: Library, handles: Sequence[Handle]) -> list[Pair]:
    pairs = []
    for second, partners in _likely_partners(_points_of(library, handles)).items():
        later, *earlier = library.fetch([handles[position] for position in (second, *partners)])
        text = content_of(later.memory)
        for entry in earlier:
            verdict = compare(text, content_of(entry.memory), later.memory.is_imported and entry.memory.is_imported)
            if verdict:
                kind, _ = verdict
                pairs.append(Pair(kind, entry, later))
    return pairs


def _points_of(library: Library, handles: Sequence[Handle]) -> _Points:
    points = _Points([], [])
    for first in track(range(0, len(handles), _READ_AT_ONCE), "Comparing", long_from=4):
        for position, entry in enumerate(library.fetch(handles[first : first + _READ_AT_ONCE]), first):
            for statement in statements_of(content_of(entry.memory)):
                points.owners.append(position)
                points.terms.append(tuple(map(sys.intern, statement.claim.terms)))
    return points


def _likely_partners(points: _Points) -> dict[int, list[int]]:
    """For a memory's position, those of the first few earlier memories that have a statement on one of its points."""
    partners: defaultdict[int, list[int]] = defaultdict(list)
    for point, matches in sorted(_matches(points).items()):
        found = partners[points.owners[point]]
        for match in sorted(matches):
            other = points.owners[match % len(points.owners)]
            if other not in found and len(found) < _MOST_PARTNERS:
                found.append(other)
    return partners


def _matches(points: _Points) -> dict[int, "array[int]"]:
    """Two statements of one point share most of their terms, and so nearly always two of their rarest.

    Each statement is filed under those pairs of terms, and meets only the last few that were filed there. All pairs
    that start with one term are done together, and then forgotten. A match is one number, which sorts by the
    rank of the pair and then by the earlier point.
    """
    keys = _FilingKeys(points)
    matches: defaultdict[int, array[int]] = defaultdict(lambda: array("q"))
    for opening, holders in keys.holders.items():
        filed: defaultdict[_Terms, list[tuple[int, frozenset[str]]]] = defaultdict(list)
        for point in holders:
            terms = frozenset(points.terms[point])
            for rank, key in keys.starting_with(opening, point):
                window = filed[key]
                for other, other_terms in window:
                    if points.owners[other] != points.owners[point] and same_point(terms, other_terms):
                        matches[point].append(rank * len(points.owners) + other)
                window.append((point, terms))
                del window[:-_WINDOW]
    return matches


class _FilingKeys:
    def __init__(self, points: _Points) -> None:
        self._points = points
        uses: Counter[str] = Counter()
        for terms in points.terms:
            uses.update(terms)
        self._rarest = [_rarest_shared(terms, uses) for terms in points.terms]
        self.holders: defaultdict[str, array[int]] = defaultdict(lambda: array("i"))
        """For each term, the points with a key that starts with it."""
        for point in range(len(points.terms)):
            for opening in {key[0] for key in self._of(point)}:
                self.holders[opening].append(point)

    def _of(self, point: int) -> list[_Terms]:
        terms = self._points.terms[point]
        if len(terms) == 1:
            return [terms]
        return list(combinations(self._rarest[point], 2))

    def starting_with(self, opening: str, point: int) -> Iterator[tuple[int, _Terms]]:
        """Each with its rank among the point's keys."""
        for rank, key in enumerate(self._of(point)):
            if key[0] == opening:
                yield rank, key


def _rarest_shared(terms: _Terms, uses: Counter[str]) -> _Terms:
    shared = sorted(term for term in terms if uses[term] > 1)
    shared.sort(key=uses.__getitem__)
    return tuple(shared[:_RAREST])
