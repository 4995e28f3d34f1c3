"""What a pause hands back: the command, and complete lines that will not pause again."""

import shlex
from dataclasses import replace
from typing import NamedTuple

from engram.approval.lines import candidate_line
from engram.approval.plan import Plan, make_plan
from engram.approval.questions import Answer, MemoryChange
from engram.approval.requests import Candidate, Request
from engram.errors import EngramError
from engram.stores.session import Session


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


def rerun_of(session: Session, plan: Plan) -> Rerun:
    choices = {}
    for number, (item, edit) in enumerate(zip(plan.items, _as_edits(session, plan), strict=True), 1):
        if isinstance(item.request, Candidate):
            choices[number] = _ways_to_save(item, item.request, edit)
    return Rerun(plan.store.scope, session.explicit_profile, choices)


def _as_edits(session: Session, plan: Plan) -> list[MemoryChange]:
    """The items if each candidate that resembles a memory were an UPDATE of it. Where none can be, as they are."""
    if not any(map(_alike_ids, plan.items)):
        return plan.items
    try:
        return make_plan(session, plan.store, [_as_update(item) for item in plan.items]).items
    except EngramError:
        return plan.items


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
    if not alike:
        return candidate
    return replace(candidate, update=alike[0])


def _with_prerequisites(candidate: Candidate, item: MemoryChange) -> Candidate:
    needed = [hint.entry.memory.id for hint in item.hints if hint.kind == "prerequisite"]
    return candidate.with_values({"depends_on": candidate.items("depends_on") + needed})


def _alike_ids(item: MemoryChange) -> list[str]:
    return [hint.entry.memory.id for hint in item.hints if hint.kind != "prerequisite"]
