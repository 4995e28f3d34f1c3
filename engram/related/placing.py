"""Where the text of an UPDATE goes. It replaces a point unasked only when one amount or date differs."""

import re
from collections import defaultdict
from functools import lru_cache
from typing import NamedTuple

from engram.memory.edit import Swap
from engram.memory.markdown import announces, is_code
from engram.memory.points import Point, comparable, points_of
from engram.related.claims import claim_of, forbids_what_follows, shared_terms
from engram.related.values import forms_of, is_an_amount, new_value

_WORD = re.compile(
    r"\d+(?:[.,:]\d+)*|[\u0e00-\u0eff\u3040-\u9fff가-힣]|[^\W\d\u3040-\u9fff가-힣]+(?:[-'’][a-z]+)*[+#]*"
)
_SHARED_TERMS = 0.6
_SHARED_WORDS = 0.5
_MOST_COMPARED = 100
"""Of a long memory's points, those that share the rarest terms. This keeps a long text against it linear."""


class Placement(NamedTuple):
    swaps: list[Swap]
    additions: list[str]


class Doubt(NamedTuple):
    alike: list[Point]
    """The points that the text may be meant to replace, likeliest first."""


@lru_cache(maxsize=20_000)
def _words(text: str) -> list[str]:
    """In scripts without spaces, each character."""
    return _WORD.findall(text.casefold())


def likeness(first: str, second: str) -> float:
    """From 1 up, one sentence may be another wording of the other."""
    from rapidfuzz.distance import Indel  # slow to load, and only an update needs it

    terms = shared_terms(claim_of(first).terms, claim_of(second).terms)
    words = Indel.normalized_similarity(_words(first), _words(second))
    return max(terms / _SHARED_TERMS, words / _SHARED_WORDS)


class FiledPoints:
    """A memory's points, filed so that a new one meets only those that could concern it."""

    def __init__(self, points: list[Point]) -> None:
        self.points = points
        self._by_text: defaultdict[str, list[Point]] = defaultdict(list)
        self._by_form: defaultdict[tuple[str, ...], list[Point]] = defaultdict(list)
        self._by_term: defaultdict[str, list[Point]] = defaultdict(list)
        for point in points:
            self._by_text[comparable(point.text)].append(point)
            for form in forms_of(point.text):
                self._by_form[form].append(point)
            for term in claim_of(point.text).terms:
                self._by_term[term].append(point)

    def saying(self, text: str) -> list[Point]:
        return self._by_text.get(comparable(text), [])

    def has(self, point: Point) -> bool:
        """Under the same lead-in."""
        return any(stored.lead_ins == point.lead_ins for stored in self.saying(point.text))

    def place(self, new: Point) -> Swap | Doubt | None:
        """Where one point of a new text goes. None when it resembles nothing."""
        for stored in self.saying(new.text):
            if _mean_the_same_there(stored, new):
                return Swap(stored, stored.text)
        same_form = self._with_another_value(new.text)
        if len(same_form) == 1 and _only_updates_a_value(same_form[0], new):
            return Swap(same_form[0], new.text)
        near = self._near(new.text)
        contained = [stored for stored in near if _contains(new.text, stored.text)]
        alike = [stored for stored in near if likeness(new.text, stored.text) >= 1]
        alike = list(dict.fromkeys(same_form + contained + alike))
        if not alike:
            return None
        return Doubt(sorted(alike, key=lambda stored: -likeness(new.text, stored.text)))

    def _with_another_value(self, text: str) -> list[Point]:
        points = []
        for form in forms_of(text):
            points += self._by_form.get(form, [])[:_MOST_COMPARED]
        return points

    def _near(self, text: str) -> list[Point]:
        if len(self.points) <= _MOST_COMPARED:
            return self.points
        sharing = [self._by_term.get(term, []) for term in sorted(claim_of(text).terms)]
        near: list[Point] = []
        for points in sorted(sharing, key=len):
            near += points[: _MOST_COMPARED - len(near)]
        return list(dict.fromkeys(near))


def _mean_the_same_there(stored: Point, new: Point) -> bool:
    if new.lead_ins:
        return new.lead_ins == stored.lead_ins[-len(new.lead_ins) :]
    return not forbids_what_follows(stored.lead_ins)


def _only_updates_a_value(stored: Point, new: Point) -> bool:
    value = new_value(stored.text, new.text)
    if not value or announces(stored.text):
        return False
    return _mean_the_same_there(stored, new) and is_an_amount(value)


def _contains(new: str, old: str) -> bool:
    words = _words(old)
    has_its_words = f" {' '.join(words)} " in f" {' '.join(_words(new))} "
    return bool(words) and has_its_words and comparable(old)[1:] in comparable(new)


def place_update(stored: FiledPoints, text: str) -> Placement | Doubt:
    swaps, unplaced = [], []
    for point in points_of(text):
        place = stored.place(point)
        if isinstance(place, Doubt):
            return place
        if place:
            swaps.append(place)
        else:
            unplaced.append(point)
    if not swaps:
        return Placement([], [text])
    changes = [swap for swap in swaps if swap.new != swap.old.text]
    if not _can_be_taken_apart(text, unplaced, changes):
        return Doubt(list(dict.fromkeys(swap.old for swap in swaps)))
    if not unplaced:
        return Placement(changes, [])
    if "\n" in text:
        return Placement(changes, [point.text for point in unplaced])
    return Placement(changes, [" ".join(point.text for point in unplaced)])


def _can_be_taken_apart(text: str, unplaced: list[Point], changes: list[Swap]) -> bool:
    """Whether each of its points can go its own way, and no two go to one place."""
    if len({swap.old for swap in changes}) < len(changes):
        return False
    if len(changes) > 1 and any("\n" in swap.new for swap in changes):
        return False
    if unplaced and re.search(r"(?m)^(?:#|\||\d+[.)] )", text):
        return False
    return not any(point.lead_ins or announces(point.text) or is_code(point.text) for point in unplaced)


def place_addition(stored: FiledPoints, text: str) -> Placement:
    points = points_of(text)
    if points and all(map(stored.has, points)):
        return Placement([], [])
    return Placement([], [text])


def place_instead_of(stored: FiledPoints, text: str, old: Point) -> Placement:
    """Of several sentences on a line, those that the memory has elsewhere, or with another value, go there."""
    if _would_be_reversed(text, old):
        return Placement([Swap(old, "")], [text])
    points = points_of(text)
    if len(points) < 2 or "\n" in text:
        return Placement([Swap(old, text)], [])
    elsewhere = {}
    rest = []
    for point in points:
        place = stored.place(point)
        if isinstance(place, Swap) and not _overlap(place.old, old) and place.old not in elsewhere:
            elsewhere[place.old] = place
        else:
            rest.append(point.text)
    if not elsewhere or not rest:
        return Placement([Swap(old, text)], [])
    changes = [swap for swap in elsewhere.values() if swap.new != swap.old.text]
    return Placement([Swap(old, " ".join(rest)), *changes], [])


def _would_be_reversed(text: str, old: Point) -> bool:
    """Under "Don't:" go neither "Never drop tables", nor the item that is there already, now meant as a rule."""
    if not forbids_what_follows(old.lead_ins):
        return False
    if comparable(text) == comparable(old.text):
        return True
    return bool(claim_of(text).denied) and not claim_of(old.text).denied


def _overlap(first: Point, second: Point) -> bool:
    return first.section == second.section and first.start < second.end and second.start < first.end
