"""The three-way merge of one memory: its archive comments, its fields and its body."""

from typing import NamedTuple

from engram.errors import InvalidMemory
from engram.memory.archive import split_archived
from engram.memory.header import Header, split_header
from engram.merge.alignment import Versions
from engram.merge.body import BodyMerge
from engram.merge.clashes import Clash
from engram.merge.fields import merge_fields
from engram.merge.parts import (
    Choice,
    Conflict,
    Pieces,
    changed_version,
    conflicts_in,
    merge_sets,
    sides_disagree,
    text_of,
)
from engram.text import newline_of, normalised


class Merged(NamedTuple):
    pieces: Pieces
    line_ending: str = "\n"

    @property
    def conflicts(self) -> list[Conflict]:
        return conflicts_in(self.pieces)

    def text(self, choice: Choice | None = None) -> str:
        return text_of(self.pieces, choice).replace("\n", self.line_ending)


def merge_memory(base: str | None, ours: str, theirs: str, clash: Clash = lambda ours, theirs: False) -> Merged:
    """`base` is None when both sides added the file."""
    if not sides_disagree(base, ours, theirs):
        return Merged([changed_version(base, ours, theirs) or ""])
    if is_another_memory(base, ours) or is_another_memory(base, theirs):
        return whole_file_conflict(base, ours, theirs)
    texts = Versions(base, ours, theirs).texts
    try:
        headers = [_header_of(text) for text in texts]
    except InvalidMemory:
        return whole_file_conflict(base, ours, theirs)
    bodies = [header.body.strip("\n") for header in headers]
    pieces = _merge_archive_comments(texts)
    pieces += _merge_frontmatter(headers)
    pieces += BodyMerge(clash, has_base=base is not None).body(Versions(*bodies))
    pieces.append("\n")
    return Merged(pieces, newline_of(ours))


def whole_file_conflict(base: str | None, ours: str | None, theirs: str | None) -> Merged:
    base, ours, theirs = (text.removesuffix("\n") for text in Versions(base, ours, theirs).texts)
    return Merged([Conflict(base, ours, theirs), "\n"])


def is_another_memory(base: str | None, side: str | None) -> bool:
    """Git finds renames by likeness, and short memories are mostly alike: it can take a new one for a removed one."""
    try:
        old = _header_of(base or "")
        new = _header_of(side or "")
    except InvalidMemory:
        return False
    old_id, new_id = old.fields.get("id"), new.fields.get("id")
    if not old_id or not new_id or old_id == new_id:
        return False
    return _lines_said(old).isdisjoint(_lines_said(new))


def _header_of(text: str) -> Header:
    _, original = split_archived(text)
    return split_header(normalised(original))


def _lines_said(header: Header) -> set[str]:
    return {line for line in header.body.splitlines() if line.strip() and not line.startswith("#")}


def _merge_archive_comments(texts: tuple[str, str, str]) -> Pieces:
    base, ours, theirs = map(_archive_comments, texts)
    lines = merge_sets(base, ours, theirs)
    if not lines:
        return []
    return ["\n".join(lines) + "\n\n"]


def _archive_comments(text: str) -> list[str]:
    comments, _ = split_archived(normalised(text))
    return [line for line in comments.split("\n") if line]


def _merge_frontmatter(headers: list[Header]) -> Pieces:
    fields = merge_fields(headers)
    if not fields:
        return []
    pieces: Pieces = ["---\n", *fields, "\n---\n"]
    _, ours, _ = headers
    if ours.body.startswith("\n"):
        pieces.append("\n")
    return pieces
