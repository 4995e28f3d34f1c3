"""Merging any file of a store. The driver, the hooks, `resolve-conflicts`, `sync` and `undo` all merge here."""

from typing import Any

from engram.errors import EngramError
from engram.memory.archive import split_archived
from engram.merge.alignment import Versions
from engram.merge.memory import Merged, merge_memory, whole_file_conflict
from engram.merge.parts import changed_version, merge_sets, sides_disagree
from engram.related.compare import compare
from engram.stores.store import CONFIG_FILE
from engram.text import json_text, normalised, parse_json_object

_LISTS_OF_LINES = (".gitignore", ".gitattributes")


def merge_file(path: str, base: str | None, ours: str | None, theirs: str | None) -> Merged | None:
    """A side is None where it has no such file, and so is the result."""
    if not sides_disagree(base, ours, theirs):
        text = changed_version(base, ours, theirs)
        if text is None:
            return None
        return Merged([text])
    if _is_resaved_against_removal(Versions(base, ours, theirs)):
        return None
    if ours is None or theirs is None or "\0" in ours or "\0" in theirs:
        return whole_file_conflict(base, ours, theirs)
    name = path.rpartition("/")[2]
    if name.lower().endswith(".md"):
        return merge_memory(base, ours, theirs, contradict)
    if name in _LISTS_OF_LINES:
        return _merge_lines(Versions(base, ours, theirs))
    if name == CONFIG_FILE:
        return _merge_config(Versions(base, ours, theirs))
    return whole_file_conflict(base, ours, theirs)


def _is_resaved_against_removal(sides: Versions) -> bool:
    """Other line endings or a byte order mark are no edit."""
    base, ours, theirs = sides
    if base is None or (ours is not None and theirs is not None):
        return False
    return normalised(ours or theirs or "") == normalised(base)


def contradict(ours: str, theirs: str) -> bool:
    verdict = compare(ours, theirs)
    return verdict is not None and verdict[0] == "contradiction"


def _merge_lines(sides: Versions) -> Merged:
    base, ours, theirs = map(str.splitlines, sides.texts)
    return Merged([f"{line}\n" for line in merge_sets(base, ours, theirs)])


def _merge_config(sides: Versions) -> Merged:
    try:
        base, ours, theirs = (parse_json_object(normalised(text), CONFIG_FILE) for text in sides.texts)
        settings = _merge_settings(base, ours, theirs)
    except EngramError:
        return whole_file_conflict(*sides)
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
    edited = kept or sides.ours or sides.theirs or ""
    text = merge_memory(sides.base, edited, original).text("both")
    if kept is None:
        return None, comments + text
    return text, None
