"""A Markdown document as a tree of headings over its numbered lines. No heading inside code or a tag is a branch."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

from engram.intake.asides import fenced_lines, kinds_of
from engram.memory.markdown import heading_title, scan_fences

_OPENING_TAG = re.compile(r"\s*<([A-Za-z][\w:.-]*)(?=[\s>]|$)")
_CLOSING_TAG = re.compile(r"</([A-Za-z][\w:.-]*)[^<>]*>")
_LONGEST_SEALED = 12_000
"""In characters. A longer tag is cut at its headings, and each piece is wrapped in it."""
_INNER_LEVEL = 3
"""A memory's own sections have level 2."""


class Title(NamedTuple):
    level: int
    text: str


@dataclass
class Heading:
    title: str
    level: int = 0
    own: list[int] = field(default_factory=list)
    """The heading's line, and its underline."""
    body: list[int] = field(default_factory=list)
    children: list["Heading"] = field(default_factory=list)

    def below(self) -> list[int]:
        numbers = list(self.body)
        for child in self.children:
            numbers += child.own + child.below()
        return numbers


class SourceOutline:
    def __init__(self, lines: list[str], asides: dict[int, str]) -> None:
        self.lines = lines
        self.asides = asides
        self._kinds = kinds_of(lines, asides)
        self._fenced, self.open_fence = fenced_lines(lines, asides)
        self._titles: dict[int, Title] = {}
        for number, line in enumerate(self._kinds):
            if line.kind == "heading":
                self._titles[number] = Title(line.depth, heading_title(line.text))
        self._underlines = {number for number, line in enumerate(self._kinds) if line.kind == "underline"}
        self._sealed: set[int] = set()
        self._wrappers: list[tuple[int, int]] = []
        self._read_tags()
        self._wrapper_lines = {number for wrapper in self._wrappers for number in wrapper}
        self.root = self._tree()

    def _read_tags(self) -> None:
        offsets = [0, *accumulate(map(len, self.lines))]
        for start, end in self._tag_spans():
            if offsets[end] - offsets[start] <= _LONGEST_SEALED:
                self._sealed.update(range(start, end + 1))
            else:
                self._wrappers.append((start, end))
        self._wrappers.sort()

    def _tag_spans(self) -> list[tuple[int, int]]:
        spans = []
        open_tags: defaultdict[str, list[int]] = defaultdict(list)
        for number, line in enumerate(self.lines):
            if "<" not in line or number in self.asides or number in self._fenced:
                continue
            opening = _OPENING_TAG.match(line)
            if opening and not line.rstrip().endswith("/>"):
                open_tags[opening[1].lower()].append(number)
            for name in _CLOSING_TAG.findall(line):
                if open_tags[name.lower()]:
                    spans.append((open_tags[name.lower()].pop(), number))
        return spans

    def _tree(self) -> Heading:
        path = [Heading("")]
        for number in range(len(self.lines)):
            if number in self._sealed or (number not in self._titles and number not in self._underlines):
                path[-1].body.append(number)
            elif number in self._underlines:
                path[-1].own.append(number)
            else:
                level, title = self._titles[number]
                while path[-1].level >= level:
                    path.pop()
                heading = Heading(title, level, [number])
                path[-1].children.append(heading)
                path.append(heading)
        return path[0]

    def says_something(self, number: int) -> bool:
        if number in self.asides or number in self._wrapper_lines:
            return False
        line = self.lines[number]
        return bool(line.strip()) and (self._kinds[number].kind != "ruler" or "=" in line)

    def trimmed(self, numbers: Iterable[int]) -> list[int]:
        """From the first line that says something to the last."""
        kept = [number for number in numbers if number not in self.asides]
        saying = [position for position, number in enumerate(kept) if self.says_something(number)]
        if not saying:
            return []
        return kept[saying[0] : saying[-1] + 1]

    def wrapped(self, numbers: list[int]) -> list[int]:
        """With the opening and closing lines of each long tag that holds any of them."""
        whole = set(numbers)
        for start, end in self._wrappers:
            if any(start <= number <= end for number in numbers):
                whole |= {start, end}
        return sorted(whole)

    def text(self, numbers: list[int]) -> str:
        """The lines as written, but for the level of headings and runs of blank lines."""
        levels = [self._titles[number].level for number in numbers if number in self._titles]
        shift = _INNER_LEVEL - min(levels, default=0)
        written: list[str] = []
        for number in numbers:
            line = self.lines[number]
            if number in self._titles:
                level, title = self._titles[number]
                written.append(f"{'#' * min(level + shift, 6)} {title}")
            elif number in self._fenced or (line.strip() and number not in self._underlines):
                written.append(line)
            elif written and written[-1]:
                written.append("")
        return _with_fence_closed("\n".join(written).rstrip())


def _with_fence_closed(text: str) -> str:
    fences = [after for _, _, after in scan_fences(text)]
    if fences and fences[-1]:
        return f"{text}\n{fences[-1]}"
    return text


def plain(markdown: str) -> str:
    """For a title: no emphasis, link targets or anchors."""
    unlinked = re.sub(r"!?\[([^\[\]]*)\]\([^()]*\)", r"\1", markdown[:1000])
    return " ".join(re.sub(r"(?<![/`])\*\*(?![/`*])|(?<=`)\*\*|\*\*(?=`)|\{#[\w-]+\}", "", unlinked).split())
