"""Merging a memory's Markdown: by section, then by lead-in, then by statement."""

import re
from functools import partial
from itertools import pairwise

from engram.memory.markdown import BULLET, DIVIDER, split_sections, split_statements
from engram.memory.wording import content_position
from engram.merge.lead_ins import Clash, Part, align_under_lead_ins, said, with_clashes_disputed
from engram.merge.parts import Conflict, Pieces, Versions, align, conflicts_in, disputed, joined, one_sided, text_of
from engram.merge.statement import keeps_removals, keeps_standing, merge_statement

_Gaps = dict[tuple[str, str], str]
"""The line breaks that some side has between two statements."""
_STEP = re.compile(r"(\d{1,6})(?=[.)] )")
_DEEPEST_SECTION = 6


class BodyMerge:
    def __init__(self, clash: Clash, has_base: bool) -> None:
        self._clash = clash
        self._has_base = has_base

    def body(self, body: Versions) -> Pieces:
        pieces = self._sections(body, level=2)
        is_plain_markdown = not content_position(split_sections(body.ours or ""))
        # There the title leads in, and so may a later `#` heading, across sections.
        if is_plain_markdown and not keeps_standing(body, pieces):
            return disputed(body)
        if not keeps_removals(body, pieces):
            return [Conflict(*body.texts, both=text_of(pieces, "both"))]
        return pieces

    def _sections(self, body: Versions, level: int) -> Pieces:
        heading = partial(_heading, level=level)
        base, ours, theirs = (_section_texts(text, level) for text in body.texts)
        sections = align(base, ours, theirs, heading).parts
        # Text that has no heading would fall under any that came before it.
        sections.sort(key=lambda section: any(map(heading, section.texts)))
        results = [self._section(section, level) for section in sections]
        return joined(results, lambda before, after: "\n\n")

    def _section(self, section: Versions, level: int) -> Pieces:
        settled = one_sided(section)
        if settled is not None:
            return settled
        if not section.ours or not section.theirs:
            return disputed(section)
        if level < _DEEPEST_SECTION:
            return self._sections(section, level + 1)
        return self._in_standing(section)

    def _in_standing(self, section: Versions) -> Pieces:
        pieces = self._statements(section)
        if keeps_standing(section, pieces):
            return pieces
        # What they added may have fallen under a lead-in that we added, and be safe above it.
        theirs_first = self._statements(Versions(section.base, section.theirs, section.ours))
        if not conflicts_in(theirs_first) and keeps_standing(section, theirs_first):
            return theirs_first
        return [Conflict(*section.texts, both=_one_after_the_other(section))]

    def _statements(self, section: Versions) -> Pieces:
        parts, is_arranged_differently = align_under_lead_ins(section)
        results = [self._statement(part) for part in with_clashes_disputed(parts, self._cannot_both_hold)]
        if all(map(_counts_its_steps, section.texts)):
            for steps in _numbered_lists(results):
                _renumber(steps)
        pieces = joined(results, partial(_gap_between, _gaps_in(section)))
        if is_arranged_differently:
            return [Conflict(*section.texts, both=text_of(pieces, "both"))]
        return pieces

    def _statement(self, part: Part) -> Pieces:
        versions = part.versions
        is_unmatched = not self._has_base and not (versions.ours and versions.theirs)
        if part.is_disputed or is_unmatched:
            return disputed(versions)
        settled = one_sided(versions, said)
        if settled is not None:
            return settled
        return merge_statement(versions)

    def _cannot_both_hold(self, ours: str, theirs: str) -> bool:
        if not self._has_base:  # with no common ancestor, no two are known to fit
            return True
        are_titles = ours.startswith("# ") and theirs.startswith("# ")
        return are_titles or self._clash(ours, theirs)


def _one_after_the_other(section: Versions) -> str:
    """Each side whole, under their one heading."""
    _, ours, theirs = section.texts
    heading, _, rest = theirs.partition("\n")
    if heading.startswith("#") and ours.partition("\n")[0] == heading:
        theirs = rest.lstrip("\n")
    return f"{ours}\n\n{DIVIDER}\n\n{theirs}"


def _section_texts(body: str, level: int) -> list[str]:
    texts = []
    for section in split_sections(body, level):
        text = (section.heading + section.text).strip("\n")
        if text:
            texts.append(text)
    return texts


def _heading(section: str, level: int) -> str:
    if not section.startswith("#" * level + " "):
        return ""
    return section.partition("\n")[0].strip().lower()


def _numbered_lists(results: list[Pieces]) -> list[list[Pieces]]:
    lists: list[list[Pieces]] = [[]]
    for result in filter(None, results):
        if _step_number(result):
            lists[-1].append(result)
        else:
            lists.append([])
    return lists


def _step_number(result: Pieces) -> str:
    """The digits that open a step; empty for a conflict or any other statement."""
    text = result[0]
    if isinstance(text, Conflict):
        return ""
    step = _STEP.match(text)
    if not step:
        return ""
    return step[1]


def _counts_its_steps(text: str) -> bool:
    """Numbers that skip or count down say something, such as a year or a status code, and are never changed."""
    for steps in _numbered_lists([[statement] for statement in split_statements(text)]):
        numbers = [int(_step_number(step)) for step in steps]
        if any(following - number not in (0, 1) for number, following in pairwise(numbers)):
            return False
    return True


def _renumber(steps: list[Pieces]) -> None:
    """Where both sides inserted steps, numbers repeat. A list that is numbered `1.` throughout stays so."""
    numbers = [int(_step_number(step)) for step in steps]
    distinct = sorted(set(numbers))
    if len(distinct) < 2 or numbers == distinct:
        return
    for number, step in enumerate(steps, start=numbers[0]):
        step[0] = _STEP.sub(str(number), str(step[0]), count=1)


def _gaps_in(section: Versions) -> _Gaps:
    gaps = {}
    for side in section.texts:
        for statement, following in pairwise(split_statements(side)):
            text = statement.rstrip("\n")
            gaps[text, following.rstrip("\n")] = statement.removeprefix(text)
    return gaps


def _gap_between(gaps: _Gaps, first: Pieces, second: Pieces) -> str:
    before, after = _some_text(first), _some_text(second)
    if (before, after) in gaps:
        return gaps[before, after]
    if BULLET.match(before) and BULLET.match(after):
        return "\n"
    return "\n\n"


def _some_text(pieces: Pieces) -> str:
    return text_of(pieces, "ours") or text_of(pieces, "theirs")
