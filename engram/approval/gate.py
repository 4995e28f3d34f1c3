"""The gate that every write passes: check, preview, decide, commit."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from engram.approval.decision import SKIP, Decider, Decision, left_out, narrowed
from engram.approval.message import commit_message
from engram.approval.plan import Plan, make_plan
from engram.approval.queue import dequeue, dequeue_answered, enqueue
from engram.approval.rejected import note_rejected, reject
from engram.approval.requests import Change, Request
from engram.approval.reruns import Rerun, rerun_of
from engram.approval.transaction import HeadMoved, commit_changes, writing
from engram.errors import CannotCommit
from engram.stores.session import Session
from engram.stores.store import Store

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


def commit_here(session: Session, store: Store, changes: list[Change], message: str, proposal_id: str) -> Landed:
    author_of = session.project if store.is_private else None
    return Landed(commit_changes(store, changes, message, proposal_id=proposal_id, author_of=author_of), [])


def submit(
    session: Session,
    stores: list[Store],
    requests: list[Request],
    decide: Decider,
    proposal_id: str | None = None,
    land: Committer = commit_here,
) -> list[Outcome]:
    """One outcome for each store. `proposal_id` names the queued proposal that this decides."""
    submission = _Submission(session, requests, proposal_id, land)
    plans = [submission.plan_for(store) for store in stores]
    while plans:
        decision = _decision_on(plans, decide)
        if decision.verdict == "revise":
            submission.requests = list(decision.revised)
            submission.is_revised = True
            plans = [submission.plan_for(plan.store) for plan in plans]
        elif decision.verdict == "approve":
            if decision.revised:  # the word that answers a question approves it too
                submission.requests = list(decision.revised)
                plans = [submission.plan_for(plan.store) for plan in plans]
            plans = submission.approve(plans, decision)
        else:
            for plan in plans:
                submission.set_aside(plan, decision)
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


def _decision_on(plans: list[Plan], decide: Decider) -> Decision:
    if any(plan.changes or plan.has_questions for plan in plans):
        return decide(plans)
    return Decision("approve", in_advance=True)


@dataclass
class _Submission:
    """Requests on their way through the gate, and the outcomes so far."""

    session: Session
    requests: list[Request]
    proposal_id: str | None
    land: Committer
    outcomes: list[Outcome] = field(default_factory=list)
    is_revised: bool = False

    def plan_for(self, store: Store) -> Plan:
        return make_plan(self.session, store, self.requests)

    def set_aside(self, plan: Plan, decision: Decision) -> None:
        if decision.is_skip and self.proposal_id and self.is_revised:  # what the person typed waits with it
            enqueue(plan.store, self.requests, _SKIPPED, self.proposal_id)
        if decision.verdict == "cancel" and self.proposal_id:  # only a rejection drops what was queued
            decision = SKIP
        outcome = Outcome(_STATUS_OF[decision.verdict], plan, proposal_id=self.proposal_id, is_skipped=decision.is_skip)
        if decision.verdict == "reject":
            self._reject(plan)
        is_declined = outcome.is_skipped or outcome.status == "cancelled"
        if (decision.verdict == "pause" and plan.has_hints) or (plan.has_questions and not is_declined):
            outcome.rerun = rerun_of(self.session, plan)
        if decision.verdict == "wait":
            outcome.cause = _SKIPPED if decision.is_skip else _UNANSWERED
            # A hand edit waits where it is, in the work tree.
            if not self.proposal_id and not plan.has_hand_edits:
                outcome.proposal_id = enqueue(plan.store.created(), self.requests, outcome.cause)
        self.outcomes.append(outcome)

    def _reject(self, plan: Plan) -> None:
        if self.proposal_id:
            reject(plan.store, self.proposal_id)
        else:
            note_rejected(plan.store, self.requests)

    def approve(self, plans: list[Plan], decision: Decision) -> list[Plan]:
        """Returns the plans that have changed meanwhile, and must be shown again."""
        chosen = narrowed(self.requests, decision)
        if chosen != self.requests:
            plans = [make_plan(self.session, plan.store, chosen) for plan in plans]
        if any(plan.has_questions for plan in plans):  # a yes does not say which answer is meant
            for plan in plans:
                self.set_aside(plan, Decision("pause"))
            return []
        rest = left_out(self.requests, decision)
        if self.proposal_id and rest:
            return self._approve_part(plans[0], chosen, rest, decision)
        # Queued before anything is written, so that a crash or a failed commit leaves each store's part waiting.
        queue_ids = [self._queue_approved(plan, chosen) for plan in plans]
        to_show_again = []
        for plan, queue_id in zip(plans, queue_ids, strict=True):
            try:
                self.outcomes.append(_commit_or_queue(self, plan, chosen, decision, queue_id))
            except _NotCovered:
                self._restore_queue(plan.store, queue_id)
                to_show_again.append(self.plan_for(plan.store.refreshed()))
        return to_show_again

    def _approve_part(self, plan: Plan, chosen: list[Request], rest: list[Request], decision: Decision) -> list[Plan]:
        """Of a queued proposal. The rest was not rejected, so it goes on waiting under the same id."""
        queue_id = enqueue(plan.store, chosen, _INTERRUPTED)
        enqueue(plan.store, rest, _SKIPPED, self.proposal_id)
        try:
            outcome = _commit_or_queue(self, plan, chosen, decision, queue_id)
        except _NotCovered:
            self._restore_queue(plan.store, queue_id)
            dequeue(plan.store, queue_id)
            return [self.plan_for(plan.store.refreshed())]
        outcome.kept = self.proposal_id
        self.outcomes.append(outcome)
        return []

    def _queue_approved(self, plan: Plan, chosen: list[Request]) -> str | None:
        if not plan.changes or plan.has_hand_edits:
            return self.proposal_id
        return enqueue(plan.store.created(), chosen, _INTERRUPTED, self.proposal_id)

    def _restore_queue(self, store: Store, queue_id: str | None) -> None:
        if self.proposal_id:
            enqueue(store, self.requests, _UNANSWERED, self.proposal_id)
        elif queue_id:
            dequeue(store, queue_id)


class _NotCovered(Exception):
    """The store has changed in a way that the decision does not cover."""


def _commit_or_queue(
    submission: _Submission, plan: Plan, requests: list[Request], decision: Decision, queue_id: str | None
) -> Outcome:
    try:
        return _commit(submission, plan, requests, decision, queue_id)
    except CannotCommit as error:
        if isinstance(error, MustAskAgain):
            requests = error.requests
        if queue_id:
            enqueue(plan.store.created(), requests, str(error), queue_id)
        return Outcome("queued", plan, cause=str(error), proposal_id=queue_id)


def _commit(
    submission: _Submission, plan: Plan, requests: list[Request], decision: Decision, queue_id: str | None
) -> Outcome:
    session = submission.session
    for _ in range(_ATTEMPTS):
        if not plan.changes:
            if queue_id:
                dequeue(plan.store, queue_id)
            return Outcome("unchanged", plan)
        with writing(plan.store) as store:
            if store.tree != plan.store.tree:
                seen = plan
                plan = make_plan(session, store, requests)
                if plan.has_questions:
                    raise _NotCovered
                if not plan.changes:
                    continue
                if not _still_covers(decision, seen, plan):
                    raise _NotCovered
            message = commit_message(session, plan, decision.how)
            try:
                landed = submission.land(session, store, plan.changes, message, queue_id or "")
            except HeadMoved:
                continue
            dequeue_answered(store, requests)
            return Outcome("saved", plan, landed.commit, was_previewed=not decision.in_advance, notices=landed.notices)
    raise CannotCommit("the branch kept moving")


def _still_covers(decision: Decision, seen: Plan, remade: Plan) -> bool:
    if remade.has_hints and decision.how == "accept-all":
        return False
    return decision.in_advance or remade.changes == seen.changes
