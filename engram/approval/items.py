"""What each request comes to: the files that it changes, and what a person should know before approving it."""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from engram.approval.change import Answer, MemoryChange, Question, quoted
from engram.approval.edit import complete_answers, new_file, revised_file
from engram.approval.requests import Action, Archival, Candidate, Change, Request, Rewrite
from engram.approval.soundness import by_name, names_private_memory
from engram.errors import EngramError, UsageError
from engram.git.branches import LOCAL
from engram.index.database import Entry
from engram.index.library import Library
from engram.memory.edit import custom_wordings
from engram.memory.fields import CHECK_FIELDS, has_forbidding_heading, is_enforced, patterns_of
from engram.memory.header import set_fields
from engram.memory.markdown import as_block, bare
from engram.memory.model import (
    ARCHIVE,
    FOLDERS,
    Memory,
    archived_text,
    fold,
    is_memory_path,
    local_path,
    reference_key,
    subscription_of,
    today,
)
from engram.memory.naming import fingerprint, headings_in, id_from, title_from
from engram.memory.parse import memory_id_in, without_checksum
from engram.memory.points import comparable, points_of
from engram.memory.wording import content_of, guess_type
from engram.related.claims import claim_of
from engram.related.compare import Relation, compare, neighbours, paraphrased, relations
from engram.serving.source_marks import holds_lines_of, line_keys
from engram.serving.staleness import source_text_or_nothing
from engram.stores.layers import OVERRIDES
from engram.stores.session import Session
from engram.stores.store import Store, is_project_path
from engram.text import letters_of, normalised

if TYPE_CHECKING:
    from engram.merge.parts import Choice

_SIDES: "dict[Choice, str]" = {"theirs": "take theirs", "ours": "keep ours", "both": "keep both, or edit them"}


class Overlay:
    """A store as the items of a plan so far would leave it."""

    def __init__(self, session: Session, store: Store) -> None:
        self.store = store
        self.library = Library.around(session, store)
        self.committed = self.library.indexes[0]
        self.texts: dict[str, str | None] = {}
        """The files that the plan writes, by path; None for one that it removes."""
        self.memories: dict[str, Memory] = {}
        self._names: dict[str, Memory] = {}
        self._other_branches = Library(session, session.other_branches if store.scope == "workspace" else ())
        self._objects = store.objects() if store.tree else None

    def put(self, path: str, text: str | None, memory: Memory | None) -> None:
        self.texts[path] = text
        old = self.memories.pop(path, None)
        if old:
            for name in by_name({path: old}):
                self._names.pop(name, None)
        if memory:
            self.memories[path] = memory
            self._names |= by_name({path: memory})

    def text(self, path: str) -> str | None:
        if is_project_path(path):
            return self.store.committed_text(path)
        if path in self.texts or not self._objects:
            return self.texts.get(path)
        file = self._objects.file(self.store.tree, path)
        return self._objects.text(file.blob, path) if file else None

    def is_empty(self, folder: str) -> bool:
        for path, text in self.texts.items():
            if path.startswith(folder) and text is not None:
                return False
        return all(path in self.texts for path in self._committed_under(folder))

    def stands(self, entry: Entry) -> bool:
        """Whether a memory is this store's, in force, and not changed by the plan."""
        return entry.store == self.store and entry.memory.path not in self.texts and not entry.memory.retired

    def find(self, reference: str) -> Memory | None:
        """In this store or in another that is loaded with it."""
        planned = self._planned(reference)
        if planned:
            return planned
        entry = self.library.find(reference)
        if not entry:
            return None
        if entry.store == self.store and entry.memory.path in self.texts:
            return None  # the plan removes or renames it
        return entry.memory

    def is_private(self, reference: str) -> bool:
        return not self._planned(reference) and names_private_memory(self.library, reference)

    def require(self, reference: str) -> Memory:
        """In this store alone."""
        planned = self._planned(reference)
        if planned:
            return planned
        missing = f"the {self.store.scope} store has no memory {reference!r}."
        entry = self.library.find(reference)
        if entry and entry.store != self.store:
            raise EngramError(f"{missing} Add `--scope global`.")
        if not entry or entry.memory.path in self.texts:
            raise EngramError(f"{missing} `engram list` shows the ids.")
        return entry.memory

    def with_same_id(self, memory: Memory) -> Memory | None:
        stored = [entry.memory for entry in self.committed.named(memory.key) if entry.memory.path not in self.texts]
        for other in (self._names.get(memory.key), *stored):
            if other and other.key == memory.key and other.path != memory.path:
                return other
        return None

    def is_taken(self, name: str) -> bool:
        """An archived memory keeps its id, so that it can come back."""
        if fold(name) in self._unindexed_names or fold(name) in self._names:
            return True
        return bool(self.library.find(name) or self._other_branches.find(name))

    def _planned(self, reference: str) -> Memory | None:
        if ".." in reference:
            return None
        return self._names.get(reference_key(reference))

    def _committed_under(self, folder: str) -> list[str]:
        if not self._objects:
            return []
        return list(self._objects.files_under(self.store.tree, folder))

    @cached_property
    def _unindexed_names(self) -> set[str]:
        archived = {reference_key(path) for path in self._committed_under(ARCHIVE)}
        invalid = {reference_key(problem.file) for problem in self.committed.invalid()}
        return archived | invalid | self._names_on_the_memory_branch()

    def _names_on_the_memory_branch(self) -> set[str]:
        """It may have a colleague's memories that the current branch has not pulled yet."""
        if not self.store.branch or self.store.ref or not self._objects:
            return set()
        tree = self.store.on_ref(LOCAL + self.store.branch).tree
        arrived = self._objects.diff(self.store.tree, tree) if tree else []
        return {reference_key(path) for path, old, _ in arrived if not old and is_memory_path(path)}


def item_for(request: Request, overlay: Overlay, additions: "Additions") -> MemoryChange:
    if isinstance(request, Rewrite):
        return _rewrite_item(overlay, request)
    if isinstance(request, Archival):
        return _archival_item(overlay, request)
    _check_fields(request)
    if request.target:
        return _edit_item(overlay, request)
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


def _check_variants(candidate: Candidate, memory_type: str) -> None:
    if candidate.variants and memory_type != "rule":
        error = UsageError(f"LIGHT, BALANCED and STRICT are wordings of a rule, and this is {memory_type}.")
        raise error.about(next(iter(candidate.variants)))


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
        _check_variants(candidate, candidate.type)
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
        if candidate.is_imported:  # an import's titles and tags are derived, and nobody asked for them
            return skipped
        change = replace(candidate, update=twin, id="")
        if not candidate.is_enforced:  # the twin reaches those files and roles already
            change = change.with_values({"role": [], "applies_to": []})
        item = _edit_item(self._overlay, change)
        if item.action == Action.SKIP:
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
        warnings = []
        for name, text in texts.items():
            verdict = compare(candidate.text, text, are_imported=candidate.is_imported)
            if verdict and verdict[0] == "contradiction":
                warnings.append(f"it may contradict {name}")
        return warnings

    def _hints(self, candidate: Candidate, near: list[Entry]) -> list[Relation]:
        hints = relations(candidate.text, self._unanswered(candidate, near), candidate.is_imported)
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
    return sentence in text and (sentence != text or memory.is_imported)


def _gist(candidate: Candidate) -> tuple[str, ...]:
    """Equal for candidates that say the same thing, under the same heading, for the same roles, files and patterns."""
    limits = candidate.items("role") + candidate.items("applies_to") + candidate.items("on_branch")
    return (comparable(candidate.text), _imported_headings(candidate), *limits, *candidate.patterns)


def _imported_headings(candidate: Candidate) -> str:
    return headings_in(candidate.title) if candidate.is_imported else ""


def _heading_sets_apart(memory: Memory, candidate: Candidate) -> bool:
    """An imported title is its author's heading, which may be all that tells "Allowed" from "Forbidden"."""
    if not memory.is_imported:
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


def _edit_item(overlay: Overlay, candidate: Candidate) -> MemoryChange:
    memory = overlay.require(candidate.target)
    _check_variants(candidate, memory.type)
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
    is_done = candidate.patterns and set(candidate.patterns) <= set(patterns)
    unknown = [pattern for pattern in candidate.lift if pattern not in patterns]
    if patterns and unknown and not is_done:
        error = UsageError(f"{memory.id} has no pattern {unknown[0]!r}. LIFT takes one of: {', '.join(patterns)}")
        raise error.about("lift")


def _filled_lines(text: str) -> list[str]:
    return [line.rstrip() for line in text.split("\n") if line.strip()]


def _archival_item(overlay: Overlay, request: Archival) -> MemoryChange:
    path, memory_id = _file_to_archive(overlay, request.reference)
    text = overlay.text(path) or ""
    removal = Change(path, text, None)
    copy = Change(_free_archive_path(overlay, path), None, archived_text(text, request.reason, today()))
    item = MemoryChange(request, Action.ARCHIVE, memory_id, changes=[removal, copy])
    for entry in overlay.committed.at_paths([path]):
        item.type = entry.memory.type
        item.warnings += _dependants_left(overlay, item.changes) + _still_in_sources(overlay, entry.memory)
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


def _dependants_left(overlay: Overlay, changes: list[Change]) -> list[str]:
    """A warning that names the memories which stay, and depend on those that go. One that only moves does not go."""
    removed = overlay.committed.at_paths(change.path for change in changes if change.after is None)
    if not removed:
        return []
    moved = {memory_id_in(one.path, one.after) for one in changes if one.after and is_memory_path(one.path)}
    going = [entry for entry in removed if entry.memory.id not in moved]
    dependants: set[str] = set()
    for entry in going:
        dependants.update(user.memory.id for user in overlay.library.dependants(entry))
    dependants -= {entry.memory.id for entry in going}
    what = "it" if len(going) == 1 else "memories that go"
    return [f"these depend on {what}: {', '.join(sorted(dependants))}"] if dependants else []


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


def _rewrite_item(overlay: Overlay, request: Rewrite) -> MemoryChange:
    item = MemoryChange(request, request.action, request.subject)
    changes = request.changes
    if request.action == Action.RECONCILE:
        merged = _merged_with_store(overlay, request)
        if isinstance(merged, Question):
            item.question, changes = merged, []
        else:
            changes = merged.changes
    for change in changes:
        _check_inside(overlay, request, change.path)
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
    if request.action in (Action.REMOVE, Action.UPDATE, Action.UNSUBSCRIBE, Action.UNDO):
        item.warnings += _dependants_left(overlay, item.changes)
    return item


def _merged_with_store(overlay: Overlay, request: Rewrite) -> Rewrite | Question:
    """Changes that were made to older text, made to what the store has now; or the question that a conflict leaves."""
    from engram.merge.files import merge_file  # most plans merge nothing

    merges = {path: merge_file(path, before, after, overlay.text(path)) for path, before, after, _ in request.changes}

    def settled(choice: "Choice") -> Rewrite:
        changes = []
        for path, merged in merges.items():
            text = merged.text(choice) if merged else ""
            changes.append(Change(path, overlay.text(path), text if text.strip() else None))
        if changes[0].after and is_memory_path(changes[0].path):  # the memory stays, so it gets no archive copy
            changes = [change for change in changes if not change.path.startswith(ARCHIVE) or change.after is None]
        return replace(request, changes=changes)

    conflicts = [merged.conflicts[0] for merged in merges.values() if merged and merged.conflicts]
    if not conflicts:
        return settled("ours")
    ours, theirs = (quoted(side) if side else "nothing" for side in (conflicts[0].ours, conflicts[0].theirs))
    answers = [Answer(label, settled(choice), word=choice) for choice, label in _SIDES.items()]
    return Question(f"{request.subject} is in conflict. Ours says {ours}, and theirs {theirs}.", answers)


def _check_inside(overlay: Overlay, request: Rewrite, path: str) -> None:
    """Only a move and its undo may name a file of the project's, by a leading slash."""
    may_leave = overlay.store.prefix and request.action in (Action.MOVE, Action.UNDO)
    relative = path.removeprefix("/") if may_leave else path
    parts = relative.lower().replace("\\", "/").split("/")
    if "" in parts or ".." in parts or ".git" in parts:
        raise EngramError(f"{path!r} is outside the store. Nothing was written.")
