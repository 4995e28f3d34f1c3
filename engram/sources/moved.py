"""The files that a move has emptied, and what still points at them."""

import re
from collections.abc import Sequence

from engram.git.repo import Repo
from engram.memory.guidance import MOVED, is_text
from engram.serving.source_marks import own_text, source_lines
from engram.serving.staleness import source_text_or_nothing
from engram.stores.session import Session
from engram.stores.store import WORKSPACE_PREFIX


def files_with_a_note(session: Session) -> list[str]:
    """The tracked files in which a move has left its note."""
    if not session.project:
        return []
    found = session.project.ask("grep", "-lzI", "-F", "-e", MOVED, "--", f":!{WORKSPACE_PREFIX}") or ""
    files = filter(is_text, found.split("\0"))
    return [file for file in files if MOVED in source_lines(source_text_or_nothing(f"{session.root}/{file}"))]


def points_at(text: str, file: str) -> bool:
    """Whether a text names a file by its whole path. A line that imports it still gives the agent the note."""
    named = rf"(?<![\w/@.-])(?:\.*/)*{re.escape(file)}(?![\w-])"
    return file in text and bool(re.search(named, own_text(text)))


def files_pointing_at(project: Repo, emptied: Sequence[str]) -> dict[str, list[str]]:
    """For each emptied file, the other tracked files that name it, outside the store."""
    patterns = [word for file in emptied for word in ("-e", file)]
    found = project.ask("grep", "-lzI", "-F", *patterns, "--", f":!{WORKSPACE_PREFIX}") if emptied else ""
    others = [file for file in (found or "").split("\0") if file and file not in emptied]
    texts = {other: source_text_or_nothing(f"{project.work_tree}/{other}") for other in others}
    return {file: [other for other in others if points_at(texts[other], file)] for file in emptied}
