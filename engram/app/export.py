"""Approved memories as one document, for a tool or a reader that has no Engram. It is made piece by piece."""

import json
import os
import re
import time
from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from pathlib import Path

from engram import __version__
from engram.app.load import entry_data
from engram.errors import EngramError
from engram.hosts.parts import MarkedBlock
from engram.index.database import Entry
from engram.index.library import Library, entry_batches
from engram.memory.markdown import scan_fences
from engram.memory.model import FOLDERS
from engram.memory.wording import render_body
from engram.stores.session import Session
from engram.text import BOM, newline_of, read_exactly

FORMATS = ("json", "agents-md", "claude-md", "cursorrules")
_MARKER = "exported-engram"


def exported_library(session: Session, scope: str | None) -> Library:
    session = session.as_committed()  # an export is often committed, and must not carry other branches' text
    default_scope = "workspace" if session.workspace else "global"
    library = Library(session, session.layers(scope or default_scope))
    library.require_unlocked("nothing was exported")  # or it would replace an earlier export, and leave them out
    return library


def exported_entries(library: Library) -> Iterator[Entry]:
    """Type by type."""
    for kind in FOLDERS:
        for batch in entry_batches(library, kind):
            yield from library.only_servable(batch)


def json_pieces(library: Library) -> Iterator[str]:
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    yield f'{{\n  "version": "{__version__}",\n  "exported_at": "{now}",\n  "memories": ['
    objects = {index.store: index.store.objects() for index in library.indexes if index.layer.tree}
    separator = "\n"
    for entry in exported_entries(library):
        memory = {"entry": entry_data(entry), "content": objects[entry.store].text(entry.blob, entry.memory.path)}
        text = separator + json.dumps(memory, indent=2, ensure_ascii=False)
        yield text.replace("\n", "\n    ")
        separator = ",\n"
    yield "\n  ]\n}\n"


def _nested_body(entry: Entry, variant: str) -> str:
    """The body without its title and `Content` headings, and with its other headings two levels down."""
    lines = []
    for line, fence, _ in scan_fences(render_body(entry.memory, variant, for_agents=False)):
        if not fence and re.match(r"# |## Content\s*$", line):
            continue
        is_heading = not fence and re.match(r"#{2,4} ", line)
        lines.append(f"##{line}" if is_heading else line)
    return "".join(lines).strip("\n")


def exported_section(entry: Entry, variant: str) -> str:
    blocks = [f"### {entry.memory.title}"]
    globs = ", ".join(f"`{glob}`" for glob in entry.memory.items("applies_to"))
    if globs:
        blocks.append(f"Applies to {globs}.")
    blocks.append(_nested_body(entry, variant))
    return "\n\n".join(blocks)


def markdown_pieces(entries: Iterable[Entry], variant: str) -> Iterator[str]:
    """The entries come type by type."""
    separator = ""
    for kind, of_kind in groupby(entries, lambda entry: entry.memory.type):
        yield f"{separator}## {FOLDERS[kind].capitalize()}"
        separator = "\n\n"
        for entry in of_kind:
            yield separator + exported_section(entry, variant)


def between_markers(pieces: Iterable[str], path: Path | None) -> Iterator[str]:
    """The file's new text, in which its own stays. Standard output has markers too, as it may be sent into a file."""
    old = ""
    if path:
        old = read_exactly(path) or ""
    slot = os.urandom(16).hex()
    block = MarkedBlock(path or Path(), slot, _MARKER)
    before, _, after = block.added(old.removeprefix(BOM) or None, {}).partition(slot)
    if old.startswith(BOM):
        before = BOM + before
    return chain([before], _as_block_text(pieces, newline_of(old)), [after])


def _as_block_text(pieces: Iterable[str], newline: str) -> Iterator[str]:
    for piece in pieces:
        # Indented, a marker that a memory quotes is only text.
        yield re.sub(r"(?m)^(?=<!-- [a-z-]*engram:)", " ", piece).replace("\n", newline)


def check_replaceable(path: Path) -> None:
    """JSON replaces only an earlier export."""
    if not path.exists():
        return
    with path.open("rb") as file:
        start = file.read(200)
    if start and b'"exported_at"' not in start:
        raise EngramError(f"{path} exists and is not an export. Choose another --out, or add --force.")
