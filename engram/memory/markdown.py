"""Markdown, read once: what each line is, the sections and statements of a text, and its tree. No character is lost."""

import re
import sys
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

_FENCE_OPENING = r"\s*(?:(?:[-*+]|\d+[.)]) +)?(`{3,}(?=[^`]*$)|~{3,})"
BULLET = re.compile(r"(?:[-*+]|\d+[.)])(?: +|$)")
_HEADING = re.compile(r"(#{1,6})[ \t]+\S")
_TAG = re.compile(r"<(/?[A-Za-z][\w-]*)(?:\s[^<>]*)?(?<!/)>")
DIVIDER = "---"
TABLE_DIVIDER = re.compile(r"^(?=.*\|)(?=.*-)[ \t|:-]+$", re.MULTILINE)
_LONGEST_LABEL = 100
_JOINED_PARAGRAPHS = 500
_DEEPEST = 40


class Line(NamedTuple):
    kind: Literal["blank", "ruler", "heading", "underline", "fence", "code", "tag", "row", "item", "prose"]
    """A fence opens a code block, and all that follows it there is code."""
    text: str
    """With its ending."""
    depth: int = 0
    """A heading's level, or the indentation of anything else."""


class Section(NamedTuple):
    heading: str
    """The whole heading line; empty for what comes before the first one."""
    text: str

    @property
    def name(self) -> str:
        return self.heading.strip("# \t\n").lower()


def lines_of(text: str) -> list[str]:
    """Lines with their endings. `splitlines` would also break at characters that Markdown does not."""
    *whole, last = text.split("\n")
    lines = [f"{line}\n" for line in whole]
    if last:
        lines.append(last)
    return lines


def without_blank_opening(text: str) -> str:
    """From its first line that holds more than spaces."""
    first_letter = len(text) - len(text.lstrip(" \t\n"))
    return text[text.rfind("\n", 0, first_letter) + 1 :]


def is_code(text: str) -> bool:
    return "```" in text or "~~~" in text


def word_set(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))


def _closes(fence: str, line: str) -> bool:
    marks = line.strip()
    return marks.startswith(fence) and not marks.strip(fence[0])


def scan_fences(text: str, fence: str = "") -> Iterator[tuple[str, str, str]]:
    """Each line, with the code fence that is open before it and after it."""
    for line in lines_of(text):
        before = fence
        if fence:
            if _closes(fence, line):
                fence = ""
        elif "```" in line or "~~~" in line:  # far cheaper than the pattern, and this runs for every line
            opening = re.match(_FENCE_OPENING, line)
            if opening:
                fence = opening[1]
        yield line, before, fence


def split_sections(text: str, level: int = 2) -> list[Section]:
    return list(_sections(text, level))


@lru_cache(maxsize=64)  # serving a long memory asks again for each of its passages
def _sections(text: str, level: int) -> list[Section]:
    marker = "#" * level + " "
    sections = []
    heading = ""
    lines: list[str] = []
    for line, fence, _ in scan_fences(text):
        if not fence and line.startswith(marker):
            sections.append(Section(heading, "".join(lines)))
            heading = line
            lines = []
        else:
            lines.append(line)
    sections.append(Section(heading, "".join(lines)))
    return sections


def join_sections(sections: list[Section]) -> str:
    return "".join(section.heading + section.text for section in sections)


def section_text(sections: list[Section], name: str) -> str | None:
    for section in sections:
        if section.name == name:
            return section.text
    return None


def is_heading(text: str) -> bool:
    """Whether a text opens with a heading, marked with `#` or underlined."""
    return any(line.kind == "heading" for line in read_lines("".join(lines_of(text)[:2]))[:1])


def heading_title(text: str) -> str:
    first_line = text.strip().partition("\n")[0]
    return re.sub(r"^#+[ \t]+| #+$", "", first_line.rstrip())


def announces(text: str) -> bool:
    """Whether a text says nothing without what follows, as `Never:` does."""
    return text.rstrip("*_ \n").endswith((":", "："))


def tag_name(line: str) -> str:
    """Of a line that holds one tag and nothing else; a closing tag's name starts with a slash."""
    if line.lstrip().startswith("<details") and "</details>" not in line:  # its summary may share the line
        return "details"
    tag = _TAG.fullmatch(line.strip())
    return tag[1] if tag else ""


def read_lines(text: str) -> list[Line]:
    """What each line is. Everything that reads Markdown starts here."""
    lines: list[Line] = []
    for written, fence_before, fence_after in scan_fences(text):
        line = Line("code", written) if fence_before else _line(written, opens_code=bool(fence_after))
        if line.kind == "ruler" and _is_underline(written, lines):
            lines[-1] = Line("heading", lines[-1].text, 1 if written.startswith("=") else 2)
            line = Line("underline", written)
        lines.append(line)
    return lines


def _line(written: str, opens_code: bool) -> Line:
    text = written.strip()
    indent = len(written) - len(written.lstrip())
    if not text:
        return Line("blank", written)
    if opens_code:
        return Line("fence", written, indent)
    if not text.strip("-*_= "):
        return Line("ruler", written, indent)
    if heading := _HEADING.match(written):
        return Line("heading", written, len(heading[1]))
    if text.startswith("<") and tag_name(text):
        return Line("tag", written, indent)
    if text.startswith("|"):
        return Line("row", written, indent)
    if BULLET.match(text):
        return Line("item", written, indent)
    return Line("prose", written, indent)


def _is_underline(ruler: str, above: list[Line]) -> bool:
    """Below a sentence, a paragraph or a list, a row of dashes is meant as a ruler."""
    if not re.fullmatch(r"(?:={2,}|-{2,})\s*", ruler) or not above or above[-1].kind != "prose":
        return False
    if len(above) > 1 and above[-2].kind not in ("blank", "code", "heading", "underline"):
        return False
    title = above[-1].text.rstrip()
    return title[:1].isalnum() and not title.endswith((".", "。", ":", "|"))


def split_statements(text: str) -> list[str]:
    """List items, paragraphs, headings and code blocks, each with the blank lines that follow it."""
    statements: list[list[str]] = []
    last_has_ended = True
    is_in_heading = False
    for kind, line, _ in read_lines(text):
        is_at_margin = kind != "code" and not line[0].isspace()
        starts_one = is_at_margin and (last_has_ended or kind == "heading" or BULLET.match(line))
        follows_heading = is_in_heading and kind not in ("blank", "underline")
        if starts_one or follows_heading or not statements:
            is_in_heading = kind == "heading"
            statements.append([])
        statements[-1].append(line)
        last_has_ended = kind == "blank"
    return ["".join(lines) for lines in statements]


def bare(statement: str) -> str:
    """A statement without its list marker."""
    text = statement.strip()
    marker = BULLET.match(text)
    if marker:
        return text[marker.end() :]
    return text


def bare_statements(text: str) -> list[str]:
    statements = map(bare, split_statements(text))
    return [statement for statement in statements if statement]


def is_hollow(text: str) -> bool:
    """Nothing but empty bullets, which is what the TypeScript engram made of Korean text."""
    return all(line.strip() in ("", "-") for line in text.split("\n"))


def as_block(text: str, level: int = 2, bullet: bool = True) -> str:
    """Someone's text in a form that keeps every character and cannot be mistaken for the file's own structure."""
    if _leaves_a_fence_open(text):
        return _fenced(text)
    if bullet and len(lines_of(text)) == 1:
        return _as_list_item(text)
    if _has_heading(text, level) or (text and is_hollow(text)):
        return _fenced(text)
    return text


def _leaves_a_fence_open(text: str) -> bool:
    last_fence = ""
    for _, _, fence in scan_fences(text):
        last_fence = fence
    return bool(last_fence)


def _has_heading(text: str, deepest_level: int) -> bool:
    """One that `split_sections` would take for the file's own."""
    return any(len(split_sections(text, level)) > 1 for level in range(1, deepest_level + 1))


def _as_list_item(line: str) -> str:
    if BULLET.match(line) and bare(line):
        return line
    return f"- {line}"


def _fenced(text: str) -> str:
    longest_run = max(map(len, re.findall(r"`+", text)), default=0)
    fence = "`" * max(3, longest_run + 1)
    return f"{fence}markdown\n{text}\n{fence}"


def find_conflict_marker(text: str) -> int | None:
    """The line of the first of git's conflict markers. A lone row of `=` is only a Markdown heading."""
    if "<<<<<<<" not in text and ">>>>>>>" not in text:
        return None
    marker = re.search(r"^(?:<{7}|>{7})(?: |$)", text, re.MULTILINE)
    if not marker:
        return None
    return text.count("\n", 0, marker.start()) + 1


class Block:
    """A node of a text's tree, under the heading, tag, lead-in, list item or table head that governs it."""

    def __init__(self, kind: str, text: str, position: int, depth: int = 0) -> None:
        self.kind = kind
        """root, heading, tag, end (of a tag), label, paragraph, item, table (its head), row or code."""
        self.text = text
        """As written, with the blank lines that follow it."""
        self.position = position
        self.depth = depth
        """A heading's level, or an item's indentation."""
        self.parent: Block | None = None
        self.children: list[Block] = []

    def ancestors(self) -> list["Block"]:
        """Outermost first, without the root."""
        if not self.parent or not self.parent.parent:
            return []
        return [*self.parent.ancestors(), self.parent]

    def with_descendants(self) -> list["Block"]:
        found = [self]
        for child in self.children:
            found += child.with_descendants()
        return found


def _is_label(line: str) -> bool:
    """A short line that ends in a colon, or is bold, governs what follows it as a heading would."""
    text = line.strip()
    return len(text) <= _LONGEST_LABEL and (announces(text) or text.endswith(("**", "__")))


def _is_bold(label: str) -> bool:
    return label.strip().rstrip(":\uff1a").endswith(("**", "__"))


class _TreeReader:
    def __init__(self, largest: int) -> None:
        self._largest = largest
        self.blocks = [Block("root", "", 0)]
        self._open = [self.blocks[0]]
        self._after_gap = True

    def _close(self, *kinds: str) -> None:
        while self._open[-1].kind in kinds:
            self._open.pop()

    def _close_items(self, indent: int) -> None:
        self._close("table")
        while self._open[-1].kind == "item" and self._open[-1].depth >= indent:
            self._open.pop()

    def _add(self, kind: str, line: str, depth: int = 0) -> None:
        block = Block(kind, line, len(self.blocks), depth)
        block.parent = self._open[-1]
        self.blocks.append(block)
        self._open[-1].children.append(block)
        # The limit keeps a file of endlessly nested items from exhausting the stack.
        if kind not in ("code", "row", "end") and len(self._open) < _DEEPEST:
            self._open.append(block)

    def extend(self, line: str) -> None:
        last = self.blocks[-1]
        if len(last.text) + len(line) <= self._largest and last.kind != "root":
            last.text += line
        elif last.kind == "code":
            self._add("code", line)
        else:
            self._add("row", line)

    def read(self, line: Line) -> None:
        kind, text, depth = line
        if kind in ("code", "underline"):
            self.extend(text)
            return
        if kind in ("blank", "ruler"):
            self.extend(text)
            if self._after_gap and len(text.strip()) >= len(DIVIDER):
                self._close("table", "item", "paragraph", "label")
        elif kind == "fence":
            self._close_items(depth or sys.maxsize)
            self._add("code", text)
        elif kind == "heading":
            self._heading(text, depth)
        elif text.lstrip().startswith("<summary") and self.blocks[-1].kind == "tag":
            self.extend(text)
        elif kind == "tag":
            self._tag(text)
        elif kind == "row":
            self._table_line(text, depth)
        elif kind == "item":
            self._close_items(depth)
            self._add("item", text, depth)
        else:
            self._prose(text, depth)
        self._after_gap = kind in ("blank", "ruler")

    def _heading(self, line: str, level: int) -> None:
        self._close("table", "item", "paragraph", "label")
        while self._open[-1].kind == "heading" and self._open[-1].depth >= level:
            self._open.pop()
        self._add("heading", line, level)

    def _tag(self, line: str) -> None:
        name = tag_name(line)
        if not name.startswith("/"):
            if "example" not in name.lower():  # an example stays under the rule that it shows
                self._close("table", "item", "paragraph")
            self._add("tag", line)
            return
        opened = [block for block in self._open if block.kind == "tag" and tag_name(block.text) == name[1:]]
        if not opened:
            self.extend(line)
            return
        del self._open[self._open.index(opened[-1]) + 1 :]
        self._add("end", line)
        self._open.pop()

    def _table_line(self, line: str, indent: int) -> None:
        if self._open[-1].kind != "table" or self._after_gap:
            self._close_items(indent)
            self._add("table", line)
        elif not line.strip("|-: \t\n"):
            self.extend(line)
        else:
            self._add("row", line)

    def _continues(self, line: str, indent: int) -> bool:
        last = self.blocks[-1]
        if last.kind == "item":
            return not self._after_gap and (indent > 0 or not _is_label(line))
        if last.kind != "paragraph" or last is not self._open[-1]:
            return False
        # A short paragraph may be the exception to the one before it, so the two are never parted.
        is_short = len(last.text) + len(line) <= _JOINED_PARAGRAPHS
        return not self._after_gap or (is_short and not _is_label(line))

    def _prose(self, line: str, indent: int) -> None:
        if self._continues(line, indent):
            self.extend(line)
            return
        self._close_items(indent)
        if self._open[-1].kind == "item":
            self._add("item", line, indent)
            return
        self._close("paragraph")
        if not _is_label(line):
            self._close_lead_in_of_list()
            self._add("paragraph", line)
            return
        self._close_labels(line)
        self._add("label", line)

    def _close_lead_in_of_list(self) -> None:
        """A plain lead-in ends with its list. A bold one goes on, as a heading does."""
        label = self._open[-1]
        has_had_list = bool(label.children) and label.children[-1].kind == "item"
        if label.kind == "label" and has_had_list and not _is_bold(label.text):
            self._open.pop()

    def _close_labels(self, line: str) -> None:
        """A label ends the one before it, except that a plain "For example:" stays under a bold "Don't"."""
        last = self._open[-1]
        if last.kind != "label" or not last.children:
            return
        if _is_bold(last.text) and not _is_bold(line):
            return
        self._open.pop()
        outer = self._open[-1]
        if _is_bold(line) and not _is_bold(last.text) and outer.kind == "label" and _is_bold(outer.text):
            self._open.pop()


def blocks_of(text: str, largest: int = sys.maxsize) -> list[Block]:
    """A text's tree in order, after an empty root. Together the blocks are the text, character for character.

    One that would have more than `largest` characters is continued in the next.
    """
    reader = _TreeReader(largest)
    for line in read_lines(text):
        reader.read(line._replace(text=line.text[:largest]))
        for start in range(largest, len(line.text), largest):
            reader.extend(line.text[start : start + largest])
    return reader.blocks
