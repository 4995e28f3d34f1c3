"""`load`, as every door does it."""

import hashlib
import os
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

from engram.errors import LOCKED
from engram.index.database import Entry, Index
from engram.index.library import Library
from engram.memory.model import TYPE_WORDS
from engram.memory.passages import outline
from engram.serving.loading import Loaded, LoadOptions, Served, load_for_task, load_ids
from engram.serving.ranking import search
from engram.serving.selection import Piece, ShortForm
from engram.serving.start import Start
from engram.text import counted, first_few, size_of


def load(library: Library, task: str, options: LoadOptions, ids: Sequence[str] = ()) -> Loaded:
    if library.settings.text("read") == "off":
        return Loaded([], 0)
    if ids:
        return load_ids(library, ids, options)
    if task.strip():
        return load_for_task(library, task, options)
    return load_start(library, options)


def load_start(library: Library, options: LoadOptions) -> Loaded:
    """What a chat starts with, on a host that reads none of it by itself."""
    budget = None
    if options.budget_tokens:
        budget = 4 * options.budget_tokens
    elif options.unlimited:
        budget = sys.maxsize // 1000
    form = ShortForm(library)
    start = Start(form, budget=budget)
    served = []
    for piece in start.pieces:
        stale = form.staleness(piece.entry)
        served.append(Served(piece.entry, start.whole.text_of(piece), stale=stale, reason=_start_reason(piece)))
    return Loaded(served, len(served) + len(start.catalogue) + start.unnamed, start=start)


class StartCost(NamedTuple):
    """In bytes."""

    always: int
    others: int


def start_cost(loaded: Loaded) -> StartCost:
    always = sum(size_of(one.text) for one in loaded.served if one.entry.memory.always)
    return StartCost(always, size_of(loaded.start_text) - always)


def _start_reason(piece: Piece) -> str:
    parts = outline(piece.entry.memory)
    if not piece.passages or not parts:
        return piece.reason
    return f"{piece.reason}: the most binding {len(piece.passages)} of its {len(parts.passages)} passages"


def loaded_header(loaded: Loaded) -> str:
    scopes = [one.entry.store.scope for one in loaded.served]
    return (
        f"engram: loaded {len(loaded.served)} memory files / {loaded.total_related} total related memories "
        f"(workspace: {scopes.count('workspace')}, global: {scopes.count('global')})"
    )


def loaded_text(loaded: Loaded) -> str:
    """The text that the CLI prints and that agents are given."""
    if loaded.start_text:
        return loaded.start_text
    blocks = [loaded_header(loaded), *(one.text for one in loaded.served)]
    for heading, entries in (("See also", loaded.see_also), ("Left out to fit the budget", loaded.over_budget)):
        if entries:
            lines = (f"- {entry.memory.id}: {entry.memory.title}" for entry in entries)
            blocks.append("\n".join([f"{heading} (engram load --id <id>):", *lines]))
    return "\n\n".join(blocks)


def entry_data(entry: Entry) -> dict[str, Any]:
    memory = entry.memory
    return {
        "id": memory.id,
        "scope": entry.store.scope,
        "type": memory.type,
        "file": memory.path,
        "summary": memory.title,
        "branch": entry.branch or None,
    }


def loaded_data(loaded: Loaded) -> dict[str, Any]:
    def pointers(entries: Sequence[Entry]) -> list[dict[str, str]]:
        return [{"id": entry.memory.id, "summary": entry.memory.title} for entry in entries]

    return {
        "selected": len(loaded.served),
        "total_related": loaded.total_related,
        "omitted": loaded.total_related - len(loaded.served),
        "entries": [
            entry_data(one.entry)
            | {"text": one.text, "prerequisite": one.prerequisite, "stale": [moved._asdict() for moved in one.stale]}
            for one in loaded.served
        ],
        "see_also": pointers(loaded.see_also),
        "titles": pointers(loaded.start.catalogue if loaded.start else []),
        "over_budget": pointers(loaded.over_budget),
    }


def search_data(library: Library, query: str, limit: int) -> dict[str, Any]:
    matches = search(library, query, limit)
    entries = library.fetch([match.handle for match in matches])
    results = [
        entry_data(entry) | {"score": round(match.score, 3)} for entry, match in zip(entries, matches, strict=True)
    ]
    return {"query": query, "count": len(results), "results": results}


def _may_be_edited(index: Index, served: list[Entry]) -> bool:
    """A cheap look, so that `git status` over the whole store runs only when it has something to say."""
    store = index.store
    if not store.root.is_dir():
        return False
    # Any other file or a sub-folder also upsets the count, which only costs the closer look.
    folders = [store.root / name for name in TYPE_WORDS if (store.root / name).is_dir()]
    on_disk = sum(len(os.listdir(folder)) - (folder / ".gitkeep").exists() for folder in folders)
    if on_disk != index.state.files:
        return True
    return not all(_is_as_approved(entry) for entry in served if entry.layer == index.layer)


def _is_as_approved(entry: Entry) -> bool:
    if entry.file.is_symlink() or not entry.file.is_file():
        return False
    data = entry.file.read_bytes()
    forms = (data, data.replace(b"\r\n", b"\n"))
    return any(hashlib.sha1(b"blob %d\0%b" % (len(form), form)).hexdigest() == entry.blob for form in forms)


def reading_notices(library: Library) -> list[str]:
    """What any door should say beside a load or a search."""
    return [*invalid_notices(library), *library.failures]


def load_notices(library: Library) -> list[str]:
    if library.settings.text("read") == "off":
        return ["Reading is off. `engram set-read auto` turns it on."]
    return reading_notices(library)


def invalid_notices(library: Library) -> list[str]:
    invalid = broken_files(library)
    notices = [f"skipped {file}" for file in invalid[:10]]
    if len(invalid) > 10:
        notices.append(f"skipped {len(invalid) - 10} more invalid files; `engram doctor` lists them")
    if note := library.locked_note():
        notices.append(note)
    return notices


def edit_notices(library: Library, served: list[Entry]) -> list[str]:
    notices = []
    for index in library.indexes:
        if not index.layer.label and _may_be_edited(index, served) and (paths := index.store.edited_paths()):
            notices.append(f"a hand edit waits for approval ({first_few(paths, 3)}); run `engram review`")
    return notices


def broken_files(library: Library) -> list[str]:
    """Those that cannot be read for another cause than a lock, which is said once for all."""
    return [file for file in library.invalid_files() if not file.endswith(LOCKED)]


def unreadable_note(library: Library) -> str:
    """Empty when every file can be read."""
    invalid = len(library.invalid_files())
    if not invalid:
        return ""
    return library.locked_note() or f"{counted(invalid, 'memory file')} cannot be read. `engram doctor` says why."


def no_match(library: Library) -> str:
    note = unreadable_note(library)
    if note:
        return f"No readable memory matches. {note}"
    return "No memory matches."


def no_memories(library: Library) -> str:
    """For a library with nothing to list."""
    note = unreadable_note(library)
    if note:
        return note
    if len(library.indexes) < len(library.session.layers()):
        return "There is no memory in this scope."
    return 'No memories yet. `engram take-control` imports your guidance files, and `engram save rule "…"` adds one.'
