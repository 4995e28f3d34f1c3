"""What a source's sections mean for a store that may have imported them before."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from engram.approval.change import Action
from engram.approval.edit import edited_file, new_file
from engram.approval.requests import NO_LONGER_IN, Archival, Candidate, Change, Request, Rewrite
from engram.index.terms import terms_of
from engram.memory.header import set_fields
from engram.memory.markdown import read_lines, split_sections, split_statements
from engram.memory.model import FOLDERS, Memory
from engram.memory.wording import content_of
from engram.serving.source_marks import line_key, line_keys, source_lines, source_mark
from engram.sources.imported import Imported, imported_text, is_edited, is_retired, present_marks, recorded_marks
from engram.sources.reconcile import reconcile, standing
from engram.sources.sections import Extraction, SourceSection
from engram.sources.source import Source
from engram.text import in_style_of, normalised

_MOST_NAMED = 2
_ORIGIN = ("source_files", "source_hashes")
_REACH = ("always", "description", "applies_to")
_FIELDS_OF_AN_IMPORT = frozenset(("id", "type", "confidence", "created", "source", *_ORIGIN, *_REACH))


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
        if is_edited(memory) or _has_additions(memory):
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
        older = [memory for memory in memories if not source_mark(memory)]
        self._fragments = [memory for memory in older if self._can_go(memory)]
        going = {memory.path for memory in self._fragments}
        self._kept = [memory for memory in older if memory.path not in going]
        """Fragments of an earlier release that stay as a person left them."""
        # Sections that were offered from this very text and are not stored were declined, or deleted since.
        was_offered = any(self._hash in memory.items("source_hashes") for memory in self._current)
        self._may_add = source.is_named or not was_offered

    def _can_go(self, memory: Memory) -> bool:
        if is_retired(memory) or _has_additions(memory):
            return False
        library = self._imported.library
        if library.dependants(library.require(memory.id)):
            return False
        return self._options.overwrite or not is_edited(memory)

    def held_lines(self) -> set[int]:
        """The lines that are not to be imported again, since a kept fragment stands for them."""
        texts = [imported_text(self._imported.store, memory) for memory in self._kept]
        return _lines_held_by(texts, self._source.text) if texts else set()

    def compare(self, sections: list[SourceSection]) -> None:
        pairs = reconcile(sections, self._current, _section_keys, _memory_keys)
        if len(sections) == len(self._current) == 1:  # the file is the unit, whatever it now says
            pairs = [(sections[0], self._current[0])]
        self._imported.spoken_for.update(memory.id for section, memory in pairs if section and memory)
        replaced = self._replaced([section.candidate for section in sections])
        for number, (section, memory) in enumerate(pairs):
            if section:
                self._add_step(section, memory, replaced[number])
            elif memory and not is_retired(memory):
                self.reading.leave(memory)

    def _add_step(self, section: SourceSection, memory: Memory | None, replaced: list[Memory]) -> None:
        if not memory and (memory := self._imported.take_over(section, self._source)):
            self.reading.has_taken_over = True
        step = self._follow(section, memory, replaced) if memory else self._add(section, replaced)
        self.reading.steps.append(step)
        if step.request or step.is_stored:
            self._imported.propose(section)

    def _replaced(self, sections: list[Candidate]) -> defaultdict[int, list[Memory]]:
        """For each section, the fragments of an earlier release that it takes the place of."""
        replaced: defaultdict[int, list[Memory]] = defaultdict(list)
        successors = _Successors(sections if self._fragments else [])
        for memory in self._fragments:
            number = successors.of(memory)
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
        is_stored = self._imported.holds(section)
        if is_stored or self._imported.is_proposed(section):
            return SectionStep(section, self._removal(replaced), is_stored)
        if not self._may_add and not replaced:
            return SectionStep(section)
        candidate = replace(self._stamped(section), id=self._imported.free_id(section, replaced))
        if not replaced:
            return SectionStep(section, candidate)
        # One request, so that no answer can take the new memory and keep the old ones, or the reverse.
        path = path_for(candidate)
        text = new_file(candidate, candidate.id, candidate.title)
        removed = [memory for memory in replaced if memory.path != path]
        changes = [*self._removals(removed), Change(path, self._imported.store.committed_text(path), text)]
        others = [memory for memory in removed if memory.id != candidate.id]
        return SectionStep(section, Rewrite("replace", candidate.id, changes, _in_place_of(others)))

    def _follow(self, section: SourceSection, memory: Memory, replaced: list[Memory]) -> SectionStep:
        is_as_imported = section.marks == recorded_marks(memory)
        if is_retired(memory):
            return SectionStep(section, is_stored=is_as_imported)
        candidate = self._stamped(section)
        is_same_file = memory.items("source_files") == candidate.items("source_files")
        is_in_place = is_same_file and source_mark(memory) == section.mark
        if is_as_imported and is_in_place and not self._options.move and not replaced:
            return SectionStep(section, is_stored=True)
        state = standing(section.marks, recorded_marks(memory), present_marks(memory))
        if state == "clash" and not self._options.overwrite:
            self.reading.edited.append(memory.id)
            return SectionStep(section)
        before = self._imported.store.committed_text(memory.path) or ""
        if state == "same":
            action, after = Action.KEEP, _with_fields_of(candidate, _ORIGIN, before)
        else:
            edited = edited_file(replace(candidate, replace=memory.id), memory, before)
            action, after = Action.REPLACE, _with_fields_of(candidate, _REACH + _ORIGIN, edited)
            self._imported.forget(memory)
        changes = [*self._removals(replaced), Change(memory.path, before, after)]
        return SectionStep(section, Rewrite(action, memory.id, changes, _in_place_of(replaced)))

    def _removals(self, memories: list[Memory]) -> list[Change]:
        return [Change(memory.path, self._imported.store.committed_text(memory.path), None) for memory in memories]

    def _removal(self, memories: list[Memory]) -> Rewrite | None:
        if not memories:
            return None
        names = ", ".join(memory.id for memory in memories)
        return Rewrite("remove", memories[0].id, self._removals(memories), f"another memory has the text of {names}")


def _section_keys(section: SourceSection) -> tuple[str, ...]:
    """A section keeps its memory by its text, or else by its heading."""
    return *section.marks, section.candidate.title


def _memory_keys(memory: Memory) -> tuple[str, ...]:
    return *(recorded_marks(memory) or present_marks(memory)), memory.title


def _with_fields_of(candidate: Candidate, names: tuple[str, ...], text: str) -> str:
    """A field that the candidate lacks goes, which no request for an edit can say."""
    return in_style_of(text, set_fields(normalised(text), {name: candidate.value(name) for name in names}))


def _in_place_of(memories: list[Memory]) -> str:
    if not memories:
        return ""
    if len(memories) > _MOST_NAMED:
        return f"it takes the place of {len(memories)} smaller memories"
    return f"it takes the place of {', '.join(memory.id for memory in memories)}"


def _has_additions(memory: Memory) -> bool:
    """Whether a person gave it something that its source does not have, such as a note or a `forbid` pattern."""
    has_note = any(section.name == "human note" for section in split_sections(memory.body))
    return has_note or memory.text("confidence") != "high" or not _FIELDS_OF_AN_IMPORT.issuperset(memory.fields)


class _Statement(NamedTuple):
    key: str
    lines: range
    kind: str


def _blocks(text: str) -> list[_Statement]:
    blocks = []
    start = 0
    for statement in split_statements("\n".join(source_lines(text)) + "\n"):
        lines = range(start, start + statement.rstrip().count("\n") + 1)
        start += statement.count("\n")
        if statement.strip():
            blocks.append(_Statement(line_key(statement), lines, read_lines(statement)[0].kind))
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


def _leads_in(blocks: list[_Statement], position: int, held: set[int]) -> bool:
    if blocks[position].kind != "prose":
        return False
    for following in range(position + 1, len(blocks)):
        if blocks[following].kind in ("heading", "prose"):
            return False
        if following not in held:
            return True
    return False


class _Successors:
    """Finds the section that now holds a memory's text."""

    def __init__(self, sections: list[Candidate]) -> None:
        self._by_line: defaultdict[str, list[int]] = defaultdict(list)
        self._by_term: defaultdict[str, list[int]] = defaultdict(list)
        for number, section in enumerate(sections):
            for key in line_keys(section.text) | set(section.title.split(" > ")):
                self._by_line[key].append(number)
            for term in set(terms_of(f"{section.title}\n{section.text}")):
                self._by_term[term].append(number)

    def of(self, memory: Memory) -> int | None:
        """The section's number: by the memory's lines, or else by its words."""
        keys = line_keys(content_of(memory)) - {"```"}
        if keys and 2 * len(keys & self._by_line.keys()) >= len(keys):
            return _most_named(self._by_line, keys, least=1)
        terms = set(terms_of(f"{memory.title}\n{content_of(memory)}"))
        return _most_named(self._by_term, terms, least=len(terms) / 2)


def _most_named(sections_by_key: dict[str, list[int]], keys: set[str], least: float) -> int | None:
    votes: Counter[int] = Counter()
    for key in sorted(keys):
        votes.update(sections_by_key.get(key, ()))
    for number, count in votes.most_common(1):
        if count >= least:
            return number
    return None
