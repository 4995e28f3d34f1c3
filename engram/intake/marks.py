"""What an imported memory records of its section, in `source_hashes`.

Beside its file's hash and the mark of its lines there, it has a mark of its text and one of its title and scope. These
two tell a section that has changed in the source from a memory that a person has changed in the store.
"""

from typing import NamedTuple

from engram.approval.requests import Candidate
from engram.memory.markdown import as_block, split_sections
from engram.memory.model import Memory
from engram.memory.wording import content_and_variants
from engram.routing.source_marks import file_hash


class Marks(NamedTuple):
    text: str
    heading: str


def _mark(kind: str, *parts: object) -> str:
    words = " ".join(map(str, parts)).split()
    return f"{kind}-{file_hash(' '.join(words))[:12]}"


def marks_of(section: Candidate) -> Marks:
    reach = (bool(section.value("always")), *section.items("applies_to"), section.value("description"))
    heading = _mark("heading", section.title, *reach)
    return Marks(_mark("text", as_block(section.text)), heading)


def present_marks(memory: Memory) -> Marks:
    content, variants = content_and_variants(split_sections(memory.body))
    heading = _mark("heading", memory.title, memory.always, *memory.items("applies_to"), memory.text("description"))
    return Marks(_mark("text", content, *variants.values()), heading)


def recorded_marks(memory: Memory) -> Marks | None:
    """None for a memory that does not follow a section: an agent worded it, or its text was moved."""
    marks = [mark for mark in memory.items("source_hashes") if mark.startswith(("text-", "heading-"))]
    if len(marks) != len(Marks._fields):
        return None
    return Marks(*marks)


def is_edited(memory: Memory) -> bool:
    return present_marks(memory) != recorded_marks(memory)
