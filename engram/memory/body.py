"""The structure of a memory's Markdown: sections, and the statements in them. Splitting loses no character."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

_FENCE = r"\s*(?:(?:[-*+]|\d+[.)]) +)?(`{3,}(?=[^`]*$)|~{3,})"
BULLET = re.compile(r"(?:[-*+]|\d+[.)])(?: +|$)")
_SENTENCE_END = r"(?<=[.!?])(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bvs\.)(?<!\b\d\.)\s+(?![a-z\s])|(?<=[。！？])(?!$)"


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
    return [f"{line}\n" for line in whole] + ([last] if last else [])


def scan_fences(text: str, fence: str = "") -> Iterator[tuple[str, str, str]]:
    """Each line, with the code fence that is open before it and after it."""
    for line in lines_of(text):
        before = fence
        if fence:
            if line.strip().startswith(fence) and not line.strip().strip(fence[0]):
                fence = ""
        elif ("```" in line or "~~~" in line) and (opening := re.match(_FENCE, line)):
            fence = opening[1]
        yield line, before, fence


def split_sections(text: str, level: int = 2) -> list[Section]:
    marker = "#" * level + " "
    parts: list[list[str]] = [[""]]
    for line, fence, _ in scan_fences(text):
        if not fence and line.startswith(marker):
            parts.append([line])
        else:
            parts[-1].append(line)
    return [Section(heading, "".join(lines)) for heading, *lines in parts]


def join_sections(sections: list[Section]) -> str:
    return "".join(section.heading + section.text for section in sections)


def section_text(sections: list[Section], name: str) -> str | None:
    return next((section.text for section in sections if section.name == name), None)


def split_statements(text: str) -> list[str]:
    """List items, paragraphs, headings and code blocks, each with the blank lines that follow it."""
    statements: list[list[str]] = []
    ended = True
    for line, fence, _ in scan_fences(text):
        starts = not fence and not line[0].isspace() and (ended or line[0] == "#" or BULLET.match(line))
        if starts or not statements:
            statements.append([])
        statements[-1].append(line)
        ended = not fence and (not line.strip() or line[0] == "#")
    return ["".join(lines) for lines in statements]


def bare(statement: str) -> str:
    """A statement without its list marker."""
    text = statement.strip()
    marker = BULLET.match(text)
    return text[marker.end() :] if marker else text


def bare_statements(text: str) -> list[str]:
    return [plain for statement in split_statements(text) if (plain := bare(statement))]


def split_sentences(statement: str) -> list[str]:
    """Sentences, each with the space that follows it. Code blocks and tables stay whole."""
    if "```" in statement or "~~~" in statement or statement.startswith("|"):
        return [statement]
    cuts = [0, *(match.end() for match in re.finditer(_SENTENCE_END, statement)), len(statement)]
    return [statement[start:end] for start, end in pairwise(cuts) if start < end]


def sentences_of(text: str) -> list[str]:
    return [sentence.strip() for statement in bare_statements(text) for sentence in split_sentences(statement)]


def parts_of(text: str) -> list[str]:
    """Whatever an edit could replace by itself: sentences, list items at any depth, table rows and blocks."""
    parts: list[str] = []
    for statement in bare_statements(text):
        has_code = "```" in statement or "~~~" in statement
        items = [statement] if has_code else re.split(r"\n\s*(?=[-*+] |\d+[.)] |\|)", statement)
        parts += [part for item in items for part in (*sentences_of(item), bare(item))]
    return [part for part in dict.fromkeys(parts) if part and not part.startswith("#")]


def is_hollow(text: str) -> bool:
    """Nothing but empty bullets, which is what the TypeScript engram made of Korean text."""
    return all(line.strip() in ("", "-") for line in text.split("\n"))


def as_block(text: str, level: int = 2, bullet: bool = True) -> str:
    """Someone's text in a form that keeps every character and cannot be mistaken for the file's own structure."""
    scanned = list(scan_fences(text))
    if len(scanned) == 1 and not scanned[0][2] and bullet:
        return text if BULLET.match(text) and bare(text) else f"- {text}"
    has_heading = any(not fence and re.match(rf"#{{1,{level}}} ", line) for line, fence, _ in scanned)
    if not has_heading and not (text and is_hollow(text)) and not (scanned and scanned[-1][2]):
        return text
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall(r"`+", text))])
    return f"{fence}markdown\n{text}\n{fence}"


def find_conflict_marker(text: str) -> int | None:
    """The line of the first of git's conflict markers. A lone row of `=` is only a Markdown heading."""
    if "<<<<<<<" not in text and ">>>>>>>" not in text:
        return None
    marker = re.search(r"^(?:<{7}|>{7})(?: |$)", text, re.MULTILINE)
    return text.count("\n", 0, marker.start()) + 1 if marker else None
