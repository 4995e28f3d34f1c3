"""The command `resolve-conflicts`."""

import shutil
import sys
import unicodedata
from itertools import zip_longest

import click

from engram.app.conflicts import Resolution, preview_resolution, resolve_conflicts
from engram.app.quality import survey
from engram.cli.base import Reply, at_terminal, command
from engram.cli.dialogue import say
from engram.cli.options import dry_run_option, flag
from engram.cli.quality import survey_reply
from engram.errors import FAILED_CHECK, CheckFailed, UsageError
from engram.merge.parts import Choice, Conflict
from engram.stores.session import Session
from engram.text import normalised
from engram.unmerged import Unmerged, settle

_CHOICES: dict[str, Choice] = {
    "o": "ours",
    "ours": "ours",
    "t": "theirs",
    "theirs": "theirs",
    "b": "both",
    "both": "both",
}


def _cells(text: str, width: int) -> list[str]:
    """Lines wrapped and padded to a width on screen, where a Korean or Chinese letter takes two columns."""
    cells = []
    for line in (text or "(nothing: archived or deleted)").split("\n"):
        cell, used = "", 0
        for letter in line.rstrip("\r").expandtabs():
            size = 2 if unicodedata.east_asian_width(letter) in "WF" else 1
            if used + size > width:
                cells.append(cell + " " * (width - used))
                cell, used = "", 0
            cell, used = cell + letter, used + size
        cells.append(cell + " " * (width - used))
    return cells


def _conflict_rows(conflict: Conflict, width: int) -> list[str]:
    rows = [f"{'─' * width}─┼─{'─' * width}"]
    ours = _cells(conflict.ours, width)
    theirs = _cells(conflict.theirs, width)
    for left, right in zip_longest(ours, theirs, fillvalue=" " * width):
        rows.append(f"{click.style(left, fg='cyan')} │ {click.style(right.rstrip(), fg='magenta')}")
    return rows


def _side_by_side(file: Unmerged) -> str:
    title = click.style(file.store.label(file.path), bold=True)
    if not file.conflicts:
        return f"{title}\nIt is partly edited by hand; finish that, then run this again."
    width = (min(shutil.get_terminal_size().columns, 140) - 3) // 2
    ours, theirs = "ours (this branch)", "theirs (incoming)"
    if file.store.repo.unfinished_operation() == "rebase":
        ours, theirs = "ours (upstream)", "theirs (your commit)"
    lines = [title, f"{ours:{width}} │ {theirs}"]
    for conflict in file.conflicts:
        lines += _conflict_rows(conflict, width)
        if conflict.base and not file.removed_by:
            lines.append(click.style(f"was: {conflict.base}", dim=True))
    for contradiction in file.contradictions:
        lines.append(f"! with both, {contradiction}")
    return "\n".join(lines)


def _settle_as_answered(file: Unmerged, answer: str) -> bool:
    """False when the editor was left without saving."""
    if answer in _CHOICES:
        settle(file, file.text(_CHOICES[answer]))
        return True
    if answer not in ("e", "edit") or not at_terminal():
        raise UsageError(f"{answer!r} is not an answer. Give ours, theirs, both or skip; edit needs a terminal.")
    edited = click.edit(file.text() or "", extension=".md")
    if edited is None:
        return False
    settle(file, edited)
    return True


def _ask(file: Unmerged) -> bool:
    """Whether the person settled the file."""
    say(_side_by_side(file))
    while True:
        if at_terminal():
            say(click.style("Keep [o]urs, [t]heirs or [b]oth, [e]dit, or [s]kip? ", bold=True), nl=False)
        answer = normalised(sys.stdin.readline()).strip().lower()
        if answer in ("", "s", "skip"):
            return False
        try:
            if _settle_as_answered(file, answer):
                return True
        except (UsageError, CheckFailed) as error:
            if not at_terminal():
                raise
            say(str(error))


def _reply(done: Resolution, verb: str, unseen: list[Unmerged]) -> Reply:
    """`unseen` are the files whose two sides no question has shown."""
    resolved = [file.store.label(file.path) for file in done.resolved]
    remaining, needs = [], []
    for file in done.remaining:
        label = file.store.label(file.path)
        remaining.append({"file": label, "conflicts": [conflict._asdict() for conflict in file.conflicts]})
        needs.append(f"Needs your decision: {label}")
    lines = [f"{verb} {label}" for label in resolved]
    lines += map(_side_by_side, unseen)
    lines += done.remarks + needs
    data = {"resolved": resolved, "remaining": remaining}
    text = "\n".join(lines) or "No memory is in conflict."
    if remaining:
        return Reply(data, text, FAILED_CHECK, "; ".join(needs))
    return Reply(data, text)


@command("resolve-conflicts", "engram resolve-conflicts", "engram resolve-conflicts --dry-run --metacognize")
@dry_run_option
@flag("--metacognize", help="Then print what `engram metacognize` does.")
@flag("--accept-all", "-a", "--force", "-f", "unattended", help="Stage what is safe and ask nothing.")
def resolve_conflicts_command(session: Session, dry_run: bool, metacognize: bool, unattended: bool) -> Reply:
    """Merge memories that git left in conflict.

    What merges safely is staged. For a real disagreement you choose ours, theirs, both or edit. Other files are never
    touched.
    """
    if dry_run:
        done = preview_resolution(session)
        reply = _reply(done, "Would merge", unseen=done.remaining)
    elif unattended:
        done = resolve_conflicts(session, ask=lambda file: False)
        reply = _reply(done, "Resolved", unseen=done.remaining)
    else:
        reply = _reply(resolve_conflicts(session, _ask), "Resolved", unseen=[])
    if not metacognize:
        return reply
    pack = survey_reply(survey(session, "workspace" if session.workspace else "global"))
    return reply._replace(data=reply.data | {"metacognize": pack.data}, text=f"{reply.text}\n\n{pack.text}")
