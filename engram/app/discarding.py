"""Turning down hand edits: the approved text comes back, and the edited text is kept aside."""

from collections.abc import Sequence
from pathlib import Path

from engram.approval.requests import Change
from engram.approval.transaction import writing
from engram.errors import EngramError
from engram.files import write_whole
from engram.git import checkout
from engram.git.objects import EMPTY_TREE
from engram.stores.store import Store


def discard_hand_edits(store: Store, edits: Sequence[Change]) -> list[Path]:
    """Where the edited texts now are. Git refuses to overwrite a file that has changed again since it was read."""
    kept = []
    with writing(store) as now:
        if operation := now.repo.unfinished_operation():
            raise EngramError(f"a {operation} is in progress, and these changes may be part of it. Finish it first.")
        for path, _, after, blob in edits:
            if blob and after is not None:
                kept.append(now.state_dir / "rejected" / blob[:8] / path)
                write_whole(kept[-1], after)
        blobs = {now.prefix + edit.path: edit.by_hand or None for edit in edits}
        checkout.stage(now.repo, blobs)
        checkout.switch_trees(now.repo, now.objects().write_tree(now.head, blobs), now.head or EMPTY_TREE)
    return kept
