"""Files that a merge left in conflict: finding them, and settling them."""

import json
import os
import re
from pathlib import Path
from typing import Any, NamedTuple

from engram.approval.requests import Change
from engram.approval.soundness import text_faults
from engram.errors import CheckFailed, EngramError, InvalidMemory
from engram.git.commits import add_paths, unmerged_stages
from engram.git.history import Commit, store_log
from engram.memory.markdown import bare, find_conflict_marker
from engram.memory.model import ARCHIVE, FOLDERS, is_memory_path, original_path
from engram.memory.parse import memory_text, parse_memory
from engram.merge.files import Merged, after_edit_against_archive, contradict, is_another_memory, merge_file
from engram.merge.parts import Choice, Conflict, Versions
from engram.secrets.masking import credential_values
from engram.stores.store import CONFIG_FILE, Store
from engram.text import exact_bytes, exact_text, normalised, parse_json_object, read_json, write_whole


class Unmerged(NamedTuple):
    store: Store
    path: str
    merged: Merged | None
    """None when the result is no file."""
    sides: Versions | None = None
    """None when someone has already worked on the file, and `merged` is their text."""
    bystander: tuple[str, str] | None = None
    """The path and text of an unrelated new memory that git took for this one, renamed."""
    in_git: bool = True
    """False for a conflict of `sync` or `profile merge`, which leave the work tree alone."""
    worked_from: Versions | None = None
    """The sides of a file that someone has worked on."""

    @property
    def removed_by(self) -> Choice | None:
        """The side that archived or deleted a file which the other one edited."""
        if self.sides and self.sides.ours is None:
            return "ours"
        if self.sides and self.sides.theirs is None:
            return "theirs"
        return None

    @property
    def conflicts(self) -> list[Conflict]:
        if not self.merged:
            return []
        return self.merged.conflicts

    @property
    def is_safe(self) -> bool:
        return not self.conflicts and not find_conflict_marker(self.text() or "")

    @property
    def is_resolved_by_hand(self) -> bool:
        return self.sides is None and self.is_safe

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
        found.append(Unmerged(store, path, merge_file(path, *sides), sides, in_git=False))
    waiting = unmerged_stages(store.repo, store.prefix)
    added = unmerged_stages(store.repo, store.prefix, already_added=True)
    for full_path, stages in (added | waiting).items():
        path = full_path.removeprefix(store.prefix)
        working = _working_text(store, path)
        if full_path in waiting or find_conflict_marker(working or ""):
            objects = store.objects()
            texts = [objects.text(blob, path) if blob else None for blob in stages]
            found.append(_unmerged_in_git(store, path, Versions(*texts), working))
    return found


def _working_text(store: Store, path: str) -> str | None:
    file = store.root / path
    if file.is_symlink() or not file.is_file():
        return None
    return exact_text(file.read_bytes())


def _unmerged_in_git(store: Store, path: str, sides: Versions, working: str | None) -> Unmerged:
    file = Unmerged(store, path, merge_file(path, *sides), sides)
    if working is not None and was_worked_on(store, path, working, sides, file.text()):
        return Unmerged(store, path, Merged([working]), worked_from=sides)
    return _with_wrong_rename_undone(file, sides)


def _with_wrong_rename_undone(file: Unmerged, sides: Versions) -> Unmerged:
    """Where git paired two different memories, the real conflict is between one's edit and its removal."""
    base, ours, theirs = sides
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
    if ours_is_another:
        real_sides = Versions(base, None, theirs)
        bystander = (file.path, ours)
    else:
        real_sides = Versions(base, ours, None)
        bystander = (file.path, theirs)
    return Unmerged(file.store, path, merge_file(path, *real_sides), real_sides, bystander)


def settle(file: Unmerged, text: str | None) -> None:
    """Writes and stages the outcome of one file; None removes it."""
    store, path = file.store, file.path
    if os.path.realpath(store.root / path) != str(store.root / path):
        raise CheckFailed(f"{store.label(path)} is behind a symbolic link, which Engram never follows.")
    if text is not None and is_memory_path(path):
        try:
            _require_valid_memory(file, exact_bytes(text))
        except InvalidMemory as error:
            raise CheckFailed(f"{store.label(path)}, {error}. The file was left as it is.") from None
    if text is not None and path == CONFIG_FILE:
        _require_valid_settings(store.label(path), text)
    if file.in_git:
        _write_and_stage(store, _outcome(file, text))
    else:
        decide(store, path, text)


def _require_valid_memory(file: Unmerged, data: bytes) -> None:
    parse_memory(file.path, data)
    committed = credential_values(file.sides or file.worked_from or ())
    faults = text_faults(memory_text(data), committed)
    if faults:
        raise InvalidMemory(faults[0].line, faults[0].cause)


def _require_valid_settings(name: str, text: str) -> None:
    try:
        parse_json_object(normalised(text), name)
    except EngramError:
        raise CheckFailed(f"{name} would not be valid JSON. Keep one side, or edit it.") from None


def _outcome(file: Unmerged, text: str | None) -> dict[str, str | None]:
    """The new text of every file that settling this one touches."""
    outcome = {file.path: text}
    if file.bystander:
        bystander_path, bystander_text = file.bystander
        outcome[bystander_path] = bystander_text
    if not file.sides or not file.removed_by:
        return outcome
    twin = _archived_twin(file)
    if not twin:
        return outcome
    archived = _working_text(file.store, twin)
    if archived:
        outcome[file.path], outcome[twin] = after_edit_against_archive(file.sides, text, archived)
    return outcome


def _archived_twin(file: Unmerged) -> str | None:
    """The archive copy that the removing side made. An older copy of the same path is another matter."""
    store = file.store
    if file.removed_by == "ours":
        return copy_made_on_removal(store, file.path)
    for full_path in store.repo.tracked_files(store.prefix + ARCHIVE):
        copy = full_path.removeprefix(store.prefix)
        if is_copy_of(file.path, copy) and not store.blob(copy):
            return copy
    return None


def _write_and_stage(store: Store, outcome: dict[str, str | None]) -> None:
    # What stays is written before anything goes.
    for path, text in outcome.items():
        if text is not None:
            write_whole(store.root / path, text)
    for path, text in outcome.items():
        if text is None:
            (store.root / path).unlink(missing_ok=True)
    add_paths(store.repo, [store.prefix + path for path in outcome])


def settle_safe(store: Store, dry_run: bool = False) -> tuple[list[Unmerged], list[Unmerged]]:
    """The files that merged safely and are now staged, and those that need a person."""
    settled = []
    left = []
    for file in unmerged_files(store):
        if not file.is_safe:
            left.append(file)
            continue
        try:
            if not dry_run:
                settle(file, file.text())
        except CheckFailed:
            left.append(file)
        else:
            settled.append(file)
    return settled, left


def newest_first(store: Store, copies: list[str]) -> list[str]:
    """Committed archive copies, by when they were archived."""
    if len(copies) < 2:
        return copies
    ordered = []
    for commit in store_log(store.repo, store.head or "HEAD", [store.prefix + copy for copy in copies], merges=False):
        ordered += [path for path in _added_by(store, commit) if path in copies]
    return list(dict.fromkeys(ordered + copies))


def copy_made_on_removal(store: Store, path: str) -> str | None:
    """The archive copy made by the commit that removed a file. None when that commit just deleted it."""
    for commit in store_log(store.repo, store.head or "HEAD", [store.prefix + path], limit=1, merges=False):
        for added in _added_by(store, commit):
            if is_copy_of(path, added):
                return added
    return None


def is_copy_of(path: str, other: str) -> bool:
    return other.startswith(ARCHIVE) and original_path(other) == path


def _added_by(store: Store, commit: Commit) -> list[str]:
    objects = store.objects()
    parent = commit.parents.partition(" ")[0] or None
    deltas = objects.diff(objects.subtree(parent, store.prefix), objects.subtree(commit.id, store.prefix))
    return [delta.path for delta in deltas if not delta.old]


def was_worked_on(store: Store, path: str, working: str, sides: Versions, merged: str | None) -> bool:
    """Git leaves a file with markers, or as the only side or our side has it, and with no line of its own making."""
    lines = _lines(working)
    base, ours, theirs = map(_lines, sides.texts)
    if lines - base - ours - theirs - _lines(merged or ""):
        return True
    left_by_git = _as_git_left_it(store, path)
    if find_conflict_marker(left_by_git):
        return not find_conflict_marker(working) or not _lines(left_by_git) - base <= lines
    if find_conflict_marker(working):
        return False
    if sides.ours is None:
        return lines != theirs
    return lines != ours


def _as_git_left_it(store: Store, path: str) -> str:
    """Empty where git has kept no record: only its `ort` strategy writes AUTO_MERGE."""
    objects = store.objects()
    file = objects.file(store.repo.resolve("AUTO_MERGE"), store.prefix + path)
    if not file:
        return ""
    return objects.text(file.blob, path)


def _lines(text: str) -> set[str]:
    """Apart from git's markers."""
    return {line.strip() for line in normalised(text).split("\n") if not re.match(r"[<=>|]{7}", line)}


def _path(store: Store) -> Path:
    return store.state_dir / "merge.json"


def undecided(store: Store) -> dict[str, Versions]:
    files: dict[str, Any] = read_json(_path(store)).get("files", {})
    return {path: Versions(*file["sides"]) for path, file in files.items() if "decided" not in file}


def decide(store: Store, path: str, text: str | None) -> None:
    document = read_json(_path(store))
    document["files"][path]["decided"] = text
    write_whole(_path(store), json.dumps(document))


def stopped_merge(store: Store) -> list[str] | None:
    """What `merged_changes` was told to resume with."""
    return read_json(_path(store)).get("resume")


def forget(store: Store) -> None:
    _path(store).unlink(missing_ok=True)


def merged_changes(store: Store, files: dict[str, Versions], resume: list[str], dry_run: bool = False) -> list[Change]:
    """What merging the files changes on our side. While a conflict is undecided, it is noted and the merge stops."""
    earlier: dict[str, Any] = read_json(_path(store)).get("files", {})
    changes = []
    conflicts: dict[str, Any] = {}
    for path, sides in files.items():
        merged = merge_file(path, *sides)
        if merged is None:
            text = None
        elif merged.conflicts:
            conflicts[path] = _conflict_record(sides, earlier.get(path, {}))
            text = conflicts[path].get("decided")
        else:
            text = merged.text()
        if text != sides.ours:
            changes.append(Change(path, sides.ours, text))
    waiting = [path for path, record in conflicts.items() if "decided" not in record]
    if waiting:
        if not dry_run:
            write_whole(_path(store), json.dumps({"resume": resume, "files": conflicts}))
        raise CheckFailed(
            f"the two sides disagree in {', '.join(waiting)}. Nothing has changed, and your memories still load. "
            f"Run `engram resolve-conflicts` to decide and finish."
        )
    return changes


def _conflict_record(sides: Versions, earlier: dict[str, Any]) -> dict[str, Any]:
    """A decision holds for as long as the three versions are the ones that it was made on."""
    if earlier.get("sides") == list(sides):
        return earlier
    return {"sides": sides}
