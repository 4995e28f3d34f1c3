"""This clone's private record of what was approved in it, so that a reset or a deleted branch loses nothing."""

import hashlib
import json
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from engram.approval.requests import Change
from engram.git.history import blobs_on_branches, off_branch
from engram.memory.model import is_memory_path
from engram.stores.store import Store


class Stranded(NamedTuple):
    commit: str
    change: Change


def _path(store: Store) -> Path:
    return store.state_dir / "approvals.jsonl"


def entry_for(commit: str, changes: Sequence[Change]) -> dict[str, Any] | None:
    memories = [change[:3] for change in changes if is_memory_path(change.path)]
    return {"commit": commit, "time": int(time.time()), "changes": memories} if memories else None


def append(store: Store, entry: dict[str, Any]) -> None:
    with _path(store).open("a", encoding="ascii") as file:
        file.write(f"\n{json.dumps(entry)}")  # a line torn by a crash must not take the next one with it


def _entries(store: Store) -> list[dict[str, Any]]:
    entries = []
    for line in _path(store).read_bytes().split(b"\n") if _path(store).is_file() else ():
        with suppress(ValueError):
            entries.append(json.loads(line))
    return entries


def _lines(text: str | None) -> set[str]:
    return {line.strip() for line in (text or "").split("\n")} - {""}


def digest(changes: Sequence[Change]) -> str:
    """Names the statements that an approval adds. A rebase keeps them; after an amend or a squash they differ."""
    added = [
        (path, sorted(_lines(_body(after)) - _lines(_body(before))))
        for path, before, after, _ in changes
        if is_memory_path(path)
    ]
    return hashlib.sha256(json.dumps(sorted(added)).encode()).hexdigest()[:12]


def _body(text: str | None) -> str:
    return re.sub(r"(?s)\A\W*---\s.*?\n---", "", text or "")


def stranded(store: Store) -> list[Stranded]:
    """Approved text that no branch holds. A rebase or a squash keeps the text under another commit, and is no loss."""
    entries = _entries(store)
    if not entries:
        return []
    objects = store.objects()
    commits = {entry["commit"] for entry in entries}
    present = {commit for commit in commits if objects.has(commit)}
    gone = (commits - present) | off_branch(store.repo, present)
    latest: dict[str, Stranded] = {}
    for entry in entries:
        for change in (Change(*values) for values in entry["changes"]):
            earlier = latest.pop(change.path, None)
            if entry["commit"] in gone and change.after is not None:
                before = earlier.change.before if earlier else change.before
                latest[change.path] = Stranded(entry["commit"], change._replace(before=before))
            elif earlier and change.after is not None:
                latest[change.path] = earlier
    if not latest:
        return []
    since = min(entry["time"] for entry in entries if entry["commit"] in gone)
    held = blobs_on_branches(store.repo, store.prefix, since)
    return [
        lost
        for path, lost in latest.items()
        if not any(
            _lines(lost.change.after) - _lines(lost.change.before) <= _lines(objects.text(blob))
            for blob in held.get(store.prefix + path, ())
        )
    ]
