"""Diff lines for display, with the words that differ picked out."""

import re
from difflib import SequenceMatcher
from itertools import groupby, pairwise
from typing import NamedTuple

_KINDS = {"+": "added", "-": "removed", " ": "same"}
_MOST_WORDS = 600  # matching them takes quadratic time
Spans = list[tuple[str, bool]]
"""Pieces of a text, and whether each differs."""


class Line(NamedTuple):
    kind: str
    spans: Spans


def compared(old: str, new: str) -> tuple[Spans, Spans]:
    before, after = (re.findall(r"\w+|\W", text) for text in (old, new))
    matcher = SequenceMatcher(str.isspace, before, after, autojunk=False)
    if len(before) + len(after) > _MOST_WORDS or matcher.ratio() < 0.5:
        return [(old, False)], [(new, False)]
    steps = matcher.get_opcodes()
    return (
        [("".join(before[start:end]), step != "equal") for step, start, end, _, _ in steps if start < end],
        [("".join(after[start:end]), step != "equal") for step, _, _, start, end in steps if start < end],
    )


def marked_lines(diff: list[str]) -> list[Line]:
    """A line with no sign, such as a file's name, is a label."""
    lines = [
        Line(_KINDS[text[0]], [(text[1:], False)]) if text[:1] in _KINDS else Line("label", [(text, False)])
        for text in diff
    ]
    runs = [list(run) for _, run in groupby(lines, lambda line: line.kind)]
    for first, second in pairwise(runs):
        if (first[0].kind, second[0].kind) == ("removed", "added"):
            for old, new in zip(first, second, strict=False):
                old.spans[:], new.spans[:] = compared(old.spans[0][0], new.spans[0][0])
    return lines
