"""Memories that belong to files: by their `applies_to`, and by the paths that a text names."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

from engram.routing.globs import matches
from engram.routing.index import Entry
from engram.routing.library import Handle, Library

_MOST_PATHS = 40
_DELIMITERS = str.maketrans(dict.fromkeys("`'\"()<>,;", " "))


def named_paths(text: str) -> list[str]:
    """Words that could be paths: they hold a slash or end in an extension."""
    found: dict[str, None] = {}
    for word in text.translate(_DELIMITERS).split():
        if ("/" in word or "." in word[:-1]) and "://" not in word and len(word) < 300:
            path = re.match(r"[\w./\\@+\[\]-]*", word.lstrip("@*").removeprefix("./"))
            name = path[0].replace("\\", "/").rstrip(".") if path else ""
            is_whole = not word.lstrip("@*").removeprefix("./")[len(name) :].startswith(("*", "{", "?"))
            if is_whole and re.search(r"\w/|\.[A-Za-z]\w{0,11}$", name) and ".." not in name:
                found[name.rstrip("/")] = None
    return list(found)


def paths_in_task(task: str, root: Path) -> list[str]:
    inside = f"{root.as_posix()}/"
    return [path.removeprefix(inside) for path in named_paths(task)[:_MOST_PATHS]]


def handles_for_paths(library: Library, paths: Sequence[str]) -> list[Handle]:
    """The most specific patterns first."""
    found: dict[Handle, int] = {}
    for shelf, index in enumerate(library.indexes) if paths else ():
        rows = index.query(
            "SELECT globs.number, globs.value, max(length(hints.value)) FROM facets AS hints JOIN facets AS globs"
            " INDEXED BY facets_by_number ON globs.number = hints.number AND globs.kind = 'globs'"
            " WHERE hints.kind = 'glob_literal' AND instr(?, hints.value) GROUP BY globs.number",
            "\n".join(paths),
        )
        applies = {globs: any(matches(json.loads(globs), path) for path in paths) for globs in {row[1] for row in rows}}
        found |= {Handle(shelf, number): length for number, globs, length in rows if applies[globs]}
    return sorted(library.servable(found), key=lambda handle: (-found[handle], handle))


def entries_for_paths(library: Library, paths: Sequence[str]) -> list[Entry]:
    return library.fetch(handles_for_paths(library, paths))
