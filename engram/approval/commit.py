"""The one write path: a commit with which branch, index and work tree move together.

The commit is computed first and noted in a journal. Index and work tree move next, and the branch last, so the worst
that a crash leaves is approved text staged. The next command reads the journal and finishes or takes back the move.
Each approval also goes into this clone's private record, so that a reset or a deleted branch loses nothing.
"""

import hashlib
import json
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from engram.approval.queue import dequeue
from engram.approval.requests import Change
from engram.errors import CannotCommit, EngramError
from engram.git.branches import is_being_rebased
from engram.git.commits import (
    changed_paths,
    create_commit,
    hash_work_files,
    move_ref,
    restore_files,
    stage,
    switch_trees,
)
from engram.git.history import blobs_on_branches, off_branch
from engram.git.objects import EMPTY_TREE, Delta, Objects
from engram.git.repo import GitError, Repo, one_a_line
from engram.lazy import OnFirstUse
from engram.memory.model import is_memory_path, original_path
from engram.stores.approvals import CLOCK_SLACK, body_lines, line_set, record_entries, record_path
from engram.stores.store import Store, is_project_path
from engram.text import read_json, write_whole

if TYPE_CHECKING:
    import filelock
else:
    filelock = OnFirstUse("filelock")

_WAIT_SECONDS = 120
_MOST_PATHS_BY_NAME = 100


class HeadMoved(CannotCommit):
    """Someone committed while we prepared ours, so the plan must be made again."""


@contextmanager
def writing(store: Store) -> Iterator[Store]:
    """Holds the store's lock and gives the store as it now is. The system frees the lock if we die."""
    store = store.created()
    lock = filelock.FileLock(store.state_dir / "write.lock")
    try:
        lock.acquire(timeout=_WAIT_SECONDS)
    except filelock.Timeout:
        raise CannotCommit("another engram command has been writing for two minutes") from None
    try:
        _settle(store)
        yield store.refreshed()
    finally:
        lock.release()


def recover(store: Store) -> None:
    """Settles an interrupted approval. What cannot be settled yet is left for the next command."""
    with suppress(EngramError, OSError), writing(store):
        pass


def commit_changes(
    store: Store,
    changes: Sequence[Change],
    message: str,
    *,
    proposal_id: str = "",
    author_of: Repo | None = None,
    merged: str | None = None,
) -> str:
    """Call it inside `writing`. `merged` is a second parent."""
    if not store.ref:
        _check_ready(store, changes)
    objects = store.objects()
    _check_stays_encrypted(store, objects, changes)
    blobs: dict[str, str | None] = {}
    by_hand: dict[str, str | None] = {}
    for change in changes:
        path = store.repo_path(change.path)
        blobs[path] = None if change.after is None else objects.write_blob(change.after, change.path)
        if change.by_hand is not None:
            by_hand[path] = change.by_hand or None
    parents = [parent for parent in (store.head, merged) if parent]
    tree = objects.write_tree(store.head, blobs, _executable_sources(store, changes))
    commit = create_commit(store.repo, tree, parents, message, author_of)
    start = objects.write_tree(store.head, by_hand) if by_hand else store.head or EMPTY_TREE
    approval = entry_for(commit, changes, store.branch or store.repo.branch() or "")
    move(store, commit, start, by_hand, {"proposal": proposal_id, "approval": approval})
    return commit


def _executable_sources(store: Store, changes: Sequence[Change]) -> list[str]:
    """The project's files that come back, and were executable when they were deleted."""
    paths = [store.repo_path(one.path) for one in changes if is_project_path(one.path) and one.before is None]
    last_removal = ("--literal-pathspecs", "log", "-1", "--diff-filter=D", "--raw", "--format=", "--")
    return [path for path in paths if (store.repo.ask(*last_removal, path) or "").startswith(":100755")]


def move(store: Store, commit: str, start: str, by_hand: dict[str, str | None], notes: dict[str, Any]) -> None:
    """Takes the branch, and its index and work tree from the tree `start`, to a commit. Call it inside `writing`."""
    if store.ref and is_being_rebased(store.repo, store.branch):
        raise CannotCommit(f"a rebase of {store.branch} is in progress; finish or abort it")
    _settle(store)  # the journal of another work tree, which `writing` has not seen
    journal = {"commit": commit, "start": start, "ref": store.ref, **notes}
    write_whole(store.journal, json.dumps(journal))
    if not store.ref:
        _move_files(store, start, commit, by_hand)
    try:
        subject = store.objects().commit(commit).message.partition("\n")[0]
        move_ref(store.repo, store.ref or "HEAD", store.head, commit, f"engram: {subject}")
    except (GitError, CannotCommit) as error:
        raise _abandon(store, error) from None
    finish(store, journal)


def stage_blobs(store: Store, blobs: dict[str, str | None]) -> None:
    stage(store.repo, blobs, partial(store.objects().mode_for, store.head))


def _move_files(store: Store, start: str, commit: str, by_hand: dict[str, str | None]) -> None:
    try:
        if by_hand:
            stage_blobs(store, by_hand)
        switch_trees(store.repo, start, commit)
    except CannotCommit:
        store.journal.unlink()  # git never got its lock, so nothing has moved
        raise
    except GitError as error:
        raise _abandon(store, error) from None


def put_back(store: Store, edits: Sequence[Change]) -> None:
    """Gives hand-edited files the text that HEAD has. Call it inside `writing`."""
    blobs = {store.prefix + edit.path: edit.by_hand or None for edit in edits}
    stage_blobs(store, blobs)
    # Git refuses to overwrite a file that has changed again since it was read.
    switch_trees(store.repo, store.objects().write_tree(store.head, blobs), store.head or EMPTY_TREE)


def _abandon(store: Store, error: EngramError) -> CannotCommit:
    now = store.refreshed()
    with suppress(CannotCommit, OSError):
        _settle(store)
    failure = CannotCommit if now.head == store.head else HeadMoved
    return failure(_one_line(error))


def _check_ready(store: Store, changes: Sequence[Change]) -> None:
    """Refuses to overwrite anything in the work tree that the preview did not show."""
    repo = store.repo
    operation = repo.unfinished_operation()
    if operation:
        raise CannotCommit(f"a {operation} is in progress; finish or abort it")
    if not changes:
        return
    by_path = {store.repo_path(change.path): change for change in changes}
    folders: set[Path] = set()
    for path in by_path:
        folders.update((repo.work_tree / path).parents)
    for folder in folders:
        if repo.work_tree in folder.parents and folder.is_symlink():
            raise CannotCommit(f"{folder} is a symbolic link, which Engram never follows; replace it with a folder")
    sources = {path: change for path, change in by_path.items() if is_project_path(change.path)}
    for path, change in sources.items():  # a commit that changed only a source leaves the plan standing
        if store.committed_text(change.path) != change.before:
            raise CannotCommit(f"{path} has changed since the preview")
    named = list(by_path) if len(by_path) <= _MOST_PATHS_BY_NAME else [store.prefix or ".", *sources]
    dirty = changed_paths(repo, named, ignored=True)
    edited = [path for path, one in by_path.items() if one.by_hand is not None and (repo.work_tree / path).is_file()]
    working_blobs = dict(zip(edited, hash_work_files(repo, edited), strict=True)) if edited else {}
    for path, change in by_path.items():
        is_in_the_way = change.by_hand is None and path in dirty
        is_edited_again = change.by_hand is not None and working_blobs.get(path, "") != change.by_hand
        if is_in_the_way or is_edited_again:
            raise CannotCommit(f"{path} has an uncommitted edit; approve it with `engram review`, or discard it")


def _check_stays_encrypted(store: Store, objects: Objects, changes: Sequence[Change]) -> None:
    """A pattern for a folder of memories does not cover its archive, which would get their text in the clear."""
    removed = {original_path(change.path): change.path for change in changes if change.after is None}
    for change in changes:
        source = removed.get(original_path(change.path))
        if not source or change.after is None:
            continue
        name = objects.filter_of(source) or ""
        if "crypt" in name and not objects.filter_of(change.path):
            target = store.repo_path(change.path)
            raise CannotCommit(f"{target} would not be encrypted; give it `filter={name}` in .gitattributes too")


def finish(store: Store, journal: dict[str, Any]) -> None:
    if journal.get("approval"):
        append_to_record(store, journal["approval"])
    if journal.get("proposal"):
        dequeue(store, journal["proposal"])
    store.journal.unlink()


def _settle(store: Store) -> None:
    """Finishes an interrupted move whose commit or files are on the branch, and takes back any other."""
    if not store.journal.exists():
        return
    # A journal belongs to a work tree, whichever branch the next commit is for.
    store = store._replace(branch="", ref="").refreshed()
    journal = read_json(store.journal)
    commit, start, ref = journal.get("commit", ""), journal.get("start", ""), journal.get("ref")
    objects = store.objects()
    if not commit or not objects.has(commit):
        store.journal.unlink()
        return
    # A branch that is not checked out moves in one step, so it has no files to look at or to take back.
    tip = store.repo.resolve(ref) if ref else store.head
    deltas = [] if ref else objects.diff(None if start == EMPTY_TREE else start, commit)
    # The user's own commit may have taken our staged files with it.
    has_the_files = deltas and all(objects.file(tip, path) == new for path, _, new in deltas)
    if has_the_files or (tip and store.repo.is_ancestor(commit, tip)):
        finish(store, journal)
        return
    if not ref:
        _take_back(store, commit, start, deltas)
    store.journal.unlink()


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split())


def _take_back(store: Store, commit: str, start: str, deltas: list[Delta]) -> None:
    try:
        torn = _remove_torn_files(store, deltas)
        switch_trees(store.repo, commit, start)
        missing = [path for path in torn if not (store.repo.work_tree / path).exists()]
        if missing:
            restore_files(store.repo, missing)
    except GitError as error:
        # Files that the user has changed since are now a hand edit. Anything else is tried again by the next command.
        if not re.search("not uptodate|would be (overwritten|removed)", error.detail):
            raise CannotCommit(_one_line(error)) from None


def _remove_torn_files(store: Store, deltas: list[Delta]) -> list[str]:
    """Stopped by a full disk, git leaves part files that its index does not know. Returns those to write again."""
    objects = Objects(store.repo)
    to_write_again = []
    for path, old, new in deltas:
        file = store.repo.work_tree / path
        # Compared as bytes, since a torn file may end inside a character.
        written = file.read_bytes().replace(b"\r\n", b"\n") if file.is_file() else b""
        old_data = objects.read(old.blob, path).replace(b"\r\n", b"\n") if old else b""
        new_data = objects.read(new.blob, path).replace(b"\r\n", b"\n") if new else b""
        if old and written == old_data:
            continue
        if new_data.startswith(written) or old_data.startswith(written):
            file.unlink(missing_ok=True)
            if old:
                to_write_again.append(path)
    return to_write_again


class LostApproval(NamedTuple):
    commit: str
    change: Change
    added: set[str]
    """The lines that were approved. A teammate's, which came between two approvals, are not among them."""


def entry_for(commit: str, changes: Sequence[Change], branch: str = "") -> dict[str, Any] | None:
    memories = [(change.path, change.before, change.after) for change in changes if is_memory_path(change.path)]
    if not memories:
        return None
    return {"commit": commit, "time": int(time.time()), "branch": branch, "changes": memories}


def append_to_record(store: Store, entry: dict[str, Any]) -> None:
    with record_path(store).open("a", encoding="ascii") as file:
        file.write(f"\n{json.dumps(entry)}\n")  # a line torn by a crash must not take the next one with it


def digest(changes: Sequence[Change]) -> str:
    """Names the statements that an approval adds. A rebase keeps them; after an amend or a squash they differ."""
    added = []
    for change in changes:
        if is_memory_path(change.path):
            lines = body_lines(change.after) - body_lines(change.before)
            added.append((change.path, sorted(lines)))
    return hashlib.sha256(json.dumps(sorted(added)).encode()).hexdigest()[:12]


def lost_approvals(store: Store) -> list[LostApproval]:
    """Approved text that no branch holds. A rebase or a squash keeps the text under another commit, and is no loss."""
    entries = record_entries(store)
    if not entries:
        return []
    commits = {entry["commit"] for entry in entries}
    listing = store.repo.run("rev-list", "--no-walk", "--ignore-missing", "--stdin", stdin=one_a_line(commits))
    unpruned = set(listing.split())
    gone = (commits - unpruned) | off_branch(store.repo, unpruned)
    suspects = _changes_made_by(gone, entries)
    if not suspects:
        return []
    since = min(entry["time"] for entry in entries if entry["commit"] in gone)
    held = blobs_on_branches(store.repo, store.prefix, since - CLOCK_SLACK)
    objects = store.objects()
    lost = []
    for suspect in suspects:
        blobs = held.get(store.prefix + suspect.change.path, ())
        if not any(suspect.added <= line_set(objects.text(blob, suspect.change.path)) for blob in blobs):
            lost.append(suspect)
    return lost


def _changes_made_by(commits: set[str], entries: list[dict[str, Any]]) -> list[LostApproval]:
    """What some commits did to each file, as one change. A file that was later removed is left out."""
    by_path: dict[str, LostApproval] = {}
    for entry in entries:
        for values in entry["changes"]:
            change = Change(*values)
            earlier = by_path.pop(change.path, None)
            if change.after is None:
                continue
            if entry["commit"] in commits:
                added = line_set(change.after) - line_set(change.before)
                if earlier:
                    change = change._replace(before=earlier.change.before)
                    added = (added | earlier.added) & (line_set(change.after) - line_set(change.before))
                by_path[change.path] = LostApproval(entry["commit"], change, added)
            elif earlier:
                by_path[change.path] = earlier
    return list(by_path.values())
