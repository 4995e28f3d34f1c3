"""Git's merge driver: it is handed three temporary files, and leaves the result in ours."""

from pathlib import Path
from typing import NamedTuple

from engram.git.filters import Attributes, clean_text, repository_at, smudge_text
from engram.memory.model import ARCHIVE, split_archived
from engram.merge.files import merge_file
from engram.text import exact_text, write_whole


class DriverResult(NamedTuple):
    has_conflicts: bool
    notice: str = ""


def merge_into_ours(base_file: Path, our_file: Path, their_file: Path, path: str) -> DriverResult:
    """`path` is where the result will be in the repository."""
    base, ours, theirs = (exact_text(file.read_bytes()) for file in (base_file, our_file, their_file))
    # Git hands a driver the files as it stores them, and stores the result as it is.
    repo = repository_at(Path.cwd())
    is_filtered = Attributes(repo).may_filter(path)
    if is_filtered:
        base, ours, theirs = (smudge_text(repo, path, text) for text in (base, ours, theirs))
    merged = merge_file(path, base or None, ours, theirs)  # git gives an empty file for "no common ancestor"
    assert merged
    result = merged.text()
    if is_filtered:
        result = clean_text(repo, path, result)
    write_whole(our_file, result)
    if merged.conflicts:
        return DriverResult(True, f"the two sides disagree in {path}; run `engram resolve-conflicts`")
    if _edit_went_into_archive(path, base, ours, theirs):
        # No hook follows a cherry-pick or a stash, so this may be the only word of it.
        restore = f"engram restore {Path(path).stem}"
        return DriverResult(False, f"an edit has gone into the archived {path}; `{restore}` brings it back")
    return DriverResult(False)


def _edit_went_into_archive(path: str, *sides: str) -> bool:
    base_note, our_note, their_note = (split_archived(text)[0] for text in sides)
    return f"/{ARCHIVE}" in f"/{path}" and not base_note and not (our_note and their_note)
