"""Whether a person has already worked on a file that git left in conflict. Their work must not be overwritten."""

import re

from engram.memory.markdown import find_conflict_marker
from engram.merge.alignment import Versions
from engram.stores.store import Store
from engram.text import normalised


def was_worked_on(store: Store, path: str, working: str, sides: Versions, merged: str | None) -> bool:
    """Git leaves a file with markers, or as the only side or our side has it, and with no line of its own making."""
    lines = _lines(working)
    base, ours, theirs = map(_lines, sides.texts)
    if lines - base - ours - theirs - _lines(merged or ""):
        return True
    left_by_git = _as_git_left_it(store, path)
    if find_conflict_marker(left_by_git):
        return not find_conflict_marker(working) or not _lines(left_by_git) - base <= lines
    if find_conflict_marker(working):
        return False
    if sides.ours is None:
        return lines != theirs
    return lines != ours


def _as_git_left_it(store: Store, path: str) -> str:
    """Empty where git has kept no record: only its `ort` strategy writes AUTO_MERGE."""
    objects = store.objects()
    file = objects.file(store.repo.resolve("AUTO_MERGE"), store.prefix + path)
    if not file:
        return ""
    return objects.text(file.blob, path)


def _lines(text: str) -> set[str]:
    """Apart from git's markers."""
    return {line.strip() for line in normalised(text).split("\n") if not re.match(r"[<=>|]{7}", line)}
