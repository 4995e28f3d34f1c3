"""Plans, and what came of them, as text for a terminal and as JSON."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

import click

from engram.approval.change import MemoryChange
from engram.approval.gate import Outcome
from engram.approval.lines import candidate_line
from engram.approval.plan import Plan
from engram.approval.preview import (
    PreviewLine,
    content_lines,
    headline,
    item_lines,
    preview_lines,
    proof_lines,
    remark_lines,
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
        numbering = f"[{number}] " if len(plan.items) > 1 else ""
        lines.append(click.style(numbering + headline(item, plan.store), bold=True))
        lines += styled(preview_lines(item, whole or wants_whole_files()))
    return "\n".join(lines)


def summary_text(plan: Plan) -> str:
    """One line for each item. `!` marks those that have related memories or an open question."""
    lines = []
    for number, item in enumerate(plan.items, 1):
        mark = " !" if item.hints or item.question else ""
        action = "already stored:" if item.action == "skip" else item.action
        lines.append(click.style(f"[{number}] {item.told(action)}", bold=True) + mark)
    return "\n".join(lines)


def outcomes_text(outcomes: list[Outcome]) -> str:
    return "\n".join(filter(None, map(_outcome_text, outcomes)))


def _outcome_text(outcome: Outcome) -> str:
    text = _status_text(outcome)
    if outcome.kept:
        text += f"\nWhat you left out still waits, as {outcome.kept}. `engram review` asks again."
    if not outcome.rerun or not outcome.rerun.choices:
        return text
    text += "\n\n" + outcome.rerun.text(f"Rerun `{outcome.rerun.command}`")
    if outcome.proposal_id and outcome.status == "paused":
        text += f"\n\nProposal {outcome.proposal_id} still waits; `engram review` at a terminal decides it."
    return text


def _status_text(outcome: Outcome) -> str:
    name = outcome.proposal_id
    match outcome.status:
        case "saved" | "unchanged":
            return _done_text(outcome)
        case "paused":
            return _paused_text(outcome.plan)
        case "cancelled" if name:
            return f"Rejected {name}: it no longer waits, and nothing was written."
        case "cancelled":
            return "Cancelled: nothing was written."
        case "previewed" if name:
            return f"{preview_text(outcome.plan)}\nProposal {name} waits: `engram review {name}`."
        case "previewed":
            return f"{preview_text(outcome.plan)}\nDry run: nothing was written."
    if outcome.is_skipped and name:
        return f"Kept for later as {name}. `engram review` asks again, and `engram review --reject {name}` drops it."
    if outcome.is_skipped:
        return "Kept for later. `engram review` asks again."
    state = f"Queued as {name}" if name else "Still waiting"
    return click.style(f"{state}: {outcome.cause.rstrip('.')}. Decide with `engram review`.", fg="yellow")


def _paused_text(plan: Plan) -> str:
    state = f"Paused, and nothing was written to {plan.store.scope} memory: {plan.pause_cause}."
    lines = [click.style(state, fg="yellow")]
    for number, item in enumerate(plan.items, 1):
        if item.hints or item.question or item.caution:
            lines += [f"[{number}] {item.id}", *styled(remark_lines(item))]
    return "\n".join(lines)


def _done_text(outcome: Outcome) -> str:
    plan = outcome.plan
    shown = [item for number, item in enumerate(plan.items) if number < _MOST_LISTED or item.warnings]
    lines = []
    for item in shown:
        lines.append(item.told(click.style(item.action.done, fg="green")))
        # A change to an existing memory is always shown, if not before then after.
        if item.action in ("update", "replace") and not outcome.was_previewed:
            lines += styled(line for line in content_lines(item) if line.kind != "text")
        if not outcome.was_previewed:
            lines += styled(proof_lines(item) + warning_lines(item.warnings))
    if len(shown) < len(plan.items):
        lines.append(f"… and {len(plan.items) - len(shown):,} more")
    if outcome.commit:
        place = f"{plan.store.scope}, branch {plan.store.branch}" if plan.store.branch else plan.store.scope
        lines.append(f"Committed {outcome.commit[:8]} ({place}, {counted(len(plan.changes), 'file')})")
    return "\n".join(lines)


def outcome_data(outcome: Outcome) -> dict[str, Any]:
    rerun = outcome.rerun
    choices = []
    if rerun:
        for number, answers in rerun.open_choices.items():
            choices += [{"item": number, "label": one.label, "line": candidate_line(one.candidate)} for one in answers]
    return {
        "scope": outcome.plan.store.scope,
        "branch": outcome.plan.store.branch or None,
        "status": outcome.status,
        "commit": outcome.commit,
        "proposal": outcome.proposal_id,
        "kept": outcome.kept,
        "cause": outcome.cause or None,
        "items": [_item_data(item) for item in outcome.plan.items],
        "rerun": rerun.lines if rerun else [],
        "rerun_command": rerun.command if rerun else None,
        "choices": choices,
    }


def _item_data(item: MemoryChange) -> dict[str, Any]:
    related = [{"id": hint.entry.memory.id, "kind": hint.kind, "statement": hint.statement} for hint in item.hints]
    return {
        "action": item.action,
        "id": item.id,
        "type": item.type,
        "file": item.changes[-1].path if item.changes else None,
        "diff": "\n".join(item_lines(item)),
        "related": related,
        "question": item.question.text if item.question else None,
        "warnings": list(filter(None, [item.caution, *item.warnings])),
        "proof": asdict(item.prove()) if item.prove else None,
    }
