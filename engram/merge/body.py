"""Merging a memory's Markdown: by section, then by lead-in, then by statement."""

import re
from functools import partial
from itertools import groupby, pairwise
from typing import get_args

from engram.memory.markdown import BULLET, DIVIDER, TABLE_DIVIDER, is_heading, split_sections, split_statements
from engram.memory.points import Placed, placed_lines, split_sentences
from engram.memory.wording import content_position, without_marks
from engram.merge.parts import (
    LIST_ITEM,
    Choice,
    Clash,
    Conflict,
    Part,
    Pieces,
    Versions,
    align,
    align_under_lead_ins,
    changed_version,
    conflicts_in,
    disputed,
    disputed_single,
    joined,
    merge_part,
    merge_sets,
    said,
    sides_disagree,
    text_of,
    with_clashes_disputed,
)

_Gaps = dict[tuple[str, str], str]
"""The line breaks that some side has between two statements."""
_STEP = re.compile(r"(\d{1,6})(?=[.)] )")
_DEEPEST_SECTION = 6
_CODE = re.compile(r"```|~~~|\n {4}")
_BEFORE_ITEM = re.compile(r"\n(?=[ \t]*(?:[-*+]|\d+[.)]) )")


class BodyMerge:
    def __init__(self, clash: Clash, has_base: bool) -> None:
        self._clash = clash
        self._has_base = has_base

    def body(self, body: Versions) -> Pieces:
        pieces = self._sections(body, level=2)
        is_plain_markdown = not content_position(split_sections(body.ours or ""))
        # There the title leads in, and so may a later `#` heading, across sections.
        if is_plain_markdown and not _keeps_standing(body, pieces):
            return disputed(body)
        if not _keeps_removals(body, pieces):
            return disputed(body, both=text_of(pieces, "both"))
        return pieces

    def _sections(self, body: Versions, level: int) -> Pieces:
        heading = partial(_heading, level=level)
        base, ours, theirs = (_section_texts(text, level) for text in body.texts)
        sections = align(base, ours, theirs, heading).parts
        # Text that has no heading would fall under any that came before it.
        sections.sort(key=lambda section: any(map(heading, section.texts)))
        results = [merge_part(section, partial(self._section, level=level)) for section in sections]
        return joined(results, lambda before, after: "\n\n")

    def _section(self, section: Versions, level: int) -> Pieces:
        """One that both sides changed."""
        if not section.ours or not section.theirs:
            return disputed(section)
        if level < _DEEPEST_SECTION:
            return self._sections(section, level + 1)
        pieces = self._statements(section)
        if _keeps_standing(section, pieces):
            return pieces
        # What they added may have fallen under a lead-in that we added, and be safe above it.
        theirs_first = self._statements(Versions(section.base, section.theirs, section.ours))
        if not conflicts_in(theirs_first) and _keeps_standing(section, theirs_first):
            return theirs_first
        return disputed(section, both=_one_after_the_other(section))

    def _statements(self, section: Versions) -> Pieces:
        parts, is_arranged_differently = align_under_lead_ins(section)
        results = [self._statement(part) for part in with_clashes_disputed(parts, self._cannot_both_hold)]
        if all(map(_counts_its_steps, section.texts)):
            for steps in _numbered_lists(results):
                _renumber(steps)
        pieces = joined(results, partial(_gap_between, _gaps_in(section)))
        if is_arranged_differently:
            return disputed(section, both=text_of(pieces, "both"))
        return pieces

    def _statement(self, part: Part) -> Pieces:
        versions = part.versions
        is_unmatched = not self._has_base and not (versions.ours and versions.theirs)
        if part.is_disputed or is_unmatched:
            return disputed(versions)
        return merge_part(versions, _merge_statement, key=said)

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
    texts = [(section.heading + section.text).strip("\n") for section in split_sections(body, level)]
    return list(filter(None, texts))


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
    step = _STEP.match(result[0]) if isinstance(result[0], str) else None
    return step[1] if step else ""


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
    before, after = (text_of(pieces, "ours") or text_of(pieces, "theirs") for pieces in (first, second))
    if (before, after) in gaps:
        return gaps[before, after]
    if BULLET.match(before) and BULLET.match(after):
        return "\n"
    return "\n\n"


def _merge_statement(part: Versions) -> Pieces:
    for merge in (_by_mark, _by_sentence, _merge_rows, _by_line):
        pieces = merge(part)
        if pieces and _keeps_standing(part, pieces):
            return pieces
    if part.ours and is_heading(part.ours):
        return disputed_single(part)
    return disputed(part)


def _by_mark(part: Versions) -> Pieces:
    """The checksums of custom wordings are bookkeeping, which no person could choose between."""
    if any(map(without_marks, part.texts)):
        return []
    base, ours, theirs = map(str.splitlines, part.texts)
    return ["\n".join(merge_sets(base, ours, theirs))]


def _by_sentence(part: Versions) -> Pieces:
    """UPDATE rewords one sentence of a statement, so two such edits to different sentences fit together."""
    base, ours, theirs = map(split_sentences, part.texts)
    if len(base) < 2 or not len(base) == len(ours) == len(theirs):
        return []
    return _merged_in_turn(list(map(Versions, base, ours, theirs)), "")


def _by_line(part: Versions) -> Pieces:
    """For code: as in git, changes fit when an unchanged line stands between them."""
    if not all(part) or len(_rows(part.base or "")) > 1 or not _CODE.search(part.base or ""):
        return []
    base, ours, theirs = (text.split("\n") for text in part.texts)
    lines, orders_differ = align(base, ours, theirs, key=str, place=lambda line, earlier: True)
    if orders_differ or _changes_touch(lines):
        return []
    return _merged_in_turn(lines, "\n")


def _merged_in_turn(parts: list[Versions], gap: str) -> Pieces:
    """Nothing when the sides disagree on any one of them."""
    texts = []
    for part in parts:
        if sides_disagree(*part):
            return []
        text = changed_version(*part)
        if text is not None:
            texts.append(text)
    return [gap.join(texts)]


def _changes_touch(lines: list[Versions]) -> bool:
    """Whether a line that only we changed is next to one that only they did."""
    ours = {at for at, line in enumerate(lines) if line.ours != line.base and line.theirs == line.base}
    theirs = {at for at, line in enumerate(lines) if line.theirs != line.base and line.ours == line.base}
    return any(at - 1 in theirs or at + 1 in theirs for at in ours)


def _rows(statement: str) -> list[str]:
    """A table's first row is all that stands above its body. An item comes with the lines that continue it."""
    if "```" in statement or "~~~" in statement:
        return [statement]
    divider = TABLE_DIVIDER.search(statement)
    if not divider:
        return _BEFORE_ITEM.split(statement)
    body = statement[divider.end() :].split("\n")[1:]
    return [statement[: divider.end()], *body]


def _merge_rows(part: Versions) -> Pieces:
    """Nothing when the statement cannot be merged this way."""
    base, ours, theirs = map(_rows, part.texts)
    if len(ours) < 2 or len(theirs) < 2:
        return []
    rows, orders_differ = align(base if part.base else [], ours, theirs, key=str, place=_is_inside)
    head = merge_part(rows[0], merge_both=lambda row: [])
    if orders_differ or not head or not (rows[0].ours and rows[0].theirs):
        return []
    added = [row for row in rows if row.is_added and not LIST_ITEM.match(row.text)]
    our_subjects = {_first_cell(row.ours) for row in added if row.ours}
    rivals = our_subjects & {_first_cell(row.theirs) for row in added if row.theirs}
    results = [head]
    for is_added, run in groupby(rows[1:], key=lambda row: row.is_added):
        if is_added:
            results.append(_added_rows(list(run), rivals))
        else:
            results += map(merge_part, run)
    pieces = joined(results, lambda before, after: "\n")
    if conflicts_in(pieces):
        return pieces
    return [text_of(pieces)]


def _is_inside(row: str, earlier: str) -> bool:
    depth, earlier_depth = (len(text) - len(text.lstrip()) for text in (row.expandtabs(4), earlier.expandtabs(4)))
    return depth > earlier_depth


def _first_cell(row: str) -> str:
    return row.strip(" |").partition("|")[0].strip().casefold()


def _added_rows(rows: list[Versions], rivals: set[str]) -> Pieces:
    """Rows that both sides added in one place, or about one thing, may be two answers to one question."""
    ours = [row.ours for row in rows if row.ours]
    theirs = [row.theirs for row in rows if row.theirs]
    if (ours and theirs) or rivals.intersection(map(_first_cell, ours + theirs)):
        return [Conflict("", "\n".join(ours), "\n".join(theirs))]
    return ["\n".join(ours + theirs)]


def _keeps_standing(part: Versions, pieces: Pieces) -> bool:
    """Whether every line stands under what its writer saw above it, whatever a person chooses in a conflict."""
    base, ours, theirs = map(placed_lines, part.texts)
    known_places = ours | theirs
    known_lines = _lines(known_places)
    outcomes = {choice: placed_lines(text_of(pieces, choice)) for choice in get_args(Choice)}
    for merged in outcomes.values():
        if _lines(merged - known_places) & known_lines:
            return False
    moves_undone = known_places - base - outcomes["both"]
    return not _lines(moves_undone) & _lines(outcomes["both"])


def _keeps_removals(part: Versions, pieces: Pieces) -> bool:
    """A line that one side removed comes back unasked when the other put it in a new section, as if it were new."""
    base, ours, theirs = map(_lines_in, part.texts)
    removed = base - (ours & theirs)
    undisputed = _lines_in(text_of(pieces, "ours")) & _lines_in(text_of(pieces, "theirs"))
    return not removed & undisputed


def _lines_in(text: str) -> set[str]:
    return _lines(placed_lines(text))


def _lines(placed: frozenset[Placed]) -> set[str]:
    return {line for _, line in placed}
