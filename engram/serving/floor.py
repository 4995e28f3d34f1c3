"""The floor: what hosts gave an agent from the files that memories were imported from. Engram never gives less.

It is worked out from `source_files`, so it holds for memories that any release imported.
"""

import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import groupby
from pathlib import Path

from engram.cache import file_mark
from engram.errors import EngramError
from engram.git.history import texts_at
from engram.index import queries
from engram.index.database import Entry
from engram.index.globs import matcher
from engram.index.library import Library
from engram.memory.fields import file_scope, is_on_request
from engram.memory.guidance import (
    PULLED_IN,
    is_host_rule_file,
    is_instruction_file,
    is_left_to_request,
    is_outside,
    is_read_by_a_host,
)
from engram.memory.model import Memory
from engram.memory.wording import content_of
from engram.serving.conditions import fixed_folder
from engram.serving.references import with_imports
from engram.serving.staleness import source_text_or_nothing, sources_cache
from engram.stores.session import Session
from engram.stores.store import WORKSPACE_PREFIX
from engram.text import SOURCE_LIMIT, normalised, read_json

_TOP_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md", "GEMINI.md", "QWEN.md")
_MOST_VERSIONS = 10


class Floor:
    """Tells a library's memories that a host loaded by itself from the others."""

    def __init__(self, library: Library) -> None:
        self._library = library

    @cached_property
    def _sources(self) -> list[str]:
        return [file for index in self._library.indexes for file in queries.source_files(index)]

    @cached_property
    def _pulled_in(self) -> list[str]:
        """The sources that are loaded because a host's file names them. Only later imports have noted that."""
        others = [file for file in self._sources if not is_read_by_a_host(file)]
        if not others:
            return []
        session = self._library.session
        named = with_imports(session, [*_TOP_FILES, *filter(is_read_by_a_host, self._sources)])
        for index in self._library.indexes:
            named += [file for file, _ in queries.patterns_in(index, PULLED_IN)]
        is_listed = matcher(opencode_instructions(session.root))
        return [file for file in others if file in named or is_listed(file)]

    def has(self, memory: Memory) -> bool:
        """Whether a host loaded it unasked: in every chat, or with the files that it applies to."""
        if is_on_request(memory):
            return False
        for file in memory.items("source_files"):
            if PULLED_IN in memory.items("source_hashes") or file in self._pulled_in:
                return True
            if is_read_by_a_host(file) and (file_scope(memory) or not is_left_to_request(file, memory)):
                return True
        return False

    def in_every_chat(self) -> list[Entry]:
        """Those that are marked `always` and those that a host loaded at the start, as it would order them."""
        files = [*filter(is_read_by_a_host, self._sources), *self._pulled_in]
        loaded = [entry for entry in queries.unconditional_from(self._library, files) if self.has(entry.memory)]
        entries = {entry.name: entry for entry in (*queries.always_entries(self._library), *loaded)}
        return self.in_order(entries.values())

    def in_order(self, entries: Iterable[Entry]) -> list[Entry]:
        """The deepest folder's first. Then what was saved, and each file's memories as its author ordered them."""
        ordered = []
        for _, group in groupby(sorted(entries, key=self._place_of_file), self._place_of_file):
            ordered += _as_written(self._library, list(group))
        return ordered

    def _place_of_file(self, entry: Entry) -> tuple[int, bool, bool, bool, str]:
        file = entry.memory.text("source_files")
        depth = max((fixed_folder(glob).count("/") for glob in file_scope(entry.memory)), default=0)
        return -depth, bool(file), not is_instruction_file(file), is_host_rule_file(file), file


def opencode_instructions(root: Path) -> list[str]:
    """Patterns of the files that OpenCode puts in front of its agent. It reports its own settings' faults."""
    with suppress(EngramError, OSError):
        listed = read_json(root / "opencode.json").get("instructions")
        if isinstance(listed, list):
            return [item for item in listed if isinstance(item, str)]
    return []


def _as_written(library: Library, entries: list[Entry]) -> list[Entry]:
    """The memories of one source in its order, which is looked up once for each state of them and of it."""
    file = entries[0].memory.text("source_files")
    if not file or len(entries) == 1:
        return entries
    cache = sources_cache(entries[0].store)
    key = f"order {file!a}"
    state = file_mark(library.session.root / file)
    known_state, places = json.loads(cache.get([key]).get(key, "[null, {}]"))
    if known_state != state or any(entry.blob not in places for entry in entries):
        siblings = [entry for index in library.indexes for entry in index.with_facet("source_files", file)]
        _, found = fullest_version(library.session, file, siblings, by_note=True)
        places = {entry.blob: found.get(entry.blob, SOURCE_LIMIT) for entry in siblings}
        cache.put({key: json.dumps([state, places])})
    return sorted(entries, key=lambda entry: (places.get(entry.blob, 0), entry.memory.key))


def fullest_version(session: Session, file: str, entries: Sequence[Entry], by_note: bool) -> tuple[str, dict[str, int]]:
    """The newest text of a file that has most of these memories, and by blob the line at which each stands there.

    `by_note` lets the note of a move stand in for the text, as it must in a clone that has no history.
    """
    best: tuple[str, dict[str, int]] = ("", {})
    for text in _versions(session, file):
        places = _places(text, entries, by_note)
        if len(places) > len(best[1]):
            best = text, places
        if len(places) == len({entry.blob for entry in entries}):
            break
    return best


def _versions(session: Session, file: str) -> Iterator[str]:
    """The text on disk, and then earlier ones, since a moved or deleted file has its text only in git."""
    yield source_text_or_nothing(str(session.root / os.path.expanduser(file)))
    if session.project and not is_outside(file):
        log = session.project.ask("--literal-pathspecs", "rev-list", f"-{_MOST_VERSIONS}", "HEAD", "--", file) or ""
        places = [(commit, file) for commit in log.split()]
        texts = texts_at(session.project, places)
        yield from (texts[place] for place in places if place in texts)


def _places(text: str, entries: Sequence[Entry], by_note: bool) -> dict[str, int]:
    """A memory stands where its last unmistakable line does, or where the note of a move names its file."""
    from engram.serving.source_marks import line_key, line_keys  # brings in hashlib

    keys = [line_key(line) for line in normalised(text).split("\n")]
    counts = Counter(keys)
    numbers = {key: number for number, key in enumerate(keys) if counts[key] == 1}
    places = {}
    for entry in entries:
        memory = entry.memory
        own = {*line_keys(content_of(memory)), memory.title.rpartition(" > ")[2]}
        if by_note:
            own.add(f"`{WORKSPACE_PREFIX}{memory.path}`")
        found = [numbers[key] for key in own if key in numbers]
        if found:
            places[entry.blob] = max(found)
    return places
