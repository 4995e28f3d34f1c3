"""One source, read against a store: what it offers, and what is left out of it."""

import re
from dataclasses import dataclass, field

from engram.app.browse.export import markdown
from engram.approval.checks import text_faults
from engram.approval.credentials import find_credentials, mask_credentials
from engram.approval.requests import NO_LONGER_IN, Archival, Candidate, Request
from engram.intake.asides import ENGRAMS_OWN, GENERATED, HELD, IMPORT
from engram.intake.extraction import Extraction, Section, extract
from engram.intake.fragments import has_additions
from engram.intake.imported import Imported
from engram.intake.marks import is_edited
from engram.intake.source import Source
from engram.intake.tracking import Changes, Options, Tracker
from engram.memory.markdown import find_conflict_marker
from engram.memory.model import SIZE_LIMIT
from engram.routing.source_marks import own_text, source_lines, source_mark

_HEADER_ROOM = 8192
_MOST_CREDENTIALS = 5
_LIKE_AN_EXPORT = re.compile(r"(?m)^## (?:Rules|Skills|Knowledge)\n\n### ")


@dataclass
class Reading:
    source: Source
    status: str
    """new, changed, unchanged or skipped."""
    reason: str = ""
    extraction: Extraction = field(default_factory=lambda: Extraction([], {}))
    changes: Changes = field(default_factory=Changes)
    warnings: list[str] = field(default_factory=list)
    unfit: list[str] = field(default_factory=list)
    """A line about each section that cannot be stored as it is."""


def read(source: Source, imported: Imported, options: Options) -> Reading:
    is_known = bool(imported.memories_of(source))
    if is_known and not own_text(source.text).strip():  # as good as deleted, so its memories have taken over
        return Reading(source, "unchanged")
    if is_known and not options.move and _is_as_imported(source, imported):
        return Reading(source, "unchanged")
    tracker = Tracker(imported, source, options)
    held = tracker.held_lines() | _exported_lines(source, imported)
    extraction = extract(source, dict.fromkeys(held, HELD))
    reading = Reading(source, "new", extraction=extraction, warnings=_warnings(source, extraction))
    reading.changes = tracker.changes(_fit_sections(reading))
    changes = reading.changes
    if reading.unfit:  # a section that could not be read is not a removed one
        changes.dropped, changes.orphaned = [], []
    if is_known and (changes.requests or changes.edited or changes.dropped or changes.orphaned or reading.unfit):
        reading.status = "changed"
    elif is_known:
        reading.status = "unchanged"
    elif not changes.requests:
        reading.status = "skipped"
        reading.reason = _why_nothing(reading)
    if reading.status == "unchanged" and not source.is_named:
        reading.warnings = []
    return reading


def _is_as_imported(source: Source, imported: Imported) -> bool:
    """Known without cutting it. A file that another one imports may have a new scope, though its text is the same."""
    if source.is_named or source.inherited is not None or imported.has_changed(source):
        return False
    return all(map(source_mark, imported.memories_of(source)))


def settle_dropped(readings: list[Reading], imported: Imported) -> None:
    """A section that left one file is not dropped if a file that was read later has it."""
    for reading in readings:
        changes = reading.changes
        for memory in imported.left_by_renames(reading.source.file):
            (changes.orphaned if is_edited(memory) or has_additions(memory) else changes.dropped).append(memory.id)
        changes.dropped = [name for name in changes.dropped if name not in imported.spoken_for]
        changes.orphaned = [name for name in changes.orphaned if name not in imported.spoken_for]


def archivals(reading: Reading) -> list[Request]:
    return [Archival(name, f"{NO_LONGER_IN}{reading.source.file}.") for name in reading.changes.dropped]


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
        section = markdown([entry], variant).partition("\n\n")[2]
        before, found, _ = f"{text}\n".partition(f"{section}\n")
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


def _fit_sections(reading: Reading) -> list[Section]:
    """Those that the gate would take. Each of the others gets a warning."""
    fit = []
    for section in reading.extraction.sections:
        if cause := _why_unfit(section.candidate):
            place = f"{reading.source.file}:{_bad_line(reading.source.text, section)}"
            reading.unfit.append(f"{place}: {section.candidate.title!r} is left out: {cause}.")
        else:
            fit.append(section)
    return fit


def _bad_line(text: str, section: Section) -> int:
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
    if reading.changes.steps:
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
