"""Changing a memory's body while touching as few lines as possible."""

import re
from collections.abc import Callable, Mapping

from engram.memory.body import Section, as_block, join_sections, sentences_of, split_sections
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
        sections[0] = Section("", f"{lead}{new}\n\n")


def _same_words(first: str, second: str) -> bool:
    return re.findall(r"\w+", first.casefold()) == re.findall(r"\w+", second.casefold())


def _blocks(variants: Mapping[str, str]) -> dict[str, str]:
    return {name: as_block(text, level=3, bullet=False) for name, text in variants.items() if text}


def _appended(old: str, statement: str, level: int = 2) -> str:
    block = as_block(statement, level)
    joins_a_list = block.startswith("- ") and old.rpartition("\n")[2].startswith("- ")
    return f"{old}\n{block}" if joins_a_list else f"{old}\n\n{block}".lstrip("\n")


def _reworded(old: str, statement: str, reworded_part: RewordedPart, level: int = 2) -> str:
    if statement in old:
        return old
    part = reworded_part(old, statement)
    if part is None:
        return _appended(old, statement, level)
    if as_block(statement, level) in (statement, f"- {statement}") and "\n" not in statement:
        return old.replace(part, statement.removeprefix("- "), 1)
    rest = re.sub(r"(?m)^[-*+] *(?:\n|\Z)", "", old.replace(part, "", 1)).strip("\n")
    return _appended(rest, statement, level)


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
        if not content_position(sections) and not reworded_part(old, statement):
            for number, section in enumerate(sections[1:], 1):
                if section.name != VARIANTS_SECTION and reworded_part(section.text, statement):
                    sections[number] = section._replace(text=_reworded(section.text, statement, reworded_part))
                    return
        new = _reworded(old, statement, reworded_part)
        if old not in new and len(sentences_of(old)) == 1:
            custom = {}  # each was a wording of the one statement that has just been replaced
        elif new != old:
            custom = {name: _reworded(wording, statement, reworded_part, 3) for name, wording in custom.items()}
        _put_content(sections, old, new, title)
        _put_variants(sections, custom | _blocks(variants))

    return _edit_sections(text, edit)


def add_to_section(text: str, name: str, addition: str) -> str:
    def edit(sections: list[Section]) -> None:
        old = next((section.text.strip("\n") for section in sections if section.name == name.lower()), "")
        if addition not in old:
            _put(sections, name, f"{old}\n\n{as_block(addition, bullet=False)}".lstrip("\n"))

    return _edit_sections(text, edit) if addition else text
