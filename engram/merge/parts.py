"""The outcome of merging one part of a memory: text, or a conflict."""

import re
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, TypeVar

from engram.memory.markdown import TABLE_DIVIDER
from engram.merge.alignment import Versions

Choice = Literal["ours", "theirs", "both"]
_Value = TypeVar("_Value")
LIST_ITEM = re.compile(r"[ \t]*(?:[-*+]|\d+[.)])(?: |$)")


class Conflict(NamedTuple):
    base: str
    ours: str
    theirs: str
    both: str | None = None
    """What keeping both means, where it is not one side after the other."""

    def chosen(self, choice: Choice) -> str:
        if choice == "both":
            return self.both or _gap_before(self.theirs).join(filter(None, (self.ours, self.theirs)))
        if choice == "theirs":
            return self.theirs
        return self.ours

    def marked(self) -> str:
        return "\n".join(filter(None, ("<<<<<<< ours", self.ours, "=======", self.theirs, ">>>>>>> theirs")))


Pieces = list[str | Conflict]


def conflicts_in(pieces: Pieces) -> list[Conflict]:
    return [piece for piece in pieces if isinstance(piece, Conflict)]


def _gap_before(text: str) -> str:
    """An item goes on with a list, and a row with a table. Anything else must stand apart from what is above it."""
    is_row = "|" in text.partition("\n")[0] and not TABLE_DIVIDER.search(text)
    if is_row or LIST_ITEM.match(text):
        return "\n"
    return "\n\n"


def text_of(pieces: Pieces, choice: Choice | None = None) -> str:
    """With no choice, conflicts stand between git's markers."""
    text = ""
    for piece in pieces:
        if isinstance(piece, str):
            text += piece
        elif not choice:
            text += piece.marked()
        elif piece.chosen(choice):
            text += piece.chosen(choice)
        else:  # the chosen side has no such part, so the gap before it goes too
            text = text.rstrip("\n")
    return text


def sides_disagree(base: object, ours: object, theirs: object) -> bool:
    """Whether both sides changed something, each in its own way."""
    return ours != base and theirs != base and ours != theirs


def changed_version(base: _Value, ours: _Value, theirs: _Value) -> _Value:
    """The result where the sides do not disagree."""
    if ours == base:
        return theirs
    return ours


def one_sided(part: Versions, key: Callable[[str], str] = str) -> Pieces | None:
    """The result when at most one side really changed a part. A change that leaves its key alone gives way."""
    base, ours, theirs = (text and key(text) for text in part)
    if not sides_disagree(*part):
        text = changed_version(*part)
    elif sides_disagree(base, ours, theirs):
        return None
    elif theirs in (base, ours):
        text = part.ours
    else:
        text = part.theirs
    if not text:
        return []
    return [text]


def disputed(part: Versions) -> Pieces:
    return [Conflict(*part.texts)]


def disputed_single(part: Versions) -> Pieces:
    """For a part that a file has only one of, such as a field or a title: keeping both keeps ours."""
    return [Conflict(*part.texts, both=part.ours)]


def joined(results: list[Pieces], gap: Callable[[Pieces, Pieces], str]) -> Pieces:
    pieces: Pieces = []
    previous: Pieces = []
    for result in filter(None, results):
        if previous:
            pieces.append(gap(previous, result))
        pieces += result
        previous = result
    return pieces


def merge_sets(base: Sequence[str], ours: Sequence[str], theirs: Sequence[str]) -> list[str]:
    removed = set(base) - (set(ours) & set(theirs))
    return [item for item in dict.fromkeys([*ours, *theirs]) if item not in removed]
