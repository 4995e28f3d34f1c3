"""Aligning the parts of three versions, and the outcome of merging one: text, or a conflict.

A point belongs to its lead-in: "Drop tables." means one thing under "Do:" and another under "Don't:". A lead-in is
known by its place and not by its words, so this holds in any language.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from difflib import SequenceMatcher
from functools import partial
from itertools import product, zip_longest
from typing import Literal, NamedTuple, TypeVar

from engram.memory.markdown import BULLET, TABLE_DIVIDER, bare, is_heading, split_statements

Name = Hashable
"""The position of a part in the base or, for an added part, its key and its place."""
Place = Callable[[str, str], bool]
"""Whether a part belongs under an earlier one. The same text added in two places is two parts."""
Clash = Callable[[str, str], bool]
"""Whether two statements, one added by each side, cannot both hold."""
Choice = Literal["ours", "theirs", "both"]
_Value = TypeVar("_Value")

_MOST_PAIRS = 2500
_TABLE_OR_CODE = ("|", "```", "~~~")
_ANNOUNCEMENT = re.compile(r"(?:.*[:\uff1a][*_\s]*|\*\*[^*]+\*\*\s*)", re.DOTALL)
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

    @property
    def text(self) -> str:
        """Ours, or else theirs."""
        return self.ours or self.theirs or ""

    @property
    def is_added(self) -> bool:
        """By one side alone."""
        return self.base is None and (self.ours is None) != (self.theirs is None)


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
    return theirs if ours == base else ours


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


class Part(NamedTuple):
    """A statement, or a lead-in together with its points."""

    versions: Versions
    lead_in: str | None = None
    """What a point stands under; None for anything that is not a point."""
    is_disputed: bool = False


class _Group(NamedTuple):
    lead_in: str
    """Empty for points that open a text."""
    points: list[str]


def said(statement: str) -> str:
    """A statement apart from its list marker."""
    return bare(statement) or statement


def align_under_lead_ins(section: Versions) -> tuple[list[Part], bool]:
    """The parts in merged order, and whether the sides reordered or moved the same ones differently."""
    base, ours, theirs = map(_group_texts, section.texts)
    groups, is_arranged_differently = align(base, ours, theirs, _lead_in_key, place=lambda group, earlier: True)
    titles = {side[0] for side in (ours, theirs) if side and side[0].startswith("# ")}
    groups.sort(key=partial(_rank, titles))
    parts = []
    moved = _moved_and_changed(base, ours, theirs)
    for group in groups:
        if _is_disputed(group):
            parts.append(Part(group, is_disputed=True))
            moved -= set(map(said, _split(group.base).points))
        elif group.ours and group.theirs:
            lead_ins = Versions(*(_split(text).lead_in or None for text in group))
            base_points, our_points, their_points = (_split(text).points for text in group)
            points = align(base_points, our_points, their_points, said, _depends_on)
            parts.append(Part(lead_ins))
            parts += [Part(point, lead_ins.ours or "") for point in points.parts]
            is_arranged_differently |= points.orders_differ
        else:
            parts.append(Part(group))
    return parts, is_arranged_differently or bool(moved) or _doubles_a_point(parts, base, ours, theirs)


def _group_texts(text: str) -> list[str]:
    """Each lead-in with its points. A paragraph that has none is a group by itself, and so is the title."""
    statements = split_statements(text)
    groups: list[list[str]] = []
    for statement, following in zip_longest(statements, statements[1:], fillvalue=""):
        follows_title = len(groups) == 1 and groups[0][0].startswith("# ")
        if not groups or follows_title or not _continues(groups[-1], statement, following):
            groups.append([])
        groups[-1].append(statement)
    return ["".join(group).rstrip("\n") for group in groups]


def _continues(group: list[str], statement: str, following: str) -> bool:
    if _is_point(statement):
        return True
    leads_in_itself = is_heading(statement) or _ANNOUNCEMENT.fullmatch(statement) or _is_point(following)
    if leads_in_itself or _is_point(group[-1]):
        return False
    return bool(_ANNOUNCEMENT.fullmatch(group[0]))  # paragraphs under a line such as "Never:"


def _is_point(statement: str) -> bool:
    return bool(BULLET.match(statement)) or statement.startswith(_TABLE_OR_CODE)


def _split(group: str | None) -> _Group:
    statements = [statement.rstrip("\n") for statement in split_statements(group or "")]
    if not statements or _is_point(statements[0]):
        return _Group("", statements)
    return _Group(statements[0], statements[1:])


def _lead_in_key(group: str | None) -> str:
    return " ".join(_split(group).lead_in.casefold().split())


def _rank(titles: set[str], group: Versions) -> int:
    """Points that have no lead-in stay right below the title, or they would gain one."""
    texts = [text for text in (group.ours, group.theirs) if text]
    if titles.intersection(texts):
        return 0
    if any(not _split(text).lead_in for text in texts):
        return 1
    return 2


def _is_disputed(group: Versions) -> bool:
    """Whether merging would leave a point under a lead-in that its writer never saw above it."""
    if not sides_disagree(*group):
        return False
    base, ours, theirs = (_split(text).points for text in group)
    if not (ours or theirs):
        return bool(base) and not (group.ours and group.theirs)
    if not group.ours or not group.theirs:
        return True
    old_key, our_key, their_key = map(_lead_in_key, group)
    if our_key == their_key:
        return False
    if sides_disagree(old_key, our_key, their_key):
        return True
    points_under_old_lead_in = ours if our_key == old_key else theirs
    return not set(map(said, points_under_old_lead_in)) <= set(map(said, base))


def _depends_on(statement: str, earlier: str) -> bool:
    """A bullet means the same anywhere in its list. A step, a paragraph or a code block depends on what precedes it."""
    return not (statement.startswith(("- ", "* ", "+ ")) and BULLET.match(earlier))


def _moved_and_changed(base: list[str], ours: list[str], theirs: list[str]) -> set[str]:
    """Points that one side put under another lead-in, while the other side moved, reworded or removed them."""
    old_places, our_places, their_places = map(_places, (base, ours, theirs))
    contested = set()
    for point, old in old_places.items():
        new = our_places[point] | their_places[point]
        if not new <= old and sides_disagree(old, our_places[point], their_places[point]):
            contested.add(point)
    return contested


def _doubles_a_point(parts: list[Part], base: list[str], ours: list[str], theirs: list[str]) -> bool:
    """Where lead-ins share their words, two moves of one point can each pass for no move at all."""
    settled = [part.versions for part in parts if not part.is_disputed and not sides_disagree(*part.versions)]
    merged = _point_counts([changed_version(*versions) or "" for versions in settled])
    surplus = merged - (_point_counts(ours) | _point_counts(theirs))
    return bool(surplus & _point_counts(base))


def _point_counts(groups: list[str]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for group in groups:
        counts.update(map(said, _split(group).points))
    return counts


def _places(groups: list[str]) -> defaultdict[str, set[tuple[str, int]]]:
    """The lead-ins that each point stands under. Two with the same words are told apart by their order."""
    places = defaultdict(set)
    seen: Counter[str] = Counter()
    for group in groups:
        lead_in = _lead_in_key(group)
        seen[lead_in] += 1
        for point in _split(group).points:
            places[said(point)].add((lead_in, seen[lead_in]))
    return places


def with_clashes_disputed(parts: list[Part], clash: Clash) -> list[Part]:
    """Two under one lead-in become one part. Any other two are disputed each in its own place."""
    result = dict(enumerate(parts))
    ours = [at for at, part in result.items() if part.versions.is_added and part.versions.ours]
    theirs = [at for at, part in result.items() if part.versions.is_added and part.versions.theirs]
    for our_at in ours:
        for their_at in theirs:
            one, other = parts[our_at], parts[their_at]
            our_text, their_text = one.versions.text, other.versions.text
            are_siblings = one.lead_in == other.lead_in
            is_clash = clash(our_text, their_text) if are_siblings else clash(_in_full(one), _in_full(other))
            if not is_clash:
                continue
            # A bullet that was kept right below a paragraph would take it for its lead-in.
            if are_siblings and _has_marker(our_text) == _has_marker(their_text):
                result[our_at] = one._replace(versions=Versions(None, our_text, their_text))
                del result[their_at]
                theirs.remove(their_at)
                break
            result[our_at] = one._replace(is_disputed=True)
            result[their_at] = other._replace(is_disputed=True)
    return list(result.values())


def _has_marker(statement: str) -> bool:
    return said(statement) != statement.strip()


def _in_full(part: Part) -> str:
    """A point as it reads after its lead-in."""
    if not part.lead_in or part.lead_in.startswith("#"):
        return part.versions.text
    return f"{part.lead_in} {said(part.versions.text)}"
