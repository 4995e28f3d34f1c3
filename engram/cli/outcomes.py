"""Plans, and what came of them, as text for a terminal."""

from collections.abc import Iterable

import click

from engram.approval.change import MemoryChange
from engram.approval.gate import Outcome
from engram.approval.plan import Plan
from engram.approval.preview import (
    PreviewLine,
    content_lines,
    headline,
    preview_lines,
    proof_lines,
    remark_lines,
    rerun_text,
    warning_lines,
)
from engram.cli.options import wants_whole_files
from engram.text import counted

_COLOURS = {"added": "green", "removed": "red", "warning": "yellow", "question": "yellow", "proof": "cyan"}
_MOST_LISTED = 20


def styled(lines: Iterable[PreviewLine]) -> list[str]:
    return [f"    {click.style(line.text, fg=_COLOURS.get(line.kind))}" if line.text else "" for line in lines]


def preview_text(plan: Plan, whole: bool = False) -> str:
    lines = []
    for number, item in enumerate(plan.items, 1):
        lines.append(_headline(plan, number, item))
        lines += styled(preview_lines(item, whole or wants_whole_files()))
    return "\n".join(lines)


def _place(plan: Plan) -> str:
    if plan.store.branch:
        return f"{plan.store.scope}, branch {plan.store.branch}"
    return plan.store.scope


def summary_text(plan: Plan) -> str:
    """One line for each item. `!` marks those that have related memories or an open question."""
    lines = []
    for number, item in enumerate(plan.items, 1):
        mark = " !" if item.hints or item.question else ""
        action = "already stored:" if item.action == "skip" else item.action
        what = " ".join(filter(None, (action, item.type, item.id)))
        lines.append(click.style(f"[{number}] {what}", bold=True) + mark)
    return "\n".join(lines)


def _headline(plan: Plan, number: int, item: MemoryChange) -> str:
    text = headline(item, plan.store)
    if len(plan.items) > 1:
        text = f"[{number}] {text}"
    return click.style(text, bold=True)


def outcome_text(outcome: Outcome) -> str:
    text = _status_text(outcome)
    if outcome.kept:
        text += f"\nWhat you left out still waits, as {outcome.kept}. `engram review` asks again."
    if not outcome.rerun or not outcome.rerun.choices:
        return text
    text += "\n\n" + rerun_text(outcome.rerun, f"Rerun `{outcome.rerun.command}`")
    if outcome.proposal_id and outcome.status == "paused":
        text += f"\n\nProposal {outcome.proposal_id} still waits; `engram review` at a terminal decides it."
    return text


def _status_text(outcome: Outcome) -> str:
    if outcome.status == "paused":
        return _paused_text(outcome.plan)
    if outcome.status == "previewed":
        return _previewed_text(outcome)
    if outcome.status == "cancelled":
        return _cancelled_text(outcome)
    if outcome.status == "queued":
        return _queued_text(outcome)
    return _done_text(outcome)


def _cancelled_text(outcome: Outcome) -> str:
    if outcome.proposal_id:
        return f"Rejected {outcome.proposal_id}: it no longer waits, and nothing was written."
    return "Cancelled: nothing was written."


def _queued_text(outcome: Outcome) -> str:
    name = outcome.proposal_id
    if outcome.is_skipped and name:
        return f"Kept for later as {name}. `engram review` asks again, and `engram review --reject {name}` drops it."
    if outcome.is_skipped:
        return "Kept for later. `engram review` asks again."
    state = f"Queued as {name}" if name else "Still waiting"
    return click.style(f"{state}: {outcome.cause.rstrip('.')}. Decide with `engram review`.", fg="yellow")


def _previewed_text(outcome: Outcome) -> str:
    preview = preview_text(outcome.plan)
    if outcome.proposal_id:
        return f"{preview}\nProposal {outcome.proposal_id} waits: `engram review {outcome.proposal_id}`."
    return f"{preview}\nDry run: nothing was written."


def _paused_text(plan: Plan) -> str:
    lines = [
        click.style(f"Paused, and nothing was written to {plan.store.scope} memory: {plan.pause_cause}.", fg="yellow")
    ]
    for number, item in enumerate(plan.items, 1):
        if item.hints or item.question or item.caution:
            lines += [f"[{number}] {item.id}", *styled(remark_lines(item))]
    return "\n".join(lines)


def _done_text(outcome: Outcome) -> str:
    plan = outcome.plan
    shown = [item for number, item in enumerate(plan.items) if number < _MOST_LISTED or item.warnings]
    lines = []
    for item in shown:
        lines.append(_done(item))
        # A change to an existing memory is always shown, if not before then after.
        if item.action in ("update", "replace") and not outcome.was_previewed:
            lines += styled(line for line in content_lines(item) if line.kind != "text")
        if not outcome.was_previewed:
            lines += styled(proof_lines(item) + warning_lines(item.warnings))
    if len(shown) < len(plan.items):
        lines.append(f"… and {len(plan.items) - len(shown):,} more")
    if outcome.commit:
        lines.append(f"Committed {outcome.commit[:8]} ({_place(plan)}, {counted(len(plan.changes), 'file')})")
    return "\n".join(lines)


def _done(item: MemoryChange) -> str:
    return " ".join(filter(None, (click.style(item.action.done, fg="green"), item.type, item.id)))
