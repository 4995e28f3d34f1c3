"""Queueing an import for review when a commit or a pull has changed a source."""

from engram.app.intake.guidance import Import
from engram.app.intake.reading import Reading, archivals, read, settle_dropped
from engram.approval.gate import Outcome
from engram.approval.queue import dequeue, enqueue, import_id
from engram.approval.requests import Request
from engram.intake.imported import Imported
from engram.intake.sources import SourceChoice, find_sources
from engram.intake.tracking import Options
from engram.stores.session import Session
from engram.stores.store import Store


def queue_reimport(session: Session, store: Store) -> tuple[str, list[str], bool]:
    """Returns a line about what waits, warnings, and whether every source could be read."""
    readings = _changed_readings(session, store)
    warnings = Import(store, readings).notices(archives=True)
    is_settled = not any(reading.unfit for reading in readings)
    readings = [reading for reading in readings if reading.changes.requests or reading.changes.dropped]
    if not readings:
        dequeue(store, import_id(store))
        return "", warnings, is_settled
    requests: list[Request] = []
    for reading in readings:
        requests += reading.changes.requests + archivals(reading)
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
    readings = [read(source, imported, Options()) for source in sources]
    settle_dropped(readings, imported)
    wanted = []
    for reading in readings:
        changes = reading.changes
        is_pulled_in = reading.source.file not in known and reading.source.referrer in changed
        is_concerned = reading.source.file in changed or is_pulled_in or changes.taken_over
        if is_concerned:
            wanted.append(reading)
    return wanted
