"""A point belongs to its lead-in: "Drop tables." means one thing under "Do:" and another under "Don't:".

A lead-in is known by its place and not by its words, so this holds in any language.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial
from itertools import zip_longest
from typing import NamedTuple

from engram.memory.markdown import BULLET, bare, is_heading, split_statements
from engram.merge.parts import Alignment, Versions, align, changed_version, sides_disagree

_TABLE_OR_CODE = ("|", "```", "~~~")
_ANNOUNCEMENT = re.compile(r"(?:.*[:\uff1a][*_\s]*|\*\*[^*]+\*\*\s*)", re.DOTALL)

Clash = Callable[[str, str], bool]
"""Whether two statements, one added by each side, cannot both hold."""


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
    groups.sort(key=partial(_rank, _titles(ours, theirs)))
    parts = []
    moved = _moved_and_changed(base, ours, theirs)
    for group in groups:
        if _is_disputed(group):
            parts.append(Part(group, is_disputed=True))
            moved -= set(map(said, _split(group.base).points))
        elif group.ours and group.theirs:
            lead_ins = Versions(*(_split(text).lead_in or None for text in group))
            points = _aligned_points(group)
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
        if not groups or _is_title(groups) or not _continues(groups[-1], statement, following):
            groups.append([])
        groups[-1].append(statement)
    return ["".join(group).rstrip("\n") for group in groups]


def _is_title(groups: list[list[str]]) -> bool:
    return len(groups) == 1 and groups[0][0].startswith("# ")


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


def _titles(*sides: list[str]) -> set[str]:
    return {groups[0] for groups in sides if groups and groups[0].startswith("# ")}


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


def _aligned_points(group: Versions) -> Alignment:
    base, ours, theirs = (_split(text).points for text in group)
    return align(base, ours, theirs, said, _depends_on)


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
    ours = [at for at, part in result.items() if _is_added(part) and part.versions.ours]
    theirs = [at for at, part in result.items() if _is_added(part) and part.versions.theirs]
    for our_at in ours:
        for their_at in theirs:
            one, other = parts[our_at], parts[their_at]
            if not _cannot_both_hold(one, other, clash):
                continue
            if one.lead_in == other.lead_in and _are_alike_in_shape(one, other):
                result[our_at] = one._replace(versions=Versions(None, _text(one), _text(other)))
                del result[their_at]
                theirs.remove(their_at)
                break
            result[our_at] = one._replace(is_disputed=True)
            result[their_at] = other._replace(is_disputed=True)
    return list(result.values())


def _is_added(part: Part) -> bool:
    base, ours, theirs = part.versions
    return base is None and (ours is None) != (theirs is None)


def _text(part: Part) -> str:
    return part.versions.ours or part.versions.theirs or ""


def _are_alike_in_shape(one: Part, other: Part) -> bool:
    """A bullet that was kept right below a paragraph would take it for its lead-in."""
    return _is_list_item(one) == _is_list_item(other)


def _is_list_item(part: Part) -> bool:
    return said(_text(part)) != _text(part).strip()


def _cannot_both_hold(one: Part, other: Part, clash: Clash) -> bool:
    if one.lead_in == other.lead_in:
        return clash(_text(one), _text(other))
    return clash(_in_full(one), _in_full(other))


def _in_full(part: Part) -> str:
    """A point as it reads after its lead-in."""
    if not part.lead_in or part.lead_in.startswith("#"):
        return _text(part)
    return f"{part.lead_in} {said(_text(part))}"
