"""Three-way merge of a sequence whose parts have an identity: fields, sections, statements, sentences."""

from collections import Counter
from collections.abc import Callable, Sequence
from difflib import SequenceMatcher
from itertools import product
from typing import NamedTuple

Name = tuple[str, int]
"""A part's key, and which of the parts with that key it is."""
_MOST_PAIRS = 2500


class Versions(NamedTuple):
    """One part on each side; None where a side does not have it."""

    base: str | None
    ours: str | None
    theirs: str | None


def _named(parts: Sequence[str], key: Callable[[str], str]) -> dict[Name, str]:
    seen: Counter[str] = Counter()
    named = {}
    for part in parts:
        named[key(part), seen[key(part)]] = part
        seen[key(part)] += 1
    return named


def _rewordings(base: list[Name], side: list[Name]) -> dict[Name, Name]:
    """Pairs each part that a side added with one that it removed in the same place, most alike first."""
    kept = set(base) & set(side)

    def by_place(names: list[Name]) -> dict[Name | None, list[Name]]:
        places: dict[Name | None, list[Name]] = {}
        anchor = None
        for name in names:
            if name in kept:
                anchor = name
            else:
                places.setdefault(anchor, []).append(name)
        return places

    added, pairs = by_place(side), {}
    for anchor, removed in by_place(base).items():
        new = added.get(anchor, [])
        options = list(zip(new, removed, strict=False))
        if len(new) * len(removed) <= _MOST_PAIRS:
            options = sorted(product(new, removed), key=lambda pair: -_likeness(pair[0][0], pair[1][0]))
        taken = set()
        for new_name, old_name in options:
            if new_name not in pairs and old_name not in taken:
                pairs[new_name] = old_name
                taken.add(old_name)
    return pairs


def _likeness(first: str, second: str) -> float:
    return SequenceMatcher(None, first.split(), second.split()).quick_ratio()


def align(
    base: Sequence[str], ours: Sequence[str], theirs: Sequence[str], key: Callable[[str], str], rewordable: bool
) -> list[Versions] | None:
    """Each part with its versions, in merged order. None when the two sides reordered the parts differently."""
    old = _named(base, key)
    sides = []
    for parts in (ours, theirs):
        named = _named(parts, key)
        renamed = _rewordings(list(old), list(named)) if rewordable else {}
        sides.append({renamed.get(name, name): part for name, part in named.items()})
    mine, yours = sides
    was, mine_order, your_order = (
        [name for name in side if name in old and name in mine and name in yours] for side in (old, *sides)
    )
    if rewordable and was != mine_order != your_order != was:
        return None
    order = list(yours if mine_order == was != your_order else mine)
    for side in (mine, yours):
        order = _woven(order, list(side), set(old))
    return [Versions(old.get(name), mine.get(name), yours.get(name)) for name in order]


def _woven(order: list[Name], side: list[Name], old: set[Name]) -> list[Name]:
    """Adds a side's other parts, each after the part that it follows there and after what was added at that place."""
    present, own = set(order), set(side)
    following: dict[Name | None, list[Name]] = {}
    anchor = None
    for name in side:
        if name in present:
            anchor = name
        else:
            following.setdefault(anchor, []).append(name)
    woven: list[Name] = []
    waiting = following.get(None, [])
    for name in order:
        if name in own or name in old:
            woven += waiting
            waiting = following.get(name, [])
        woven.append(name)
    return woven + waiting
