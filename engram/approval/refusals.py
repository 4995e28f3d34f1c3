"""The checks that stop a plan, and the warnings that go with one."""

from engram.approval.change import MemoryChange
from engram.approval.overlay import Overlay
from engram.approval.requests import Change, Request, Rewrite, request_to_json
from engram.approval.soundness import dependency_faults, memory_faults, private_references, rule_lines, text_faults
from engram.errors import CheckFailed, EngramError, InvalidMemory, Problem
from engram.memory.fields import HEADER_FIELDS, PATTERN_FIELDS, file_scope
from engram.memory.markdown import find_conflict_marker, split_sections
from engram.memory.model import SIZE_LIMIT, Memory, is_memory_path
from engram.memory.parse import parse_memory
from engram.memory.wording import content_of, lapsed_variants
from engram.related.values import Outdated
from engram.secrets.masking import credential_values
from engram.stores.session import Session
from engram.stores.store import is_project_path
from engram.text import exact_bytes, normalised


def check_request(request: Request, number: int) -> None:
    if isinstance(request, Rewrite):
        # The project's own text is no memory.
        changes = [change for change in request.changes if not is_project_path(change.path)]
        committed = credential_values(change.before for change in changes)
        for change in changes:
            _refuse_any(change.path, text_faults(normalised(change.after or ""), committed))
        return
    for name, value in request_to_json(request).items():
        text = value if isinstance(value, str) else "\n".join(value)
        try:
            _check_field(name, text, number)
        except EngramError as error:
            raise error.about(name) from None


def _check_field(name: str, text: str, number: int) -> None:
    if len(text) > SIZE_LIMIT:
        raise EngramError(f"candidate {number} is over the limit of 256 KiB. Split it into several memories.")
    where = f"candidate {number}, {name.upper()}"
    if name not in ("kind", "type"):
        _refuse_any(where, text_faults(text))
    if "\n" not in text:
        return
    line = find_conflict_marker(text)
    if line:
        _refuse_any(where, [Problem("invalid", line, "it would read as git's conflict marker; indent that line")])


def checked_memory(session: Session, change: Change, where: str) -> Memory | None:
    """The memory that a change writes; None when it writes none."""
    if change.after is None or not is_memory_path(change.path):
        return None
    try:
        memory = parse_memory(change.path, exact_bytes(change.after))
    except InvalidMemory as error:
        raise CheckFailed(f"{where}, {error}. Nothing was written.").about(error.field) from None
    _refuse_any(where, memory_faults(memory, session.settings))
    return memory


def check_choices(before: Memory | None, memory: Memory, where: str) -> None:
    """Only of a value that an edit sets: one that was stored before stops nothing."""
    for field in HEADER_FIELDS:
        value = memory.text(field.name)
        is_new = value and not (before and before.text(field.name) == value)
        if field.choices and is_new and value.lower() not in field.choices:
            raise CheckFailed(f"{where}: `{field.name}` is {field.help}, not {value[:40]!r}. Nothing was written.")


def check_references(overlay: Overlay, items: list[MemoryChange]) -> None:
    """A fault that a memory had before does not stop an edit to it."""
    before = {entry.memory.path: entry.memory for entry in overlay.committed.at_paths(overlay.memories)}
    for path, fault in dependency_faults(overlay.memories, overlay.find):
        memory = overlay.memories[path]
        if path not in before or before[path].depends_on != memory.depends_on:
            raise _refusal(memory, fault, items)
    for path, memory in overlay.memories.items():
        if path in before and before[path].key == memory.key:
            continue
        twin = overlay.with_same_id(memory)
        if twin and bool(twin.subscription) == bool(memory.subscription):  # else both load, or one overrides
            raise CheckFailed(f"{path} has the same id as {twin.path}. Change one; nothing was written.")


def check_privacy(overlay: Overlay, items: list[MemoryChange]) -> None:
    """A name that was committed before has been shared already, and stops nothing."""
    paths: set[str] = set()
    for item in items:
        if item.action not in ("adopt", "restore", "undo"):
            paths.update(change.path for change in item.changes if change.path in overlay.memories)
    before = {entry.memory.path: entry.memory for entry in overlay.committed.at_paths(paths)}
    for path in sorted(paths):
        memory = overlay.memories[path]
        faults = private_references(memory, overlay.is_private)
        if path in before:
            known = private_references(before[path], overlay.is_private)
            faults = [fault for fault in faults if fault not in known]
        if faults:
            raise _refusal(memory, faults[0], items)


def _refuse_any(where: str, faults: list[Problem]) -> None:
    if faults:
        raise CheckFailed(f"{where}, line {faults[0].line}: {faults[0].cause}. Nothing was written.").about(
            faults[0].field
        )


def _refusal(memory: Memory, fault: Problem, items: list[MemoryChange]) -> EngramError:
    """For a fault that shows only once the whole batch is laid out."""
    error = CheckFailed(f"{memory.id}: {fault.cause}. Nothing was written.").about(fault.field)
    for position, item in enumerate(items):
        if any(change.path == memory.path for change in item.changes):
            error.position = position
    return error


def memory_warnings(session: Session, memory: Memory) -> list[str]:
    warnings = []
    lines = rule_lines(memory)
    target = session.settings.count("memory.rule_line_target")
    if lines > target:
        warnings.append(f"the rule has {lines} lines; {target} or fewer are easier to follow")
    if memory.items("forbid_command") and file_scope(memory):
        warnings.append("its commands are refused everywhere; APPLIES_TO limits only what is about files")
    return warnings


def left_behind(before: Memory, after: Memory) -> list[str]:
    """What an edit of the whole file did not bring along. A person's own file is never altered for them."""
    content = content_of(after)
    outdated = Outdated(content_of(before), content, content)
    warnings = []
    if after.title == before.title and outdated.is_in(after.title):
        warnings.append("its title holds something that the text no longer says")
    for field in PATTERN_FIELDS:
        for pattern in after.items(field.name):
            if pattern in before.items(field.name) and outdated.is_in_pattern(pattern):
                warnings.append(f"it still {field.verb.does} {pattern}, which was written for the old text")
    for name in lapsed_variants(split_sections(after.body)):
        warnings.append(f"its {name.capitalize()} wording was written for the old text, and will not be served")
    return warnings
