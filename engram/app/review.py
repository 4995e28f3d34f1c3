"""What waits for a person, and deciding it: conflicts, hand edits and queued proposals."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from engram.app.after_git import queue_changed_sources
from engram.app.conflicts import conflicted_stores
from engram.app.move import with_move_remade
from engram.app.save import destination, propose
from engram.app.take_control import plan_import, propose_batches, requests_of
from engram.approval.change import memory_in
from engram.approval.commit import put_back, writing
from engram.approval.decision import BadAnswer, Decider, Decision, leave_queued
from engram.approval.gate import Outcome
from engram.approval.hand_edits import hand_edits
from engram.approval.plan import Plan, make_plan
from engram.approval.queue import Proposal, note_rejected, put_in_place_of, queued, take_out, without_rejected
from engram.approval.requests import Candidate, Change, Request, Rewrite, is_move
from engram.errors import EngramError, Problem, UsageError
from engram.sources.finding import SourceChoice, find_sources
from engram.sources.tracking import Options
from engram.stores.session import Session, save_targets
from engram.stores.store import Store
from engram.text import write_whole
from engram.unmerged import Unmerged, stopped_merge, undecided, unmerged_files

PART_SIZE = 50


class StoreEdits(NamedTuple):
    store: Store
    edits: list[Rewrite]
    invalid: list[Problem]


class Reviewed(NamedTuple):
    outcomes: list[Outcome]
    refused: list[str]
    """Each names a file or a proposal, and why it cannot be approved as it is."""


def offer_hand_edits(session: Session, waiting: list[StoreEdits], decide: Decider) -> Reviewed:
    """Each store's edits are one proposal. One bad edit does not hold up the others."""
    outcomes: list[Outcome] = []
    refused: list[str] = []
    for found in waiting:
        store = found.store.refreshed()
        sound, faults = sort_out(session, store, found.edits)
        refused += [store.label(str(problem)) for problem in found.invalid]
        refused += faults
        if sound:
            outcomes += propose(session, [store], list(sound), decide)
    for outcome in outcomes:
        if outcome.status == "cancelled":
            outcome.notices.append("The edited files were left as they are; `git restore` discards an edit.")
    return Reviewed(outcomes, refused)


def sort_out(session: Session, store: Store, edits: list[Rewrite]) -> tuple[list[Rewrite], list[str]]:
    """The edits that pass the checks together, and what is wrong with each of the others."""
    sound = list(edits)
    faults = []
    while sound:
        try:
            make_plan(session, store, list(sound))
            break
        except EngramError as error:
            del sound[error.position or 0]
            faults.append(str(error).removesuffix(" Nothing was written."))
    return sound, faults


def discard_hand_edits(store: Store, edits: Sequence[Change]) -> list[Path]:
    """Brings the approved text back, and returns where the edited texts are kept."""
    kept = []
    with writing(store) as now:
        operation = now.repo.unfinished_operation()
        if operation:
            raise EngramError(f"a {operation} is in progress, and these changes may be part of it. Finish it first.")
        for edit in edits:
            if edit.by_hand and edit.after is not None:
                copy = now.state_dir / "rejected" / edit.by_hand[:8] / edit.path
                write_whole(copy, edit.after)
                kept.append(copy)
        put_back(now, edits)
    return kept


def named_proposals(session: Session, ids: Sequence[str], scope: str | None) -> list[Proposal]:
    proposals = [proposal for proposal in waiting_proposals(session, scope) if proposal.id in ids]
    unknown = set(ids) - {proposal.id for proposal in proposals}
    if unknown:
        raise EngramError(f"no proposal {min(unknown)!r} is queued. `engram review --list` shows the queue.")
    return proposals


def branch_question(session: Session, proposal: Proposal) -> str:
    """What a person must know first, when a proposal would be committed to another branch than its own."""
    current = proposal.store.repo.branch() if proposal.branch else None
    if not proposal.branch or proposal.branch == current:
        return ""
    with suppress(UsageError):  # it is reported when the proposal is offered
        if destination(session, proposal.store, proposal.requests).branch:
            return ""
    return f"It was proposed on branch {proposal.branch}; approving commits it to {current or 'a detached HEAD'}."


class _NotAsked(Exception):
    """A yes that was given in advance does not cover another branch."""


def offer_proposal(session: Session, proposal: Proposal, decide: Decider) -> Reviewed:
    way_out = f"`engram review --reject {proposal.id}` drops it."
    if not proposal.requests:
        return Reviewed([], [f"proposal {proposal.id}: {proposal.cause} {way_out}"])
    question = branch_question(session, proposal)

    def decide_if_asked(plans: list[Plan]) -> Decision:
        decision = decide(plans)
        if question and decision.verdict == "approve" and decision.in_advance:
            raise _NotAsked
        return decision

    try:
        decider = with_move_remade(session, proposal, decide_if_asked)
        return Reviewed(propose(session, [proposal.store.refreshed()], proposal.requests, decider, proposal.id), [])
    except _NotAsked:
        advice = f"Run `engram review {proposal.id}` and answer, or switch to {proposal.branch}."
        return Reviewed([], [f"proposal {proposal.id} unasked. {question} {advice}"])
    except BadAnswer:
        raise
    except EngramError as error:
        return Reviewed([], [f"proposal {proposal.id}: {error} {way_out}"])


class Inbox(NamedTuple):
    conflicts: list[Unmerged]
    edits: list[StoreEdits]
    proposals: list[Proposal]
    operations: dict[Store, str]
    """Merges, rebases and the like that git has not finished."""
    stopped: list[Store]
    """Where a sync or a profile merge is decided, and has only to be finished."""
    notices: Sequence[str] = ()


def inbox(session: Session, scope: str | None = None) -> Inbox:
    stores = session.stores_in(scope)
    merging = conflicted_stores(session)
    if scope in ("workspace", "global"):
        merging = [store for store in merging if store.scope == scope]
    conflicts = conflicts_in(merging)
    operations = {}
    for store in stores:
        if store.exists and (operation := store.repo.unfinished_operation()):
            operations[store] = operation
    notices = [] if operations else queue_changed_sources(session).warnings  # where no git hook has done it
    # In the middle of a merge, what differs from HEAD is the other side's work.
    edits = [_edits_in(store, conflicts) for store in stores if store not in operations]
    stopped = [store for store in merging if stopped_merge(store) and not undecided(store)]
    return Inbox(conflicts, edits, waiting_proposals(session, scope), operations, stopped, notices)


def conflicts_in(stores: list[Store]) -> list[Unmerged]:
    conflicts = []
    for store in stores:
        conflicts += unmerged_files(store)
    return conflicts


def waiting_proposals(session: Session, scope: str | None = None) -> list[Proposal]:
    proposals = []
    for store in session.stores_in(scope):
        for proposal in queued(store):
            _follow_sources(session, proposal)
        proposals += queued(store)
    return proposals


def _edits_in(store: Store, conflicts: list[Unmerged]) -> StoreEdits:
    """A file in conflict waits as a conflict, and not as an edit too."""
    in_conflict = {file.path for file in conflicts if file.store == store}
    found = hand_edits(store)
    edits = [edit for edit in found.edits if edit.changes[0].path not in in_conflict]
    invalid = [problem for problem in found.invalid if problem.file not in in_conflict]
    return StoreEdits(store, edits, invalid)


class ProposalPart(NamedTuple):
    source: str
    """The file that it was imported from, if any."""
    requests: list[Request]
    page: int
    pages: int
    """How many parts the source takes."""


def source_of(request: Request) -> str:
    if isinstance(request, Candidate):
        return ", ".join(request.items("source_files"))
    if isinstance(request, Rewrite):
        for change in request.changes:
            if memory := memory_in(change.path, change.after):
                return memory.text("source_files")
    return ""


def parts_of(proposal: Proposal) -> list[ProposalPart]:
    """None if it is best read whole. A move is, since it takes all its text out of the sources at once."""
    if len(proposal.requests) < 2 or any(map(is_move, proposal.requests)):
        return []
    by_source: dict[str, list[Request]] = {}
    for request in proposal.requests:
        by_source.setdefault(source_of(request), []).append(request)
    parts = []
    for source, requests in by_source.items():
        starts = range(0, len(requests), PART_SIZE)
        for page, start in enumerate(starts, 1):
            parts.append(ProposalPart(source, requests[start : start + PART_SIZE], page, len(starts)))
    return parts if len(parts) > 1 else []


def reject_part(proposal: Proposal, requests: Sequence[Request]) -> None:
    """The part may be the whole."""
    note_rejected(proposal.store, requests)
    take_out(proposal, requests)


def offer_part(
    session: Session, proposal: Proposal, part: ProposalPart, revised: list[Request], decide: Decider
) -> list[Outcome]:
    """`revised` is the part as the person left it. If git cannot take it now, it waits as a proposal of its own."""
    outcomes = propose(session, [proposal.store], revised, decide)
    if outcomes[0].status in ("saved", "unchanged", "queued"):
        take_out(proposal, part.requests)
    return outcomes


def _section_mark(request: Request) -> str:
    """Empty for all but the text of a source's section. An agent's own wording has none."""
    hashes = request.items("source_hashes") if isinstance(request, Candidate) else []
    return next((mark for mark in hashes if mark.startswith("text-")), "")


def _sections_by_file(proposal: Proposal) -> dict[str, list[Candidate]]:
    by_file: dict[str, list[Candidate]] = {}
    for request in proposal.requests:
        if isinstance(request, Candidate) and _section_mark(request):
            by_file.setdefault(request.items("source_files")[0], []).append(request)
    return by_file


def queue_import(session: Session) -> tuple[list[Outcome], list[str]]:
    """What `engram take-control` proposes and does not wait already, left for review; and its notices."""
    (store,) = save_targets(session, "workspace")
    found = plan_import(session, store, SourceChoice(), Options())
    waiting = {file for proposal in queued(store) for file in _sections_by_file(proposal)}
    new = found._replace(readings=[one for one in found.readings if one.source.file not in waiting])
    batches = [batch._replace(requests=without_rejected([store], batch.requests)) for batch in new.batches()]
    return propose_batches(session, [batch for batch in batches if batch.requests], leave_queued), found.notices()


def _follow_sources(session: Session, proposal: Proposal) -> None:
    """The sections of a source that has changed are read again. What a person has typed into one that stays is kept."""
    store = proposal.store
    by_file = _sections_by_file(proposal)
    if not by_file or proposal.branch not in ("", store.repo.branch()):  # another branch has other files
        return
    changed = []
    for source in find_sources(session, SourceChoice(), by_file, store):
        sections = by_file.get(source.file, [])
        if not source.skipped and any(source.hash not in one.items("source_hashes") for one in sections):
            changed.append(source.file)
    if not changed:
        return
    old = [section for file in changed for section in by_file[file]]
    by_mark = {_section_mark(section): section for section in old}
    requests = [request for request in proposal.requests if request not in old]
    files = [str(session.root / file) for file in changed]
    for reading in plan_import(session, store, SourceChoice(files), Options()).readings:
        if reading.source.file not in changed:
            continue
        for request in without_rejected([store], requests_of(reading)):
            earlier = by_mark.get(_section_mark(request))
            if earlier and isinstance(request, Candidate):
                requests.append(earlier.with_values({"source_hashes": request.items("source_hashes")}))
            else:
                requests.append(request)
    put_in_place_of(proposal, requests)
