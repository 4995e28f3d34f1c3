"""A Markdown document as a tree of headings over whole blocks, without what only decorates it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token

from engram.memory.body import scan_fences

_IMPORT_LINE = re.compile(r"(?:[-*] +)?@(\S*/\S+\.\w+|\S+\.(?:mdc?|txt|json|toml|ya?ml))\s*$")
_WRAPPER_TAG = re.compile(r" {0,3}</?(?!t(?:able|head|body|[rdh])\b)([a-z][\w-]*|[A-Z_-]+)(?:\s[^<>]*)?>\s*$")
NEGATION = re.compile(
    r"(?i)(?<![a-z])(?:never|no|not|don['’]?ts?|avoid\w*|forbid\w*|prohibit\w*|banned|disallow\w*|bad|wrong|incorrect"
    r"|anti.?patterns?|deprecated)(?![a-z])|금지|하지 ?(?:말|마|않)|禁止|不要"
)
_IMAGE = r"!\[[^\[\]]*\](?:\([^()]*\)|\[[^\[\]]*\])"
_DECORATION = re.compile(
    rf"(?:\[{_IMAGE}\](?:\([^()]*\)|\[[^\[\]]*\])|{_IMAGE}|\[[^\[\]]*\]\(#[^()]*\)|\d+[.)] |[-*+|•·\s])*+"
)
_KINDS = {"paragraph_open": "prose", "blockquote_open": "prose", "table_open": "table", "hr": "rule"}


class Block(NamedTuple):
    kind: str
    """prose, item (of a bullet list), step (of a numbered one), code or table."""
    text: str
    """As written, with the blank lines that follow it."""


@dataclass
class Heading:
    title: str
    level: int = 0
    blocks: list[Block] = field(default_factory=list)
    children: list["Heading"] = field(default_factory=list)

    def text(self, level: int = 3) -> str:
        """Everything below it. Inner headings start at level 3, since a memory's own sections have level 2."""
        inner = (f"{'#' * min(level, 6)} {child.title}\n\n{child.text(level + 1)}" for child in self.children)
        return "\n\n".join(filter(None, [joined(self.blocks), *map(str.rstrip, inner)]))


def joined(blocks: list[Block]) -> str:
    return "".join(block.text for block in blocks).strip("\n").rstrip()


@cache
def _parser() -> MarkdownIt:
    # As HTML, a wrapper tag would swallow the headings and code blocks that follow it.
    return MarkdownIt("commonmark", {"html": False}).enable("table").disable("inline")


def _content_lines(text: str) -> Iterator[str]:
    """Leaves out comments, wrapper tags, `@file` imports and the block that `engram link` writes."""
    closing, has_block = "", "engram:end -->" in text
    left = text.rfind("-->")  # a comment that is never closed is text
    for line, fence, _ in scan_fences(text):
        is_closed, left = left >= 0, left - len(line)
        if not closing and not fence and is_closed and line.lstrip().startswith("<!--"):
            closing = "engram:end -->" if "engram:start" in line and has_block else "-->"
        if closing:
            _, closed, rest = line.partition(closing)
            closing = "" if closed else closing
            if rest.strip():
                yield rest.lstrip()
        elif not fence and (tag := _WRAPPER_TAG.match(line)):
            if NEGATION.search(tag[1]):  # it reverses what it wraps, so it stays, as a lead-in
                yield from ["\n"] if "</" in line else ["\n", f"{re.sub('[-_]', ' ', tag[1]).capitalize()}:\n", "\n"]
        elif fence or not _IMPORT_LINE.match(line):
            yield line


def _starts(tokens: list[Token]) -> Iterator[tuple[int, str, int]]:
    """The first line, kind and token number of each outermost block. A list is its items."""
    for number, token in enumerate(tokens):
        if token.map and token.type == "list_item_open" and token.level == 1:
            yield token.map[0], "step" if token.markup in ".)" else "item", number
        elif token.map and token.level == 0 and not token.type.endswith("list_open"):
            yield token.map[0], "heading" if token.type == "heading_open" else _KINDS.get(token.type, "code"), number


def plain(markdown: str) -> str:
    """For a title: no emphasis, link targets or anchors."""
    unlinked = re.sub(r"!?\[([^\[\]]*)\]\([^()]*\)", r"\1", markdown[:1000])
    return " ".join(re.sub(r"(?<![/`])\*\*(?![/`*])|(?<=`)\*\*|\*\*(?=`)|\{#[\w-]+\}", "", unlinked).split())


def outline(text: str) -> Heading:
    # markdown-it takes a lone carriage return for a line break, and its line numbers must be ours.
    lines = list(_content_lines(text.replace("\r", "\n")))
    tokens = _parser().parse("".join(lines))
    starts = list(_starts(tokens))
    open_headings = [Heading("")]
    for (start, kind, number), (end, _, _) in zip(starts, [*starts[1:], (len(lines), "", 0)], strict=False):
        written = "".join(lines[start:end])
        if kind == "heading":
            heading = Heading(plain(tokens[number + 1].content), int(tokens[number].tag[1]))
            while open_headings[-1].level >= heading.level:
                open_headings.pop()
            open_headings[-1].children.append(heading)
            open_headings.append(heading)
        elif kind == "code" or (kind != "rule" and not _DECORATION.fullmatch(written)):
            open_headings[-1].blocks.append(Block(kind, written))
    return open_headings[0]
