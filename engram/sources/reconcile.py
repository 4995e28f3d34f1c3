"""What is new, changed, gone or edited here, for any text that is followed from elsewhere.

An import, a subscription and `clone-memory` each give what they offer and what they stored, and turn the answer into
requests.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import Literal, TypeVar

New = TypeVar("New")
Old = TypeVar("Old")


def reconcile(
    offered: Sequence[New],
    stored: Sequence[Old],
    offered_keys: Callable[[New], Sequence[Hashable]],
    stored_keys: Callable[[Old], Sequence[Hashable]],
) -> list[tuple[New | None, Old | None]]:
    """Each that is offered with its stored copy, or None if it is new; and then None with each copy that is gone.

    The keys are what the two are known by, the surest first.
    """
    free = dict(enumerate(stored))
    held = list(map(stored_keys, stored))
    copies: dict[int, Old] = {}
    for rank, wanted in enumerate(zip(*map(offered_keys, offered), strict=True)):
        by_key = defaultdict(list)
        for position in free:
            by_key[held[position][rank]].append(position)
        for number, key in enumerate(wanted):
            if number not in copies and by_key[key]:
                copies[number] = free.pop(by_key[key].pop(0))
    pairs: list[tuple[New | None, Old | None]] = [(new, copies.get(number)) for number, new in enumerate(offered)]
    return pairs + [(None, old) for old in free.values()]


def standing(offered: object, arrived: object, now: object) -> Literal["same", "changed", "clash"]:
    """From the hash of what is offered, and those of its copy when it was stored and now. In a clash, both changed."""
    if offered in (arrived, now):
        return "same"
    if now == arrived:
        return "changed"
    return "clash"
