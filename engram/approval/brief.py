"""What an item would write, as short as it can be told. Only bookkeeping is left out: dates, hashes and defaults."""

import re
import unicodedata

from engram.approval.items import Item
from engram.approval.preview import diff_lines
from engram.approval.requests import Archival, Candidate, Change
from engram.memory.fields import FIELDS
from engram.memory.header import split_header
from engram.memory.markdown import Section, bare, lines_of, split_sections
from engram.memory.model import Fields, is_memory_path
from engram.memory.naming import id_from, title_from
from engram.memory.stand_ins import without_marks
from engram.memory.wording import VARIANTS, VARIANTS_SECTION, split_title
from engram.stores.store import Store
from engram.text import normalised

_SECTION_LABELS = {"origin": "Origin", "human note": "Your note"}
_NOT_TOLD = ("id", "type", "created", "source_hashes")
_BOOKKEEPING = re.compile(
    r"""
    (?: created | updated ): \ "? \d{4}-\d\d-\d\d [\dT:.+Z-]* "?
    | checksum: \ "? [0-9a-f]+ "?
    | source_hashes: \ \[ (?: "? (?: text- | heading- | source-\d+- )? [0-9a-f]+ "? (?: ,\ )? )* \]
    """,
    re.VERBOSE,
)
_IDLE_CONTEXT = (" ", " ---", " ## Content")
_JOINERS_AND_TAB = "\u200c\u200d\t"


def visible(line: str) -> str:
    """Characters that could hide or reorder what a person reads, or command their terminal, are spelled out."""
    if line.isprintable():
        return line
    return "".join(map(_visible_character, line))


def _visible_character(character: str) -> str:
    if character in _JOINERS_AND_TAB or unicodedata.category(character) not in ("Cc", "Cf", "Cs", "Zl", "Zp"):
        return character
    return f"<U+{ord(character):04X}>"


def place_of(store: Store) -> str:
    if store.scope == "global":
        return "global: all your projects"
    if store.is_private:
        return "workspace: this project, for you alone"
    if store.branch:
        return f"workspace: this project, on branch {store.branch}"
    return "workspace: this project"


def is_new_memory(item: Item) -> bool:
    """Whether Engram wrote its file. One that came whole from elsewhere may hold anything, so it is shown as a file."""
    return item.action == "add" and isinstance(item.request, Candidate)


def headline(item: Item, store: Store) -> str:
    if is_new_memory(item):
        return f"New {item.type} ({place_of(store)})"
    action = "Already stored:" if item.action == "skip" else item.action.capitalize()
    what = " ".join(filter(None, (action, item.type, item.id)))
    return visible(f"{what} ({place_of(store)})")


def brief_lines(item: Item) -> list[str]:
    if is_new_memory(item):
        return [visible(line) for line in _memory_lines(item)]
    return [visible(line) for line in _change_lines(item)]


def _memory_lines(item: Item) -> list[str]:
    """Read back from the file, so that no field can be left out."""
    assert isinstance(item.request, Candidate)
    header = split_header(item.changes[0].after or "")
    opening, content, *others = split_sections(header.body)
    title_line, _ = split_title(opening.text)
    title = title_line.strip().removeprefix("# ")
    lines = _unlisted(content.text).split("\n")
    if title != title_from(item.request.text):
        lines += _labelled("Title", title)
    if item.id != id_from(title, item.request.text):
        lines += _labelled("Id", item.id)
    lines += _field_lines(header.fields)
    for section in others:
        lines += _section_lines(section)
    return lines


def _unlisted(text: str) -> str:
    """One line is stored as a list item, and shown without the dash."""
    text = text.strip("\n")
    if "\n" not in text and text.startswith("- "):
        return bare(text)
    return text


def _labelled(label: str, text: str) -> list[str]:
    first, *later = text.split("\n")
    return [f"· {label}: {first}", *(f"  {line}" for line in later)]


def _field_lines(fields: Fields) -> list[str]:
    lines = []
    for name, value in fields.items():
        if name in _NOT_TOLD or (name, value) == ("confidence", "high"):
            continue
        field = FIELDS[name]
        label = field.label
        if name == "always":
            lines.append("· Always sent, at the start of every chat")
        elif isinstance(value, str):
            lines += _labelled(label, value)
        elif field.kind == "patterns":  # a pattern may hold a comma
            for pattern in value:
                lines += _labelled(label, pattern)
        else:
            lines += _labelled(label, ", ".join(value))
    return lines


def _section_lines(section: Section) -> list[str]:
    if section.name != VARIANTS_SECTION:
        label = _SECTION_LABELS.get(section.name, section.heading.strip("# \n"))
        return _labelled(label, _unlisted(section.text))
    lines = []
    for part in split_sections(without_marks(section.text), level=3):
        if part.name in VARIANTS:
            lines += _labelled(f"{part.name.capitalize()} wording", _unlisted(part.text))
        elif part.heading or part.text.strip():
            lines += (part.heading + part.text).strip("\n").split("\n")
    return lines


def _change_lines(item: Item) -> list[str]:
    if isinstance(item.request, Archival):
        return [f"reason: {item.request.reason}", *quiet_diff(item.changes[0])]
    lines = []
    for change in item.changes:
        if len(item.changes) > 1 or not is_memory_path(change.path):
            lines.append(f"{change.path}:")
        lines += quiet_diff(change)
    return lines


def quiet_diff(change: Change) -> list[str]:
    """Without the lines that hold only a date or a hash, and a title that only repeats the text."""
    before = _without_bookkeeping(change.before)
    after = _without_bookkeeping(change.after)
    old_title = _repeating_title(before)
    new_title = _repeating_title(after)
    if old_title and new_title:
        before = before.replace(old_title, "\n", 1)
        after = after.replace(new_title, "\n", 1)
    lines = diff_lines(Change(change.path, before, after))
    if not lines and diff_lines(change):
        return ["(only dates and checksums change)"]
    return [line for line in lines if line not in _IDLE_CONTEXT]


def _repeating_title(text: str) -> str:
    """The title's line, between its line breaks, if it is the one that Engram takes from the text."""
    head, _, content = text.partition("\n## Content\n")
    line = f"\n# {title_from(content)}\n"
    if content and head.endswith(line):
        return line
    return ""


def _without_bookkeeping(text: str | None) -> str:
    lines = lines_of(normalised(text or ""))
    if lines[:1] != ["---\n"] or "---\n" not in lines[1:]:
        return "".join(lines)
    end = lines.index("---\n", 1)
    header = [line for line in lines[:end] if not _BOOKKEEPING.fullmatch(line.rstrip("\n"))]
    return "".join(header) + without_marks("".join(lines[end:]))
