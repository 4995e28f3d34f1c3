"""Merging any file of a store. The driver, the hooks, `resolve-conflicts`, `sync` and `undo` all merge here."""

from functools import partial
from typing import Any, NamedTuple

from engram.errors import EngramError, InvalidMemory
from engram.memory.fields import FIELDS
from engram.memory.header import Header, join_header, set_fields, split_header
from engram.memory.model import retires, split_archived
from engram.merge.body import BodyMerge
from engram.merge.parts import (
    Choice,
    Clash,
    Conflict,
    Pieces,
    Versions,
    align,
    changed_version,
    conflicts_in,
    disputed_single,
    joined,
    merge_part,
    merge_sets,
    sides_disagree,
    text_of,
)
from engram.related.compare import compare
from engram.stores.store import CONFIG_FILE
from engram.text import json_text, newline_of, normalised, parse_json_object

_Value = str | list[str] | None
# Bookkeeping, where either side's value would do and no statement is at stake.
_SETTLED_BY = {"created": min, "valid_from": min, "updated": max, "last_confirmed": max, "revision": max}
_EMPTY_MEANS_ALL = ("applies_to", "role")
_LISTS_OF_LINES = (".gitignore", ".gitattributes")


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
    sides = Versions(base, ours, theirs)
    if not sides_disagree(base, ours, theirs):
        return Merged([changed_version(base, ours, theirs) or ""])
    if is_another_memory(base, ours) or is_another_memory(base, theirs):
        return _whole_file_conflict(sides)
    try:
        headers = [_header_of(text) for text in sides.texts]
    except InvalidMemory:
        return _whole_file_conflict(sides)
    bodies = [header.body.strip("\n") for header in headers]
    comments = merge_sets(*map(_archive_comments, sides.texts))
    pieces: Pieces = ["\n".join(comments) + "\n\n"] if comments else []
    pieces += _merge_frontmatter(headers)
    pieces += BodyMerge(clash, has_base=base is not None).body(Versions(*bodies))
    pieces.append("\n")
    return Merged(pieces, newline_of(ours))


def _whole_file_conflict(sides: Versions) -> Merged:
    base, ours, theirs = (text.removesuffix("\n") for text in sides.texts)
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


def _archive_comments(text: str) -> list[str]:
    comments, _ = split_archived(normalised(text))
    return [line for line in comments.split("\n") if line]


def _merge_frontmatter(headers: list[Header]) -> Pieces:
    """Given that of the base, ours and theirs."""
    base, ours, theirs = map(_names_by_text, headers)
    names = base | ours | theirs
    results = []
    for part in align(list(base), list(ours), list(theirs), names.__getitem__).parts:
        if part.text and _hides_an_edit(names[part.text], headers):
            results.append(disputed_single(part))
        else:
            results.append(merge_part(part, partial(_merge_field, names=names, headers=headers)))
    fields = joined(results, lambda before, after: "\n")
    our_gap = "\n" if headers[1].body.startswith("\n") else ""
    return ["---\n", *fields, f"\n---\n{our_gap}"] if fields else []


def _hides_an_edit(name: str, headers: list[Header]) -> bool:
    """Whether one side retired the memory by this field, while the other changed what it says."""
    base, ours, theirs = headers
    was_retired, we_retired, they_retired = (retires(name, str(header.fields.get(name, ""))) for header in headers)
    if was_retired or we_retired == they_retired:
        return False
    active, retired = (theirs, ours) if we_retired else (ours, theirs)
    return active.body.split() not in (base.body.split(), retired.body.split())


def _names_by_text(header: Header) -> dict[str, str]:
    """The text of each field, and of each comment line between them, with what identifies it."""
    names: dict[str, str] = {}
    position = 0
    for name, (_, start, end) in header.spans.items():
        names |= _comments(header.lines[position:start])
        text = "".join(header.lines[start:end]).rstrip("\n")
        names[text] = name
        position = end
    return names | _comments(header.lines[position:])


def _comments(lines: list[str]) -> dict[str, str]:
    return {line.rstrip("\n"): line.strip() for line in lines if line.strip()}


def _merge_field(part: Versions, names: dict[str, str], headers: list[Header]) -> Pieces:
    """A field whose text both sides changed. Its merged value is written into that text, which keeps a comment."""
    name = names[part.text]
    is_nested = any(name in header.spans and header.spans[name].value is None for header in headers)
    if is_nested:
        return disputed_single(part)
    base, ours, theirs = (header.fields.get(name) for header in headers)
    value = _merged_value(name, base, ours, theirs)
    if value is None:
        return disputed_single(part)
    rewritten = set_fields(join_header([f"{part.text}\n"], ""), {name: value})
    lines = split_header(rewritten).lines
    return ["".join(lines).rstrip("\n")] if lines else []


def _merged_value(name: str, base: _Value, ours: _Value, theirs: _Value) -> _Value:
    """Empty when the field goes, and None when a person must decide."""
    if (name in FIELDS and FIELDS[name].is_list) or any(isinstance(value, list) for value in (base, ours, theirs)):
        items = merge_sets(_as_list(base), _as_list(ours), _as_list(theirs))
        if name in _EMPTY_MEANS_ALL and _is_scope_in_dispute(base, ours, theirs, items):
            return None
        return items
    if not sides_disagree(base, ours, theirs):
        return changed_version(base, ours, theirs) or ""
    if name in _SETTLED_BY and ours and theirs:
        return _SETTLED_BY[name](ours, theirs)
    return None


def _is_scope_in_dispute(base: _Value, ours: _Value, theirs: _Value, merged: list[str]) -> bool:
    """An empty scope is the widest, so taking items away as in a set can give what neither side asked for."""
    if ours and theirs:
        return not merged
    return bool(base and merged)


def _as_list(value: _Value) -> list[str]:
    if isinstance(value, str):
        return [value]
    return value or []


def merge_file(path: str, base: str | None, ours: str | None, theirs: str | None) -> Merged | None:
    """A side is None where it has no such file, and so is the result."""
    sides = Versions(base, ours, theirs)
    if not sides_disagree(base, ours, theirs):
        text = changed_version(base, ours, theirs)
        return None if text is None else Merged([text])
    if base is not None and None in sides and normalised(sides.text) == normalised(base):
        return None  # other line endings or a byte order mark are no edit, so the removal stands
    if ours is None or theirs is None or "\0" in ours or "\0" in theirs:
        return _whole_file_conflict(sides)
    name = path.rpartition("/")[2]
    if name.lower().endswith(".md"):
        return merge_memory(base, ours, theirs, contradict)
    if name in _LISTS_OF_LINES:
        lines = merge_sets(*map(str.splitlines, sides.texts))
        return Merged([f"{line}\n" for line in lines])
    if name == CONFIG_FILE:
        return _merge_config(sides)
    return _whole_file_conflict(sides)


def contradict(ours: str, theirs: str) -> bool:
    verdict = compare(ours, theirs)
    return verdict is not None and verdict[0] == "contradiction"


def _merge_config(sides: Versions) -> Merged:
    try:
        base, ours, theirs = (parse_json_object(normalised(text), CONFIG_FILE) for text in sides.texts)
        settings = _merge_settings(base, ours, theirs)
    except EngramError:
        return _whole_file_conflict(sides)
    return Merged([json_text(settings)])


def _merge_settings(base: Any, ours: Any, theirs: Any) -> Any:
    """None stands for a setting that a side does not have."""
    if not sides_disagree(base, ours, theirs):
        return changed_version(base, ours, theirs)
    if not all(isinstance(side, dict | None) for side in (base, ours, theirs)):
        raise EngramError("both sides set one setting")
    base, ours, theirs = base or {}, ours or {}, theirs or {}
    merged = {}
    for key in ours | theirs:
        value = _merge_settings(base.get(key), ours.get(key), theirs.get(key))
        if value is not None:
            merged[key] = value
    return merged


def after_edit_against_archive(sides: Versions, kept: str | None, archived: str) -> tuple[str | None, str | None]:
    """The active file and the archived one, once a person has kept the edit or (with None) the archive.

    The side that archived may have edited first, so whichever file stays gets both sides' statements.
    """
    comments, original = split_archived(archived)
    edited = kept or sides.text
    text = merge_memory(sides.base, edited, original).text("both")
    if kept is None:
        return None, comments + text
    return text, None
