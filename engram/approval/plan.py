"""From requests to a checked plan: the exact files that an approval would commit."""

from dataclasses import dataclass, replace

from engram.approval.change import Action, MemoryChange
from engram.approval.edit import new_file
from engram.approval.items import archival_item, check_variants, edit_item, rewrite_item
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
from engram.index.database import Entry
from engram.memory.fields import CHECK_FIELDS, has_forbidding_heading, is_enforced
from engram.memory.markdown import as_block, bare
from engram.memory.model import FOLDERS, Memory, fold, subscription_of
from engram.memory.naming import fingerprint, headings_in, id_from, title_from
from engram.memory.parse import parse_memory
from engram.memory.points import comparable, points_of
from engram.memory.weakening import weakenings
from engram.memory.wording import content_of, guess_type
from engram.progress import track
from engram.related.claims import claim_of
from engram.related.compare import Relation, compare, neighbours, paraphrased, relations
from engram.secrets.formats import has_unexplained_hex
from engram.secrets.values import MASK
from engram.stores.session import Session
from engram.stores.store import Store, is_project_path
from engram.text import cut, exact_bytes, letters_of

_COPYING = (Action.COPY, Action.MERGE, Action.ADOPT, Action.SHARE, Action.UNDO, Action.RESTORE)
_MOST_PROVED = 50
_SMALL_BATCH = 20
_LONGEST_WARNING = 300


class Additions:
    """The new memories of one batch."""

    def __init__(self, overlay: Overlay, is_small: bool) -> None:
        """A small batch can afford the model, and comparing its candidates with each other."""
        self._overlay = overlay
        self._is_small = is_small
        self._text_by_id: dict[str, str] = {}
        self._id_by_gist: dict[tuple[str, ...], str] = {}

    def item(self, candidate: Candidate) -> MemoryChange:
        if not candidate.type:
            candidate = replace(candidate, type=guess_type(candidate.text))
        check_variants(candidate, candidate.type)
        title = " ".join(candidate.title.split()) or title_from(candidate.text)
        wanted_id = id_from(candidate.id or title, candidate.text)
        near = neighbours(self._overlay.library, f"{title}\n{candidate.text}")
        namesakes = self._overlay.committed.named(fold(wanted_id))
        twin = self._twin_of(candidate, [*near, *namesakes])
        if twin:
            return self._repeat(candidate, twin)

        memory_id = self._free_id(wanted_id, candidate.text)
        change = Change(f"{FOLDERS[candidate.type]}/{memory_id}.md", None, new_file(candidate, memory_id, title))
        item = MemoryChange(candidate, Action.ADD, memory_id, changes=[change], hints=self._hints(candidate, near))
        if memory_id != wanted_id:
            item.warnings.append(f"the id {wanted_id} is taken, so this one is {memory_id}")
        item.warnings += self._disputes_elsewhere(candidate, near)
        self._id_by_gist[_gist(candidate)] = memory_id
        self._text_by_id[memory_id] = candidate.text
        return item

    def _twin_of(self, candidate: Candidate, entries: list[Entry]) -> str | None:
        """The id of the memory that says this already, in the store or earlier in the batch."""
        wordings = {comparable(candidate.text), comparable(as_block(candidate.text))}
        for entry in entries:
            if not self._overlay.stands(entry) or entry.memory.id in candidate.items("distinct_from"):
                continue
            if _heading_sets_apart(entry.memory, candidate) or _is_quoted_by(candidate, entry.memory):
                continue
            if _reaches(entry.memory, candidate) and _says(entry.memory, wordings):
                return entry.memory.id
        return self._id_by_gist.get(_gist(candidate))

    def _repeat(self, candidate: Candidate, twin: str) -> MemoryChange:
        """Stored text is skipped. What else the candidate brings is offered as a change to the memory that has it."""
        skipped = MemoryChange(candidate, Action.SKIP, twin, candidate.type)
        if candidate.items("source_files"):  # an import's titles and tags are derived, and nobody asked for them
            return skipped
        change = replace(candidate, update=twin, id="")
        if not candidate.is_enforced:  # the twin reaches those files and roles already
            change = change.with_values({"role": [], "applies_to": []})
        item = edit_item(self._overlay, change)
        if item.action == "skip":
            if change.fields != candidate.fields:
                skipped.warnings.append(f"to limit it to these files or roles, add `| UPDATE: {twin} | NARROWS: true`")
            return skipped
        item.request = candidate
        entry = self._overlay.library.find(twin)
        if entry and item.changes:  # so that no approval in advance edits a memory which the candidate does not name
            item.hints.append(Relation("duplicate", entry, candidate.text))
        return item

    def _free_id(self, wanted_id: str, text: str) -> str:
        memory_id = wanted_id
        while self._overlay.is_taken(memory_id):
            memory_id = f"{wanted_id}-{fingerprint(text)}"
            text += " "  # for another fingerprint, should this one be taken too
        return memory_id

    def _disputes_elsewhere(self, candidate: Candidate, near: list[Entry]) -> list[str]:
        """With another store, or within the batch. No UPDATE could answer these, so they warn and do not pause."""
        texts = {}
        for entry in near:
            if entry.store != self._overlay.store and not entry.memory.retired:
                texts[f"the {entry.store.scope} memory {entry.memory.id}"] = content_of(entry.memory)
        if self._is_small:
            for memory_id, text in self._text_by_id.items():
                texts[f"{memory_id}, in this batch"] = text
        return [f"it may contradict {name}" for name, text in texts.items() if _contradicts(candidate, text)]

    def _hints(self, candidate: Candidate, near: list[Entry]) -> list[Relation]:
        hints = relations(candidate.text, self._unanswered(candidate, near), bool(candidate.items("source_files")))
        if not self._is_small:
            return hints
        hinted = [hint.entry for hint in hints]
        alike = paraphrased(self._overlay.library, candidate.text)
        for entry in self._unanswered(candidate, alike):
            if entry not in hinted:
                hints.append(Relation("duplicate", entry, bare(content_of(entry.memory))))
        return hints

    def _unanswered(self, candidate: Candidate, entries: list[Entry]) -> list[Entry]:
        """The standing memories that the candidate does not name in DEPENDS_ON or DISTINCT_FROM."""
        answered = set()
        for name in candidate.items("depends_on") + candidate.items("distinct_from"):
            memory = self._overlay.find(name)
            if memory:
                answered.add(memory.key)
        standing = [entry for entry in entries if self._overlay.stands(entry) and entry.memory.key not in answered]
        return [entry for entry in standing if not _is_quoted_by(candidate, entry.memory)]


def _is_quoted_by(candidate: Candidate, memory: Memory) -> bool:
    """Whether a check comes with one sentence of a longer or an imported memory. It becomes a small rule of its own."""
    if not candidate.is_enforced or is_enforced(memory):
        return False
    sentence, text = letters_of(candidate.text), letters_of(content_of(memory))
    return sentence in text and (sentence != text or bool(memory.items("source_files")))


def _gist(candidate: Candidate) -> tuple[str, ...]:
    """Equal for candidates that say the same thing, under the same heading, for the same roles, files and patterns."""
    limits = (
        *candidate.items("role"),
        *candidate.items("applies_to"),
        *candidate.items("on_branch"),
        *candidate.patterns,
    )
    return (comparable(candidate.text), _imported_headings(candidate), *limits)


def _imported_headings(candidate: Candidate) -> str:
    if not candidate.items("source_files"):
        return ""
    return headings_in(candidate.title)


def _heading_sets_apart(memory: Memory, candidate: Candidate) -> bool:
    """An imported title is its author's heading, which may be all that tells "Allowed" from "Forbidden"."""
    if not memory.items("source_files"):
        return False
    if headings := _imported_headings(candidate):
        return headings != headings_in(memory.title)
    if claim_of(candidate.text).denied or memory.title in candidate.text:
        return False
    return has_forbidding_heading(memory)


def _reaches(memory: Memory, candidate: Candidate) -> bool:
    """False when the candidate is for roles or files that the memory leaves out, or has what only a rule can."""
    if memory.type != "rule" and (candidate.variants or candidate.is_enforced):
        return False
    if candidate.items("on_branch") != memory.items("on_branch"):
        return False
    for name in ("role", "applies_to"):
        limits = set(memory.items(name))
        wanted = candidate.items(name)
        if limits and not (wanted and limits.issuperset(wanted)):
            return False
    return True


def _says(memory: Memory, wordings: set[str]) -> bool:
    """Whether one of the wordings is the memory's whole text, or a sentence of it that has no lead-in."""
    content = content_of(memory)
    if comparable(content) in wordings:
        return True
    # A quick test before splitting into sentences. The first letter may differ in case.
    if not any(wording[1:] in content for wording in wordings):
        return False
    return any(comparable(point.text) in wordings for point in points_of(content) if not point.lead_ins)


def _contradicts(candidate: Candidate, other: str) -> bool:
    verdict = compare(candidate.text, other, are_imported=bool(candidate.items("source_files")))
    if not verdict:
        return False
    kind, _ = verdict
    return kind == "contradiction"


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
