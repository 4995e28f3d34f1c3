"""Cutting an outline at its headings, into pieces that each carry what governs them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from engram.approval.lines import guess_type
from engram.intake.asides import BOILERPLATE, DECORATION, HELD, IMPORT
from engram.intake.outline import Heading, SourceOutline
from engram.memory.markdown import announces

_FILE_NAME = re.compile(r"(?i)\W*(?:agents?|claude|gemini|qwen|copilot-instructions)(?:\.\w+)?\.md\W*(?:v\w* ?[\d.]+)?")
_LIMITS_THE_REST = re.compile(
    r"(?i)\b(?:appl(?:y|ies) only|only appl(?:y|ies)|not apply|(?:is|are) only for|(?:gilt|gelten) (?:nur|nicht)"
    r"|s.applique(?:nt)? (?:qu|uniquement|seulement)|s[oó](?:lo)? (?:se )?aplica|aplica[mn]?(?:-se)? (?:solo|apenas))"
    r"|[仅只]适用|のみ適用|에만 적용"
)
_LONGEST_LEAD_IN = 300
"""In characters."""


class Piece(NamedTuple):
    trail: list[Heading]
    """The headings above it, outermost first."""
    numbers: list[int]
    """Its own lines. There are none when its heading is all that it says."""
    lead_in: list[int]
    """Lines that introduce it, and its siblings too."""


def pieces_of(outline: SourceOutline, longest: int, by_section: bool) -> list[Piece]:
    """Whatever has at most `longest` characters stays whole, unless the file is to be taken `by_section`."""
    root = outline.root
    _prune(outline, root)
    trail = []
    if _has_title(outline, root):
        root = root.children[0]
        trail = [root]
    if by_section and root.level <= 1:
        return list(_sections(outline, root, trail, longest))
    return list(_pieces(outline, root, trail, [], longest, repeats_openings=not by_section))


def _has_title(outline: SourceOutline, root: Heading) -> bool:
    return len(root.children) == 1 and not outline.trimmed(root.body)


def _prune(outline: SourceOutline, parent: Heading) -> None:
    """Drops the headings that head nothing but asides, and those that only give the file's name."""
    kept = []
    for heading in parent.children:
        everything = heading.below()
        _prune(outline, heading)
        is_bare = not heading.children and not outline.trimmed(heading.body)
        reason = ""
        if is_bare:
            reason = _why_bare(outline, heading, everything)
        if reason:
            outline.asides |= dict.fromkeys(heading.own, reason)
            parent.body += heading.body
            continue
        if _FILE_NAME.fullmatch(heading.title):
            outline.asides |= dict.fromkeys(heading.own, BOILERPLATE)
            heading.title = ""
        kept.append(heading)
    parent.children = kept


def _why_bare(outline: SourceOutline, heading: Heading, everything: list[int]) -> str:
    """Empty when the heading was written to stand alone."""
    reasons = {outline.asides.get(number) for number in everything}
    if HELD in reasons:
        return HELD
    if _FILE_NAME.fullmatch(heading.title):
        return BOILERPLATE
    if guess_type(heading.title) == "rule":
        return ""
    for reason in (DECORATION, IMPORT, BOILERPLATE):
        if reason in reasons:
            return reason
    return ""


def _governs_sections(opening: str) -> bool:
    """The opening of a project's main file is mostly about the project, and too costly to repeat in each section."""
    return announces(opening) or bool(_LIMITS_THE_REST.search(opening))


def _sections(outline: SourceOutline, root: Heading, trail: list[Heading], longest: int) -> Iterator[Piece]:
    if not root.children:
        yield from _pieces(outline, root, trail, [], longest)
        return
    opening = outline.trimmed(root.body)
    lead_in = []
    if _can_lead_in(outline, opening) and _governs_sections(outline.text(opening)):
        lead_in = opening
    elif opening:
        yield Piece(trail, opening, [])
    for child in root.children:
        is_a_long_title = child.level == 1 and _size(outline, child.below()) > longest
        if lead_in or (child.title and not is_a_long_title):
            yield from _pieces(outline, child, [*trail, child], lead_in, longest)
        else:  # neither "# CLAUDE.md" nor a whole guide's title is a subject that would hold its sections together
            yield from _sections(outline, child, [*trail, child], longest)


def _pieces(
    outline: SourceOutline,
    heading: Heading,
    trail: list[Heading],
    lead_in: list[int],
    longest: int,
    repeats_openings: bool = False,
) -> Iterator[Piece]:
    numbers = outline.trimmed(heading.below())
    if not heading.children or _size(outline, numbers) <= longest:
        if numbers or heading.title:
            yield Piece(trail, numbers, lead_in)
        return
    opening = outline.trimmed(heading.body)
    if _can_lead_in(outline, opening) and (repeats_openings or _governs_sections(outline.text(opening))):
        lead_in = [*lead_in, *opening]
    elif opening:
        yield Piece(trail, opening, lead_in)
    for child in heading.children:
        yield from _pieces(outline, child, [*trail, child], lead_in, longest, repeats_openings)


def _size(outline: SourceOutline, numbers: list[int]) -> int:
    return sum(len(outline.lines[number].strip()) for number in numbers)


def _can_lead_in(outline: SourceOutline, numbers: list[int]) -> bool:
    """A little prose, which costs less to repeat than to lose."""
    is_prose = not re.search(r"(?m)^\s*(?:[-*+] |\d+[.)] |```|~~~|\|)", outline.text(numbers))
    return bool(numbers) and is_prose and _size(outline, numbers) <= _LONGEST_LEAD_IN
