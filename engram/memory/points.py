"""The points that a text makes: its sentences, list items, table rows and code blocks, each under its lead-in."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from engram.memory.markdown import (
    TABLE_DIVIDER,
    Block,
    bare,
    bare_statements,
    blocks_of,
    heading_title,
    is_code,
    scan_fences,
)

_RULED_LINE = re.compile(r"[-|:*_= ]*")
_BETWEEN_PARAGRAPHS = re.compile(r"(?<=\n)(?=[-|:*_= \t]*(?:\n|\Z))|(?<=\n\n)")
_SENTENCE_END = r"(?<=[.!?])\s+(?![a-z\s])|(?<=[。！？])(?![*_\"”」』）]|$)"
# A full stop that ends no sentence: that of an abbreviation, of a list's number or of a German date.
_INNER_STOP = (
    r"\b(?:e\.g|i\.e|vs|cf|[Aa]pprox|ca|[ie][nx]cl|Dr|Mrs?|z\. ?B|d\. ?h|bzw|ggf|inkl|p\. ?e[jx]|т\. ?е|напр|\d)\.\s+"
    r"|\b(?:[Mm]ax|[Mm]in|No|Nr)\.\s+(?=\d)"
    r"|\b\d\d\.\s+(?=(?:Januar|Februar|März|April|Mai|Juni|Juli|August|September|Oktober|November|Dezember)\b)"
)

Placed = tuple[tuple[str, ...], str]
"""What a line stands under, outermost first, and the line."""
_RESPELLINGS = (
    (r"^(?:> ?)+", ""),  # a quotation
    (r"^([ \t]*)[•◦▪●○■・·–—] ?", r"\1- "),
    (r"^[-*+] (.*[:\uff1a])$(?=\n[-*+] )", r"\1"),  # a lead-in that is an item of its own list
    (r"(?:\A|(?<=\n\n))(?![-*+#|<`~\s\d])([^\n.!?。！？:\uff1a]{1,40})$(?=\n\n)", r"\1:"),  # a bare word or two
)


class Point(NamedTuple):
    text: str
    start: int
    lead_ins: tuple[str, ...] = ()
    """The heading, the sentence before its list and the items above it, outermost first."""
    section: int = 0
    """In plain Markdown, the section that `start` counts in. 0 is the content."""

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def full_text(self) -> str:
        return " ".join([*self.lead_ins, self.text])


def comparable(text: str) -> str:
    """Case and indentation can be the whole point, except for the capital that starts a sentence."""
    plain = bare(text).rstrip(".。")
    return plain[:1].lower() + plain[1:]


def split_sentences(statement: str) -> list[str]:
    """Sentences, each with the space that follows it. Code blocks and tables stay whole."""
    if is_code(statement) or statement.startswith("|"):
        return [statement]
    sentences = []
    start = 0
    for gap in re.finditer(f"{_INNER_STOP}|(?P<end>{_SENTENCE_END})", statement):
        if not gap.lastgroup:
            continue
        sentences.append(statement[start : gap.end()])
        start = gap.end()
    if start < len(statement):
        sentences.append(statement[start:])
    return sentences


def sentences_of(text: str) -> list[str]:
    sentences = []
    for statement in bare_statements(text):
        for sentence in split_sentences(statement):
            sentences.append(sentence.strip())
    return sentences


def points_of(text: str, heading: str = "") -> list[Point]:
    """`heading` is one that the whole text stands under."""
    points = []
    lead_ins_under: dict[Block | None, tuple[str, ...]] = {None: (heading,) if heading else ()}
    start = 0
    for block in blocks_of(text):
        lead_ins = lead_ins_under[block.parent]
        if block.kind == "heading":
            lead_ins = (heading_title(block.text),)
        else:
            own = list(_points_in(block, start, lead_ins))
            points += own
            if own and block.kind == "item":
                lead_ins += (bare(block.text),)
            elif own and block.kind in ("label", "paragraph"):
                lead_ins += (own[-1].text,)
        lead_ins_under[block] = lead_ins
        start += len(block.text)
    return points


def _points_in(block: Block, start: int, lead_ins: tuple[str, ...]) -> Iterator[Point]:
    """Short paragraphs share a block, and a ruler stays with the block above it."""
    parts = [block.text] if block.kind == "code" else _BETWEEN_PARAGRAPHS.split(block.text)
    for part in parts:
        words = bare(part)
        position = start + len(part.rstrip()) - len(words)
        for sentence in split_sentences(words):
            if not _RULED_LINE.fullmatch(sentence):
                yield Point(sentence.rstrip(), position, lead_ins)
            position += len(sentence)
        start += len(part)


def would_stand_under_something(text: str, last_line: str) -> bool:
    """Whether a last line, given with the line breaks before it, would come under a heading or a lead-in."""
    return ((), _gist(last_line)) not in placed_lines(text + last_line)


@lru_cache(maxsize=16)  # a merge asks about one text several times
def placed_lines(text: str) -> frozenset[Placed]:
    """Each line with what it stands under. It errs towards seeing a lead-in, which only costs a question."""
    placed: set[Placed] = set()
    for block in blocks_of(_respelled(text)):
        above = tuple(map(_as_lead_in, block.ancestors()))
        placed.update((above, line) for line in _lines_of(block))
    return frozenset(placed)


def _respelled(text: str) -> str:
    """The text in plain Markdown. People have other ways to write a lead-in, a list or a table."""
    lines = []
    has_table = TABLE_DIVIDER.search(text)
    for line, fence, _ in scan_fences(text):
        is_bare_row = has_table and not fence and "|" in line and not line.lstrip().startswith("|")
        lines.append(f"| {line}" if is_bare_row else line)
    text = "".join(lines)
    for pattern, plain in _RESPELLINGS:
        text = re.sub(pattern, plain, text, flags=re.MULTILINE)
    return text


def _lines_of(block: Block) -> list[str]:
    if block.kind == "end":
        return []
    if block.kind in ("code", "table"):
        return [_gist(_own_text(block))]
    return list(filter(None, map(_gist, _own_text(block).split("\n"))))


def _own_text(block: Block) -> str:
    """Without the blank lines and any divider that follow it."""
    return block.text.rstrip("-*_= \n")


def _as_lead_in(block: Block) -> str:
    """Short paragraphs share a block, and a list hangs from the last."""
    last_paragraph = _own_text(block).rpartition("\n\n")[2]
    return _gist(last_paragraph).casefold()


def _gist(text: str) -> str:
    """Apart from its list marker and its layout."""
    return "".join(TABLE_DIVIDER.sub("", bare(text)).split()).rstrip(":")
