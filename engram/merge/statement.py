"""Merging one statement or table, and the checks that no line has changed its sense by that."""

import re
from itertools import groupby, pairwise
from typing import get_args

from engram.memory.markdown import TABLE_DIVIDER, is_heading
from engram.memory.points import Placed, placed_lines, split_sentences
from engram.memory.wording import without_marks
from engram.merge.parts import (
    LIST_ITEM,
    Choice,
    Conflict,
    Pieces,
    Versions,
    align,
    changed_version,
    conflicts_in,
    disputed,
    disputed_single,
    joined,
    merge_sets,
    one_sided,
    sides_disagree,
    text_of,
)

_CODE = re.compile(r"```|~~~|\n {4}")

_BEFORE_ITEM = re.compile(r"\n(?=[ \t]*(?:[-*+]|\d+[.)]) )")


def merge_statement(part: Versions) -> Pieces:
    for merge in (_by_mark, _by_sentence, merge_rows, _by_line):
        pieces = merge(part)
        if pieces and keeps_standing(part, pieces):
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
    if not all(part) or has_rows(part.base or "") or not _CODE.search(part.base or ""):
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
    for line, following in pairwise(lines):
        if {_only_changer(line), _only_changer(following)} == {"ours", "theirs"}:
            return True
    return False


def _only_changer(line: Versions) -> str | None:
    if line.ours != line.base and line.theirs == line.base:
        return "ours"
    if line.theirs != line.base and line.ours == line.base:
        return "theirs"
    return None


def has_rows(statement: str) -> bool:
    return len(_rows(statement)) > 1


def _rows(statement: str) -> list[str]:
    """A table's first row is all that stands above its body. An item comes with the lines that continue it."""
    if "```" in statement or "~~~" in statement:
        return [statement]
    divider = TABLE_DIVIDER.search(statement)
    if not divider:
        return _BEFORE_ITEM.split(statement)
    body = statement[divider.end() :].split("\n")[1:]
    return [statement[: divider.end()], *body]


def merge_rows(part: Versions) -> Pieces:
    """Nothing when the statement cannot be merged this way."""
    if not part.ours or not part.theirs or not (has_rows(part.ours) and has_rows(part.theirs)):
        return []
    base = _rows(part.base) if part.base else []
    rows, orders_differ = align(base, _rows(part.ours), _rows(part.theirs), key=str, place=_is_inside)
    head = one_sided(rows[0])
    if orders_differ or not head or not (rows[0].ours and rows[0].theirs):
        return []
    rivals = _first_cells_added(rows, "ours") & _first_cells_added(rows, "theirs")
    results = [head]
    for is_added, run in groupby(rows[1:], key=_is_added):
        if is_added:
            results.append(_added_rows(list(run), rivals))
        else:
            results += map(_kept_row, run)
    pieces = joined(results, lambda before, after: "\n")
    if conflicts_in(pieces):
        return pieces
    return [text_of(pieces)]


def _depth(row: str) -> int:
    spaced = row.expandtabs(4)
    return len(spaced) - len(spaced.lstrip())


def _is_inside(row: str, earlier: str) -> bool:
    return _depth(row) > _depth(earlier)


def _is_added(row: Versions) -> bool:
    """By one side alone."""
    return row.base is None and row.ours != row.theirs


def _first_cell(row: str) -> str:
    return row.strip(" |").partition("|")[0].strip().casefold()


def _first_cells_added(rows: list[Versions], side: Choice) -> set[str]:
    added = [getattr(row, side) for row in rows if _is_added(row)]
    return {_first_cell(row) for row in added if row and not LIST_ITEM.match(row)}


def _added_rows(rows: list[Versions], rivals: set[str]) -> Pieces:
    """Rows that both sides added in one place, or about one thing, may be two answers to one question."""
    ours = [row.ours for row in rows if row.ours]
    theirs = [row.theirs for row in rows if row.theirs]
    if (ours and theirs) or rivals.intersection(map(_first_cell, ours + theirs)):
        return [Conflict("", "\n".join(ours), "\n".join(theirs))]
    return ["\n".join(ours + theirs)]


def _kept_row(row: Versions) -> Pieces:
    settled = one_sided(row)
    if settled is None:
        return disputed(row)
    return settled


def keeps_standing(part: Versions, pieces: Pieces) -> bool:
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


def keeps_removals(part: Versions, pieces: Pieces) -> bool:
    """A line that one side removed comes back unasked when the other put it in a new section, as if it were new."""
    base, ours, theirs = map(_lines_in, part.texts)
    removed = base - (ours & theirs)
    undisputed = _lines_in(text_of(pieces, "ours")) & _lines_in(text_of(pieces, "theirs"))
    return not removed & undisputed


def _lines_in(text: str) -> set[str]:
    return _lines(placed_lines(text))


def _lines(placed: frozenset[Placed]) -> set[str]:
    return {line for _, line in placed}
