"""Patterns for shell commands and their errors, and the memories that they bring."""

import re
from collections.abc import Callable, Sequence

from engram.index.database import Entry
from engram.index.library import Handle, Library
from engram.index.patterns import first_matches, possible_patterns
from engram.index.queries import patterns_in
from engram.routing.shell import matching_commands

_OUTPUT_AT_EACH_END = 100_000
"""In characters. A failure is told at the start or at the end of an output."""
_COLOUR = r"\x1b\[[0-9;]*[A-Za-z]"

Matching = Callable[[Sequence[str], str], dict[str, str]]
"""Gives each of the patterns that matches something in a text, with the first thing that it matches."""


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
