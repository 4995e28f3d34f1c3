"""Files that a merge left in conflict: finding them, and settling them."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from engram.approval.requests import Change
from engram.approval.soundness import text_faults
from engram.errors import CheckFailed, EngramError, InvalidMemory
from engram.git.branches import steps_of
from engram.git.commits import add_paths, unmerged_stages
from engram.git.history import store_log
from engram.memory.markdown import bare, find_conflict_marker
from engram.memory.model import ARCHIVE, FOLDERS, is_memory_path, original_path
from engram.memory.parse import memory_text, parse_memory
from engram.merge.files import Merged, after_edit_against_archive, contradict, is_another_memory, merge_file
from engram.merge.parts import Choice, Conflict, Versions, sides_disagree
from engram.secrets.masking import credential_values
from engram.stores.store import CONFIG_FILE, Store
from engram.text import exact_bytes, exact_text, normalised, parse_json_object, read_json, write_whole


class Unmerged(NamedTuple):
    store: Store
    path: str
    sides: Versions
    merged: Merged | None
    """None when the result is no file."""
    is_worked_on: bool = False
    """Whether someone has already edited the file, and `merged` is their text."""
    bystander: Mapping[str, str] = {}
    """By its path, the text of an unrelated new memory that git took for this one, renamed."""
    in_git: bool = True
    """False for a conflict of `sync` or `profile merge`, which leave the work tree alone."""

    @property
    def removed_by(self) -> Choice | None:
        """The side that archived or deleted a file which the other one edited."""
        if self.is_worked_on:
            return None
        if self.sides.ours is None:
            return "ours"
        if self.sides.theirs is None:
            return "theirs"
        return None

    @property
    def conflicts(self) -> list[Conflict]:
        return self.merged.conflicts if self.merged else []

    @property
    def is_safe(self) -> bool:
        return not self.conflicts and not find_conflict_marker(self.text() or "")

    @property
    def is_resolved_by_hand(self) -> bool:
        return self.is_worked_on and self.is_safe

    @property
    def can_keep_both(self) -> bool:
        """Not where a file has room for one only, as with a field, a title or a setting."""
        is_settings = self.path == CONFIG_FILE
        return not is_settings and self.text("both") not in (self.text("ours"), self.text("theirs"))

    @property
    def contradictions(self) -> list[str]:
        """What would not fit together if both sides were kept."""
        found = []
        for conflict in self.conflicts:
            if conflict.both != conflict.ours and contradict(conflict.ours, conflict.theirs):
                found.append(f"“{bare(conflict.ours)}” contradicts “{bare(conflict.theirs)}”")
        return found

    def text(self, choice: Choice | None = None) -> str | None:
        chose_removal = choice and choice == self.removed_by
        if not self.merged or chose_removal:
            return None
        return self.merged.text(choice)


def unmerged_files(store: Store) -> list[Unmerged]:
    """Unmerged paths, and those that were staged with their markers still in."""
    if not store.exists:
        return []
    found = []
    for path, sides in undecided(store).items():
        found.append(Unmerged(store, path, sides, merge_file(path, *sides), in_git=False))
    waiting = unmerged_stages(store.repo, store.prefix)
    added = unmerged_stages(store.repo, store.prefix, already_added=True)
    for full_path, stages in (added | waiting).items():
        path = full_path.removeprefix(store.prefix)
        working = _working_text(store, path)
        if full_path in waiting or find_conflict_marker(working or ""):
            objects = store.objects()
            texts = [objects.text_or_none(blob, path) for blob in stages]
            found.append(_unmerged_in_git(store, path, Versions(*texts), working))
    return found


def _working_text(store: Store, path: str) -> str | None:
    file = store.root / path
    if file.is_symlink() or not file.is_file():
        return None
    return exact_text(file.read_bytes())


def _unmerged_in_git(store: Store, path: str, sides: Versions, working: str | None) -> Unmerged:
    file = Unmerged(store, path, sides, merge_file(path, *sides))
    if working is not None and _was_worked_on(file, working):
        return file._replace(merged=Merged([working]), is_worked_on=True)
    return _with_wrong_rename_undone(file)


def _was_worked_on(file: Unmerged, working: str) -> bool:
    """Git leaves a file with markers, or as the only side or our side has it, and with no line of its own making."""
    lines = _lines(working)
    base, ours, theirs = map(_lines, file.sides.texts)
    if lines - base - ours - theirs - _lines(file.text() or ""):
        return True
    # Only git's `ort` strategy keeps this record.
    left_by_git = file.store.objects().text_in(file.store.repo.resolve("AUTO_MERGE"), file.path) or ""
    if find_conflict_marker(left_by_git):
        return not find_conflict_marker(working) or not _lines(left_by_git) - base <= lines
    if find_conflict_marker(working):
        return False
    if file.sides.ours is None:
        return lines != theirs
    return lines != ours


def _lines(text: str) -> set[str]:
    """Apart from git's markers."""
    return {line.strip() for line in normalised(text).split("\n") if not re.match(r"[<=>|]{7}", line)}


def _with_wrong_rename_undone(file: Unmerged) -> Unmerged:
    """Where git paired two different memories, the real conflict is between one's edit and its removal."""
    base, ours, theirs = file.sides
    if not base or not ours or not theirs or not is_memory_path(file.path):
        return file
    ours_is_another = is_another_memory(base, ours)
    if ours_is_another == is_another_memory(base, theirs):
        return file
    try:
        old = parse_memory(file.path, exact_bytes(base))
    except InvalidMemory:
        return file
    path = f"{FOLDERS[old.type]}/{old.id}.md"
    if os.path.lexists(file.store.root / path):
        return file
    real_sides = Versions(base, None, theirs) if ours_is_another else Versions(base, ours, None)
    bystander = {file.path: ours if ours_is_another else theirs}
    return Unmerged(file.store, path, real_sides, merge_file(path, *real_sides), bystander=bystander)


def settle(file: Unmerged, text: str | None) -> None:
    """Writes and stages the outcome of one file; None removes it."""
    store, path = file.store, file.path
    if os.path.realpath(store.root / path) != str(store.root / path):
        raise CheckFailed(f"{store.label(path)} is behind a symbolic link, which Engram never follows.")
    if text is not None:
        _require_valid(file, text)
    if file.in_git:
        _write_and_stage(store, _outcome(file, text))
    else:
        document = read_json(_record_file(store))
        document["files"][path]["decided"] = text
        write_whole(_record_file(store), json.dumps(document))


def _require_valid(file: Unmerged, text: str) -> None:
    label, data = file.store.label(file.path), exact_bytes(text)
    if file.path == CONFIG_FILE:
        try:
            parse_json_object(normalised(text), label)
        except EngramError:
            raise CheckFailed(f"{label} would not be valid JSON. Keep one side, or edit it.") from None
    elif is_memory_path(file.path):
        try:
            parse_memory(file.path, data)
            faults = text_faults(memory_text(data), credential_values(file.sides))
            if faults:
                raise InvalidMemory(faults[0].line, faults[0].cause)
        except InvalidMemory as error:
            raise CheckFailed(f"{label}, {error}. The file was left as it is.") from None


def _outcome(file: Unmerged, text: str | None) -> dict[str, str | None]:
    """The new text of every file that settling this one touches."""
    outcome = {file.path: text, **file.bystander}
    if not file.removed_by:
        return outcome
    store = file.store
    in_archive = [path.removeprefix(store.prefix) for path in store.repo.tracked_files(store.prefix + ARCHIVE)]
    arrived = [path for path in in_archive if original_path(path) == file.path and not store.blob(path)]
    for copy in _archive_copies(store, file.path, file.sides, arrived)[:1]:
        archived = _working_text(store, copy)
        if archived:
            outcome[file.path], outcome[copy] = after_edit_against_archive(file.sides, text, archived)
    return outcome


def _write_and_stage(store: Store, outcome: dict[str, str | None]) -> None:
    # What stays is written before anything goes.
    for path, text in outcome.items():
        if text is not None:
            write_whole(store.root / path, text)
    for path, text in outcome.items():
        if text is None:
            (store.root / path).unlink(missing_ok=True)
    add_paths(store.repo, [store.prefix + path for path in outcome])


def settle_safe(store: Store) -> tuple[list[Unmerged], list[Unmerged]]:
    """The files that merged safely and are now staged, and those that need a person."""
    settled = []
    left = []
    for file in unmerged_files(store):
        if not file.is_safe:
            left.append(file)
            continue
        try:
            settle(file, file.text())
            settled.append(file)
        except CheckFailed:
            left.append(file)
    return settled, left


def newest_first(store: Store, copies: list[str]) -> list[str]:
    """Committed archive copies, by when they were archived."""
    if len(copies) < 2:
        return copies
    ordered = [path for path in _added_with(store, copies) if path in copies]
    return list(dict.fromkeys(ordered + copies))


def _added_with(store: Store, paths: list[str], limit: int = -1) -> list[str]:
    """The files that were added by the latest commits to change some paths, newest first."""
    files = [store.prefix + path for path in paths]
    added = []
    for commit in store_log(store.repo, store.head or "HEAD", files, limit, merges=False):
        added += [path for path, step in steps_of(store.objects(), commit.id, store.prefix).items() if not step.old]
    return added


def _archive_copies(store: Store, path: str, sides: Versions, arrived: Iterable[str]) -> list[str]:
    """Those that the removing side made of a file: theirs have arrived, and ours was committed with the removal.

    An older copy of the same path is another matter.
    """
    if sides.ours is None:
        arrived = _added_with(store, [path], limit=1)
    return [copy for copy in arrived if copy.startswith(ARCHIVE) and original_path(copy) == path]


def _record_file(store: Store) -> Path:
    """Where the conflicts of a stopped `sync` or `profile merge` wait."""
    return store.state_dir / "merge.json"


def undecided(store: Store) -> dict[str, Versions]:
    files: dict[str, Any] = read_json(_record_file(store)).get("files", {})
    return {path: Versions(*file["sides"]) for path, file in files.items() if "decided" not in file}


def stopped_merge(store: Store) -> list[str] | None:
    """What `merged_changes` was told to resume with."""
    return read_json(_record_file(store)).get("resume")


def forget(store: Store) -> None:
    _record_file(store).unlink(missing_ok=True)


def merged_changes(store: Store, files: dict[str, Versions], resume: list[str], dry_run: bool = False) -> list[Change]:
    """What merging the files changes on our side. While a conflict is undecided, it is noted and the merge stops."""
    earlier: dict[str, Any] = read_json(_record_file(store)).get("files", {})
    changes = []
    conflicts: dict[str, Any] = {}
    for path, sides in files.items():
        merged = merge_file(path, *sides)
        if merged is None:
            text = None
        elif merged.conflicts:
            # A decision holds for as long as the three versions are the ones that it was made on.
            record = earlier.get(path, {})
            conflicts[path] = record if record.get("sides") == list(sides) else {"sides": sides}
            text = conflicts[path].get("decided")
        else:
            text = merged.text()
        if text != sides.ours:
            changes.append(Change(path, sides.ours, text))
    waiting = [path for path, record in conflicts.items() if "decided" not in record]
    if waiting:
        if not dry_run:
            write_whole(_record_file(store), json.dumps({"resume": resume, "files": conflicts}))
        raise CheckFailed(
            f"the two sides disagree in {', '.join(waiting)}. Nothing has changed, and your memories still load. "
            f"Run `engram resolve-conflicts` to decide and finish."
        )
    return changes


def changes_from(store: Store, theirs: str, resume: list[str], dry_run: bool) -> list[Change]:
    """What merging a commit changes on our side. Two machines that began apart have no ancestor, and keep both sets."""
    objects = store.objects()
    base = store.repo.merge_base(store.head or "", theirs)
    files = {}
    for path, old, new in objects.diff(base, theirs):
        if new is None or new.is_regular:
            ours = objects.file(store.tree, path)
            texts = [objects.text(file.blob, path) if file else None for file in (old, ours, new)]
            files[path] = Versions(*texts)
    return _with_archives_settled(store, files, merged_changes(store, files, resume, dry_run))


def _with_archives_settled(store: Store, files: dict[str, Versions], changes: list[Change]) -> list[Change]:
    """Where one side edited what the other archived, only one of the two files stays."""
    by_path = {change.path: change for change in changes}
    arrived = {change.path: change.after for change in changes if change.before is None}
    for path, sides in files.items():
        is_edit_against_removal = sides.base and None in sides and sides_disagree(*sides)
        if not is_edit_against_removal:
            continue
        for copy in _archive_copies(store, path, sides, arrived):
            committed = store.committed_text(copy)
            archived = committed if sides.ours is None else arrived[copy]
            if archived:
                kept = by_path[path].after if path in by_path else sides.ours
                active_text, archived_text = after_edit_against_archive(sides, kept, archived)
                by_path[path] = Change(path, sides.ours, active_text)
                by_path[copy] = Change(copy, committed, archived_text)
    return [change for change in by_path.values() if change.before != change.after]
