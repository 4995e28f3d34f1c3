"""Aligning the parts of three versions, and the outcome of merging one: text, or a conflict."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from difflib import SequenceMatcher
from itertools import product
from typing import Literal, NamedTuple, TypeVar

from engram.memory.markdown import TABLE_DIVIDER

Name = Hashable
"""The position of a part in the base or, for an added part, its key and its place."""
Place = Callable[[str, str], bool]
"""Whether a part belongs under an earlier one. The same text added in two places is two parts."""
_MOST_PAIRS = 2500

Choice = Literal["ours", "theirs", "both"]
_Value = TypeVar("_Value")
LIST_ITEM = re.compile(r"[ \t]*(?:[-*+]|\d+[.)])(?: |$)")


class Versions(NamedTuple):
    """One part on each side; None where a side does not have it."""

    base: str | None
    ours: str | None
    theirs: str | None

    @property
    def texts(self) -> tuple[str, str, str]:
        """Empty where a side does not have the part."""
        return self.base or "", self.ours or "", self.theirs or ""


class Alignment(NamedTuple):
    parts: list[Versions]
    orders_differ: bool
    """Whether each side reordered the parts in its own way. They are then in our order."""


def align(
    base: Sequence[str],
    ours: Sequence[str],
    theirs: Sequence[str],
    key: Callable[[str], str],
    place: Place | None = None,
) -> Alignment:
    """Each part with its versions, in merged order. With `place`, parts can be reworded."""
    base_parts: dict[Name, str] = dict(enumerate(base))
    our_parts = _named(base, ours, key, place)
    their_parts = _named(base, theirs, key, place)
    common = base_parts.keys() & our_parts.keys() & their_parts.keys()
    base_order = [name for name in base_parts if name in common]
    our_order = [name for name in our_parts if name in common]
    their_order = [name for name in their_parts if name in common]
    we_reordered = our_order != base_order
    they_reordered = their_order != base_order
    leading, other = our_parts, their_parts
    if they_reordered and not we_reordered:
        leading, other = their_parts, our_parts
    order = _woven(list(leading), list(other), set(base_parts))
    parts = [Versions(base_parts.get(name), our_parts.get(name), their_parts.get(name)) for name in order]
    return Alignment(parts, we_reordered and they_reordered and our_order != their_order)


def _named(base: Sequence[str], side: Sequence[str], key: Callable[[str], str], place: Place | None) -> dict[Name, str]:
    """A side's parts in its own order, each under a name that the same part has on every side."""
    base_keys = list(map(key, base))
    keys = list(map(key, side))
    known = _kept(base_keys, keys)
    if place:
        known |= _reworded(base_keys, keys, known)
    names: list[Name] = []
    seen: Counter[Name] = Counter()
    for at in range(len(side)):
        if at in known:
            names.append(known[at])
            continue
        # A hash, since names that held the names above them would nest as deep as the list is long.
        identity = (keys[at], hash(_name_above(side, at, names, place)))
        seen[identity] += 1
        names.append((identity, seen[identity]))
    return dict(zip(names, side, strict=True))


def _name_above(side: Sequence[str], at: int, names: list[Name], place: Place | None) -> Name:
    """The name of the nearest earlier part that this one belongs under."""
    if place:
        for earlier in reversed(range(at)):
            if place(side[at], side[earlier]):
                return names[earlier]
    return None


def _kept(base: list[str], side: list[str]) -> dict[int, int]:
    """For each part that a side kept, in place or moved, its position in the base."""
    kept = {}
    for old, start, size in SequenceMatcher(None, base, side, autojunk=False).get_matching_blocks():
        for step in range(size):
            kept[start + step] = old + step
    in_place = set(kept.values())
    unmatched: defaultdict[str, list[int]] = defaultdict(list)
    for old, key in enumerate(base):
        if old not in in_place:
            unmatched[key].append(old)
    for at, key in enumerate(side):
        if at not in kept and unmatched[key]:
            kept[at] = unmatched[key].pop(0)
    return kept


def _reworded(base: list[str], side: list[str], kept: dict[int, int]) -> dict[int, int]:
    """Pairs each part that a side added with one that it removed in the same place, most alike first."""

    def likeness(pair: tuple[int, int]) -> float:
        at, old = pair
        return SequenceMatcher(None, side[at].split(), base[old].split()).quick_ratio()

    added_after = _gaps(len(side), kept)
    removed_after = _gaps(len(base), {old: old for old in kept.values()})
    pairs: dict[int, int] = {}
    taken = set()
    for anchor, removed in removed_after.items():
        added = added_after.get(anchor, [])
        if len(added) * len(removed) <= _MOST_PAIRS:
            options = sorted(product(added, removed), key=likeness, reverse=True)
        else:
            options = list(zip(added, removed, strict=False))
        for at, old in options:
            if at not in pairs and old not in taken:
                pairs[at] = old
                taken.add(old)
    return pairs


def _gaps(length: int, kept: dict[int, int]) -> dict[int | None, list[int]]:
    """The positions that were not kept, grouped by the base position of the kept part before them."""
    gaps: dict[int | None, list[int]] = {}
    anchor = None
    for at in range(length):
        if at in kept:
            anchor = kept[at]
        else:
            gaps.setdefault(anchor, []).append(at)
    return gaps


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


class Conflict(NamedTuple):
    base: str
    ours: str
    theirs: str
    both: str | None = None
    """What keeping both means, where it is not one side after the other."""

    def chosen(self, choice: Choice) -> str:
        if choice == "both":
            return self.both or _gap_before(self.theirs).join(filter(None, (self.ours, self.theirs)))
        if choice == "theirs":
            return self.theirs
        return self.ours

    def marked(self) -> str:
        return "\n".join(filter(None, ("<<<<<<< ours", self.ours, "=======", self.theirs, ">>>>>>> theirs")))


Pieces = list[str | Conflict]


def conflicts_in(pieces: Pieces) -> list[Conflict]:
    return [piece for piece in pieces if isinstance(piece, Conflict)]


def _gap_before(text: str) -> str:
    """An item goes on with a list, and a row with a table. Anything else must stand apart from what is above it."""
    is_row = "|" in text.partition("\n")[0] and not TABLE_DIVIDER.search(text)
    if is_row or LIST_ITEM.match(text):
        return "\n"
    return "\n\n"


def text_of(pieces: Pieces, choice: Choice | None = None) -> str:
    """With no choice, conflicts stand between git's markers."""
    text = ""
    for piece in pieces:
        if isinstance(piece, str):
            text += piece
        elif not choice:
            text += piece.marked()
        elif piece.chosen(choice):
            text += piece.chosen(choice)
        else:  # the chosen side has no such part, so the gap before it goes too
            text = text.rstrip("\n")
    return text


def sides_disagree(base: object, ours: object, theirs: object) -> bool:
    """Whether both sides changed something, each in its own way."""
    return ours != base and theirs != base and ours != theirs


def changed_version(base: _Value, ours: _Value, theirs: _Value) -> _Value:
    """The result where the sides do not disagree."""
    if ours == base:
        return theirs
    return ours


def disputed(part: Versions, both: str | None = None) -> Pieces:
    return [Conflict(*part.texts, both)]


def disputed_single(part: Versions) -> Pieces:
    """For a part that a file has only one of, such as a field or a title: keeping both keeps ours."""
    return disputed(part, both=part.ours)


def merge_part(
    part: Versions, merge_both: Callable[[Versions], Pieces] = disputed, key: Callable[[str], str] = str
) -> Pieces:
    """The one side's change, or what `merge_both` makes of two. A change that leaves the key alone gives way."""
    base, ours, theirs = (text and key(text) for text in part)
    if not sides_disagree(*part):
        text = changed_version(*part)
    elif sides_disagree(base, ours, theirs):
        return merge_both(part)
    elif theirs in (base, ours):
        text = part.ours
    else:
        text = part.theirs
    return [text] if text else []


def joined(results: list[Pieces], gap: Callable[[Pieces, Pieces], str]) -> Pieces:
    pieces: Pieces = []
    previous: Pieces = []
    for result in filter(None, results):
        if previous:
            pieces.append(gap(previous, result))
        pieces += result
        previous = result
    return pieces


def merge_sets(base: Sequence[str], ours: Sequence[str], theirs: Sequence[str]) -> list[str]:
    removed = set(base) - (set(ours) & set(theirs))
    return [item for item in dict.fromkeys([*ours, *theirs]) if item not in removed]
