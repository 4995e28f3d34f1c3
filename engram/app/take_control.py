"""`take-control`: from a project's guidance files, through the gate, to memories."""

import re
import shlex
from collections.abc import Mapping
from typing import NamedTuple

from engram.app.export import exported_section
from engram.app.save import propose
from engram.approval.change import MemoryChange
from engram.approval.decision import Decider
from engram.approval.gate import Outcome
from engram.approval.lines import BATCH_LIMIT
from engram.approval.plan import Plan
from engram.approval.queue import dequeue, enqueue, import_id
from engram.approval.requests import NO_LONGER_IN, Candidate, Request, is_move
from engram.approval.soundness import text_faults
from engram.index.library import Library
from engram.index.terms import terms_of
from engram.memory.fields import has_condition
from engram.memory.markdown import find_conflict_marker
from engram.memory.model import SIZE_LIMIT, Memory, is_memory_path
from engram.memory.parse import parse_memory
from engram.memory.wording import content_of
from engram.progress import track
from engram.secrets.masking import find_credentials, mask_credentials
from engram.serving.floor import Floor
from engram.serving.source_marks import own_text, source_lines, source_mark
from engram.serving.start import StartSize, start_size
from engram.sources.finding import SourceChoice, auto_memory_sources, find_sources
from engram.sources.sections import Extraction, SourceSection, extract
from engram.sources.source import ENGRAMS_OWN, GENERATED, HELD, IMPORT, Source
from engram.sources.tracking import SOURCE, Imported, Options, Reading, Tracker
from engram.stores.session import Session
from engram.stores.store import Store
from engram.text import exact_bytes

_HEADER_ROOM = 8192
_MOST_CREDENTIALS = 5
_LIKE_AN_EXPORT = re.compile(r"(?m)^## (?:Rules|Skills|Knowledge)\n\n### ")

IN_EVERY_CHAT = "in every chat"
AT_THE_START = "at the start"


class Batch(NamedTuple):
    store: Store
    requests: list[Request]


def requests_of(reading: Reading) -> list[Request]:
    """Where new text has come into a source, what has left it is archived. Else that is left to the person."""
    requests = reading.requests
    if any(isinstance(request, Candidate) for request in requests):
        return reading.archivals + requests
    return requests


class Import(NamedTuple):
    store: Store
    readings: list[Reading]
    homes: Mapping[str, str] = {}
    """The path of each memory that was imported before, by the mark of its text."""

    def batches(self) -> list[Batch]:
        """As few as the gate's limit allows. A source stays in one, unless it is too large for any."""
        batches: list[Batch] = []
        for reading in self.readings:
            requests = requests_of(reading)
            for start in range(0, len(requests), BATCH_LIMIT):
                part = requests[start : start + BATCH_LIMIT]
                if not batches or len(batches[-1].requests) + len(part) > BATCH_LIMIT:
                    batches.append(Batch(self.store, []))
                batches[-1].requests.extend(part)
        return batches

    def shared(self) -> "Import":
        return self._replace(readings=[reading for reading in self.readings if not reading.source.is_personal])

    def personal(self) -> "Import":
        """What an agent noted for one person, which is never accepted in advance."""
        return Import(self.store, [reading for reading in self.readings if reading.source.is_personal])

    def notices(self, archives: bool = False) -> list[str]:
        """`archives` says that whatever has left its source is proposed for the archive."""
        notices = []
        for reading in self.readings:
            file = reading.source.file
            notices += reading.warnings + reading.unfit
            for name in reading.orphaned:
                notices.append(f"{file} no longer has the text of {name}, which was edited here and so is kept.")
            for name in reading.edited:
                notices.append(
                    f"{name} was edited after its import, so the change in {file} is not applied. "
                    "`engram take-control --overwrite` applies it."
                )
            dropped = reading.dropped
            if dropped and not archives and requests_of(reading) == reading.requests:
                archive = ["engram", "archive", "--scope", self.store.scope, "--reason", f"{NO_LONGER_IN}{file}."]
                notices.append(
                    f"{file} no longer has the text of {', '.join(dropped)}, kept here. "
                    f"To retire: {shlex.join([*archive, *dropped])}"
                )
        return notices


def plan_import(
    session: Session, store: Store, selection: SourceChoice, options: Options, most_sources: int | None = None
) -> Import:
    """Only sources with something to offer count toward `most_sources`, so that the next run goes on from there."""
    imported = Imported(session, store)
    imported.library.require_unlocked("nothing was imported")  # what was imported before would be imported again
    sources = find_sources(session, selection, imported.files(), store)
    if selection.is_usual:
        sources += auto_memory_sources(session, store, selection.exclude)
    return Import(store, _read_all(sources, imported, options, most_sources), imported.homes())


def propose_imports(session: Session, imports: list[Import], decide: Decider) -> list[Outcome]:
    batches = []
    for found in imports:
        batches += found.batches()
    return propose_batches(session, batches, decide)


def propose_batches(session: Session, batches: list[Batch], decide: Decider) -> list[Outcome]:
    """A batch that is the same for two stores is decided once."""
    outcomes: list[Outcome] = []
    while batches:
        requests = batches[0].requests
        stores = [batch.store.refreshed() for batch in batches if batch.requests == requests]
        batches = [batch for batch in batches if batch.requests != requests]
        outcomes += propose(session, stores, requests, decide)
    return outcomes


def with_sources(session: Session, store: Store, selection: SourceChoice, candidates: list[Candidate]) -> Batch:
    """An agent's candidates, each tied to the source that it names, else to the one that holds most of its words."""
    imported = Imported(session, store)
    sources = [source for source in find_sources(session, selection, (), store) if not source.skipped]
    words = {source.file: set(terms_of(source.text)) for source in sources}
    requests: list[Request] = []
    for candidate in candidates:
        terms = set(terms_of(candidate.text))
        named = [one for one in sources if not candidate.is_imported or one.file in candidate.items("source_files")]
        if source := max(named, key=lambda one: len(terms & words[one.file]), default=None):
            requests.append(imported.stamped(candidate, source, [source.hash]))
        else:
            requests.append(candidate.with_values({"source": SOURCE, "source_files": []}))
    return Batch(store, requests)


def _read_all(sources: list[Source], imported: Imported, options: Options, most: int | None = None) -> list[Reading]:
    readings = []
    offering = 0
    for source in track(sources, "Reading", long_from=50):
        if source.skipped or offering == most:
            readings.append(Reading(source, "skipped", source.skipped or "past --max-sources"))
            continue
        reading = _read(source, imported, options._replace(move=options.move and source.can_move))
        readings.append(reading)
        if reading.requests:
            offering += 1
    for reading in readings:
        for memory in imported.left_by_renames(reading.source.file):
            reading.leave(memory)
        # A section that left one file is not dropped if a file that was read later has it.
        reading.dropped = [name for name in reading.dropped if name not in imported.spoken_for]
        reading.orphaned = [name for name in reading.orphaned if name not in imported.spoken_for]
    return readings


def _read(source: Source, imported: Imported, options: Options) -> Reading:
    is_known = bool(imported.memories_of(source))
    is_emptied = is_known and not own_text(source.text).strip()  # as good as deleted: its memories have taken over
    if is_emptied or (is_known and not options.move and _is_as_imported(source, imported)):
        return Reading(source, "unchanged")
    tracker = Tracker(imported, source, options)
    reading = tracker.reading
    reading.extraction = extract(source, dict.fromkeys(tracker.held_lines() | _exported_lines(source, imported), HELD))
    tracker.compare(_fit_sections(reading))
    if reading.unfit:  # a section that could not be read is not a removed one
        reading.dropped, reading.orphaned = [], []
    if is_known:
        has_news = reading.requests or reading.edited or reading.dropped or reading.orphaned or reading.unfit
        reading.status = "changed" if has_news else "unchanged"
    elif not reading.requests:
        reading.status, reading.reason = "skipped", _why_nothing(reading)
    if reading.status != "unchanged" or source.is_named:
        reading.warnings = _warnings(source, reading.extraction)
    return reading


def _is_as_imported(source: Source, imported: Imported) -> bool:
    """Known without cutting it. A file that another one imports may have a new scope, though its text is the same."""
    if source.is_named or source.inherited is not None or imported.has_changed(source):
        return False
    return all(map(source_mark, imported.memories_of(source)))


def _exported_lines(source: Source, imported: Imported) -> set[int]:
    """An export that has lost its markers is known by its text."""
    text = source.text
    own = imported.memories_of(source)
    lines: set[int] = set()
    if not _LIKE_AN_EXPORT.search(text):
        return lines
    variant = imported.library.session.settings.variant
    for entry in imported.library.entries():
        if f"### {entry.memory.title}\n" not in text:
            continue
        before, found, _ = f"{text}\n".partition(f"{exported_section(entry, variant)}\n")
        if found and entry.memory not in own:
            first = before.count("\n")
            lines.update(range(first, first + found.count("\n")))
    return lines


def _warnings(source: Source, extraction: Extraction) -> list[str]:
    warnings = []
    if source.has_uncommitted_edit:
        warnings.append(f"{source.file} has an uncommitted edit. Its committed text is taken.")
    for kind, start, _ in find_credentials(source.text)[:_MOST_CREDENTIALS]:
        line = source.text.count("\n", 0, start) + 1
        warnings.append(f"{source.file}:{line} holds a credential ({kind}), which is masked. Rotate it.")
    if extraction.open_fence is not None:
        warnings.append(
            f"{source.file}:{extraction.open_fence + 1} opens a code fence that is never closed, so all below it is "
            "taken as code. Close it, and import again."
        )
    return warnings


def _fit_sections(reading: Reading) -> list[SourceSection]:
    """Those that the gate would take. Each of the others gets a warning."""
    fit = []
    for section in reading.extraction.sections:
        if cause := _why_unfit(section.candidate):
            place = f"{reading.source.file}:{_bad_line(reading.source.text, section)}"
            reading.unfit.append(f"{place}: {section.candidate.title!r} is left out: {cause}.")
        else:
            fit.append(section)
    return fit


def _bad_line(text: str, section: SourceSection) -> int:
    """From 1. The section's first, if no one line is at fault."""
    lines = source_lines(text)
    for number in sorted(section.lines):
        if find_conflict_marker(lines[number]) or text_faults(mask_credentials(lines[number])):
            return number + 1
    return min(section.lines, default=0) + 1


def _why_unfit(section: Candidate) -> str:
    text = "\n".join([section.title, section.text, *section.items("description"), *section.items("applies_to")])
    if len(text.encode()) > SIZE_LIMIT - _HEADER_ROOM:
        return "it is over the limit of 256 KiB and has no heading to cut it at"
    if find_conflict_marker(text):
        return "it holds git conflict markers"
    for fault in text_faults(text):
        return fault.cause
    return ""


def _why_nothing(reading: Reading) -> str:
    if reading.steps:
        return "its text is taken from another file"
    if reading.extraction.sections:
        return "none of it can be stored"
    for skip in reading.extraction.skips():
        if skip.reason in (HELD, GENERATED, ENGRAMS_OWN):
            return f"its text is {skip.reason}"
        if skip.reason == IMPORT:
            return "it only imports other files"
        if skip.reason.startswith("its status"):
            return skip.reason
    return "it has no text of its own"


def queue_reimport(session: Session, store: Store) -> tuple[str, list[str], bool]:
    """Returns a line about what waits, warnings, and whether every source could be read."""
    readings = _changed_readings(session, store)
    warnings = Import(store, readings).notices(archives=True)
    is_settled = not any(reading.unfit for reading in readings)
    readings = [reading for reading in readings if reading.requests or reading.dropped]
    if not readings:
        dequeue(store, import_id(store))
        return "", warnings, is_settled
    requests: list[Request] = []
    for reading in readings:
        requests += reading.requests + reading.archivals
    cause = f"{', '.join(reading.source.file for reading in readings)} changed"
    enqueue(store, requests, cause, import_id(store))
    return f"{cause}; its import waits in `engram review`", warnings, is_settled


def drop_queued_reimport(outcomes: list[Outcome]) -> None:
    """An import by hand has done its work."""
    for outcome in outcomes:
        if outcome.status == "saved":
            dequeue(outcome.plan.store, import_id(outcome.plan.store))


def _changed_readings(session: Session, store: Store) -> list[Reading]:
    """Of the files imported before, and of those that text has gone to or that a changed one now pulls in."""
    imported = Imported(session, store)
    known = set(imported.files())
    sources = [source for source in find_sources(session, SourceChoice(), known, store) if not source.skipped]
    sources.sort(key=lambda source: source.file not in known)
    changed = {source.file for source in sources if imported.has_changed(source)}
    if not changed and known <= {source.file for source in sources}:
        return []
    wanted = []
    for reading in _read_all(sources, imported, Options()):
        is_pulled_in = reading.source.file not in known and reading.source.referrer in changed
        if reading.source.file in changed or is_pulled_in or reading.has_taken_over:
            wanted.append(reading)
    return wanted


class ImportRow(NamedTuple):
    number: int
    item: MemoryChange
    source: str = ""
    title: str = ""
    size: int = 0
    """Of its text, in bytes."""
    arrives: str = ""


def rows_of(session: Session, plan: Plan) -> list[ImportRow]:
    floor = Floor(Library.of(session, []))
    rows = []
    for number, item in enumerate(plan.items, 1):
        if memory := item.after:
            source, size = memory.text("source_files"), len(content_of(memory).encode())
            rows.append(ImportRow(number, item, source, memory.title, size, _arrival(memory, floor)))
        elif isinstance(item.request, Candidate):
            rows.append(ImportRow(number, item, ", ".join(item.request.items("source_files")), item.request.title))
        elif not is_move(item.request):
            rows.append(ImportRow(number, item))
    return rows


def _arrival(memory: Memory, floor: Floor) -> str:
    if memory.always:
        return "always"
    if memory.items("applies_to"):
        return f"with {memory.text('applies_to')}"
    if has_condition(memory):
        return "only when asked for"
    if floor.has(memory):
        return IN_EVERY_CHAT
    if memory.type == "rule":
        return AT_THE_START
    return "when asked for"


def start_after(session: Session, plan: Plan) -> StartSize:
    """What the store would put at the start of each chat, once the plan is approved."""
    library = Library.of(session, [plan.store.refreshed()])
    memories = {entry.memory.path: entry.memory for entry in library.only_servable(library.entries())}
    for change in plan.changes:
        memories.pop(change.path, None)
        if change.after is not None and is_memory_path(change.path):
            memories[change.path] = parse_memory(change.path, exact_bytes(change.after))
    return start_size(library, list(memories.values()))
