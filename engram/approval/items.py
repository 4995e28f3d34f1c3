"""What each request comes to: the files that it changes, and what a person should know before approving it."""

from dataclasses import replace

from engram.approval.change import Action, Answer, MemoryChange, Question, quoted
from engram.approval.edit import complete_answers, revised_file
from engram.approval.overlay import Overlay
from engram.approval.requests import Archival, Candidate, Change, Rewrite
from engram.errors import EngramError, UsageError
from engram.index.database import Entry
from engram.memory.edit import custom_wordings
from engram.memory.fields import CHECK_FIELDS, patterns_of
from engram.memory.header import set_fields
from engram.memory.model import (
    ARCHIVE,
    Memory,
    archived_text,
    is_memory_path,
    local_path,
    reference_key,
    subscription_of,
    today,
)
from engram.memory.naming import fingerprint
from engram.memory.parse import without_checksum
from engram.merge.files import merge_file
from engram.merge.parts import Choice
from engram.serving.source_marks import holds_lines_of, line_keys
from engram.serving.staleness import source_text_or_nothing
from engram.stores.layers import OVERRIDES
from engram.text import normalised


def check_variants(candidate: Candidate, memory_type: str) -> None:
    if candidate.variants and memory_type != "rule":
        raise UsageError(f"LIGHT, BALANCED and STRICT are wordings of a rule, and this is {memory_type}.").about(
            next(iter(candidate.variants))
        )


def edit_item(overlay: Overlay, candidate: Candidate) -> MemoryChange:
    memory = overlay.require(candidate.target)
    check_variants(candidate, memory.type)
    _check_lifted(candidate, memory)
    action = Action.REPLACE if candidate.replace else Action.UPDATE
    before = overlay.text(memory.path) or ""
    after = revised_file(candidate, memory, before)
    if isinstance(after, Question):
        ways_out = complete_answers(after, memory, before)
        return MemoryChange(candidate, action, memory.id, memory.type, question=after, ways_out=ways_out)
    if _filled_lines(after) == _filled_lines(before):
        return MemoryChange(candidate, Action.SKIP, memory.id, memory.type)
    item = MemoryChange(candidate, action, memory.id, changes=[Change(memory.path, before, after)])
    if memory.subscription:
        item.changes = [local_copy(overlay, memory.path, after)]
        item.warnings.append(
            f"it comes from the subscription {memory.subscription}; this makes a local copy, which wins from now on"
        )
    for check in CHECK_FIELDS:
        kept = [pattern for pattern in memory.items(check.name) if pattern not in candidate.lift]
        if candidate.replace and kept and not candidate.items(check.name):
            item.warnings.append(f"it still {check.verb.does} {', '.join(kept)}; `LIFT: <pattern>` ends that")
    remaining = custom_wordings(normalised(after))
    for name in custom_wordings(normalised(before)):
        if name not in remaining:
            item.warnings.append(
                f"its {name.capitalize()} wording goes with the old text; {name.upper()} gives a new one"
            )
    if memory.retired:
        item.warnings.append("it is superseded, and does not load")
    return item


def local_copy(overlay: Overlay, subscribed_path: str, text: str) -> Change:
    """Writes a subscribed memory as one of the store's own. Its header has its id, so any file name will do."""
    path = local_path(subscribed_path)
    if overlay.text(path) is not None:
        path = f"{path[: -len('.md')]}-{fingerprint(text)}.md"
    return Change(path, None, set_fields(without_checksum(text), {OVERRIDES: subscription_of(subscribed_path)}))


def _check_lifted(candidate: Candidate, memory: Memory) -> None:
    patterns = patterns_of(memory)
    for pattern in candidate.lift:
        is_done = candidate.patterns and set(candidate.patterns) <= set(patterns)
        if patterns and pattern not in patterns and not is_done:
            raise UsageError(f"{memory.id} has no pattern {pattern!r}. LIFT takes one of: {', '.join(patterns)}").about(
                "lift"
            )


def _filled_lines(text: str) -> list[str]:
    return [line.rstrip() for line in text.split("\n") if line.strip()]


def archival_item(overlay: Overlay, request: Archival) -> MemoryChange:
    path, memory_id = _file_to_archive(overlay, request.reference)
    text = overlay.text(path) or ""
    removal = Change(path, text, None)
    copy = Change(_free_archive_path(overlay, path), None, archived_text(text, request.reason, today()))
    item = MemoryChange(request, Action.ARCHIVE, memory_id, changes=[removal, copy])
    entry = overlay.library.find(request.reference)
    if entry:
        item.type = entry.memory.type
        item.warnings += _dependants_left(overlay, [entry]) + _still_in_sources(overlay, entry.memory)
    return item


def _still_in_sources(overlay: Overlay, memory: Memory) -> list[str]:
    warnings = []
    for file in memory.items("source_files"):
        text = source_text_or_nothing(str(overlay.library.session.root / file))
        if holds_lines_of(line_keys(text), memory):
            warnings.append(
                f"{file} still has this text, so an agent that reads it still follows it. Take it out there"
            )
    return warnings


def _dependants_left(overlay: Overlay, going: list[Entry]) -> list[str]:
    """A warning that names the memories which stay, and depend on those that go."""
    dependants: set[str] = set()
    for entry in going:
        dependants.update(user.memory.id for user in overlay.library.dependants(entry))
    dependants -= {entry.memory.id for entry in going}
    if not dependants:
        return []
    what = "it" if len(going) == 1 else "memories that go"
    return [f"these depend on {what}: {', '.join(sorted(dependants))}"]


def _deleted(overlay: Overlay, changes: list[Change]) -> list[Entry]:
    """The memories that go, and are not written again in another place."""
    written = {reference_key(change.path) for change in changes if change.after is not None}
    removed = overlay.committed.at_paths(change.path for change in changes if change.after is None)
    return [entry for entry in removed if reference_key(entry.memory.path) not in written]


def _file_to_archive(overlay: Overlay, reference: str) -> tuple[str, str]:
    """Its path and id. A file that is not a valid memory can be archived too."""
    key = reference_key(reference)
    invalid = {reference_key(problem.file): problem.file for problem in overlay.committed.invalid()}
    if key in invalid and ".." not in reference and not overlay.library.find(reference):
        return invalid[key], key
    memory = overlay.require(reference)
    return memory.path, memory.id


def _free_archive_path(overlay: Overlay, path: str) -> str:
    target = ARCHIVE + path
    number = 0
    while overlay.text(target) is not None:
        number += 1
        target = f"{ARCHIVE}{today()}-{number}/{path}"
    return target


def rewrite_item(overlay: Overlay, request: Rewrite) -> MemoryChange:
    item = MemoryChange(request, Action(request.action), request.subject)
    changes = request.changes
    if request.action == "reconcile":
        item.question = _clash_in(overlay, request)
        changes = [] if item.question else _merged(overlay, request, "ours").changes
    for change in changes:
        if _leaves_the_store(_unless_moved(overlay, request, change.path)):
            raise EngramError(f"{change.path!r} is outside the store. Nothing was written.")
        current = overlay.text(change.path)
        if current == change.after:
            continue
        if current != change.before:
            raise EngramError(f"{change.path} has changed since this was proposed. Reject it and propose it again.")
        item.changes.append(change)
    if not item.changes and not item.question:
        item.action = Action.SKIP
    if request.why:
        item.warnings.append(request.why)
    if request.action in ("remove", "update", "unsubscribe"):
        item.warnings += _dependants_left(overlay, _deleted(overlay, item.changes))
    return item


def _merged(overlay: Overlay, request: Rewrite, choice: Choice) -> Rewrite:
    """Changes that were made to older text, made to what the store has now."""
    changes = []
    for path, before, after, _ in request.changes:
        merged = merge_file(path, before, after, overlay.text(path))
        text = merged.text(choice) if merged else ""
        changes.append(Change(path, overlay.text(path), text if text.strip() else None))
    if changes[0].after and is_memory_path(changes[0].path):  # the memory stays, so it gets no archive copy
        changes = [change for change in changes if not change.path.startswith(ARCHIVE) or change.after is None]
    return replace(request, changes=changes)


def _clash_in(overlay: Overlay, request: Rewrite) -> Question | None:
    conflicts = []
    for path, before, after, _ in request.changes:
        merged = merge_file(path, before, after, overlay.text(path))
        conflicts += merged.conflicts if merged else []
    if not conflicts:
        return None
    ours, theirs = (quoted(side) if side else "nothing" for side in (conflicts[0].ours, conflicts[0].theirs))
    labels: dict[Choice, str] = {"theirs": "take theirs", "ours": "keep ours", "both": "keep both, or edit them"}
    answers = [Answer(label, _merged(overlay, request, choice), word=choice) for choice, label in labels.items()]
    return Question(f"{request.subject} is in conflict. Ours says {ours}, and theirs {theirs}.", answers)


def _unless_moved(overlay: Overlay, request: Rewrite, path: str) -> str:
    """Only a move and its undo may name a file of the project's, by a leading slash."""
    if overlay.store.prefix and request.action in ("move", "undo"):
        return path.removeprefix("/")
    return path


def _leaves_the_store(path: str) -> bool:
    parts = path.lower().replace("\\", "/").split("/")
    return "" in parts or ".." in parts or ".git" in parts
