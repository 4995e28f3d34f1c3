"""From requests to a plan, the exact files that an approval would commit; and the checks that stop one."""

from dataclasses import dataclass

from engram.approval.change import MemoryChange, memory_in
from engram.approval.items import Additions, Overlay, item_for
from engram.approval.lines import check_batch_size
from engram.approval.requests import Action, Candidate, Change, Request, Rewrite, has_action, request_to_json
from engram.approval.soundness import dependency_faults, memory_faults, private_references, rule_lines, text_faults
from engram.errors import CheckFailed, EngramError, InvalidMemory, Problem
from engram.git.branches import LOCAL, default_branch, local_namesake
from engram.memory.fields import CHECK_FIELDS, HEADER_FIELDS, PATTERN_FIELDS, file_scope, is_enforced
from engram.memory.markdown import find_conflict_marker, split_sections
from engram.memory.model import SIZE_LIMIT, Memory, is_memory_path, subscription_of
from engram.memory.parse import parse_memory
from engram.memory.weakening import weakenings
from engram.memory.wording import content_of, lapsed_variants
from engram.progress import track
from engram.related.values import Outdated
from engram.secrets.formats import has_unexplained_hex
from engram.secrets.masking import credential_values
from engram.secrets.values import MASK
from engram.settings import Settings
from engram.stores.session import Session
from engram.stores.store import Store, is_project_path
from engram.text import cut, exact_bytes, normalised

_COPYING = (Action.COPY, Action.MERGE, Action.ADOPT, Action.SHARE, Action.UNDO, Action.RESTORE)
_MOST_PROVED = 50
_SMALL_BATCH = 20
_LONGEST_WARNING = 300


@dataclass
class Plan:
    store: Store
    items: list[MemoryChange]

    @property
    def changes(self) -> list[Change]:
        """One for each file, though several items may edit it in turn."""
        by_path: dict[str, Change] = {}
        for item in self.items:
            for change in item.changes:
                first = by_path.get(change.path, change)
                by_path[change.path] = first._replace(after=change.after)
        return [change for change in by_path.values() if change.before != change.after]

    @property
    def has_hints(self) -> bool:
        return any(item.hints for item in self.items)

    @property
    def has_questions(self) -> bool:
        return any(item.question for item in self.items)

    @property
    def pause_cause(self) -> str:
        """Why an approval that was given in advance does not cover it. Empty when it does."""
        if self.has_questions:
            return "a choice is yours to make"
        if self.store.ref and self.store.ref == local_namesake(default_branch(self.store.repo) or LOCAL):
            branch = self.store.branch
            return f"it would commit to {branch} from another branch; run it without --accept-all, and answer"
        for item in self.items:
            if item.caution:
                return f"{item.caution}; say what they are, or run it without --accept-all and answer"
        if self.has_hints:
            return "related memories exist"
        return ""

    @property
    def has_hand_edits(self) -> bool:
        return any(change.by_hand is not None for change in self.changes)


def make_plan(session: Session, store: Store, requests: list[Request]) -> Plan:
    check_batch_size(sum(isinstance(request, Candidate) for request in requests))
    settings = session.settings_for(store)
    overlay = Overlay(session, store)
    additions = Additions(overlay, is_small=len(requests) <= _SMALL_BATCH)
    items = []
    for number, request in enumerate(track(requests, "Checking"), 1):
        try:
            check_request(request, number)
            item = item_for(request, overlay, additions)
            _lay_over(settings, overlay, item, number)
        except EngramError as error:
            error.position = number - 1
            raise
        if item.ways_out:  # later items are planned as they will be on the rerun
            _lay_over(settings, overlay, item_for(item.ways_out[0].request, overlay, additions), number)
        items.append(item)
    # What is adopted was never checked, and must not be shut out for that.
    if not all(has_action(request, Action.ADOPT) for request in requests):
        before = {entry.memory.path: entry.memory for entry in overlay.committed.at_paths(overlay.memories)}
        _check_references(overlay, items, before)
        _check_privacy(overlay, items, before)
    _keep_folders(overlay, items)
    _offer_proofs(session, items)
    return Plan(store, items)


def check_request(request: Request, number: int) -> None:
    """Refuses text that no memory may hold, before anything is made of it."""
    if isinstance(request, Rewrite):
        # The project's own text is no memory.
        changes = [change for change in request.changes if not is_project_path(change.path)]
        committed = credential_values(change.before for change in changes)
        for change in changes:
            _refuse_any(change.path, text_faults(normalised(change.after or ""), committed))
        return
    for name, value in request_to_json(request).items():
        text = value if isinstance(value, str) else "\n".join(value)
        if len(text) > SIZE_LIMIT:
            error = EngramError(f"candidate {number} is over the limit of 256 KiB. Split it into several memories.")
            raise error.about(name)
        faults = [] if name in ("kind", "type") else text_faults(text)
        if "\n" in text and (line := find_conflict_marker(text)):
            faults.append(Problem("invalid", line, "it would read as git's conflict marker; indent that line"))
        _refuse_any(f"candidate {number}, {name.upper()}", faults, name)


def _refusal(cause: str, field: str = "") -> CheckFailed:
    return CheckFailed(f"{cause}. Nothing was written.").about(field)


def _refuse_any(where: str, faults: list[Problem], field: str = "") -> None:
    if faults:
        raise _refusal(f"{where}, line {faults[0].line}: {faults[0].cause}", field or faults[0].field)


def _lay_over(settings: Settings, overlay: Overlay, item: MemoryChange, number: int) -> None:
    """Checks the files that an item writes, and lets later items see them."""
    request = item.request
    is_subscription = item.is_subscription
    for change in item.changes:
        where = change.path if isinstance(request, Rewrite) else f"candidate {number}"
        memory = _checked_memory(settings, change, where)
        overlay.put(change.path, change.after, memory)
        if not memory or is_subscription:  # advice on how a memory is written is for its origin
            continue
        before = memory_in(change.path, change.before)
        if not item.after:  # any further file only follows the first
            item.type, item.before, item.after = memory.type, before, memory
        item.warnings += _memory_warnings(settings, memory)
        if before and item.action == Action.EDIT:
            item.warnings += _left_behind(before, memory)
        if change.by_hand or item.action == Action.EDIT:
            _check_choices(before, memory, where)
        if before and isinstance(request, Rewrite) and item.action != Action.UNDO:
            item.warnings += [cut(f"it {reason}", _LONGEST_WARNING) for reason in weakenings(before, memory)]
    if isinstance(request, Candidate):
        if item.changes and has_unexplained_hex(request.text):
            item.caution = "it holds 32 or more hex digits that nothing calls a hash or an id, and they may be a key"
        if request.is_imported and MASK in request.text:
            item.caution = "its source holds a credential, which is masked here. Rotate it"


def _checked_memory(settings: Settings, change: Change, where: str) -> Memory | None:
    """The memory that a change writes; None when it writes none."""
    if change.after is None or not is_memory_path(change.path):
        return None
    try:
        memory = parse_memory(change.path, exact_bytes(change.after))
    except InvalidMemory as error:
        raise _refusal(f"{where}, {error}", error.field) from None
    _refuse_any(where, memory_faults(memory, settings))
    return memory


def _check_choices(before: Memory | None, memory: Memory, where: str) -> None:
    """Only of a value that an edit sets: one that was stored before stops nothing."""
    for field in HEADER_FIELDS:
        value = memory.text(field.name)
        is_new = value and not (before and before.text(field.name) == value)
        if field.choices and is_new and value.lower() not in field.choices:
            raise _refusal(f"{where}: `{field.name}` is {field.help}, not {value[:40]!r}")


def _memory_warnings(settings: Settings, memory: Memory) -> list[str]:
    warnings = []
    lines = rule_lines(memory)
    target = settings.count("memory.rule_line_target")
    if lines > target:
        warnings.append(f"the rule has {lines} lines; {target} or fewer are easier to follow")
    if memory.items("forbid_command") and file_scope(memory):
        warnings.append("its commands are refused everywhere; APPLIES_TO limits only what is about files")
    return warnings


def _left_behind(before: Memory, after: Memory) -> list[str]:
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


def _check_references(overlay: Overlay, items: list[MemoryChange], before: dict[str, Memory]) -> None:
    """A fault that a memory had before does not stop an edit to it."""
    for path, fault in dependency_faults(overlay.memories, overlay.find):
        memory = overlay.memories[path]
        if path not in before or before[path].depends_on != memory.depends_on:
            raise _blamed_on(path, _refusal(f"{memory.id}: {fault.cause}", fault.field), items)
    for path, memory in overlay.memories.items():
        if path in before and before[path].key == memory.key:
            continue
        twin = overlay.with_same_id(memory)
        if twin and bool(twin.subscription) == bool(memory.subscription):  # else both load, or one overrides
            error = CheckFailed(f"{path} has the same id as {twin.path}. Change one; nothing was written.")
            raise _blamed_on(path, error, items)


def _check_privacy(overlay: Overlay, items: list[MemoryChange], before: dict[str, Memory]) -> None:
    """A name that was committed before has been shared already, and stops nothing."""
    paths: set[str] = set()
    for item in items:
        if item.action not in (Action.ADOPT, Action.RESTORE, Action.UNDO):
            paths.update(change.path for change in item.changes if change.path in overlay.memories)
    for path in sorted(paths):
        memory = overlay.memories[path]
        known = private_references(before[path], overlay.is_private) if path in before else []
        for fault in private_references(memory, overlay.is_private):
            if fault not in known:
                raise _blamed_on(path, _refusal(f"{memory.id}: {fault.cause}", fault.field), items)


def _blamed_on(path: str, error: CheckFailed, items: list[MemoryChange]) -> CheckFailed:
    """A fault that shows only once the whole batch is laid out belongs to the last item that writes the file."""
    for position, item in enumerate(items):
        if any(change.path == path for change in item.changes):
            error.position = position
    return error


def _offer_proofs(session: Session, items: list[MemoryChange]) -> None:
    """Text that is only copied from elsewhere was proved there."""
    checking = [item for item in items if item.after and is_enforced(item.after) and item.action not in _COPYING]
    if not checking:
        return
    from engram.approval.proof import Prover  # brings in every host

    prover = Prover(session)
    for item in checking[:_MOST_PROVED]:
        if item.after and _checks_of(item.before) != _checks_of(item.after):
            item.prove = prover.add(item.after)


def _checks_of(memory: Memory | None) -> list[list[str]]:
    names = [*(field.name for field in CHECK_FIELDS), "applies_to", "before", "on_branch"]
    return list(map(memory.items, names)) if memory else []


def _keep_folders(overlay: Overlay, items: list[MemoryChange]) -> None:
    """When a move empties a folder, git takes the folder for renamed, and moves other people's new files too."""
    last_to_leave = {}
    for item in items:
        if item.action not in (Action.ARCHIVE, Action.RESTORE, Action.UNDO) or len(item.changes) < 2:
            continue
        for path, _, after, _ in item.changes:
            ends_subscription = item.action == Action.UNDO and subscription_of(path)  # which leaves no folder
            if after is None and not is_project_path(path) and not ends_subscription:
                last_to_leave[path.rpartition("/")[0]] = item
    for folder, item in last_to_leave.items():
        if folder and overlay.is_empty(f"{folder}/"):
            keep = f"{folder}/.gitkeep"
            item.changes = [change for change in item.changes if change.path != keep]
            if keep not in overlay.texts:
                item.changes.insert(1, Change(keep, None, ""))  # the first and last changes are the move's two ends
