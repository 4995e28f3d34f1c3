"""Merging a table by row and a nested list by item. A row belongs to its header, and an item to those above it."""

import re
from itertools import groupby

from engram.memory.markdown import TABLE_DIVIDER
from engram.merge.alignment import Versions, align
from engram.merge.parts import (
    LIST_ITEM,
    Choice,
    Conflict,
    Pieces,
    conflicts_in,
    disputed,
    joined,
    one_sided,
    text_of,
)

_BEFORE_ITEM = re.compile(r"\n(?=[ \t]*(?:[-*+]|\d+[.)]) )")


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
