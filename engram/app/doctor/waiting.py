"""The text of what waits for a person, cut short enough for a glance."""

import os
from contextlib import suppress

from engram.app.review.invalid import work_text
from engram.approval.credentials import mask_credentials
from engram.approval.preview import change_summary, visible
from engram.approval.requests import Change
from engram.errors import EngramError
from engram.stores.store import Store
from engram.text import cut

_MOST_EDITS = 10
_MOST_LETTERS = 160


def edit_texts(store: Store, paths: list[str]) -> dict[str, str]:
    """By path, what the first few hand edits add. They have passed no check yet."""
    texts = {}
    for path in paths[:_MOST_EDITS]:
        edited = work_text(store, path)
        if edited is not None:
            with suppress(EngramError):  # the committed file is no text, and is listed as invalid
                change = Change(path, store.committed_text(path), mask_credentials(edited))
                texts[path] = visible(cut(change_summary(change), _MOST_LETTERS))
        elif not os.path.lexists(store.root / path):
            texts[path] = "deletes the file"
    return texts
