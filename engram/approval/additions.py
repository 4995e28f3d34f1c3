"""New memories: each one's id, whether it is stored already, and how it relates to the others."""

from dataclasses import replace

from engram.approval.change import Action, MemoryChange
from engram.approval.edit import new_file
from engram.approval.items import check_variants, edit_item
from engram.approval.overlay import Overlay
from engram.approval.requests import Candidate, Change
from engram.index.database import Entry
from engram.memory.fields import has_forbidding_heading, is_enforced
from engram.memory.markdown import as_block, bare
from engram.memory.model import FOLDERS, Memory, fold
from engram.memory.naming import fingerprint, headings_in, id_from, title_from
from engram.memory.points import comparable, points_of
from engram.memory.wording import content_of, guess_type
from engram.related.claims import claim_of
from engram.related.compare import Relation, compare, neighbours, paraphrased, relations
from engram.text import letters_of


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
