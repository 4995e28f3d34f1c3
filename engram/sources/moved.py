"""What a move leaves in the files that it empties, and what still points at them."""

import re
from collections.abc import Sequence

from engram.git.repo import Repo
from engram.memory.guidance import TEXT_PATHSPECS, is_text
from engram.serving.source_marks import own_text, source_lines
from engram.serving.staleness import source_text_or_nothing
from engram.stores.session import Session
from engram.stores.store import WORKSPACE_PREFIX
from engram.text import in_style_of, normalised

_START = "<!-- moved-engram:start -->"
_END = "<!-- moved-engram:end -->"
_NOTE = (
    "These rules have moved to the files below, named from the top of the repository. Unless Engram has given them to "
    "you, read them now and follow them. Where one has `applies_to` or a `description`, that says when it applies."
)
_SPACER = re.compile(r"[-*_\s]*")


def without_lines(text: str, moved: set[int]) -> str:
    """The blank lines and rulers below a removed line go with it."""
    kept: list[str] = []
    is_after_removal = False
    for number, line in enumerate(source_lines(normalised(text))):
        if number in moved:
            is_after_removal = True
        elif not is_after_removal:
            kept.append(line)
        elif not _SPACER.fullmatch(line):
            if kept and kept[-1].strip():
                kept.append("")
            kept.append(line)
            is_after_removal = False
    return "\n".join(kept).strip("\n")


def split_note(text: str) -> tuple[str, list[str]]:
    """A file without the note of a move, and the lines in which that names memories."""
    before, found, rest = normalised(text).partition(_START)
    note, closed, after = rest.partition(_END)
    if not found or not closed:
        return normalised(text), []
    own = "\n\n".join(filter(None, [before.strip("\n"), after.strip("\n")]))
    return own, [line for line in note.split("\n") if line.startswith("- ")]


def with_note(remainder: str, original: str, homes: list[str]) -> str:
    """A file that ends by naming the memories which have its text, in the original's line endings."""
    own, named = split_note(remainder)
    items = dict.fromkeys([*named, *(f"- `{WORKSPACE_PREFIX}{path}`" for path in homes)])
    note = "\n".join([_START, _NOTE, "", *items, _END])
    return in_style_of(original, "\n\n".join(filter(None, [own.rstrip("\n"), note])) + "\n")


def _files_holding(project: Repo, words: Sequence[str], among: Sequence[str] = ()) -> dict[str, str]:
    """The text of each tracked file outside the store that holds any of the words."""
    patterns = [f"-e{word}" for word in words]
    found = project.ask("grep", "-lzI", "-F", *patterns, "--", *among, f":!{WORKSPACE_PREFIX}") or ""
    return {file: source_text_or_nothing(f"{project.work_tree}/{file}") for file in found.split("\0") if file}


def files_with_a_note(session: Session) -> list[str]:
    """The tracked files in which a move has left its note."""
    if not session.project:
        return []
    texts = _files_holding(session.project, [_START], TEXT_PATHSPECS)
    return [file for file, text in texts.items() if is_text(file) and _START in source_lines(text)]


def points_at(text: str, file: str) -> bool:
    """Whether a text names a file by its whole path. A line that imports it still gives the agent the note."""
    return file in text and bool(re.search(rf"(?<![\w/@.-])(?:\.*/)*{re.escape(file)}(?![\w-])", own_text(text)))


def files_pointing_at(project: Repo, emptied: Sequence[str]) -> dict[str, list[str]]:
    """For each emptied file, the other tracked files that name it, outside the store."""
    texts = _files_holding(project, emptied) if emptied else {}
    others = [file for file in texts if file not in emptied]
    return {file: [other for other in others if points_at(texts[other], file)] for file in emptied}
