"""Changing a memory's body while touching as few lines as possible."""

import re
from collections.abc import Callable, Mapping

from engram.memory.body import BULLET, Section, as_block, bare, join_sections, parts_of, sentences_of, split_sections
from engram.memory.header import join_header, split_header
from engram.memory.naming import title_from
from engram.memory.wording import (
    SIDE_SECTIONS,
    VARIANTS,
    VARIANTS_SECTION,
    content_and_variants,
    content_position,
    split_title,
    stored_variants,
)

RewordedPart = Callable[[str, str], str | None]
"""Given a stored text and a new statement, the part of the former that the latter rewords."""


def _edit_sections(text: str, edit: Callable[[list[Section]], None]) -> str:
    header = split_header(text)
    sections = split_sections(header.body)
    edit(sections)
    return join_header(header.lines, join_sections(sections).rstrip("\n") + "\n")


def _put(sections: list[Section], name: str, text: str) -> None:
    """Sets a section, or removes it for an empty text."""
    position = next((number for number, section in enumerate(sections) if section.name == name.lower()), None)
    if position is not None:
        sections[position : position + 1] = [Section(sections[position].heading, f"\n{text}\n\n")] if text else []
    elif text:
        sections[-1] = sections[-1]._replace(text=sections[-1].text.rstrip("\n") + "\n\n")
        sections.append(Section(f"## {name}\n", f"\n{text}\n\n"))


def _put_variants(sections: list[Section], variants: Mapping[str, str]) -> None:
    custom, is_stock = stored_variants(sections)
    if is_stock or custom != variants:
        parts = [f"### {name.capitalize()}\n\n{variants[name]}" for name in VARIANTS if variants.get(name)]
        _put(sections, VARIANTS_SECTION.title(), "\n\n".join(parts))


def _put_content(sections: list[Section], old: str, new: str, title: str) -> None:
    title_line, opening = split_title(sections[0].text)
    # A title taken from the text would otherwise go on stating what the text no longer says.
    if not title and _same_words(title_line, title_from(old)) and not _same_words(title_line, title_from(new)):
        title = title_from(new)
    if title:
        title_line = re.sub(r"# .*", lambda _: f"# {title}", title_line or "\n# \n\n", count=1)
    if position := content_position(sections):
        sections[0] = Section("", title_line + opening)
        sections[position] = Section(sections[position].heading.rstrip("\n") + "\n", f"\n{new}\n\n")
    else:
        lead = title_line.rstrip("\n") + "\n\n" if title_line else opening[: len(opening) - len(opening.lstrip("\n"))]
        sections[0] = Section("", f"{lead}{new}\n\n" if new else lead)


def _same_words(first: str, second: str) -> bool:
    return re.findall(r"\w+", first.casefold()) == re.findall(r"\w+", second.casefold())


def _blocks(variants: Mapping[str, str]) -> dict[str, str]:
    return {name: as_block(text, level=3, bullet=False) for name, text in variants.items() if text}


def _appended(old: str, statement: str, level: int = 2) -> str:
    last = old.rpartition("\n")[2].lstrip()
    is_row = statement.startswith("|") and last.startswith("|")
    block = as_block(statement, level, bullet=not is_row)
    joins = is_row or (block.startswith("- ") and BULLET.match(last))
    return f"{old}\n{block}" if joins else f"{old}\n\n{block}".lstrip("\n")


def _swapped(old: str, part: str, statement: str, level: int) -> str:
    """In place, where the new text has a shape that fits there."""
    found = re.search(
        rf"(?m)(?:^[ \t]*(?:(?:[-*+]|\d+[.)]) +)?|(?<=[.!?])\s+|(?<=[。！？]))({re.escape(part)})(?!\w)", old
    )
    start, end = found.span(1) if found else (old.index(part), old.index(part) + len(part))
    head, tail = old[:start], old[end:]
    if "\n" not in statement and as_block(statement, level) in (statement, f"- {statement}"):
        return head + (bare(statement) or statement) + tail
    if head[-1:] in ("", "\n") and tail[:1] in ("", "\n"):
        return head + as_block(statement, level) + tail
    return _appended(re.sub(r"(?m)^[-*+] *(?:\n|\Z)", "", head + tail).strip("\n"), statement, level)


def _reworded(old: str, statement: str, reworded_part: RewordedPart, level: int = 2) -> tuple[str, list[str]]:
    """The new text, and the parts that it no longer has."""
    sentences = sentences_of(statement)
    if statement in old and set(sentences) <= set(parts_of(old)):
        return old, []
    each = [reworded_part(old, sentence) for sentence in sentences] if "\n" not in statement else []
    # Several sentences may each reword one of their own.
    pairs = list(zip(each, sentences, strict=True)) if len(set(each) - {None}) == len(each) > 1 else None
    replaced = []
    for part, wording in pairs or [(reworded_part(old, bare(statement) or statement), statement)]:
        if part is None or part not in old:
            old = _appended(old, wording, level)
        else:
            old = _swapped(old, part, wording, level)
            replaced.append(part)
    return old, replaced


def _updated_variants(
    custom: dict[str, str], old: str, replaced: list[str], statement: str, reworded_part: RewordedPart
) -> dict[str, str]:
    """A wording of something that has been replaced, in words too unlike it to edit, gives way to the derived one."""
    sentences = sentences_of(old)
    gone = set(re.findall(r"\d+", " ".join(replaced))) - set(re.findall(r"\d+", statement))
    is_reworded = bool(replaced and sentences) and any(sentences[0] in part for part in replaced)
    updated = {}
    for name, wording in custom.items():
        text, swapped = _reworded(wording, statement, reworded_part, 3)
        if not gone.intersection(re.findall(r"\d+", text)) and (not is_reworded or (swapped and len(sentences) > 1)):
            updated[name] = text
    return updated


def replace_content(text: str, content: str, variants: Mapping[str, str], title: str = "") -> str:
    """Custom wordings of the old content go with it."""

    def edit(sections: list[Section]) -> None:
        old = content_and_variants(sections)[0]
        if not content_position(sections):
            sections[1:] = [section for section in sections[1:] if section.name in SIDE_SECTIONS]
        _put_content(sections, old, as_block(content), title)
        _put_variants(sections, _blocks(variants))

    return _edit_sections(text, edit)


def update_statement(
    text: str, statement: str, reworded_part: RewordedPart, variants: Mapping[str, str], title: str = ""
) -> str:
    """Replaces the one statement that the new one rewords, else adds it, in the content and in every variant."""

    def edit(sections: list[Section]) -> None:
        old, custom = content_and_variants(sections)
        # In plain Markdown the statement may stand under any heading.
        others = range(1, len(sections)) if not content_position(sections) and not reworded_part(old, statement) else ()
        holders = (
            at
            for at in others
            if sections[at].name not in SIDE_SECTIONS and reworded_part(sections[at].text, statement)
        )
        if at := next(holders, 0):
            text, replaced = _reworded(sections[at].text, statement, reworded_part)
            sections[at], new = sections[at]._replace(text=text), old
        else:
            new, replaced = _reworded(old, statement, reworded_part)
        if replaced or new != old:
            custom = _updated_variants(custom, old, replaced, statement, reworded_part)
        if new != old or title:
            _put_content(sections, old, new, title)
        _put_variants(sections, custom | _blocks(variants))

    return _edit_sections(text, edit)


def add_to_section(text: str, name: str, addition: str) -> str:
    def edit(sections: list[Section]) -> None:
        old = next((section.text.strip("\n") for section in sections if section.name == name.lower()), "")
        if addition not in old:
            _put(sections, name, f"{old}\n\n{as_block(addition, bullet=False)}".lstrip("\n"))

    return _edit_sections(text, edit) if addition else text
