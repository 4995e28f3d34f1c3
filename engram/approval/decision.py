"""A person's answer to a preview, and the ways of getting one."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from engram.approval.plan import Plan
from engram.approval.requests import Archival, Candidate, Change, Request, is_move
from engram.errors import UsageError
from engram.memory.edit import add_to_section
from engram.memory.model import is_memory_path
from engram.stores.store import Store
from engram.text import in_style_of, normalised

ANSWERS = "y (yes), n (no), skip (later), y 1,3 (only those), B <note> (yes, with a note) or reject"
_ANSWER = re.compile(
    r"""
    (?P<word> a | y | yes | b )
    (?: \s+ (?P<picks> \d{1,6} (?: \s*,\s*\d{1,6} | \s+\d{1,6} )* ) (?=\s|$) )?
    (?: \s+ (?P<note> .* ) )?
    """,
    re.IGNORECASE | re.DOTALL | re.VERBOSE,
)


class BadAnswer(UsageError):
    """The answer is at fault, and not what was asked about."""


@dataclass(frozen=True)
class Decision:
    verdict: Literal["approve", "cancel", "reject", "wait", "pause", "preview", "revise"]
    how: str = ""
    """Recorded in the commit as `Engram-Approval`."""
    picks: tuple[int, ...] = ()
    note: str = ""
    revised: tuple[Request, ...] = ()
    in_advance: bool = False
    """Given without seeing the plan, so it also holds for a plan made on a newer HEAD."""
    is_skip: bool = False
    """With `wait`: the person chose to decide later."""


Decider = Callable[[list[Plan]], Decision]
SKIP = Decision("wait", is_skip=True)
WORD_ANSWERS = {
    **dict.fromkeys(("n", "no", "c", "cancel"), Decision("cancel")),
    **dict.fromkeys(("s", "skip"), SKIP),
    "reject": Decision("reject"),  # it cannot be taken back, so it has no short form
}
"""The answers that write nothing."""


def accept_all(plans: list[Plan]) -> Decision:
    if any(plan.pause_cause for plan in plans):
        return Decision("pause")
    return Decision("approve", "accept-all", in_advance=True)


def approved_as(how: str) -> Decider:
    """For text that needs no question: it was approved before, or it is not a memory."""
    return lambda plans: Decision("approve", how, in_advance=True)


def leave_queued(plans: list[Plan]) -> Decision:
    return Decision("wait")


def preview_only(plans: list[Plan]) -> Decision:
    return Decision("preview")


def target_branch(store: Store) -> str:
    """The branch that an approval would move. Empty on a detached HEAD, and for a store that is yet to be made."""
    if not store.exists:
        return ""
    return store.branch or store.repo.branch() or ""


def plans_digest(plans: list[Plan]) -> str:
    """Changes whenever what the plans would write does, or where they would, or what a person is warned of."""
    shown: list[object] = []
    for plan in plans:
        shown.append((plan.store.root, plan.changes))
        if plan.store.prefix:  # a store of its own is made by its first proposal, and stays on its branch
            shown.append(target_branch(plan.store))
        for item in plan.items:
            shown += item.warnings
            shown += [(hint.kind, hint.entry.memory.key, hint.statement) for hint in item.hints]
    return hashlib.sha256(ascii(shown).encode()).hexdigest()[:32]


def approve_shown(shown: str, how: str, otherwise: Decider) -> Decider:
    """For a yes that arrives in a later call. It covers only plans with the fingerprint of those that were shown."""

    def decide(plans: list[Plan]) -> Decision:
        if plans_digest(plans) == shown:
            return Decision("approve", how)
        return otherwise(plans)

    return decide


def parse_answer(answer: str, count: int, how: str) -> Decision:
    """Bare `B`, or `edit`, comes back as `revise`, for the door to open an editor."""
    text = answer.strip()
    if text.lower() in WORD_ANSWERS:
        return WORD_ANSWERS[text.lower()]
    if text.lower() in ("b", "e", "edit"):
        return Decision("revise")
    parts = _ANSWER.fullmatch(text)
    takes_note = text.lower().startswith("b")
    if not parts or (parts["note"] and not takes_note):
        raise BadAnswer(f"{text[:40]!r} is not an answer. Give {ANSWERS}.")
    picks = sorted(set(map(int, re.findall(r"\d+", parts["picks"] or ""))))
    if picks and (picks[0] < 1 or picks[-1] > count):
        raise BadAnswer(f"they are numbered 1 to {count}. Give {ANSWERS}.")
    note = parts["note"] or ""
    if takes_note and not note:
        raise BadAnswer("B needs a note after the numbers, as in `B 1,3 only on staging`.")
    return Decision("approve", how, tuple(picks), note)


def picked(requests: list[Request], picks: tuple[int, ...]) -> list[Request]:
    """Those that an approval covers. A move takes the text of all its memories out of their files, so it needs all."""
    if len(picks) in (0, len(requests)):
        return requests
    return [requests[pick - 1] for pick in picks if not is_move(requests[pick - 1])]


def with_note(request: Request, note: str) -> Request:
    if isinstance(request, Candidate):
        return replace(request, note=f"{request.note}\n\n{note}".strip())
    if isinstance(request, Archival):
        return replace(request, reason=f"{request.reason} {note}")
    return replace(request, changes=[_change_with_note(change, note) for change in request.changes])


def _change_with_note(change: Change, note: str) -> Change:
    if not change.after or not is_memory_path(change.path):
        return change
    noted = add_to_section(normalised(change.after), "Human Note", note)
    return change._replace(after=in_style_of(change.after, noted))
