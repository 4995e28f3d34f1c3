"""Changing a memory's body while touching as few lines as possible."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from engram.memory.header import Header, join_header, split_header
from engram.memory.markdown import (
    BULLET,
    DIVIDER,
    Section,
    announces,
    as_block,
    bare,
    is_heading,
    join_sections,
    section_text,
    split_sections,
    split_statements,
)
from engram.memory.naming import title_from
from engram.memory.points import Point, points_of, would_stand_under_something
from engram.memory.wording import (
    SIDE_SECTIONS,
    VARIANTS,
    VARIANTS_SECTION,
    content_and_variants,
    content_position,
    mark_of,
    split_title,
    written_content,
)

_NUMBERED = re.compile(r"\d+[.)] ")
_EMPTY_BULLET = re.compile(r"[ \t]*(?:[-*+]|\d+[.)]) *")


class Swap(NamedTuple):
    old: Point
    new: str
    """Empty to take the point out."""


def replace_content(text: str, content: str, variants: Mapping[str, str], title: str = "") -> str:
    """Custom wordings of the old content go with it."""
    header = split_header(text)
    sections = split_sections(header.body)
    old, _ = content_and_variants(sections)
    if not content_position(sections):
        sections[1:] = [section for section in sections[1:] if section.name in SIDE_SECTIONS]
    new = as_block(content)
    _put_content(sections, new, title or _title_following_text(sections, old, new))
    _put_variants(sections, _as_blocks(variants))
    return _file_text(header, sections)


def points_in(text: str) -> list[Point]:
    """What a memory's file states. In plain Markdown, that may stand under any heading."""
    sections = split_sections(split_header(text).body)
    points = []
    for position, statements in _statements_by_section(sections).items():
        heading = sections[position].heading.strip("# \n")
        points += [point._replace(section=position) for point in points_of(statements, heading)]
    return points


def stretch_of(text: str, first: Point, last: Point) -> Point:
    """Two points of one section of a file, and all between them, as one."""
    sections = split_sections(split_header(text).body)
    statements = _statements_by_section(sections)[first.section]
    return first._replace(text=statements[first.start : last.end])


def edit_statements(text: str, swaps: Sequence[Swap], additions: Sequence[str]) -> str:
    """The swaps are of points that `points_in` gave for this text."""
    if not swaps and not additions:
        return text
    header = split_header(text)
    sections = split_sections(header.body)
    old, _ = content_and_variants(sections)
    new = swapped(old, [swap for swap in swaps if not swap.old.section])
    for position in {swap.old.section for swap in swaps if swap.old.section}:
        own = [swap for swap in swaps if swap.old.section == position]
        sections[position] = Section(sections[position].heading, swapped(sections[position].text, own))
    title = _title_following_text(sections, old, new)
    for addition in additions:
        new = with_addition(new, addition)
    _put_content(sections, new, title)
    return _file_text(header, sections)


def custom_wordings(text: str) -> dict[str, str]:
    _, wordings = content_and_variants(split_sections(split_header(text).body))
    return wordings


def set_wordings(text: str, kept: Mapping[str, str], given: Mapping[str, str]) -> str:
    """`kept` are wordings as a file held them, and `given` as someone typed them. Any others go."""
    header = split_header(text)
    sections = split_sections(header.body)
    _put_variants(sections, {**kept, **_as_blocks(given)})
    return _file_text(header, sections)


def set_title(text: str, title: str) -> str:
    if not title:
        return text
    header = split_header(text)
    sections = split_sections(header.body)
    title_line, opening = split_title(sections[0].text)
    sections[0] = Section("", _retitled(title_line, title) + opening)
    return _file_text(header, sections)


def add_to_section(text: str, name: str, addition: str) -> str:
    if not addition:
        return text
    header = split_header(text)
    sections = split_sections(header.body)
    old = (section_text(sections, name.lower()) or "").strip("\n")
    if addition not in old:
        block = as_block(addition, bullet=False)
        _put_section(sections, name, f"{old}\n\n{block}".lstrip("\n"))
    return _file_text(header, sections)


def _file_text(header: Header, sections: list[Section]) -> str:
    return join_header(header.lines, join_sections(sections).rstrip("\n") + "\n")


def _statements_by_section(sections: list[Section]) -> dict[int, str]:
    content, _ = content_and_variants(sections)
    statements = {0: content}
    if content_position(sections):
        return statements
    for position, section in enumerate(sections[1:], start=1):
        if section.name not in SIDE_SECTIONS:
            statements[position] = section.text
    return statements


def _put_section(sections: list[Section], name: str, text: str) -> None:
    """Sets a section, or removes it for an empty text."""
    for position, section in enumerate(sections):
        if section.name != name.lower():
            continue
        if text:
            sections[position] = Section(section.heading, f"\n{text}\n\n")
        else:
            del sections[position]
        return
    if text:
        last = sections[-1]
        sections[-1] = Section(last.heading, last.text.rstrip("\n") + "\n\n")
        sections.append(Section(f"## {name}\n", f"\n{text}\n\n"))


def _as_blocks(variants: Mapping[str, str]) -> dict[str, str]:
    return {name: as_block(text, level=3, bullet=False) for name, text in variants.items() if text}


def _put_variants(sections: list[Section], variants: Mapping[str, str]) -> None:
    content = written_content(sections)
    names = [name for name in VARIANTS if variants.get(name)]
    marks = "\n".join(mark_of(name, variants[name], content) for name in names)
    parts = [f"### {name.capitalize()}\n\n{variants[name]}" for name in names]
    _put_section(sections, VARIANTS_SECTION.title(), "\n\n".join([marks, *parts]))


def _retitled(title_line: str, title: str) -> str:
    return re.sub(r"# .*", lambda _: f"# {title}", title_line or "\n# \n\n", count=1)


def _put_content(sections: list[Section], new: str, title: str) -> None:
    title_line, opening = split_title(sections[0].text)
    if title:
        title_line = _retitled(title_line, title)
    position = content_position(sections)
    if position:
        heading = sections[position].heading.rstrip("\n") + "\n"
        sections[0] = Section("", title_line + opening)
        sections[position] = Section(heading, f"\n{new}\n\n")
    else:
        sections[0] = Section("", _plain_opening(title_line, opening, new))


def _plain_opening(title_line: str, old_opening: str, content: str) -> str:
    """What stands before the first section of plain Markdown."""
    blank_lines = len(old_opening) - len(old_opening.lstrip("\n"))
    lead = "\n" * blank_lines
    if title_line:
        lead = title_line.rstrip("\n") + "\n\n"
    if not content:
        return lead
    return f"{lead}{content}\n\n"


def _title_following_text(sections: list[Section], old: str, new: str) -> str:
    """A title taken from the text would otherwise go on stating what the text no longer says. Empty if it can stay."""
    title_line, _ = split_title(sections[0].text)
    if _same_words(title_line, title_from(old)) and not _same_words(title_line, title_from(new)):
        return title_from(new)
    return ""


def _same_words(first: str, second: str) -> bool:
    return re.findall(r"\w+", first.casefold()) == re.findall(r"\w+", second.casefold())


def swapped(text: str, swaps: Sequence[Swap]) -> str:
    """The swaps must not overlap, and only a lone one may bring several lines or none."""
    if len(swaps) == 1 and not swaps[0].new:
        return _without(text, swaps[0].old)
    if len(swaps) == 1 and "\n" in swaps[0].new:
        return _swapped_for_block(text, swaps[0])
    pieces = []
    position = 0
    for swap in sorted(swaps, key=lambda swap: swap.old.start):
        pieces.append(text[position : swap.old.start])
        pieces.append(_within_a_line(swap.new, text[swap.old.start - 1 : swap.old.start]))
        position = swap.old.end
    return "".join(pieces) + text[position:]


def _without(text: str, point: Point) -> str:
    """A lead-in goes with its last item, or it would lead whatever came next."""
    head = text[: point.start]
    tail = text[point.end :].lstrip(" ")
    earlier_lines, _, line_start = head.rpartition("\n")
    has_sub_items = tail.startswith((f"\n{' ' * len(line_start)}", "\n\t"))
    if not _EMPTY_BULLET.fullmatch(line_start) or tail[:1] not in ("", "\n") or has_sub_items:
        return head + tail
    before_last_line, _, last_line = earlier_lines.rstrip("\n").rpartition("\n")
    if announces(last_line) and last_line in point.lead_ins and not BULLET.match(tail.lstrip()):
        earlier_lines = before_last_line.rstrip("\n")
    return (earlier_lines + tail).lstrip("\n")


def _within_a_line(statement: str, character_before: str) -> str:
    words = bare(statement) or statement
    would_be_structure = words.startswith(("#", "```", "~~~"))
    if would_be_structure and character_before in ("", "\n"):
        return f"- {words}"
    return words


def _swapped_for_block(text: str, swap: Swap) -> str:
    head = text[: swap.old.start]
    tail = text[swap.old.end :]
    earlier_lines, newline, line_start = head.rpartition("\n")
    ends_its_line = tail[:1] in ("", "\n")
    is_whole_item = ends_its_line and _EMPTY_BULLET.fullmatch(line_start)
    is_last = not tail.strip()
    if ends_its_line and not line_start:
        return head + as_block(swap.new) + tail
    if is_whole_item and is_last and not swap.old.lead_ins:
        return with_addition(earlier_lines.rstrip("\n"), swap.new) + tail
    # Indented, the lines stay inside the item, and so under its lead-in and above its own sub-items.
    marker = _EMPTY_BULLET.match(line_start)
    indent = " " * len(marker[0]) if marker else ""
    block = as_block(swap.new).replace("\n", f"\n{indent}")
    if not is_whole_item:
        block = f"\n{indent}{block}"
    if not ends_its_line:
        tail = f"\n{indent}{tail.lstrip(' ')}"
    return earlier_lines + newline + line_start + block + tail


def with_addition(text: str, statement: str) -> str:
    """The statement comes under no heading and no lead-in of the text's, since either could reverse it."""
    if _continues_table(text, statement):
        return f"{text}\n{statement}"
    statements = split_statements(text)
    for position, stored in enumerate(statements):
        if is_heading(stored):
            opening = "".join(statements[:position]).rstrip("\n")
            return _appended(opening, statement) + "\n\n" + "".join(statements[position:])
    return _appended(text, statement)


def _last_line(text: str) -> str:
    return text.rpartition("\n")[2].lstrip()


def _continues_table(text: str, statement: str) -> bool:
    return "\n" not in statement and statement.startswith("|") and _last_line(text).startswith("|")


def _appended(text: str, statement: str) -> str:
    item = as_block(statement)
    if not text:
        return item
    is_next_step = _NUMBERED.match(statement) and _NUMBERED.match(_last_line(text))
    if is_next_step:
        return f"{text}\n{item}"
    if _ends_in_free_list(text) and not would_stand_under_something(text, "\n- Added here."):
        gap = "\n" if item.startswith("- ") else "\n\n"
        return text + gap + item
    block = as_block(statement, bullet=False)
    if BULLET.match(block) or announces(text) or would_stand_under_something(text, "\n\nAdded here."):
        return f"{text}\n\n{DIVIDER}\n\n{block}"
    return f"{text}\n\n{block}"


def _ends_in_free_list(text: str) -> bool:
    """Whether its last statement is an item of a list that has no lead-in."""
    statements = split_statements(text)
    if not BULLET.match(statements[-1]):
        return False
    for statement in reversed(statements):
        if not BULLET.match(statement):
            return statement.strip() == DIVIDER
    return True
