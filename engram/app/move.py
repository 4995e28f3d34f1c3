"""take-control --move: taking the imported text out of its sources, in the commit that stores it."""

from collections.abc import Callable
from dataclasses import replace

from engram.app.save import propose
from engram.app.take_control import Import, plan_import
from engram.approval.decision import Decider, Decision
from engram.approval.gate import Outcome
from engram.approval.plan import Plan
from engram.approval.queue import Proposal
from engram.approval.requests import Action, Change, Request, Rewrite, is_move
from engram.errors import EngramError, UsageError
from engram.git.commits import changed_paths
from engram.index.globs import ignore_matcher
from engram.index.library import IGNORE_FILE, ignore_text
from engram.memory.guidance import is_instruction_file
from engram.secrets.values import MASK
from engram.serving.source_marks import own_text
from engram.sources.finding import SourceChoice
from engram.sources.moved import files_pointing_at, points_at, with_note, without_lines
from engram.sources.sections import SectionKey
from engram.sources.source import HELD, Source
from engram.sources.tracking import Options, Reading, path_for
from engram.stores.session import Session
from engram.stores.store import Store
from engram.text import normalised

_MAIN_FILES = ("AGENTS.md", "CLAUDE.md", "GEMINI.md")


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
    requests = batches[0].requests if batches else []
    _refuse_what_would_not_load(session, found)
    requests += _move_after(found, requests)
    if not requests:
        return []
    return propose(session, [found.store], requests, _remaking_move(lambda: found, requests, decide))


def with_move_remade(session: Session, proposal: Proposal, decide: Decider) -> Decider:
    """For a proposal that has waited, and may hold a move."""
    if not any(map(is_move, proposal.requests)):
        return decide
    return _remaking_move(lambda: _read_again(session, proposal), proposal.requests, decide)


def move_for(session: Session, proposal: Proposal, approved: list[Request]) -> list[Request]:
    """What takes the place of a proposal's move, if only these of its memories are approved."""
    return _move_after(_read_again(session, proposal), approved)


def _read_again(session: Session, proposal: Proposal) -> Import:
    moves = [request for request in proposal.requests if isinstance(request, Rewrite) and is_move(request)]
    files = [str(session.root / change.path[1:]) for move in moves for change in move.changes if change.before]
    return plan_import(session, proposal.store, SourceChoice(files), Options(move=True))


def _remaking_move(found: Callable[[], Import], requests: list[Request], decide: Decider) -> Decider:
    """When only some memories are approved, the move is made again, so that the text of the others stays."""

    def decide_and_remake(plans: list[Plan]) -> Decision:
        nonlocal requests
        decision = decide(plans)
        if decision.verdict != "approve" or not decision.picks:
            return decision
        chosen = [requests[pick - 1] for pick in decision.picks if not is_move(requests[pick - 1])]
        requests = chosen + _move_after(found(), chosen)
        if not requests:
            return Decision("cancel")
        return replace(decision, picks=(), revised=tuple(requests))

    return decide_and_remake


def _move_after(found: Import, approved: list[Request]) -> list[Request]:
    """The one request that changes the sources; none if no text leaves them."""
    chosen = set(map(repr, approved))
    stored = set()
    homes = dict(found.homes)
    for reading in found.readings:
        for step in reading.steps:
            is_approved = repr(step.request) in chosen
            if step.is_stored or is_approved:
                stored.add(step.section.key)
            if is_approved and step.path:
                homes[step.section.marks.text] = step.path
    changes: dict[str, Change] = {}
    of_deleted: list[str] = []
    for reading in found.readings:
        source = reading.source
        if source.can_move and source.target not in changes and (lines := _moved_lines(reading, stored)):
            marks = [section.marks.text for section in reading.extraction.sections]
            paths = [homes[mark] for mark in marks if mark in homes]
            changes[source.target] = _emptied(found.store, source, lines, paths)
            if changes[source.target].after is None:
                of_deleted += paths
    if not changes:
        return []
    changes |= _main_note(found.store, changes, of_deleted)
    for file in changed_paths(found.store.repo, list(changes), ignored=True):
        raise _uncommitted(file)
    return [Rewrite(Action.MOVE, f"text out of {', '.join(changes)}", list(changes.values()))]


def _moved_lines(reading: Reading, stored: set[SectionKey]) -> set[int]:
    """A heading, lead-in or tag stays as long as one section under it does. So does text that had to be masked."""
    moved = {number for number, reason in reading.extraction.asides.items() if reason == HELD}
    staying: set[int] = set()
    for section in reading.extraction.sections:
        if not section.is_among(stored) or MASK in section.candidate.text:
            staying |= section.lines
        else:
            moved |= section.lines
    return moved - staying


def _emptied(store: Store, source: Source, lines: set[int], homes: list[str]) -> Change:
    path = f"/{source.target}"
    before = store.committed_text(path)
    if before is None or normalised(before) != source.text:
        raise _uncommitted(source.target)
    remainder = without_lines(before, lines)
    is_referred_to = is_instruction_file(source.file) or source.referrer or source.target != source.file
    if not remainder and source.kind != "document" and not is_referred_to:
        return Change(path, before, None)
    return Change(path, before, with_note(remainder, before, homes))


def _main_note(store: Store, changes: dict[str, Change], homes: list[str]) -> dict[str, Change]:
    """Rule files that are emptied are deleted, so one file that every agent reads must say where their text went."""
    if not homes:
        return {}
    for file in _MAIN_FILES:
        before = store.committed_text(f"/{file}")
        if before is not None and not (store.repo.work_tree / file).is_symlink():
            text = changes[file].after if file in changes else before
            return {file: Change(f"/{file}", before, with_note(text or "", before, homes))}
    return {"AGENTS.md": Change("/AGENTS.md", None, with_note("", "", homes))}


def _refuse_what_would_not_load(session: Session, found: Import) -> None:
    ignores = ignore_matcher(ignore_text(session))
    for reading in found.readings:
        for step in reading.steps if reading.source.can_move else ():
            path = step.path or path_for(step.section.candidate)
            if ignores(path):
                raise EngramError(
                    f"{IGNORE_FILE} matches {path}, so text that left {reading.source.file} would reach no agent. "
                    "Take that line out, or import without --move."
                )


def _uncommitted(file: str) -> EngramError:
    return EngramError(f"{file} has uncommitted changes, and `undo` could not bring those back. Commit it first.")


def left_pointing(plan: Plan) -> dict[str, list[str]]:
    """For each file that a plan empties, the tracked files and the memories that would still point at it."""
    moves = [change for item in plan.items if is_move(item.request) for change in item.changes]
    emptied = [change.path[1:] for change in moves if change.before and not own_text(change.after or "").strip()]
    memories = [item.after for item in plan.items if item.after and not is_move(item.request)]
    pointing = files_pointing_at(plan.store.repo, emptied)
    for file in emptied:
        pointing[file] += [f"the memory {memory.id}" for memory in memories if points_at(memory.body, file)]
    return {file: others for file, others in pointing.items() if others}
