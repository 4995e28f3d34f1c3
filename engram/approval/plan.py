"""From requests to a checked plan: the exact files that an approval would commit."""

from dataclasses import dataclass

from engram.approval.additions import Additions
from engram.approval.change import Action, MemoryChange
from engram.approval.items import archival_item, edit_item, rewrite_item
from engram.approval.lines import check_batch_size
from engram.approval.overlay import Overlay
from engram.approval.refusals import (
    check_choices,
    check_privacy,
    check_references,
    check_request,
    checked_memory,
    left_behind,
    memory_warnings,
)
from engram.approval.requests import Archival, Candidate, Change, Request, Rewrite
from engram.errors import EngramError, InvalidMemory, UsageError
from engram.git.branches import LOCAL, default_branch, local_namesake
from engram.memory.fields import CHECK_FIELDS, is_enforced
from engram.memory.model import Memory, subscription_of
from engram.memory.parse import parse_memory
from engram.memory.weakening import weakenings
from engram.progress import track
from engram.secrets.formats import has_unexplained_hex
from engram.secrets.values import MASK
from engram.stores.session import Session
from engram.stores.store import Store, is_project_path
from engram.text import cut, exact_bytes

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
            return (
                f"it would commit to {self.store.branch} from another branch; run it without --accept-all, and answer"
            )
        for caution in filter(None, (item.caution for item in self.items)):
            return f"{caution}; say what they are, or run it without --accept-all and answer"
        if self.has_hints:
            return "related memories exist"
        return ""

    @property
    def has_hand_edits(self) -> bool:
        return any(change.by_hand is not None for change in self.changes)


def make_plan(session: Session, store: Store, requests: list[Request]) -> Plan:
    check_batch_size(sum(isinstance(request, Candidate) for request in requests))
    overlay = Overlay(session, store)
    additions = Additions(overlay, is_small=len(requests) <= _SMALL_BATCH)
    items = []
    for number, request in enumerate(track(requests, "Checking"), 1):
        try:
            check_request(request, number)
            item = _item_for(request, overlay, additions)
            _lay_over(session, overlay, item, number)
        except EngramError as error:
            error.position = number - 1
            raise
        if item.ways_out:  # later items are planned as they will be on the rerun
            _lay_over(session, overlay, _item_for(item.ways_out[0].candidate, overlay, additions), number)
        items.append(item)
    # What is adopted was never checked, and must not be shut out for that.
    if not all(_is_adoption(request) for request in requests):
        check_references(overlay, items)
    check_privacy(overlay, items)
    _keep_folders(overlay, items)
    _offer_proofs(session, items)
    return Plan(store, items)


def _item_for(request: Request, overlay: Overlay, additions: Additions) -> MemoryChange:
    if isinstance(request, Rewrite):
        return rewrite_item(overlay, request)
    if isinstance(request, Archival):
        return archival_item(overlay, request)
    _check_fields(request)
    if request.target:
        return edit_item(overlay, request)
    return additions.item(request)


def _check_fields(candidate: Candidate) -> None:
    targets = [name for name in (candidate.update, candidate.add_to, candidate.replace) if name]
    if len(targets) > 1:
        raise UsageError("a candidate takes only one of UPDATE, ADD_TO and REPLACE.")
    if candidate.was and not candidate.update:
        raise UsageError("WAS names the statement that an UPDATE replaces. Give it beside `UPDATE: <id>`.")
    if not targets and (candidate.lift or candidate.narrows):
        raise UsageError("LIFT and NARROWS change a stored memory. Name it with `UPDATE: <id>`.")
    if not candidate.text.strip() and not (candidate.update or candidate.add_to):
        raise UsageError("the memory has no text. Give it some.")


def _lay_over(session: Session, overlay: Overlay, item: MemoryChange, number: int) -> None:
    """Checks the files that an item writes, and lets later items see them."""
    session = session._replace(settings=session.settings_for(overlay.store))
    is_subscription = item.is_subscription
    for change in item.changes:
        where = change.path if isinstance(item.request, Rewrite) else f"candidate {number}"
        memory = checked_memory(session, change, where)
        overlay.put(change.path, change.after, memory)
        if not memory or is_subscription:  # advice on how a memory is written is for its origin
            continue
        before = _as_it_was(change)
        if not item.after:  # any further file only follows the first
            item.type, item.before, item.after = memory.type, before, memory
        item.warnings += memory_warnings(session, memory)
        if before and item.action == Action.EDIT:
            item.warnings += left_behind(before, memory)
        if change.by_hand or item.action == Action.EDIT:
            check_choices(before, memory, where)
        if before and isinstance(item.request, Rewrite) and item.action != Action.UNDO:
            item.warnings += [cut(f"it {reason}", _LONGEST_WARNING) for reason in weakenings(before, memory)]
    if item.changes and isinstance(item.request, Candidate) and has_unexplained_hex(item.request.text):
        item.caution = "it holds 32 or more hex digits that nothing calls a hash or an id, and they may be a key"
    if isinstance(item.request, Candidate) and item.request.items("source_files") and MASK in item.request.text:
        item.caution = "its source holds a credential, which is masked here. Rotate it"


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


def _as_it_was(change: Change) -> Memory | None:
    if change.before is None:
        return None
    try:
        return parse_memory(change.path, exact_bytes(change.before))
    except InvalidMemory:  # this change mends it
        return None


def _is_adoption(request: Request) -> bool:
    return isinstance(request, Rewrite) and request.action == "adopt"


def _keep_folders(overlay: Overlay, items: list[MemoryChange]) -> None:
    """When a move empties a folder, git takes the folder for renamed, and moves other people's new files too."""
    for folder, item in _last_move_out_of_each_folder(items).items():
        if not folder or not overlay.is_empty(f"{folder}/"):
            continue
        keep = f"{folder}/.gitkeep"
        item.changes = [change for change in item.changes if change.path != keep]
        if keep not in overlay.texts:
            item.changes.insert(1, Change(keep, None, ""))  # the first and last changes are the move's two ends


def _last_move_out_of_each_folder(items: list[MemoryChange]) -> dict[str, MemoryChange]:
    moves = {}
    for item in items:
        if item.action not in ("archive", "restore", "undo") or len(item.changes) < 2:
            continue
        for change in item.changes:
            if item.action == "undo" and subscription_of(change.path):  # an undone subscription leaves no folder
                continue
            if change.after is None and not is_project_path(change.path):
                folder, _, _ = change.path.rpartition("/")
                moves[folder] = item
    return moves
