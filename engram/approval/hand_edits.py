"""Edits made in the work tree are proposals: they load once they are committed."""

import os
from typing import NamedTuple

from engram.approval.requests import Action, Change, Rewrite
from engram.approval.soundness import text_faults
from engram.errors import InvalidMemory, Problem
from engram.git.commits import hash_work_files
from engram.memory.model import SIZE_LIMIT, reference_key
from engram.memory.parse import LINK_CAUSE, memory_text, parse_memory
from engram.secrets.masking import credential_values
from engram.stores.store import Store


class HandEdits(NamedTuple):
    edits: list[Rewrite]
    invalid: list[Problem]


def hand_edits(store: Store) -> HandEdits:
    """A file becomes a git object only after it passes the checks, so a credential never does."""
    paths = store.changed_paths()
    if not paths:
        return HandEdits([], [])
    ids = {}
    invalid = {}
    for path in paths:
        try:
            if os.path.lexists(store.root / path):
                ids[path] = _checked_id(store, path)
        except InvalidMemory as error:
            invalid[path] = Problem("invalid", error.line, error.cause, path)
    hashed = hash_work_files(store.repo, [store.prefix + path for path in ids], write=True)
    blobs = dict(zip(ids, hashed, strict=True))
    objects = store.objects()
    edits = []
    for path in paths:
        committed = objects.file(store.tree, path)
        before = objects.text(committed.blob, path) if committed else None
        after = objects.text_or_none(blobs.get(path), path)
        if path not in invalid and before != after:
            change = Change(path, before, after, by_hand=blobs.get(path, ""))
            edits.append(Rewrite(_action_of(change), ids.get(path) or reference_key(path), [change]))
    return HandEdits(edits, list(invalid.values()))


def _action_of(change: Change) -> Action:
    if change.before is None:
        return Action.ADD
    return Action.REMOVE if change.after is None else Action.EDIT


def _checked_id(store: Store, path: str) -> str:
    file = store.root / path
    if file.resolve() != file or not file.is_file():
        raise InvalidMemory(1, LINK_CAUSE)
    with file.open("rb") as opened:
        data = opened.read(SIZE_LIMIT + 1)
    faults = text_faults(memory_text(data), credential_values([store.committed_text(path)]))
    if faults:
        raise InvalidMemory(faults[0].line, faults[0].cause)
    return parse_memory(path, data).id
