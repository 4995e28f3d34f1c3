"""Putting a statement into a text: in place of a point, or apart from all of them."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from engram.memory.markdown import BULLET, DIVIDER, announces, as_block, bare, is_heading, split_statements
from engram.memory.points import Point, would_stand_under_something

_NUMBERED = re.compile(r"\d+[.)] ")
_EMPTY_BULLET = re.compile(r"[ \t]*(?:[-*+]|\d+[.)]) *")


class Swap(NamedTuple):
    old: Point
    new: str
    """Empty to take the point out."""


def swapped(text: str, swaps: Sequence[Swap]) -> str:
    """The swaps must not overlap, and only a lone one may bring several lines or none."""
    if len(swaps) == 1 and not swaps[0].new:
        return _without(text, swaps[0].old)
    if len(swaps) == 1 and "\n" in swaps[0].new:
        return _swapped_for_block(text, swaps[0])
    pieces = []
    position = 0
    for swap in sorted(swaps, key=lambda swap: swap.old.start):
        pieces.append(text[position : swap.old.start])
        pieces.append(_within_a_line(swap.new, text[swap.old.start - 1 : swap.old.start]))
        position = swap.old.end
    return "".join(pieces) + text[position:]


def _without(text: str, point: Point) -> str:
    """A lead-in goes with its last item, or it would lead whatever came next."""
    head = text[: point.start]
    tail = text[point.end :].lstrip(" ")
    earlier_lines, _, line_start = head.rpartition("\n")
    has_sub_items = tail.startswith((f"\n{' ' * len(line_start)}", "\n\t"))
    if not _EMPTY_BULLET.fullmatch(line_start) or tail[:1] not in ("", "\n") or has_sub_items:
        return head + tail
    before_last_line, _, last_line = earlier_lines.rstrip("\n").rpartition("\n")
    if announces(last_line) and last_line in point.lead_ins and not BULLET.match(tail.lstrip()):
        earlier_lines = before_last_line.rstrip("\n")
    return (earlier_lines + tail).lstrip("\n")


def _within_a_line(statement: str, character_before: str) -> str:
    words = bare(statement) or statement
    would_be_structure = words.startswith(("#", "```", "~~~"))
    if would_be_structure and character_before in ("", "\n"):
        return f"- {words}"
    return words


def _swapped_for_block(text: str, swap: Swap) -> str:
    head = text[: swap.old.start]
    tail = text[swap.old.end :]
    earlier_lines, newline, line_start = head.rpartition("\n")
    ends_its_line = tail[:1] in ("", "\n")
    is_whole_item = ends_its_line and _EMPTY_BULLET.fullmatch(line_start)
    is_last = not tail.strip()
    if ends_its_line and not line_start:
        return head + as_block(swap.new) + tail
    if is_whole_item and is_last and not swap.old.lead_ins:
        return with_addition(earlier_lines.rstrip("\n"), swap.new) + tail
    # Indented, the lines stay inside the item, and so under its lead-in and above its own sub-items.
    marker = _EMPTY_BULLET.match(line_start)
    indent = " " * len(marker[0]) if marker else ""
    block = as_block(swap.new).replace("\n", f"\n{indent}")
    if not is_whole_item:
        block = f"\n{indent}{block}"
    if not ends_its_line:
        tail = f"\n{indent}{tail.lstrip(' ')}"
    return earlier_lines + newline + line_start + block + tail


def with_addition(text: str, statement: str) -> str:
    """The statement comes under no heading and no lead-in of the text's, since either could reverse it."""
    if _continues_table(text, statement):
        return f"{text}\n{statement}"
    statements = split_statements(text)
    for position, stored in enumerate(statements):
        if is_heading(stored):
            opening = "".join(statements[:position]).rstrip("\n")
            return _appended(opening, statement) + "\n\n" + "".join(statements[position:])
    return _appended(text, statement)


def _last_line(text: str) -> str:
    return text.rpartition("\n")[2].lstrip()


def _continues_table(text: str, statement: str) -> bool:
    return "\n" not in statement and statement.startswith("|") and _last_line(text).startswith("|")


def _appended(text: str, statement: str) -> str:
    item = as_block(statement)
    if not text:
        return item
    is_next_step = _NUMBERED.match(statement) and _NUMBERED.match(_last_line(text))
    if is_next_step:
        return f"{text}\n{item}"
    if _ends_in_free_list(text) and not would_stand_under_something(text, "\n- Added here."):
        gap = "\n" if item.startswith("- ") else "\n\n"
        return text + gap + item
    block = as_block(statement, bullet=False)
    if BULLET.match(block) or announces(text) or would_stand_under_something(text, "\n\nAdded here."):
        return f"{text}\n\n{DIVIDER}\n\n{block}"
    return f"{text}\n\n{block}"


def _ends_in_free_list(text: str) -> bool:
    """Whether its last statement is an item of a list that has no lead-in."""
    statements = split_statements(text)
    if not BULLET.match(statements[-1]):
        return False
    for statement in reversed(statements):
        if not BULLET.match(statement):
            return statement.strip() == DIVIDER
    return True
