"""Notes in a store's inbox: masked, untracked and never loaded, until one is promoted."""

import re
import time
from pathlib import Path
from typing import NamedTuple

from engram.approval.lines import has_candidate_lines, parse_candidates
from engram.approval.requests import Candidate
from engram.errors import EngramError, UsageError
from engram.memory.header import field_line, join_header
from engram.memory.naming import fingerprint, id_from, title_from
from engram.secrets.masking import mask
from engram.secrets.values import MASK
from engram.stores.store import Store
from engram.text import write_whole

_NOTE = r"\n*---\n(?:.+\n){0,40}?source: \"?observe\"?\n(?:.+\n){0,40}?---\n\n*# Observation.*\n+## Raw Note\n"


class Note(NamedTuple):
    name: str
    text: str
    masked: int


def make_note(raw: str, source_file: str = "") -> Note:
    text = mask(raw).strip()
    if not text:
        raise UsageError('give the text to note, as in `engram observe "Staging runs out of disk on Mondays."`.')
    title = title_from(text)
    created = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    header = [field_line("source", "observe"), field_line("created", created)]
    if source_file:
        header.append(field_line("source_file", mask(source_file)))
    day = created.partition("T")[0]
    words = id_from(title[:40].rstrip("…"), text)
    return Note(
        name=f"{day}-{words}-{fingerprint(text)}.md",
        text=join_header(header, f"\n# Observation: {title}\n\n## Raw Note\n\n{text}\n"),
        masked=text.count(MASK) - raw.count(MASK),
    )


def note_path(store: Store, note: Note) -> Path:
    path = store.root / "inbox" / note.name
    own_folders = path.parents[: 1 + store.prefix.count("/")]
    for place in (path, path.with_name(".gitignore"), *own_folders):
        if place.is_symlink():
            raise EngramError(f"{place} is a symbolic link, which Engram never follows. Remove it and try again.")
    return path


def write_note(path: Path, note: Note) -> None:
    write_whole(path.with_name(".gitignore"), "*\n")  # first, and whether or not `init` ever ran
    write_whole(path, note.text)


def note_candidates(text: str) -> list[Candidate] | None:
    """None when the text is not a note."""
    from engram.sources.sections import note_sections  # `save` shares a module with `observe`, and cuts no file

    opening = re.match(_NOTE, text)
    if not opening:
        return None
    body = text[opening.end() :]
    if "\nredacted_findings:" in opening[0]:  # the TypeScript engram ends its notes with advice
        body = body.rpartition("\n## Next\n")[0] or body
    candidates = parse_candidates(body) if has_candidate_lines(body) else note_sections(body)
    return [candidate.with_values({"source": "observe"}) for candidate in candidates]
