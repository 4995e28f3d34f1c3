"""What a subscription would change, as text for a terminal."""

import click

from engram.app.subscribe.changes import CopyChange, Revision
from engram.approval.credentials import mask_credentials
from engram.approval.plan import Plan
from engram.approval.preview import as_diff, diff_lines, remark_lines, warning_lines
from engram.approval.requests import Change
from engram.cli.outcomes import styled
from engram.memory.copies import without_checksum_lines
from engram.memory.fields import is_enforced

KINDS = ("added", "changed", "removed")
_MOST_LISTED = 20


def _headline(revision: Revision) -> str:
    old, new = revision.old, revision.new
    if not new:
        return f"unsubscribe {revision.name}"
    origin = f"{new.address} {new.branch}".strip()
    if not old:
        return f"subscribe {revision.name}: {origin} at {new.commit[:8]}"
    return f"update {revision.name}: {origin}, from {old.commit[:8] or '?'} to {new.commit[:8]}"


def _tally(revision: Revision) -> str:
    kinds = [difference.kind for difference in revision.differences]
    counts = [f"{kinds.count(kind):,} {kind}" for kind in KINDS if kind in kinds]
    return ", ".join(counts) or "no memory changes"


def _diff(difference: CopyChange) -> list[str]:
    return without_checksum_lines(diff_lines(Change("", difference.before, difference.after)))


def _label(difference: CopyChange) -> str:
    memory = difference.memory
    label = f"{difference.kind} {memory.type} {memory.id}"
    if memory.always:
        label += " (always)"
    if is_enforced(memory):
        label += " (enforced)"
    return label


def _texts(revision: Revision) -> list[str]:
    """What an ended subscription said is not worth reading again."""
    if not revision.new:
        return []
    lines = []
    for difference in revision.differences:
        lines.append(click.style(f"{revision.name}: {_label(difference)}", bold=True))
        lines += styled(as_diff(_diff(difference)))
    return [*lines, ""]


def _summary(revision: Revision) -> list[str]:
    """A long one still names all that goes or is weakened at an origin."""
    lines = []
    unlisted = 0
    for number, difference in enumerate(revision.differences):
        is_loss = difference.weakenings or (difference.kind == "removed" and revision.new)
        if number >= _MOST_LISTED and not is_loss:
            unlisted += 1
            continue
        lines.append(f"    {_label(difference)}")
        for reason in difference.weakenings:
            lines.append(click.style(f"        ! it {one_line(str(reason))}", fg="yellow"))
    if unlisted:
        lines.append(f"    … and {unlisted:,} more")
    return lines


def one_line(text: str) -> str:
    printable = "".join(filter(str.isprintable, " ".join(text.split())))
    return mask_credentials(printable)[:300]


def overview(revisions: list[Revision], plan: Plan) -> list[str]:
    by_name = {revision.name: revision for revision in revisions}
    lines = []
    for number, item in enumerate(plan.items, 1):
        revision = by_name[item.id]
        lines.append(click.style(f"[{number}] {_headline(revision)} ({_tally(revision)})", bold=True))
        lines += _summary(revision) + styled(remark_lines(item))
        lines += styled(warning_lines(left_out(revision)))
    return lines


def preview(revisions: list[Revision], plan: Plan) -> str:
    """The texts come first, so that the overview is what stays on the screen."""
    lines = []
    for revision in revisions:
        lines += _texts(revision)
    return "\n".join(lines + overview(revisions, plan)).lstrip("\n")


def left_out(revision: Revision) -> list[str]:
    return [one_line(f"left out {path}: {cause}") for path, cause in revision.refused.items()]
