"""What a store has taken from sources, and what a source's sections now mean for it.

An imported memory records its file's hash, the mark of its lines there, a mark of its text and one of its title and
scope. The last two tell a section that has changed in the source from a memory that a person has changed in the store.
A *fragment* is one of the smaller memories that release 0.1.0 cut a file into. It has no mark of its lines.
"""

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from engram.approval.edit import edited_file, new_file
from engram.approval.requests import NO_LONGER_IN, Action, Archival, Candidate, Change, Request, Rewrite
from engram.errors import InvalidMemory
from engram.git.history import store_log
from engram.index.library import Library
from engram.index.terms import terms_of
from engram.memory.guidance import PULLED_IN
from engram.memory.header import set_fields_as_saved
from engram.memory.markdown import read_lines, split_sections, split_statements
from engram.memory.model import ARCHIVE, FOLDERS, Memory, fold, original_path, reference_key, split_archived
from engram.memory.naming import fingerprint, headings_in
from engram.memory.parse import parse_memory
from engram.memory.wording import content_and_variants, content_of
from engram.serving.source_marks import (
    file_hash,
    holds_lines_of,
    line_key,
    line_keys,
    own_text,
    source_lines,
    source_mark,
)
from engram.serving.staleness import PLACE, place_mark, source_text_or_nothing
from engram.sources.reconcile import reconcile, standing
from engram.sources.sections import Extraction, Marks, SectionKey, SourceSection
from engram.sources.source import Source
from engram.stores.session import Session
from engram.stores.store import Store, archived_files
from engram.text import exact_bytes

SOURCE = "take-control"

_MOST_NAMED = 2
_ORIGIN = ("source_files", "source_hashes")
_REACH = ("always", "description", "applies_to")
_FIELDS_OF_AN_IMPORT = frozenset(("id", "type", "confidence", "created", "source", *_ORIGIN, *_REACH))


def _is_retired(memory: Memory) -> bool:
    return memory.retired or memory.path.startswith(ARCHIVE)


def present_marks(memory: Memory) -> Marks:
    content, variants = content_and_variants(split_sections(memory.body))
    text = " ".join([content, *variants.values()])
    return Marks.of(text, memory.title, memory.always, memory.items("applies_to"), memory.text("description"))


def _recorded_marks(memory: Memory) -> Marks | None:
    """None for a memory that does not follow a section: an agent worded it, or its text was moved."""
    marks = [mark for mark in memory.items("source_hashes") if mark.startswith(("text-", "heading-"))]
    if len(marks) != len(Marks._fields):
        return None
    return Marks(*marks)


def _is_edited(memory: Memory) -> bool:
    return present_marks(memory) != _recorded_marks(memory)


def _has_additions(memory: Memory) -> bool:
    """Whether a person gave it something that its source does not have, such as a note or a `forbid` pattern."""
    has_note = any(section.name == "human note" for section in split_sections(memory.body))
    return has_note or memory.text("confidence") != "high" or not _FIELDS_OF_AN_IMPORT.issuperset(memory.fields)


def _known_by(memory: Memory) -> set[Marks | SectionKey]:
    """What finds a section among the stored ones. Its marks do even if a person has retitled its memory since."""
    marks = _recorded_marks(memory) or present_marks(memory)
    return {marks, SectionKey(marks.text, headings_in(memory.title), tuple(memory.items("applies_to")))}


class Imported:
    """What one store has taken from sources, and what a run is about to add."""

    def __init__(self, session: Session, store: Store) -> None:
        self.store = store
        self.library = Library.of(session, [store])
        self._everything = Library(session, session.layers(store.scope) if store.tree else [])
        self._root = session.root.resolve()
        self._by_file: defaultdict[str, list[Memory]] = defaultdict(list)
        self._by_text: dict[str, Memory] = {}
        self._fragments: list[tuple[str, Memory]] = []
        self._claimed_ids: set[str] = set()
        self._lines: dict[str, set[str]] = {}
        self._heirs: dict[str, str] = {}
        """For each file that text has left, the one that it went to."""
        self.stored: set[Marks | SectionKey] = set()
        self.proposed: set[SectionKey | str] = set()
        """The keys of the sections that this run has placed, and the marks of their texts."""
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
        marks = _recorded_marks(memory)
        if not marks:
            return
        for file in memory.items("source_files"):
            self._by_file[place_mark(memory) or file].append(memory)
            if not source_mark(memory) and not place_mark(memory):
                self._fragments.append((file, memory))
        if not place_mark(memory):
            self._by_text.setdefault(marks.text, memory)
        if source_mark(memory):
            self.stored |= _known_by(memory)

    def homes(self) -> dict[str, str]:
        return {mark: memory.path for mark, memory in self._by_text.items() if not _is_retired(memory)}

    def files(self) -> list[str]:
        """The sources that memories in force still follow."""
        return [file for file, memories in self._by_file.items() if not all(map(_is_retired, memories))]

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

    def take_over(self, section: SourceSection, source: Source) -> Memory | None:
        """The memory with this text, if the file that it came from is gone or no longer has that text."""
        memory = self._by_text.get(section.marks.text)
        if not memory or section.marks.text in self.proposed or memory.id in self.spoken_for:
            return None
        for file in memory.items("source_files"):
            if file == self._name_of(source) or holds_lines_of(self._lines_of(file), memory):
                return None
        self.spoken_for.add(memory.id)
        self._heirs.update(dict.fromkeys(memory.items("source_files"), source.file))
        return memory

    def fragments_now_in(self, source: Source) -> list[Memory]:
        """Those of other files whose lines have left that file for this one."""
        moved = []
        own_name = self._recorded_name(source)
        for file, memory in self._fragments:
            if file == own_name:
                continue
            lines = line_keys(_imported_text(self.store, memory))
            if lines <= self._lines_of(source.file) and not lines <= self._lines_of(file):
                moved.append(memory)
                self._heirs[file] = source.file
        return moved

    def left_by_renames(self, file: str) -> list[Memory]:
        """The memories in force of deleted files whose other text has gone to this one."""
        left = []
        for old, heir in self._heirs.items():
            if heir == file and not own_text(self._text_of(old)).strip():
                left += [memory for memory in self._by_file[old] if not _is_retired(memory)]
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


class Options(NamedTuple):
    overwrite: bool = False
    """Also update the memories that a person has edited."""
    move: bool = False
    """The text is to leave the source, so its memories stop following it."""


def path_for(candidate: Candidate) -> str:
    return f"{FOLDERS[candidate.type]}/{candidate.id}.md"


class SectionStep(NamedTuple):
    section: SourceSection
    request: Request | None = None
    is_stored: bool = False
    """Whether the store has its text whatever is approved now."""

    @property
    def path(self) -> str:
        """Of the memory that the request gives the text to, if it does."""
        if isinstance(self.request, Candidate):
            return path_for(self.request)
        if isinstance(self.request, Rewrite) and self.request.changes[-1].after is not None:
            return self.request.changes[-1].path
        return ""


@dataclass
class Reading:
    """One source, and what it means for the store."""

    source: Source
    status: str
    """new, changed, unchanged or skipped."""
    reason: str = ""
    extraction: Extraction = field(default_factory=lambda: Extraction([], {}))
    warnings: list[str] = field(default_factory=list)
    unfit: list[str] = field(default_factory=list)
    """A line about each section that cannot be stored as it is."""
    steps: list[SectionStep] = field(default_factory=list)
    edited: list[str] = field(default_factory=list)
    """Memories left alone, since both they and their section have changed."""
    dropped: list[str] = field(default_factory=list)
    """Memories whose section is no longer in the source."""
    orphaned: list[str] = field(default_factory=list)
    """The same, for those that a person has edited or added to."""
    has_taken_over: bool = False
    """Whether a memory's section has come here from another file."""

    @property
    def requests(self) -> list[Request]:
        return [step.request for step in self.steps if step.request]

    @property
    def archivals(self) -> list[Request]:
        return [Archival(name, f"{NO_LONGER_IN}{self.source.file}.") for name in self.dropped]

    def leave(self, memory: Memory) -> None:
        """Its section is gone. What a person added to it was never in the file, and outlives that."""
        if _is_edited(memory) or _has_additions(memory):
            self.orphaned.append(memory.id)
        else:
            self.dropped.append(memory.id)


class Tracker:
    """Compares one source with its memories, and notes what it finds in `reading`."""

    def __init__(self, imported: Imported, source: Source, options: Options) -> None:
        self._imported = imported
        self._source = source
        self._options = options
        self._hash = source.hash
        self.reading = Reading(source, "new")
        known = [*imported.memories_of(source), *imported.fragments_now_in(source)]
        memories = [memory for memory in known if memory.id not in imported.spoken_for]
        self._current = [memory for memory in memories if source_mark(memory)]
        self._fragments = [memory for memory in memories if not source_mark(memory)]
        self._going = {memory.path for memory in self._fragments if self._can_go(memory)}
        """The paths of the fragments that are replaced. The others stay as a person left them."""
        # Sections that were offered from this very text and are not stored were declined, or deleted since.
        was_offered = any(self._hash in memory.items("source_hashes") for memory in self._current)
        self._may_add = source.is_named or not was_offered

    def _can_go(self, memory: Memory) -> bool:
        if _is_retired(memory) or _has_additions(memory):
            return False
        library = self._imported.library
        if library.dependants(library.require(memory.id)):
            return False
        return self._options.overwrite or not _is_edited(memory)

    def held_lines(self) -> set[int]:
        """The lines that are not to be imported again, since a kept fragment stands for them."""
        kept = [memory for memory in self._fragments if memory.path not in self._going]
        texts = [_imported_text(self._imported.store, memory) for memory in kept]
        return _lines_held_by(texts, self._source.text) if texts else set()

    def compare(self, sections: list[SourceSection]) -> None:
        pairs = reconcile(sections, self._current, _section_keys, _memory_keys)
        if len(sections) == len(self._current) == 1:  # the file is the unit, whatever it now says
            pairs = [(sections[0], self._current[0])]
        self._imported.spoken_for.update(memory.id for section, memory in pairs if section and memory)
        replaced = self._replaced(sections)
        for number, (section, memory) in enumerate(pairs):
            if section:
                self._add_step(section, memory, replaced[number])
            elif memory and not _is_retired(memory):
                self.reading.leave(memory)

    def _add_step(self, section: SourceSection, memory: Memory | None, replaced: list[Memory]) -> None:
        if not memory and (memory := self._imported.take_over(section, self._source)):
            self.reading.has_taken_over = True
        step = self._follow(section, memory, replaced) if memory else self._add(section, replaced)
        self.reading.steps.append(step)
        if step.request or step.is_stored:
            self._imported.proposed |= {section.key, section.marks.text}

    def _replaced(self, sections: list[SourceSection]) -> defaultdict[int, list[Memory]]:
        """For each section, the fragments that it takes the place of."""
        replaced: defaultdict[int, list[Memory]] = defaultdict(list)
        going = [memory for memory in self._fragments if memory.path in self._going]
        for memory, number in _successors(going, [section.candidate for section in sections]):
            if number is None:
                self.reading.dropped.append(memory.id)
            else:
                replaced[number].append(memory)
                self._imported.spoken_for.add(memory.id)
        return replaced

    def _stamped(self, section: SourceSection) -> Candidate:
        hashes = [] if self._options.move else [self._hash, *section.marks, section.mark]
        return self._imported.stamped(section.candidate, self._source, hashes)

    def _add(self, section: SourceSection, replaced: list[Memory]) -> SectionStep:
        is_stored = section.marks in self._imported.stored or section.is_among(self._imported.stored)
        if is_stored or section.is_among(self._imported.proposed):
            return SectionStep(section, self._removal(replaced), is_stored)
        if not self._may_add and not replaced:
            return SectionStep(section)
        candidate = replace(self._stamped(section), id=self._imported.free_id(section, replaced))
        if not replaced:
            return SectionStep(section, candidate)
        change = self._change(path_for(candidate), new_file(candidate, candidate.id, candidate.title))
        return SectionStep(section, self._rewrite(Action.REPLACE, candidate.id, change, replaced))

    def _follow(self, section: SourceSection, memory: Memory, replaced: list[Memory]) -> SectionStep:
        recorded = _recorded_marks(memory)
        is_as_imported = section.marks == recorded
        if _is_retired(memory):
            return SectionStep(section, is_stored=is_as_imported)
        candidate = self._stamped(section)
        is_same_file = memory.items("source_files") == candidate.items("source_files")
        is_in_place = is_same_file and source_mark(memory) == section.mark
        if is_as_imported and is_in_place and not self._options.move and not replaced:
            return SectionStep(section, is_stored=True)
        state = standing(section.marks, recorded, present_marks(memory))
        if state == "clash" and not self._options.overwrite:
            self.reading.edited.append(memory.id)
            return SectionStep(section)
        before = self._imported.store.committed_text(memory.path) or ""
        if state == "same":
            action, after = Action.KEEP, _with_fields_of(candidate, _ORIGIN, before)
        else:
            edited = edited_file(replace(candidate, replace=memory.id), memory, before)
            action, after = Action.REPLACE, _with_fields_of(candidate, _REACH + _ORIGIN, edited)
            self._imported.stored -= _known_by(memory)
        return SectionStep(section, self._rewrite(action, memory.id, Change(memory.path, before, after), replaced))

    def _change(self, path: str, after: str | None) -> Change:
        return Change(path, self._imported.store.committed_text(path), after)

    def _rewrite(self, action: Action, memory_id: str, change: Change, replaced: list[Memory]) -> Rewrite:
        """One request, so that no answer can take a memory and keep the fragments that it replaces, or the reverse."""
        removed = [memory for memory in replaced if memory.path != change.path]
        others = [memory.id for memory in removed if memory.id != memory_id]
        named = f"{len(others)} smaller memories" if len(others) > _MOST_NAMED else ", ".join(others)
        why = f"it takes the place of {named}" if others else ""
        return Rewrite(action, memory_id, [*(self._change(memory.path, None) for memory in removed), change], why)

    def _removal(self, memories: list[Memory]) -> Rewrite | None:
        if not memories:
            return None
        changes = [self._change(memory.path, None) for memory in memories]
        names = ", ".join(memory.id for memory in memories)
        return Rewrite(Action.REMOVE, memories[0].id, changes, f"another memory has the text of {names}")


def _section_keys(section: SourceSection) -> tuple[str, ...]:
    """A section keeps its memory by its text, or else by its heading."""
    return *section.marks, section.candidate.title


def _memory_keys(memory: Memory) -> tuple[str, ...]:
    return *(_recorded_marks(memory) or present_marks(memory)), memory.title


def _with_fields_of(candidate: Candidate, names: tuple[str, ...], text: str) -> str:
    """A field that the candidate lacks goes, which no request for an edit can say."""
    return set_fields_as_saved(text, {name: candidate.value(name) for name in names})


def _imported_text(store: Store, memory: Memory) -> str:
    """What a memory said before anyone edited it, if git still knows."""
    recorded = _recorded_marks(memory)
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


class _SourceStatement(NamedTuple):
    key: str
    lines: range
    kind: str


def _blocks(text: str) -> list[_SourceStatement]:
    blocks = []
    start = 0
    for statement in split_statements("\n".join(source_lines(text)) + "\n"):
        lines = range(start, start + statement.rstrip().count("\n") + 1)
        start += statement.count("\n")
        if statement.strip():
            blocks.append(_SourceStatement(line_key(statement), lines, read_lines(statement)[0].kind))
    return blocks


def _lines_held_by(texts: list[str], source_text: str) -> set[int]:
    """The lines of a source that some memories were made of. A lead-in stays as long as what it leads in does."""
    blocks = _blocks(source_text)
    places = defaultdict(list)
    for position, block in enumerate(blocks):
        if block.kind != "heading":
            places[block.key].append(position)
    held: set[int] = set()
    for text in texts:
        keys = [block.key for block in _blocks(text) if block.key in places]
        if not keys:
            continue
        # A short line may stand in several sections. The longest one shows which is meant.
        anchor = places[max(keys, key=len)][0]
        for key in keys:
            held.add(min(reversed(places[key]), key=lambda position: abs(position - anchor)))
    lines: set[int] = set()
    for position in held:
        if not _leads_in(blocks, position, held):
            lines.update(blocks[position].lines)
    return lines


def _leads_in(blocks: list[_SourceStatement], position: int, held: set[int]) -> bool:
    if blocks[position].kind != "prose":
        return False
    for following in range(position + 1, len(blocks)):
        if blocks[following].kind in ("heading", "prose"):
            return False
        if following not in held:
            return True
    return False


def _successors(fragments: list[Memory], sections: list[Candidate]) -> Iterator[tuple[Memory, int | None]]:
    """Each fragment with the number of the section that now holds its text: by its lines, or else by its words."""
    if not fragments:
        return
    lines = [line_keys(section.text) | set(section.title.split(" > ")) for section in sections]
    terms = [set(terms_of(f"{section.title}\n{section.text}")) for section in sections]
    all_lines: set[str] = set().union(*lines)
    for memory in fragments:
        keys = line_keys(content_of(memory)) - {"```"}
        if keys and 2 * len(keys & all_lines) >= len(keys):
            shared = [len(keys & own) for own in lines]
        else:
            words = set(terms_of(f"{memory.title}\n{content_of(memory)}"))
            shared = [len(words & own) if 2 * len(words & own) >= len(words) else 0 for own in terms]
        yield memory, shared.index(max(shared)) if any(shared) else None
