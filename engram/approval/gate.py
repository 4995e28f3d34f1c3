"""The gate that every write passes: check, preview, decide, commit."""

import shlex
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple
from urllib.parse import quote

from engram.approval.change import Answer, MemoryChange
from engram.approval.commit import HeadMoved, digest, writing
from engram.approval.decision import SKIP, Decider, Decision, picked, with_note
from engram.approval.lines import candidate_line
from engram.approval.plan import Plan, make_plan
from engram.approval.queue import dequeue, dequeue_answered, enqueue, note_rejected, reject
from engram.approval.requests import Candidate, Change, Request, is_move
from engram.errors import CannotCommit, EngramError
from engram.memory.model import is_memory_path
from engram.memory.naming import fingerprint
from engram.stores.session import Session
from engram.stores.store import Store, is_project_path
from engram.text import first_few

Status = Literal["saved", "unchanged", "cancelled", "queued", "paused", "previewed"]
_UNANSWERED = "no answer was given"
_INTERRUPTED = "the approval was interrupted"
_SKIPPED = "you left it for later"
_STATUS_OF: dict[str, Status] = {
    "cancel": "cancelled",
    "reject": "cancelled",
    "pause": "paused",
    "preview": "previewed",
    "wait": "queued",
}
_ATTEMPTS = 20


class Rerun(NamedTuple):
    scope: str
    profile: str | None
    choices: dict[int, list[Answer]]
    """By each candidate's number, the ways to save it, safest first."""

    @property
    def command(self) -> str:
        """It saves where the paused one would have."""
        words = ["engram", "save-session", "--accept-all", "--scope", self.scope]
        if self.profile:
            words += ["--profile", self.profile]
        return shlex.join(words)

    @property
    def lines(self) -> list[str]:
        return [candidate_line(answers[0].candidate) for answers in self.choices.values()]

    @property
    def open_choices(self) -> dict[int, list[Answer]]:
        return {number: answers for number, answers in self.choices.items() if len(answers) > 1}

    def text(self, how: str) -> str:
        """`how` is the sentence that says where the lines go."""
        if self.open_choices and len(self.choices) == 1:
            (answers,) = self.choices.values()
            return "\n\n".join([f"{how} with one of these lines:", *map(_offered, answers)])
        paragraphs = ["\n".join([f"{how} with these lines:", *self.lines])]
        for number, (safest, *others) in self.open_choices.items():
            paragraphs.append(f"The line for [{number}] will {safest.label}. Or put one of these in its place:")
            paragraphs += map(_offered, others)
        return "\n\n".join(paragraphs)


def _offered(answer: Answer) -> str:
    return f"To {answer.label}:\n{candidate_line(answer.candidate)}"


@dataclass
class Outcome:
    status: Status
    plan: Plan
    commit: str | None = None
    cause: str = ""
    proposal_id: str | None = None
    was_previewed: bool = False
    notices: list[str] = field(default_factory=list)
    """What else the user should know, such as a sync that failed after the commit."""
    rerun: Rerun | None = None
    """For a plan that paused, or that waits with an open question."""
    is_skipped: bool = False
    """It waits because the person chose so, which is no failure."""
    kept: str | None = None
    """The proposal in which what an approval left out goes on waiting."""

    @property
    def is_waiting(self) -> bool:
        return self.status in ("queued", "paused")


class Landed(NamedTuple):
    commit: str
    notices: list[str]


class MustAskAgain(CannotCommit):
    """The approved changes do not fit the branch. Other requests are queued in their place."""

    def __init__(self, cause: str, requests: list[Request]) -> None:
        super().__init__(cause)
        self.requests = requests


Committer = Callable[[Session, Store, list[Change], str, str], Landed]
"""Commits approved changes with a message, and takes their proposal off the queue. The store's lock is held."""


def submit(
    session: Session, stores: list[Store], requests: list[Request], decide: Decider, queued: str | None, land: Committer
) -> list[Outcome]:
    """One outcome for each store. `queued` is the id of the proposal that this decides."""
    submission = _Submission(session, requests, queued, land)
    while stores:
        plans = [make_plan(session, store, submission.requests) for store in stores]
        needs_answer = any(plan.changes or plan.has_questions for plan in plans)
        decision = decide(plans) if needs_answer else Decision("approve", in_advance=True)
        if decision.revised:  # it may approve too, as the word that answers a question does
            submission.requests = list(decision.revised)
            submission.is_revised = True
        if decision.verdict == "approve":
            stores = submission.approve(plans, decision)
        elif decision.verdict != "revise":
            submission.outcomes += [submission.set_aside(plan, decision) for plan in plans]
            break
    _join_reruns(submission.outcomes)
    return submission.outcomes


def _join_reruns(outcomes: list[Outcome]) -> None:
    """When the same lines serve both stores, one command does."""
    if len(outcomes) != 2:
        return
    first, second = outcomes
    if first.rerun and second.rerun and first.rerun.choices == second.rerun.choices:
        first.rerun = first.rerun._replace(scope="both")
        second.rerun = None


@dataclass
class _Submission:
    """Requests on their way through the gate, and the outcomes so far."""

    session: Session
    requests: list[Request]
    proposal_id: str | None
    land: Committer
    outcomes: list[Outcome] = field(default_factory=list)
    is_revised: bool = False

    def set_aside(self, plan: Plan, decision: Decision) -> Outcome:
        if decision.is_skip and self.proposal_id and self.is_revised:  # what the person typed waits with it
            enqueue(plan.store, self.requests, _SKIPPED, self.proposal_id)
        if decision.verdict == "cancel" and self.proposal_id:  # only a rejection drops what was queued
            decision = SKIP
        outcome = Outcome(_STATUS_OF[decision.verdict], plan, proposal_id=self.proposal_id, is_skipped=decision.is_skip)
        if decision.verdict == "reject" and self.proposal_id:
            reject(plan.store, self.proposal_id)
        elif decision.verdict == "reject":
            note_rejected(plan.store, self.requests)
        is_declined = outcome.is_skipped or outcome.status == "cancelled"
        if (decision.verdict == "pause" and plan.has_hints) or (plan.has_questions and not is_declined):
            outcome.rerun = _rerun_of(self.session, plan)
        if decision.verdict == "wait":
            outcome.cause = _SKIPPED if decision.is_skip else _UNANSWERED
            # A hand edit waits where it is, in the work tree.
            if not self.proposal_id and not plan.has_hand_edits:
                outcome.proposal_id = enqueue(plan.store.created(), self.requests, outcome.cause)
        return outcome

    def approve(self, plans: list[Plan], decision: Decision) -> list[Store]:
        """Returns the stores that have changed meanwhile, whose plans must be shown again."""
        chosen = picked(self.requests, decision.picks)
        rest = []
        if self.proposal_id and decision.picks:
            rest = [request for request in self.requests if request not in chosen]
        if decision.note:
            chosen = [with_note(request, decision.note) for request in chosen]
        if decision.revised or chosen != self.requests:
            plans = [make_plan(self.session, plan.store, chosen) for plan in plans]
        if any(plan.has_questions for plan in plans):  # a yes does not say which answer is meant
            self.outcomes += [self.set_aside(plan, Decision("pause")) for plan in plans]
            return []
        # Queued before anything is written, so that a crash or a failed commit leaves each store's part waiting.
        queue_ids = [self._queue(plan, chosen, rest) for plan in plans]
        changed = []
        for plan, queue_id in zip(plans, queue_ids, strict=True):
            try:
                outcome = self._commit(plan, chosen, decision, queue_id)
            except CannotCommit as error:
                waiting = error.requests if isinstance(error, MustAskAgain) else chosen
                if queue_id:
                    enqueue(plan.store.created(), waiting, str(error), queue_id)
                outcome = Outcome("queued", plan, cause=str(error), proposal_id=queue_id)
            if outcome:
                outcome.kept = self.proposal_id if rest else None
                self.outcomes.append(outcome)
            else:
                self._restore_queue(plan.store, queue_id)
                changed.append(plan.store.refreshed())
        return changed

    def _restore_queue(self, store: Store, queue_id: str | None) -> None:
        if self.proposal_id:
            enqueue(store, self.requests, _UNANSWERED, self.proposal_id)
        if queue_id and queue_id != self.proposal_id:
            dequeue(store, queue_id)

    def _queue(self, plan: Plan, chosen: list[Request], rest: list[Request]) -> str | None:
        """Returns the id of what was chosen. The rest of a proposal was not rejected, and keeps the proposal's."""
        if rest:
            queue_id = enqueue(plan.store, chosen, _INTERRUPTED)
            if queue_id == self.proposal_id:  # the rest was added in an editor
                queue_id = enqueue(plan.store, chosen, _INTERRUPTED, fingerprint(queue_id))
            enqueue(plan.store, rest, _SKIPPED, self.proposal_id)
            return queue_id
        if not plan.changes or plan.has_hand_edits:
            return self.proposal_id
        return enqueue(plan.store.created(), chosen, _INTERRUPTED, self.proposal_id)

    def _commit(self, plan: Plan, chosen: list[Request], decision: Decision, queue_id: str | None) -> Outcome | None:
        """None when the store has changed in a way that the decision does not cover."""
        for _ in range(_ATTEMPTS):
            if not plan.changes:
                if queue_id:
                    dequeue(plan.store, queue_id)
                return Outcome("unchanged", plan)
            with writing(plan.store) as store, suppress(HeadMoved):
                if store.tree != plan.store.tree:
                    seen, plan = plan, make_plan(self.session, store, chosen)
                    if not _still_covers(decision, seen, plan):
                        return None
                if plan.changes:
                    message = commit_message(self.session, plan, decision.how)
                    commit, notices = self.land(self.session, store, plan.changes, message, queue_id or "")
                    dequeue_answered(store, chosen)
                    return Outcome("saved", plan, commit, was_previewed=not decision.in_advance, notices=notices)
        raise CannotCommit("the branch kept moving")


def _still_covers(decision: Decision, seen: Plan, remade: Plan) -> bool:
    if remade.has_questions:
        return False
    if not remade.changes:
        return True
    if remade.has_hints and decision.how == "accept-all":
        return False
    return decision.in_advance or remade.changes == seen.changes


def _rerun_of(session: Session, plan: Plan) -> Rerun:
    """Each candidate that resembles a memory is planned again as an UPDATE of it, to find the ways to make one."""
    edits = plan.items
    if any(map(_alike_ids, plan.items)):
        with suppress(EngramError):
            edits = make_plan(session, plan.store, [_as_update(item) for item in plan.items]).items
    choices = {}
    for number, (item, edit) in enumerate(zip(plan.items, edits, strict=True), 1):
        if isinstance(item.request, Candidate):
            choices[number] = _ways_to_save(item, item.request, edit)
    return Rerun(plan.store.scope, session.explicit_profile, choices)


def _ways_to_save(item: MemoryChange, candidate: Candidate, edit: MemoryChange) -> list[Answer]:
    alike = _alike_ids(item)
    if not alike:
        return edit.ways_out or [Answer("save it", _with_prerequisites(candidate, item))]
    ways = list(edit.ways_out)
    if not ways and edit.changes and isinstance(edit.request, Candidate) and edit.request.update:
        ways.append(Answer(f"update {edit.id}", edit.request))
    own = _with_prerequisites(candidate, item).with_values({"distinct_from": candidate.items("distinct_from") + alike})
    of_its_own = Answer("save it as a memory of its own", own)
    if ways and ways[0].label == of_its_own.label:
        return [of_its_own, *ways[1:]]
    return [*ways, of_its_own]


def _as_update(item: MemoryChange) -> Request:
    if not isinstance(item.request, Candidate):
        return item.request
    candidate = _with_prerequisites(item.request, item)
    alike = _alike_ids(item)
    return replace(candidate, update=alike[0]) if alike else candidate


def _with_prerequisites(candidate: Candidate, item: MemoryChange) -> Candidate:
    needed = [hint.entry.memory.id for hint in item.hints if hint.kind == "prerequisite"]
    return candidate.with_values({"depends_on": candidate.items("depends_on") + needed})


def _alike_ids(item: MemoryChange) -> list[str]:
    return [hint.entry.memory.id for hint in item.hints if hint.kind != "prerequisite"]


def commit_message(session: Session, plan: Plan, how: str) -> str:
    items = [item for item in plan.items if item.changes]
    of_memories = [item for item in items if any(is_memory_path(change.path) for change in item.changes)]
    lines = [session.settings_for(plan.store).commit_subject(_subject(items, of_memories)), ""]
    subscriptions = [item.id for item in items if item.is_subscription]
    for name in dict.fromkeys(item.id for item in of_memories):
        trailer = "Engram-Subscription" if name in subscriptions else "Engram-Memory"
        lines.append(f"{trailer}: {name}")
    for change in plan.changes:
        if is_project_path(change.path):
            lines.append(f"Engram-Source: {quote(change.path)}")
    lines.append(f"Engram-Approval: {how}")
    if of_memories:
        lines.append(f"Engram-Digest: {digest(plan.changes)}")
    # Collapsing white space keeps an odd file name from starting a trailer of its own.
    return "".join(" ".join(line.split()) + "\n" for line in lines)


def _subject(items: list[MemoryChange], of_memories: list[MemoryChange]) -> str:
    for item in items:
        if is_move(item.request):
            return f"move guidance out of {first_few([change.path[1:] for change in item.changes], 2)}"
    count = len({item.id for item in of_memories})
    if count <= 1:
        first = (of_memories or items)[0]
        return f"{first.action} {first.type} {first.id}"
    if all(item.is_subscription for item in items):
        return f"update {len(items)} subscriptions"
    actions = {item.action for item in of_memories}
    verb = actions.pop() if len(actions) == 1 else "change"
    return f"{verb} {count} memories"
