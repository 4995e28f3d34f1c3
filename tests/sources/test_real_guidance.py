"""Other projects' guidance: each line arrives once, with all that governs it."""

import json
import re
from itertools import pairwise

from markdown_it import MarkdownIt

from engram.text import decode
from tests.sources.sections import extracted
from tests.support import shared

PLACES = {"cpp.mdc": "rules", "SKILL.md": "skills/sample", "copilot-instructions.md": ".github"}


def real_files():
    files = []
    for sample in sorted(shared("guidance").glob("*/*.sample")):
        name = sample.stem
        files.append((f"{PLACES[name]}/{name}" if name in PLACES else name, decode(sample.read_bytes())))
    for project in sorted(shared("real").glob("*.json")):
        files += json.loads(project.read_text(encoding="utf-8")).get("guidance", {}).items()
    assert len(files) >= 50
    return files


def words(text):
    return " ".join(re.findall(r"\w+", text))


def holders(extraction, lines, number):
    """The sections that claim a line and really have its words."""
    claiming = [section for section in extraction.sections if number in section.lines]
    said = words(lines[number])
    return [one for one in claiming if said in words(f"{one.candidate.title}\n{one.candidate.text}")]


def test_each_line_is_in_one_memory_or_a_reported_skip():
    for file, text in real_files():
        extraction = extracted(file, text)
        lines = text.split("\n")
        for number, line in enumerate(lines):
            if not words(line) or number in extraction.asides:
                continue
            held_by = holders(extraction, lines, number)
            assert held_by, f"{file}:{number + 1} is lost"
            if not re.match(r"#+ |</?\w+>", line):  # a heading or a tag goes with each piece below it
                assert len(held_by) == 1, f"{file}:{number + 1} is doubled"
                assert line.strip() in held_by[0].candidate.text


def test_each_list_table_and_example_is_with_its_lead_in():
    parser = MarkdownIt("commonmark", {"html": False}).enable("table")
    for file, text in real_files():
        extraction = extracted(file, text)
        blocks = [token for token in parser.parse(text) if token.level == 0 and token.map]
        for before, block in pairwise(blocks):
            if block.type not in ("bullet_list_open", "ordered_list_open", "table_open", "fence"):
                continue
            first = before.map[0] if before.type == "paragraph_open" else block.map[0]
            numbers = set(range(first, block.map[1])) - set(extraction.asides)
            wanted = {number for number in numbers if words(text.split("\n")[number])}
            assert any(wanted <= section.lines for section in extraction.sections), f"{file}:{first + 1} is cut"


def test_each_piece_of_a_tag_has_the_tag():
    tags = 0
    for file, text in real_files():
        extraction = extracted(file, text)
        for tag in re.finditer(r"(?ms)^(<(\w+)[^<>\n]*>)$.*?^(</\2>)$", text):
            inside = range(text.count("\n", 0, tag.start()) + 1, text.count("\n", 0, tag.end()))
            for section in extraction.sections:
                if not section.lines.isdisjoint(inside):
                    tags += 1
                    assert tag[1] in section.candidate.text
                    assert tag[3] in section.candidate.text
    assert tags
