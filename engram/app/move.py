"""take-control --move: taking the imported text out of its sources, in the commit that stores it."""

import re
from dataclasses import replace

from engram.app.save import propose
from engram.app.take_control import Import, Reading, requests_of
from engram.approval.decision import Decider, Decision
from engram.approval.gate import Outcome
from engram.approval.plan import Plan
from engram.approval.requests import Candidate, Change, Request, Rewrite, is_move
from engram.errors import EngramError, UsageError
from engram.git.commits import changed_paths
from engram.index.globs import matcher
from engram.index.library import IGNORE_FILE, ignore_text
from engram.memory.model import FOLDERS
from engram.secrets.values import MASK
from engram.serving.source_marks import source_lines
from engram.sources.imported import SectionKey, keys_that_cover, section_key
from engram.sources.outline import HELD
from engram.sources.source import Source, is_instruction_file
from engram.stores.session import Session
from engram.stores.store import WORKSPACE_PREFIX, Store
from engram.text import in_style_of, normalised

_MAIN_FILES = ("AGENTS.md", "CLAUDE.md", "GEMINI.md")

_START = "<!-- moved-engram:start -->"
_POINTER = f"""\
{_START}
This project's rules are in `{WORKSPACE_PREFIX}rules/`, from the top of the repository. Unless Engram has given them to
you, read those files before you start, and follow them. Where one has `applies_to` or a `description`, that says
when it applies.
<!-- moved-engram:end -->"""
_SPACER = re.compile(r"[-*_\s]*")


def check_can_move(stores: list[Store]) -> None:
    if len(stores) != 1 or not stores[0].prefix:
        raise UsageError(
            "--move needs the store that is committed with the project, or the team would lose the text. "
            "Use `--scope workspace`, with a store that is not private."
        )


def propose_move(session: Session, found: Import, decide: Decider) -> list[Outcome]:
    batches = found.batches()
    if len(batches) > 1:
        raise EngramError("that is too much for one commit. Move a few files at a time, with --max-sources.")
    requests = [request for reading in found.readings for request in requests_of(reading)]
    _refuse_what_would_not_load(session, found)
    requests += _move_after(found, requests)
    if not requests:
        return []
    return propose(session, [found.store], requests, _MoveDecider(found, requests, decide))


class _MoveDecider:
    """When only some memories are approved, the move is made again, so that the text of the others stays."""

    def __init__(self, found: Import, requests: list[Request], decide: Decider) -> None:
        self._found = found
        self._requests = requests
        self._decide = decide
        self._approval: Decision | None = None

    def __call__(self, plans: list[Plan]) -> Decision:
        if approval := self._approval:
            self._approval = None
            return approval
        decision = self._decide(plans)
        if decision.verdict != "approve" or not decision.picks:
            return decision
        picked = [self._requests[pick - 1] for pick in decision.picks]
        chosen = [request for request in picked if not is_move(request)]
        self._requests = chosen + _move_after(self._found, chosen)
        if not self._requests:
            return Decision("cancel")
        self._approval = replace(decision, picks=())
        return Decision("revise", revised=tuple(self._requests))


def _move_after(found: Import, approved: list[Request]) -> list[Request]:
    """The one request that changes the sources; none if no text leaves them."""
    approved_ids = set(map(id, approved))
    stored = set()
    for reading in found.readings:
        for step in reading.changes.steps:
            if step.is_stored or id(step.request) in approved_ids:
                stored.add(section_key(step.section.candidate))
    changes: dict[str, Change] = {}
    for reading in found.readings:
        source = reading.source
        if source.can_move and source.target not in changes and (lines := _moved_lines(reading, stored)):
            changes[source.target] = _emptied(found.store, source, lines)
    if not changes:
        return []
    changes |= _main_pointer(found.store, changes)
    _refuse_uncommitted(found.store, list(changes))
    return [Rewrite("move", f"text out of {', '.join(changes)}", list(changes.values()))]


def _moved_lines(reading: Reading, stored: set[SectionKey]) -> set[int]:
    """A heading, lead-in or tag stays as long as one section under it does. So does text that had to be masked."""
    moved = {number for number, reason in reading.extraction.asides.items() if reason == HELD}
    staying: set[int] = set()
    for section in reading.extraction.sections:
        candidate = section.candidate
        if stored.isdisjoint(keys_that_cover(candidate)) or MASK in candidate.text:
            staying |= section.lines
        else:
            moved |= section.lines
    return moved - staying


def _emptied(store: Store, source: Source, lines: set[int]) -> Change:
    path = f"/{source.target}"
    before = store.committed_text(path)
    if before is None or normalised(before) != source.text:
        raise _uncommitted(source.target)
    remainder = without_lines(before, lines)
    is_referred_to = is_instruction_file(source.file) or source.referrer or source.target != source.file
    if not remainder and source.kind != "document" and not is_referred_to:
        return Change(path, before, None)
    return Change(path, before, with_pointer(remainder, before))


def _main_pointer(store: Store, changes: dict[str, Change]) -> dict[str, Change]:
    """Rule files that are emptied are deleted, so one file that every agent reads must say where the rules went."""
    if all(change.after is not None for change in changes.values()) or not changes.keys().isdisjoint(_MAIN_FILES):
        return {}
    for file in _MAIN_FILES:
        before = store.committed_text(f"/{file}")
        if before is None or (store.repo.work_tree / file).is_symlink():
            continue
        if has_pointer(before):
            return {}
        return {file: Change(f"/{file}", before, with_pointer(before, before))}
    return {"AGENTS.md": Change("/AGENTS.md", None, with_pointer("", ""))}


def _refuse_what_would_not_load(session: Session, found: Import) -> None:
    ignores = matcher(ignore_text(session).split("\n"))
    for reading in found.readings:
        for step in reading.changes.steps if reading.source.can_move else ():
            section = step.request if isinstance(step.request, Candidate) else step.section.candidate
            path = f"{FOLDERS[section.type]}/{section.id}.md"
            if ignores(path) or ignores(WORKSPACE_PREFIX + path):
                raise EngramError(
                    f"{IGNORE_FILE} matches {path}, so text that left {reading.source.file} would reach no agent. "
                    "Take that line out, or import without --move."
                )


def _refuse_uncommitted(store: Store, files: list[str]) -> None:
    for file in changed_paths(store.repo, files, ignored=True):
        raise _uncommitted(file)


def _uncommitted(file: str) -> EngramError:
    return EngramError(f"{file} has uncommitted changes, and `undo` could not bring those back. Commit it first.")


def without_lines(text: str, moved: set[int]) -> str:
    """The blank lines and rulers below a removed line go with it."""
    kept: list[str] = []
    is_after_removal = False
    for number, line in enumerate(source_lines(normalised(text))):
        if number in moved:
            is_after_removal = True
        elif not is_after_removal:
            kept.append(line)
        elif not _SPACER.fullmatch(line):
            if kept and kept[-1].strip():
                kept.append("")
            kept.append(line)
            is_after_removal = False
    return "\n".join(kept).strip("\n")


def has_pointer(text: str) -> bool:
    return _START in text


def with_pointer(remainder: str, original: str) -> str:
    """In the original's line endings."""
    paragraphs = [normalised(remainder).rstrip("\n")]
    if not has_pointer(remainder):
        paragraphs.append(_POINTER)
    return in_style_of(original, "\n\n".join(filter(None, paragraphs)) + "\n")
