"""`export --sources`: writing each moved memory, as it now stands, back to the file that it came from.

The file as it was before the move is the frame, so all that nobody has changed since comes back as it was written.
"""

from difflib import SequenceMatcher
from pathlib import Path
from typing import NamedTuple

from engram.app.export import exported_entries, exported_library
from engram.hosts.installer import write_files
from engram.index.database import Entry
from engram.memory.guidance import is_outside, is_text
from engram.memory.markdown import as_block
from engram.memory.model import Memory
from engram.memory.passages import unfenced
from engram.memory.wording import content_of
from engram.serving.floor import fullest_version
from engram.serving.source_marks import holds_lines_of, line_key, line_keys, source_lines
from engram.sources.finding import AUTO_MEMORY
from engram.sources.moved import files_with_a_note, split_note, without_lines
from engram.sources.reconcile import reconcile
from engram.sources.sections import SourceSection, extract
from engram.sources.source import Source, kind_of
from engram.sources.tracking import present_marks
from engram.stores.session import Session
from engram.stores.store import WORKSPACE_PREFIX
from engram.text import in_style_of, read_exactly


class MovedBack(NamedTuple):
    texts: dict[str, str | None]
    """By path from the top of the project. A file that held only a note has no text, and goes."""
    memories: int
    others: int
    """How many memories came from no file, and so go to none."""


def plan_move_back(session: Session) -> MovedBack:
    library = exported_library(session, "workspace")
    entries = [entry for entry in exported_entries(library) if not entry.memory.subscription]
    imported = [entry for entry in entries if entry.memory.is_imported]
    by_file: dict[str, list[Entry]] = {file: [] for file in files_with_a_note(session)}
    for entry in imported:
        file = entry.memory.text("source_files")
        if file in by_file or (_may_write(session.root, file) and not (session.root / file).exists()):
            by_file.setdefault(file, []).append(entry)
    texts = {file: _text_of(session, file, own, imported) for file, own in by_file.items()}
    return MovedBack(texts, sum(map(len, by_file.values())), len(entries) - len(imported))


def move_back(session: Session, planned: MovedBack) -> None:
    """It commits nothing."""
    write_files({session.root / file: text for file, text in planned.texts.items()}, session.root)


def _may_write(root: Path, file: str) -> bool:
    """Anyone who can commit a memory can name its source."""
    path = (root / file).resolve()
    is_inside = path.is_relative_to(root.resolve()) and ".git" not in path.relative_to(root.resolve()).parts
    return is_inside and is_text(file) and not is_outside(file) and not file.startswith(AUTO_MEMORY)


def _text_of(session: Session, file: str, own: list[Entry], imported: list[Entry]) -> str | None:
    present = read_exactly(session.root / file) or ""
    remainder, named = split_note(present)
    # Text that two files shared is stored once, under one of them.
    shared = [entry for entry in imported if f"- `{WORKSPACE_PREFIX}{entry.memory.path}`" in named]
    original, _ = fullest_version(session, file, own or shared, by_note=False)
    frame = split_note(original)[0]
    memories = [entry.memory for entry in own] + [entry.memory for entry in shared if entry not in own]
    in_frame = line_keys(frame)
    old_lines = {number for number, line in enumerate(source_lines(remainder)) if line_key(line) in in_frame}
    parts = [*_refilled(file, frame, memories, line_keys(remainder)), without_lines(remainder, old_lines)]
    text = "\n\n".join(filter(None, parts))
    return in_style_of(present or original, text + "\n") if text else None


def _refilled(file: str, frame: str, memories: list[Memory], staying: set[str]) -> list[str]:
    """The frame with only the lines that stayed in the file or that a memory holds, and then each other memory."""
    lines = source_lines(frame)
    kept = {number: [line] for number, line in enumerate(lines) if line_key(line) in staying}
    changed: dict[int, list[str]] = {}
    added = []
    for section, memory in reconcile(
        extract(Source(file, kind_of(file), frame)).sections,
        memories,
        lambda section: (section.marks.text, section.candidate.title),
        lambda memory: (present_marks(memory).text, memory.title),
    ):
        if section and memory:
            kept |= {number: [lines[number]] for number in section.lines}
            changed |= _later_changes(lines, section, memory)
        elif memory and memory.text("source_files") == file and not holds_lines_of(staying, memory):
            added.append(f"## {memory.title.rpartition(' > ')[2]}\n\n{unfenced(content_of(memory))}")
    return [_joined(lines, kept | changed), *added]


def _joined(lines: list[str], kept: dict[int, list[str]]) -> str:
    """Blank lines and rulers stay with the line above them."""
    written: list[str] = []
    is_after_kept = True
    for number, line in enumerate(lines):
        if line.strip("-*_= \t") or kept.get(number):
            is_after_kept = number in kept
            written += kept.get(number, [])
        elif is_after_kept:
            written.append(line)
    return "\n".join(written).strip("\n")


def _later_changes(lines: list[str], section: SourceSection, memory: Memory) -> dict[int, list[str]]:
    """What takes the place of each line of a section that the memory has since changed, or added to."""
    old = [line for line in unfenced(as_block(section.candidate.text)).split("\n") if line.strip()]
    new = [line for line in unfenced(content_of(memory)).split("\n") if line.strip()]
    numbers = [number for number in sorted(section.lines) if lines[number].strip()]
    in_file = SequenceMatcher(None, list(map(line_key, old)), [line_key(lines[one]) for one in numbers], autojunk=False)
    place: dict[int, int] = {}
    for at, start, size in in_file.get_matching_blocks():
        place |= {at + step: numbers[start + step] for step in range(size)}
    changes: dict[int, list[str]] = {}
    edits = SequenceMatcher(None, list(map(line_key, old)), list(map(line_key, new)), autojunk=False)
    for kind, first, end, new_first, new_end in edits.get_opcodes():
        if kind == "equal":
            continue
        replaced = [place[at] for at in range(first, end) if at in place]
        changes |= {number: [] for number in replaced}
        if replaced:
            changes[replaced[0]] = new[new_first:new_end]
        else:
            above = place.get(first - 1, numbers[-1])
            changes[above] = [*changes.get(above, [lines[above]]), *new[new_first:new_end]]
    return changes
