"""What is new, changed, gone or edited here, for any text that is followed from elsewhere.

An import, a subscription and `clone-memory` each give what they offer and what they stored, and turn the answer into
requests.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Generic, Literal, NamedTuple, TypeVar

New = TypeVar("New")
Old = TypeVar("Old")
Standing = Literal["new", "same", "changed", "clash", "gone", "orphaned"]
"""A clash has changed on both sides. What is orphaned is gone there, and was edited here."""


class Offered(NamedTuple, Generic[New]):
    value: New
    keys: tuple[Hashable, ...]
    """What its stored copy is known by, the surest first."""
    hash: Hashable


class Stored(NamedTuple, Generic[Old]):
    value: Old
    keys: tuple[Hashable, ...]
    arrived: Hashable
    """Its hash when it was stored."""
    now: Hashable


class Followed(NamedTuple, Generic[New, Old]):
    state: Standing
    offered: New | None
    held: Old | None


def reconcile(offered: Sequence[Offered[New]], held: Sequence[Stored[Old]]) -> list[Followed[New, Old]]:
    """One for each that is offered, in their order, and then one for each that is gone."""
    pairs = _paired(offered, held)
    followed: list[Followed[New, Old]] = []
    for number, new in enumerate(offered):
        if number in pairs:
            old = held[pairs[number]]
            followed.append(Followed(_state(new.hash, old), new.value, old.value))
        else:
            followed.append(Followed("new", new.value, None))
    taken = set(pairs.values())
    for number, old in enumerate(held):
        if number not in taken:
            followed.append(Followed("gone" if old.now == old.arrived else "orphaned", None, old.value))
    return followed


def _paired(offered: Sequence[Offered[New]], held: Sequence[Stored[Old]]) -> dict[int, int]:
    pairs: dict[int, int] = {}
    for rank in range(len(offered[0].keys) if offered else 0):
        free = defaultdict(list)
        taken = set(pairs.values())
        for number, old in enumerate(held):
            if number not in taken:
                free[old.keys[rank]].append(number)
        for number, new in enumerate(offered):
            if number not in pairs and free[new.keys[rank]]:
                pairs[number] = free[new.keys[rank]].pop(0)
    return pairs


def _state(offered: Hashable, held: Stored[Old]) -> Standing:
    if offered in (held.arrived, held.now):
        return "same"
    if held.now == held.arrived:
        return "changed"
    return "clash"
