"""take-control: from a project's guidance files, through the gate, to memories."""

import shlex
from typing import NamedTuple

from engram.app.intake.reading import Reading, archivals, read, settle_dropped
from engram.app.save import propose
from engram.app.unreadable import require_unlocked
from engram.approval.decision import Decider
from engram.approval.gate import Outcome
from engram.approval.lines import BATCH_LIMIT
from engram.approval.requests import NO_LONGER_IN, Candidate, Request
from engram.index.terms import terms_of
from engram.intake.auto_memory import auto_memory_sources
from engram.intake.imported import SOURCE, Imported
from engram.intake.source import Source
from engram.intake.sources import SourceChoice, find_sources
from engram.intake.tracking import Options
from engram.progress import track
from engram.stores.session import Session
from engram.stores.store import Store


class Batch(NamedTuple):
    store: Store
    requests: list[Request]


def requests_of(reading: Reading) -> list[Request]:
    """Where new text has come into a source, what has left it is archived. Else that is left to the person."""
    requests = reading.changes.requests
    if any(isinstance(request, Candidate) for request in requests):
        return archivals(reading) + requests
    return requests


class Import(NamedTuple):
    store: Store
    readings: list[Reading]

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
        return Import(self.store, [reading for reading in self.readings if not reading.source.is_personal])

    def personal(self) -> "Import":
        """What an agent noted for one person, which is never accepted in advance."""
        return Import(self.store, [reading for reading in self.readings if reading.source.is_personal])

    def notices(self, archives: bool = False) -> list[str]:
        """`archives` says that whatever has left its source is proposed for the archive."""
        notices = []
        for reading in self.readings:
            file = reading.source.file
            notices += reading.warnings + reading.unfit
            for name in reading.changes.orphaned:
                notices.append(f"{file} no longer has the text of {name}, which was edited here and so is kept.")
            for name in reading.changes.edited:
                notices.append(
                    f"{name} was edited after its import, so the change in {file} is not applied. "
                    "--overwrite applies it."
                )
            dropped = reading.changes.dropped
            if dropped and not archives and requests_of(reading) == reading.changes.requests:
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
    require_unlocked(imported.library, "nothing was imported")  # what was imported before would be imported again
    sources = find_sources(session, selection, imported.files(), store)
    if selection.is_usual:
        sources += auto_memory_sources(session, store, selection.exclude)
    readings = []
    offering = 0
    for source in track(sources, "Reading", long_from=50):
        if source.skipped or offering == most_sources:
            readings.append(Reading(source, "skipped", source.skipped or "past --max-sources"))
            continue
        reading = read(source, imported, options._replace(move=options.move and source.can_move))
        readings.append(reading)
        if reading.changes.requests:
            offering += 1
    settle_dropped(readings, imported)
    return Import(store, readings)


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
    words = {
        source: set(terms_of(source.text))
        for source in find_sources(session, selection, (), store)
        if not source.skipped
    }
    requests: list[Request] = []
    for candidate in candidates:
        if source := _source_of(candidate, words):
            requests.append(imported.stamped(candidate, source, [source.hash]))
        else:
            requests.append(candidate.with_values({"source": SOURCE, "source_files": []}))
    return Batch(store, requests)


def _source_of(candidate: Candidate, words: dict[Source, set[str]]) -> Source | None:
    sources = list(words)
    if candidate.items("source_files"):
        sources = [source for source in sources if source.file in candidate.items("source_files")]
    terms = set(terms_of(candidate.text))
    return max(sources, key=lambda source: len(terms & words[source]), default=None)
