"""The memories that a file, a command or an error brings."""

import json
import os
import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

from engram.index.database import Entry
from engram.index.globs import matches, named_paths
from engram.index.library import Handle, Library
from engram.index.patterns import first_matches, possible_patterns
from engram.index.queries import globs_that_may_match, patterns_in
from engram.memory.fields import file_scope
from engram.memory.model import Memory
from engram.rules.commands import matching_commands

_MOST_PATHS = 40
_TOP = "/top.of.project/"

_OUTPUT_AT_EACH_END = 100_000
"""In characters. A failure is told at the start or at the end of an output."""
_COLOUR = r"\x1b\[[0-9;]*[A-Za-z]"

Matching = Callable[[Sequence[str], str], dict[str, str]]
"""Gives each of the patterns that matches something in a text, with the first thing that it matches."""


def paths_in_task(task: str, root: Path) -> list[str]:
    """The project's own folder may hold what would end a path: a space, or the colon of `C:\\`."""
    for top in (f"{root.as_posix()}/", f"{root}\\"):
        with_small_drive = top[0].lower() + top[1:]
        task = task.replace(top, _TOP).replace(with_small_drive, _TOP)
    return [path.removeprefix(_TOP) for path in named_paths(task)[:_MOST_PATHS]]


def handles_for_paths(library: Library, paths: Sequence[str]) -> list[Handle]:
    """The most specific patterns first."""
    if not paths:
        return []
    paths = [unicodedata.normalize("NFC", path) for path in paths]

    @cache  # many memories share one scope
    def applies(globs: str) -> bool:
        compiled = json.loads(globs)
        return any(matches(compiled, path) for path in paths)

    specificity: dict[Handle, int] = {}
    for layer, index in enumerate(library.indexes):
        for number, globs, length in globs_that_may_match(index, paths):
            if applies(globs):
                specificity[Handle(layer, number)] = length
    return sorted(library.servable(specificity), key=lambda handle: (-specificity[handle], handle))


def entries_for_paths(library: Library, paths: Sequence[str]) -> list[Entry]:
    return library.fetch(handles_for_paths(library, paths))


def fixed_folder(glob: str) -> str:
    """The folders that a pattern names before its first wildcard; empty when it can match anywhere."""
    fixed = re.split(r"[*?[{]", glob)[0].removeprefix("./").lstrip("/")
    return fixed[: fixed.rfind("/") + 1]


def _is_plainly_outside(path: str, globs: list[str], root: Path) -> bool:
    folders = [fixed_folder(glob) for glob in globs if not glob.startswith("!")]
    if os.path.isdir(root / path):
        return not any(folder.startswith(f"{path}/") or f"{path}/".startswith(folder) for folder in folders)
    if os.path.isfile(root / path):
        return True
    # `Button.tsx` may be anywhere, and `parts/Button.tsx` may be short for a file within the scope.
    is_file_in_folder = "/" in path and "." in path.rpartition("/")[2] and not path.startswith("/")
    return is_file_in_folder and not any(os.path.exists(root / folder / path) for folder in folders)


def is_about_other_files(memory: Memory, paths: Sequence[str], root: Path) -> bool:
    """For a memory whose `applies_to` matches none of a task's paths: whether that is plain. In doubt it is not."""
    globs = file_scope(memory)
    return bool(globs and paths) and all(_is_plainly_outside(path, globs, root) for path in paths)


def matching_output(patterns: Sequence[str], output: str) -> dict[str, str]:
    if len(output) > 2 * _OUTPUT_AT_EACH_END:
        output = f"{output[:_OUTPUT_AT_EACH_END]}\n{output[-_OUTPUT_AT_EACH_END:]}"
    plain = re.sub(_COLOUR, "", output)
    return first_matches(possible_patterns(patterns, plain), plain.splitlines())


def entries_for_command(library: Library, command: str) -> list[Entry]:
    return _brought_by(library, "on_command", matching_commands, command)


def entries_for_error(library: Library, output: str) -> list[Entry]:
    return _brought_by(library, "on_error", matching_output, output)


def _brought_by(library: Library, field: str, matching: Matching, text: str) -> list[Entry]:
    if not text:
        return []
    handles = []
    for layer, index in enumerate(library.indexes):
        rows = patterns_in(index, field)
        if rows:
            matched = matching([pattern for pattern, _ in rows], text)
            handles += [Handle(layer, number) for pattern, number in rows if pattern in matched]
    return library.fetch(sorted(library.servable(handles)))


def waits_for_its_folder(memory: Memory, places: Sequence[str], task: str) -> bool:
    """Whether it is a folder's own guidance, and neither a path nor a word of the task points to that folder."""
    folders = [fixed_folder(glob) for glob in file_scope(memory) if not glob.startswith("!")]
    if not memory.is_imported or not folders or not all(folders):
        return False
    words = re.findall(r"[\w-]+", task.casefold())
    for folder in folders:
        is_named = folder.rstrip("/").rpartition("/")[2].casefold() in words
        if is_named or any(f"{place}/".startswith(folder) for place in places):
            return False
    return True
