"""From requests to a checked plan: the exact files that an approval would commit."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain

from engram.approval.checks import Fault, by_name, dependency_faults, memory_faults, rule_lines, text_faults
from engram.approval.drafting import edited_file, new_file
from engram.approval.lines import BATCH_LIMIT, guess_type
from engram.approval.patterns import count_existing
from engram.approval.requests import Archival, Candidate, Change, Request, Rewrite, request_to_json
from engram.errors import CheckFailed, EngramError, InvalidMemory, UsageError
from engram.memory.archive import ARCHIVE, archived_text, original_path
from engram.memory.body import as_block, bare, sentences_of
from engram.memory.model import FOLDERS, SIZE_LIMIT, Memory, fold, is_memory_path, reference_key
from engram.memory.naming import fingerprint, id_from, title_from
from engram.memory.parse import parse_memory
from engram.memory.wording import content_of
from engram.progress import track
from engram.routing.index import Entry
from engram.routing.library import Library, today
from engram.routing.relatedness import Relation, neighbours, paraphrased, relations
from engram.stores.session import Session
from engram.stores.store import Store

_MOST_BY_MEANING = 20
"""Larger batches are compared by words alone, to keep approval quick."""


@dataclass
class Item:
    request: Request
    action: str
    """add, update, replace, archive, skip, or a rewrite's own."""
    id: str
    type: str = ""
    changes: list[Change] = field(default_factory=list)
    hints: list[Relation] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


@dataclass
class Plan:
    store: Store
    items: list[Item]

    @property
    def changes(self) -> list[Change]:
        """One for each file, though several items may edit it in turn."""
        by_path: dict[str, Change] = {}
        for change in (change for item in self.items for change in item.changes):
            by_path[change.path] = by_path.get(change.path, change)._replace(after=change.after)
        return [change for change in by_path.values() if change.before != change.after]

    @property
    def has_hints(self) -> bool:
        return any(item.hints for item in self.items)


def make_plan(session: Session, store: Store, requests: list[Request]) -> Plan:
    if sum(isinstance(request, Candidate) for request in requests) > BATCH_LIMIT:
        raise EngramError(f"a batch holds at most {BATCH_LIMIT:,} candidates. Split it and try again.")
    planner = _Planner(session, store, by_meaning=len(requests) <= _MOST_BY_MEANING)
    items = [planner.plan(request, number) for number, request in enumerate(track(requests, "Checking"), 1)]
    if not all(isinstance(request, Rewrite) and request.action == "adopt" for request in requests):
        planner.check_references()  # what is adopted was never checked, and must not be shut out for that
    planner.keep_folders(items)
    return Plan(store, items)


def _refuse(where: str, fault: Fault) -> CheckFailed:
    return CheckFailed(f"{where}, line {fault.line}: {fault.cause}. Nothing was written.")


def _normal(text: str) -> str:
    return " ".join(bare(text).casefold().split()).rstrip(".。")


class _Planner:
    def __init__(self, session: Session, store: Store, by_meaning: bool) -> None:
        self._by_meaning = by_meaning
        self._settings = session.settings
        self._project = session.project
        self._store = store
        self._library = Library.around(session, store)
        self._own = self._library.indexes[0]
        self._objects = store.objects() if store.tree else None
        self._texts: dict[str, str | None] = {}
        self._memories: dict[str, Memory] = {}
        self._names: dict[str, Memory] = {}
        self._added: dict[str, str] = {}

    def plan(self, request: Request, number: int) -> Item:
        if isinstance(request, Rewrite):
            item = self._rewrite(request)
        else:
            self._check_input(request, number)
            item = self._archival(request) if isinstance(request, Archival) else self._candidate(request)
        for change in item.changes:
            self._record(item, change, change.path if isinstance(request, Rewrite) else f"candidate {number}")
        return item

    def check_references(self) -> None:
        for path, fault in dependency_faults(self._memories, self._find):
            before = self._own.entries("path = ?", path)
            if not before or before[0].memory.depends_on != self._memories[path].depends_on:
                raise CheckFailed(f"{self._memories[path].id}: {fault.cause}. Nothing was written.")
        for path, memory in self._memories.items():
            twins = [
                self._names[memory.key],
                *(entry.memory for entry in self._own.named(memory.key) if entry.memory.path not in self._texts),
            ]
            twin = next((twin for twin in twins if twin.key == memory.key and twin.path != path), None)
            if twin and not self._own.entries("path = ? AND key = ?", path, memory.key):
                raise CheckFailed(f"{path} has the same id as {twin.path}. Change one; nothing was written.")

    def keep_folders(self, items: list[Item]) -> None:
        """When a move empties a folder, git takes the folder for renamed, and moves other people's new files too."""
        moves = {
            change.path.rpartition("/")[0]: item
            for item in items
            for change in item.changes
            if change.after is None
            and "/" in change.path
            and item.action in ("archive", "restore", "undo")
            and len(item.changes) > 1
        }
        for folder, item in moves.items() if self._objects else ():
            assert self._objects
            committed = (
                path for path, _ in self._objects.files(self._objects.subtree(self._store.tree, folder), f"{folder}/")
            )
            planned = (path for path in self._texts if path.startswith(f"{folder}/"))
            if all(self._texts.get(path, "") is None for path in chain(committed, planned)):
                keep = f"{folder}/.gitkeep"
                item.changes[:] = [change for change in item.changes if change.path != keep]
                item.changes[1:1] = [] if keep in self._texts else [Change(keep, None, "")]

    def _check_input(self, request: Candidate | Archival, number: int) -> None:
        for name, value in request_to_json(request).items():
            text = value if isinstance(value, str) else "\n".join(value)
            if len(text) > SIZE_LIMIT:
                raise EngramError(f"candidate {number} is over the limit of 256 KiB. Split it into several memories.")
            if name != "kind" and (faults := text_faults(text)):
                raise _refuse(f"candidate {number}, {name.upper()}", faults[0])

    def _record(self, item: Item, change: Change, where: str) -> None:
        self._texts[change.path] = change.after
        if old := self._memories.pop(change.path, None):
            self._names = {name: memory for name, memory in self._names.items() if memory is not old}
        if change.after is None or not is_memory_path(change.path):
            return
        try:
            memory = parse_memory(change.path, change.after.encode("utf-8", "surrogateescape"))
        except InvalidMemory as error:
            raise _refuse(where, Fault("invalid", error.line, error.cause)) from None
        if faults := memory_faults(memory, self._settings):
            raise _refuse(where, faults[0])
        if (lines := rule_lines(memory)) > (target := self._settings.count("memory.rule_line_target")):
            item.warnings.append(f"the rule has {lines} lines; {target} or fewer are easier to follow")
        if memory.items("forbid") and self._project and not self._project.sha256:
            count = count_existing(self._project, memory)
            item.warnings.append(
                f"{count} existing {'line matches' if count == 1 else 'lines match'}; only added lines are refused"
            )
        item.type = memory.type
        self._memories[change.path] = memory
        self._names |= by_name({change.path: memory})

    def _text(self, path: str) -> str | None:
        """A file as the items so far leave it."""
        if path in self._texts:
            return self._texts[path]
        file = self._objects.file(self._store.tree, path) if self._objects else None
        return self._objects.text(file.blob) if file and self._objects else None

    def _find(self, reference: str, own_only: bool = False) -> Memory | None:
        if ".." not in reference and (planned := self._names.get(reference_key(reference))):
            return planned
        entry = self._library.find(reference)
        is_own = entry is not None and entry.store == self._store
        if not entry or (own_only and not is_own) or (is_own and entry.memory.path in self._texts):
            return None
        return entry.memory

    def _require(self, reference: str) -> Memory:
        memory = self._find(reference, own_only=True)
        if memory:
            return memory
        hint = "Add `--scope global`." if self._find(reference) else "`engram list` shows the ids."
        raise EngramError(f"the {self._store.scope} store has no memory {reference!r}. {hint}")

    @cached_property
    def _taken(self) -> set[str]:
        """Names that the index does not know: archived and invalid files."""
        archive = self._objects.subtree(self._store.tree, ARCHIVE) if self._objects else None
        paths = [path for path, _ in self._objects.files(archive)] if self._objects else []
        return {reference_key(path) for path in [*paths, *(file.path for file in self._own.invalid())]}

    def _free_id(self, title: str, text: str) -> tuple[str, list[str]]:
        wanted = id_from(title, text)
        name, attempt = wanted, 0
        while fold(name) in self._taken or fold(name) in self._names or self._library.find(name):
            name, attempt = f"{wanted}-{fingerprint(text + ' ' * attempt)}", attempt + 1
        return name, [f"the id {wanted} is taken, so this one is {name}"] if attempt else []

    def _candidate(self, candidate: Candidate) -> Item:
        if candidate.update and candidate.replace:
            raise UsageError("a candidate takes UPDATE or REPLACE, not both.")
        if not candidate.text.strip():
            raise UsageError("the memory has no text. Give it some.")
        if not candidate.update and not candidate.replace:
            return self._addition(replace(candidate, type=candidate.type or guess_type(candidate.text)))
        memory = self._require(candidate.update or candidate.replace)
        _check_variants(candidate, memory.type)
        before = self._text(memory.path) or ""
        after = edited_file(candidate, memory, before)
        if after.split() == before.split():
            return Item(candidate, "skip", memory.id, memory.type)
        action = "update" if candidate.update else "replace"
        return Item(candidate, action, memory.id, changes=[Change(memory.path, before, after)])

    def _addition(self, candidate: Candidate) -> Item:
        _check_variants(candidate, candidate.type)
        title = " ".join(candidate.title.split()) or title_from(candidate.text)
        near = neighbours(self._library, f"{title}\n{candidate.text}")
        if twin := self._already_stored(
            candidate.text, [*near, *self._own.named(fold(id_from(title, candidate.text)))]
        ):
            has_fields = (
                candidate.variants or candidate.forbid or candidate.applies_to or candidate.always or candidate.triggers
            )
            advice = [f"to give it these fields, add `| UPDATE: {twin}`"] if has_fields else []
            return Item(candidate, "skip", twin, candidate.type, warnings=advice)
        memory_id, warnings = self._free_id(candidate.id or title, candidate.text)
        self._added[_normal(candidate.text)] = memory_id
        change = Change(f"{FOLDERS[candidate.type]}/{memory_id}.md", None, new_file(candidate, memory_id, title))
        return Item(candidate, "add", memory_id, "", [change], self._hints(candidate, near), warnings)

    def _hints(self, candidate: Candidate, near: list[Entry]) -> list[Relation]:
        named = (*candidate.depends_on, *candidate.distinct_from)
        answered = {memory.key for name in named if (memory := self._find(name))}

        def unanswered(entries: list[Entry]) -> list[Entry]:
            return [entry for entry in entries if self._stands(entry) and entry.memory.key not in answered]

        hints = relations(candidate.text, unanswered(near))
        if self._by_meaning:
            hinted = [hint.entry for hint in hints]
            alike = (entry for entry in unanswered(paraphrased(self._library, candidate.text)) if entry not in hinted)
            hints += [Relation("duplicate", entry, bare(content_of(entry.memory))) for entry in alike]
        return hints

    def _stands(self, entry: Entry) -> bool:
        """Whether a memory is this store's, in force, and not changed by the items so far."""
        return entry.store == self._store and entry.memory.path not in self._texts and not entry.memory.retired

    def _already_stored(self, text: str, entries: list[Entry]) -> str | None:
        wanted = {_normal(text), _normal(as_block(text))}
        for entry in entries:
            if self._stands(entry):
                content = content_of(entry.memory)
                if wanted.intersection(map(_normal, [content, *sentences_of(content)])):
                    return entry.memory.id
        return self._added.get(_normal(text))

    def _archival(self, request: Archival) -> Item:
        invalid = {reference_key(file.path): file.path for file in self._own.invalid()}
        entry = self._library.find(request.reference)
        if not entry and reference_key(request.reference) in invalid and ".." not in request.reference:
            path = invalid[memory_id := reference_key(request.reference)]
        else:
            path, memory_id = (memory := self._require(request.reference)).path, memory.id
        text = self._text(path) or ""
        places = (ARCHIVE + path, *(f"{ARCHIVE}{today()}-{count}/{path}" for count in range(1, 100)))
        target = next(place for place in places if self._text(place) is None and original_path(place) == path)
        changes = [Change(path, text, None), Change(target, None, archived_text(text, request.reason, today()))]
        dependants = sorted({user.memory.id for user in self._library.dependants(entry)}) if entry else []
        warnings = [f"these depend on it: {', '.join(dependants)}"] if dependants else []
        return Item(request, "archive", memory_id, entry.memory.type if entry else "", changes, warnings=warnings)

    def _rewrite(self, request: Rewrite) -> Item:
        changes = []
        for change in request.changes:
            if {"", "..", ".git"}.intersection(change.path.lower().replace("\\", "/").split("/")):
                raise EngramError(f"{change.path!r} is outside the store. Nothing was written.")
            current = self._text(change.path)
            if current == change.after:
                continue
            if current != change.before:
                raise EngramError(f"{change.path} has changed since this was proposed. Reject it and propose it again.")
            if faults := text_faults((change.after or "").removeprefix("\ufeff").replace("\r\n", "\n")):
                raise _refuse(change.path, faults[0])
            changes.append(change)
        warnings = [request.why] if request.why else []
        return Item(request, request.action if changes else "skip", request.subject, changes=changes, warnings=warnings)


def _check_variants(candidate: Candidate, memory_type: str) -> None:
    if candidate.variants and memory_type != "rule":
        raise UsageError(
            f"LIGHT, BALANCED and STRICT are wordings of a rule, and this is {memory_type}. Use TYPE: rule."
        )
