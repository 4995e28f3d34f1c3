"""The last checks of a merge, made on its result."""

from typing import get_args

from engram.memory.points import Placed, placed_lines
from engram.merge.alignment import Versions
from engram.merge.parts import Choice, Pieces, text_of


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
