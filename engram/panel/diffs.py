"""Diff lines for display, with the words that differ picked out."""

import re
from difflib import SequenceMatcher
from itertools import groupby, pairwise
from typing import NamedTuple

_KINDS = {"+": "added", "-": "removed", " ": "same"}
_MOST_WORDS = 600  # matching them takes quadratic time
Spans = list[tuple[str, bool]]
"""Pieces of a text, and whether each differs."""


class MarkedLine(NamedTuple):
    kind: str
    spans: Spans

    @property
    def text(self) -> str:
        return "".join(piece for piece, _ in self.spans)


def _words(text: str) -> list[str]:
    return re.findall(r"\w+|\W", text)


def compared(old: str, new: str) -> tuple[Spans, Spans]:
    """Texts that are long, or mostly different, have nothing picked out."""
    before = _words(old)
    after = _words(new)
    matcher = SequenceMatcher(str.isspace, before, after, autojunk=False)
    if len(before) + len(after) > _MOST_WORDS or matcher.ratio() < 0.5:
        return [(old, False)], [(new, False)]

    old_spans: Spans = []
    new_spans: Spans = []
    for step, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        differs = step != "equal"
        if old_start < old_end:
            old_spans.append(("".join(before[old_start:old_end]), differs))
        if new_start < new_end:
            new_spans.append(("".join(after[new_start:new_end]), differs))
    return old_spans, new_spans


def _unmarked_line(text: str) -> MarkedLine:
    """A line with no sign, such as a file's name, is a label."""
    sign = text[:1]
    if sign not in _KINDS:
        return MarkedLine("label", [(text, False)])
    return MarkedLine(_KINDS[sign], [(text[1:], False)])


def _mark_pair(removed: MarkedLine, added: MarkedLine) -> None:
    old_spans, new_spans = compared(removed.text, added.text)
    removed.spans[:] = old_spans
    added.spans[:] = new_spans


def marked_lines(diff: list[str]) -> list[MarkedLine]:
    """Where added lines follow removed ones, they are compared in pairs."""
    lines = [_unmarked_line(text) for text in diff]
    runs = [list(run) for _, run in groupby(lines, lambda line: line.kind)]
    for first, second in pairwise(runs):
        if first[0].kind == "removed" and second[0].kind == "added":
            for removed, added in zip(first, second, strict=False):
                _mark_pair(removed, added)
    return lines
