"""What one store has taken from sources, and what a run is about to add.

Beside its file's hash and the mark of its lines there, it has a mark of its text and one of its title and scope. These
two tell a section that has changed in the source from a memory that a person has changed in the store.
"""

import os
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from engram.approval.requests import Candidate
from engram.errors import InvalidMemory
from engram.git.history import store_log
from engram.index.library import Library
from engram.memory.guidance import PULLED_IN
from engram.memory.markdown import split_sections
from engram.memory.model import ARCHIVE, Memory, fold, original_path, reference_key, split_archived
from engram.memory.naming import fingerprint, headings_in
from engram.memory.parse import parse_memory
from engram.memory.wording import content_and_variants, content_of
from engram.serving.source_marks import file_hash, holds_lines_of, line_keys, own_text, source_mark
from engram.serving.staleness import PLACE, place_mark, source_text_or_nothing
from engram.sources.sections import Marks, SectionKey, SourceSection
from engram.sources.source import Source
from engram.stores.session import Session
from engram.stores.store import Store, archived_files
from engram.text import exact_bytes

SOURCE = "take-control"


def is_retired(memory: Memory) -> bool:
    return memory.retired or memory.path.startswith(ARCHIVE)


def present_marks(memory: Memory) -> Marks:
    content, variants = content_and_variants(split_sections(memory.body))
    text = " ".join([content, *variants.values()])
    return Marks.of(text, memory.title, memory.always, memory.items("applies_to"), memory.text("description"))


def recorded_marks(memory: Memory) -> Marks | None:
    """None for a memory that does not follow a section: an agent worded it, or its text was moved."""
    marks = [mark for mark in memory.items("source_hashes") if mark.startswith(("text-", "heading-"))]
    if len(marks) != len(Marks._fields):
        return None
    return Marks(*marks)


def is_edited(memory: Memory) -> bool:
    return present_marks(memory) != recorded_marks(memory)


def _known_by(memory: Memory, marks: Marks) -> set[Marks | SectionKey]:
    """What finds a section among the stored ones. Its marks do even if a person has retitled its memory since."""
    return {marks, SectionKey(marks.text, headings_in(memory.title), tuple(memory.items("applies_to")))}


class Imported:
    def __init__(self, session: Session, store: Store) -> None:
        self.store = store
        self.library = Library.of(session, [store])
        self._everything = Library(session, session.layers(store.scope) if store.tree else [])
        self._root = session.root.resolve()
        self._by_file: defaultdict[str, list[Memory]] = defaultdict(list)
        self._by_text: dict[str, Memory] = {}
        self._stored: set[Marks | SectionKey] = set()
        self._proposed: set[SectionKey] = set()
        self._proposed_texts: set[str] = set()
        self._claimed_ids: set[str] = set()
        self._lines: dict[str, set[str]] = {}
        self._heirs: dict[str, str] = {}
        self.spoken_for: set[str] = set()
        """The ids of the memories that have a section in this run, in whichever file."""
        for entry in self.library.indexes[0].with_facet("source_files"):
            self._remember(entry.memory)
        for path, text in archived_files(store).items():
            self._claimed_ids.add(reference_key(path))  # an archived memory keeps its id, so that it can come back
            if "source_files" in text:
                with suppress(InvalidMemory):
                    memory = parse_memory(original_path(path), exact_bytes(split_archived(text)[1]))
                    self._remember(memory._replace(path=path))

    def _remember(self, memory: Memory) -> None:
        marks = recorded_marks(memory)
        if not marks:
            return
        for file in memory.items("source_files"):
            self._by_file[place_mark(memory) or file].append(memory)
        if not place_mark(memory):
            self._by_text.setdefault(marks.text, memory)
        if source_mark(memory):
            self._stored |= _known_by(memory, marks)

    def homes(self) -> dict[str, str]:
        return {mark: memory.path for mark, memory in self._by_text.items() if not is_retired(memory)}

    def files(self) -> list[str]:
        """The sources that memories in force still follow."""
        return [file for file, memories in self._by_file.items() if not all(map(is_retired, memories))]

    def _name_of(self, source: Source) -> str | None:
        """None where the path would give away how the user's machine is laid out."""
        if source.is_personal or (self.store.scope == "workspace" and not Path(source.file).is_absolute()):
            return source.file
        # The global store serves many projects, each with an AGENTS.md of its own.
        path = self._root / source.file
        home = Path.home().resolve()
        if path.is_relative_to(home):
            return f"~/{path.relative_to(home).as_posix()}"
        return None

    def _place_of(self, source: Source) -> str:
        return PLACE + file_hash(ascii(str(self._root / source.file)))[:12]

    def _recorded_name(self, source: Source) -> str:
        name = self._name_of(source) or self._place_of(source)
        if name in self._by_file:
            return name
        return (self._root / source.file).as_posix()  # what earlier releases recorded

    def memories_of(self, source: Source) -> list[Memory]:
        return self._by_file.get(self._recorded_name(source), [])

    def has_changed(self, source: Source) -> bool:
        """Whether any of its memories was made from another text."""
        whole = source.hash
        return not all(whole in memory.items("source_hashes") for memory in self.memories_of(source))

    def stamped(self, candidate: Candidate, source: Source, hashes: list[str]) -> Candidate:
        name = self._name_of(source)
        if source.is_pulled_in:
            hashes = [*hashes, PULLED_IN]
        if not name:
            name = Path(source.file).name
            hashes = [*hashes, self._place_of(source)]
        return candidate.with_values({"source": SOURCE, "source_files": [name], "source_hashes": hashes})

    def holds(self, section: SourceSection) -> bool:
        return section.marks in self._stored or section.is_among(self._stored)

    def is_proposed(self, section: SourceSection) -> bool:
        return section.is_among(self._proposed)

    def forget(self, memory: Memory) -> None:
        """Its text is about to change."""
        if marks := recorded_marks(memory):
            self._stored -= _known_by(memory, marks)

    def propose(self, section: SourceSection) -> None:
        self._proposed.add(section.key)
        self._proposed_texts.add(section.marks.text)

    def take_over(self, section: SourceSection, source: Source) -> Memory | None:
        """The memory with this text, if the file that it came from is gone or no longer has that text."""
        memory = self._by_text.get(section.marks.text)
        if not memory or section.marks.text in self._proposed_texts or memory.id in self.spoken_for:
            return None
        for file in memory.items("source_files"):
            if file == self._name_of(source) or holds_lines_of(self._lines_of(file), memory):
                return None
        self.spoken_for.add(memory.id)
        self._heirs.update(dict.fromkeys(memory.items("source_files"), source.file))
        return memory

    def fragments_now_in(self, source: Source) -> list[Memory]:
        """What release 0.1.0 took from another file, where its lines have left that one for this."""
        moved = []
        own_name = self._recorded_name(source)
        for file, memories in self._by_file.items():
            for memory in memories:
                if file == own_name or source_mark(memory) or place_mark(memory):
                    continue
                lines = line_keys(imported_text(self.store, memory))
                if lines <= self._lines_of(source.file) and not lines <= self._lines_of(file):
                    moved.append(memory)
                    self._heirs[file] = source.file
        return moved

    def left_by_renames(self, file: str) -> list[Memory]:
        """The memories in force of deleted files whose other text has gone to this one."""
        left = []
        for old, heir in self._heirs.items():
            if heir == file and not own_text(self._text_of(old)).strip():
                left += [memory for memory in self._by_file[old] if not is_retired(memory)]
        return left

    def _lines_of(self, file: str) -> set[str]:
        if file not in self._lines:
            self._lines[file] = line_keys(self._text_of(file))
        return self._lines[file]

    def _text_of(self, file: str) -> str:
        return source_text_or_nothing(str(self._root / os.path.expanduser(file)))

    def free_id(self, section: SourceSection, replaced: list[Memory]) -> str:
        """An id that no memory has, unless it is one that the section replaces."""
        given_up = {memory.key for memory in replaced}
        name = section.candidate.id
        attempt = 0
        while fold(name) not in given_up and (fold(name) in self._claimed_ids or self._everything.find(name)):
            name = section.longer_id
            if attempt:
                name = f"{section.candidate.id}-{fingerprint(section.candidate.title + ' ' * attempt)}"
            attempt += 1
        self._claimed_ids.add(fold(name))
        return name


def imported_text(store: Store, memory: Memory) -> str:
    """What a memory said before anyone edited it, if git still knows."""
    recorded = recorded_marks(memory)
    if not store.head or not recorded or present_marks(memory).text == recorded.text:
        return content_of(memory)
    objects = store.objects()
    path = store.prefix + memory.path
    for commit in store_log(store.repo, store.head, [path]):
        file = objects.file(commit.id, path)
        if not file:
            continue
        with suppress(InvalidMemory):
            earlier = parse_memory(memory.path, objects.read(file.blob, memory.path))
            if present_marks(earlier).text == recorded.text:
                return content_of(earlier)
    return content_of(memory)
