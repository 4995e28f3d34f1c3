"""This clone's private record of what was approved in it, so that a reset or a deleted branch loses nothing."""

import hashlib
import json
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from engram.approval.requests import Change
from engram.git.history import blobs_on_branches, off_branch
from engram.git.repo import one_a_line
from engram.memory.model import is_memory_path
from engram.stores.approvals import CLOCK_SLACK, body_lines, lines_of, record_entries, record_path
from engram.stores.store import Store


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


def append(store: Store, entry: dict[str, Any]) -> None:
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
        if not any(suspect.added <= lines_of(objects.text(blob, suspect.change.path)) for blob in blobs):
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
                added = lines_of(change.after) - lines_of(change.before)
                if earlier:
                    change = change._replace(before=earlier.change.before)
                    added = (added | earlier.added) & (lines_of(change.after) - lines_of(change.before))
                by_path[change.path] = LostApproval(entry["commit"], change, added)
            elif earlier:
                by_path[change.path] = earlier
    return list(by_path.values())
