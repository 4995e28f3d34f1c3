"""Merging one statement that both sides changed: by sentence, or by line."""

import re
from itertools import pairwise

from engram.memory.markdown import is_heading
from engram.memory.points import split_sentences
from engram.memory.stand_ins import without_marks
from engram.merge.alignment import Versions, align
from engram.merge.parts import Pieces, changed_version, disputed, disputed_single, merge_sets, sides_disagree
from engram.merge.rows import has_rows, merge_rows
from engram.merge.standing import keeps_standing

_CODE = re.compile(r"```|~~~|\n {4}")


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
