"""The text of what waits for a person, cut short enough for a glance."""

import os
from contextlib import suppress

from engram.app.review.invalid import work_text
from engram.approval.brief import quiet_diff, visible
from engram.approval.credentials import mask_credentials
from engram.approval.lines import guess_type
from engram.approval.queue import Proposal
from engram.approval.requests import Archival, Candidate, Change, Request
from engram.errors import EngramError
from engram.stores.store import Store
from engram.text import normalised

_MOST_EDITS = 10
_MOST_TEXTS = 3
_MOST_LETTERS = 160


def proposal_texts(proposal: Proposal) -> list[str]:
    texts = [_one_line(_text_of(request)) for request in proposal.requests[:_MOST_TEXTS]]
    if len(proposal.requests) > _MOST_TEXTS:
        texts.append(f"… and {len(proposal.requests) - _MOST_TEXTS:,} more")
    return texts


def edit_texts(store: Store, paths: list[str]) -> dict[str, str]:
    """By path, what the first few hand edits add. They have passed no check yet."""
    texts = {}
    for path in paths[:_MOST_EDITS]:
        edited = work_text(store, path)
        if edited is not None:
            with suppress(EngramError):  # the committed file is no text, and is listed as invalid
                change = Change(path, store.committed_text(path), mask_credentials(edited))
                texts[path] = _one_line(_change_text(change))
        elif not os.path.lexists(store.root / path):
            texts[path] = "deletes the file"
    return texts


def _text_of(request: Request) -> str:
    if isinstance(request, Archival):
        return f"archive {request.reference}: {request.reason}"
    if isinstance(request, Candidate):
        if request.target:
            return f"change {request.target}: {request.text}"
        return f"{request.type or guess_type(request.text)}: {request.text}"
    if len(request.changes) == 1:
        return f"{request.action} {request.subject}: {_change_text(request.changes[0])}"
    return f"{request.action} {request.subject}"


def _change_text(change: Change) -> str:
    if change.after is None:
        return "deletes the file"
    if change.before is None:
        return _body_of(change.after)
    lines = quiet_diff(change)
    added = [line[1:] for line in lines if line.startswith("+")]
    if added:
        return " ".join(added)
    return "takes out: " + " ".join(line[1:] for line in lines if line.startswith("-"))


def _body_of(text: str) -> str:
    _, heading, content = normalised(text).partition("\n## Content\n")
    if heading:
        return content
    return text


def _one_line(text: str) -> str:
    line = " ".join(text.split())
    if len(line) > _MOST_LETTERS:
        line = line[:_MOST_LETTERS] + "…"
    return visible(line)
