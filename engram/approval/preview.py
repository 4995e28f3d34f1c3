"""What a change would write, as lines and as data, the same for the CLI, MCP and the panel."""

import re
import unicodedata
from collections.abc import Iterable
from difflib import unified_diff
from typing import Literal, NamedTuple

from engram.approval.change import MemoryChange
from engram.approval.requests import Action, Archival, Candidate, Change, Request, Rewrite
from engram.memory.fields import FIELDS
from engram.memory.header import split_header
from engram.memory.markdown import Section, bare, lines_of, split_sections
from engram.memory.model import Fields, is_memory_path
from engram.memory.naming import id_from, title_from
from engram.memory.wording import VARIANTS, VARIANTS_SECTION, split_title, without_marks
from engram.stores.store import Store
from engram.text import cut, normalised

_LONGEST_SUMMARY = 160
HINT_WORDS = {
    "duplicate": "likely duplicate of",
    "contradiction": "likely contradiction of",
    "prerequisite": "likely prerequisite:",
}

_SECTION_LABELS = {"origin": "Origin", "human note": "Your note"}
_NOT_TOLD = ("id", "type", "created", "source_hashes")
_BOOKKEEPING = re.compile(
    r"""
    (?: created | updated ): \ "? \d{4}-\d\d-\d\d [\dT:.+Z-]* "?
    | checksum: \ "? [0-9a-f]+ "?
    | source_hashes: \ \[ (?: "? (?: pulled-in | (?: text- | heading- | source-\d+- )? [0-9a-f]++ ) "? (?: ,\ )? )*+ \]
    """,
    re.VERBOSE,
)
_IDLE_CONTEXT = (" ", " ---", " ## Content")
_JOINERS_AND_TAB = "\u200c\u200d\t"


def _lines(text: str | None) -> list[str]:
    return normalised(text).removesuffix("\n").split("\n") if text else []


def diff_lines(change: Change) -> list[str]:
    diff = list(unified_diff(_lines(change.before), _lines(change.after), lineterm="", n=2))
    hunks = diff[2:]  # the first two lines would name the files
    return [line for line in hunks if not line.startswith("@@")]


def item_lines(item: MemoryChange, quiet: bool = False) -> list[str]:
    """What an item would write, as a diff: exactly, or as `quiet_diff` gives it."""
    diff = quiet_diff if quiet else diff_lines
    if isinstance(item.request, Archival):
        return [f"reason: {item.request.reason}", *diff(item.changes[0])]
    lines = []
    for change in item.changes:
        if len(item.changes) > 1 or (quiet and not is_memory_path(change.path)):
            lines.append(f"{change.path}:")
        lines += diff(change)
    return lines


class PreviewLine(NamedTuple):
    """A door adds only colour or HTML. What could hide or reorder the text is spelled out in it."""

    kind: Literal["text", "added", "removed", "warning", "question", "proof"]
    text: str


def preview_lines(item: MemoryChange, whole: bool = False) -> list[PreviewLine]:
    """All that a change would commit and serve, and what to know about it. `whole` gives its files as stored."""
    return content_lines(item, whole) + remark_lines(item)


def content_lines(item: MemoryChange, whole: bool = False) -> list[PreviewLine]:
    if is_new_memory(item) and not whole:
        return [PreviewLine("text", visible(line)) for line in _memory_lines(item)]
    if not whole:
        return as_diff(item_lines(item, quiet=True))
    names = [f"{item.changes[0].path}:"] if len(item.changes) == 1 else []
    return as_diff(names + item_lines(item))


def as_diff(lines: list[str]) -> list[PreviewLine]:
    marked = []
    for line in map(visible, lines):
        if line.startswith(("+", "-")):
            marked.append(PreviewLine("added" if line[0] == "+" else "removed", line))
        else:
            marked.append(PreviewLine("text", line))
    return marked


def warning_lines(warnings: Iterable[str]) -> list[PreviewLine]:
    return [PreviewLine("warning", f"! {visible(text)}") for text in warnings if text]


def remark_lines(item: MemoryChange) -> list[PreviewLine]:
    lines = warning_lines(
        f"{HINT_WORDS[hint.kind]} {hint.entry.memory.id}: {' '.join(hint.statement.split())[:200]}"
        for hint in item.hints
    )
    if item.question:
        lines.append(PreviewLine("question", f"? {visible(item.question.text)}"))
    return proof_lines(item) + lines + warning_lines([item.caution, *item.warnings])


def proof_lines(item: MemoryChange) -> list[PreviewLine]:
    sentences = item.prove().sentences() if item.prove else ()
    lines = []
    for sentence in sentences:
        mark = " " if sentence.startswith(" ") else "→"
        lines.append(PreviewLine("proof", f"{mark} {visible(sentence)}"))
    return lines


def request_summary(request: Request) -> str:
    """A request on one line, for a list of what waits. It needs no plan."""
    text = request.summary
    if isinstance(request, Rewrite) and len(request.changes) == 1:
        text += f": {change_summary(request.changes[0])}"
    return visible(cut(text, _LONGEST_SUMMARY))


def change_summary(change: Change) -> str:
    if change.after is None:
        return "deletes the file"
    if change.before is None:
        return normalised(change.after).rpartition("\n## Content\n")[2]
    lines = quiet_diff(change)
    added = [line[1:] for line in lines if line.startswith("+")]
    if added:
        return " ".join(added)
    return "takes out: " + " ".join(line[1:] for line in lines if line.startswith("-"))


def visible(line: str) -> str:
    """Characters that could hide or reorder what a person reads, or command their terminal, are spelled out."""
    if line.isprintable():
        return line
    return "".join(map(_visible_character, line))


def _visible_character(character: str) -> str:
    if character in _JOINERS_AND_TAB or unicodedata.category(character) not in ("Cc", "Cf", "Cs", "Zl", "Zp"):
        return character
    return f"<U+{ord(character):04X}>"


def _place_of(store: Store) -> str:
    if store.scope == "global":
        return "global: all your projects"
    if store.is_private:
        return "workspace: this project, for you alone"
    if store.branch:
        return f"workspace: this project, on branch {store.branch}"
    return "workspace: this project"


def is_new_memory(item: MemoryChange) -> bool:
    """Whether Engram wrote its file. One that came whole from elsewhere may hold anything, so it is shown as a file."""
    return item.action == Action.ADD and isinstance(item.request, Candidate)


def headline(item: MemoryChange, store: Store) -> str:
    if is_new_memory(item):
        return f"New {item.type} ({_place_of(store)})"
    action = "Already stored:" if item.action == Action.SKIP else item.action.capitalize()
    return visible(f"{item.told(action)} ({_place_of(store)})")


def _memory_lines(item: MemoryChange) -> list[str]:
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
        if name == "always":
            lines.append("· Always sent, at the start of every chat")
        elif isinstance(value, str):
            lines += _labelled(field.label, value)
        elif field.is_repeated:  # a pattern may hold a comma
            for pattern in value:
                lines += _labelled(field.label, pattern)
        else:
            lines += _labelled(field.label, ", ".join(value))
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
