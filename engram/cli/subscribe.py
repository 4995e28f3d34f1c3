"""The `subscribe` command."""

from typing import Any

import click

from engram.app.subscribe import ListedSubscription, Subscriber, list_subscriptions
from engram.approval.gate import Outcome
from engram.approval.plan import Plan
from engram.approval.preview import as_diff, diff_lines, remark_lines, warning_lines
from engram.approval.requests import Change
from engram.cli.base import Reply, at_terminal, command, joined
from engram.cli.dialogue import decider, outcomes_reply, styled
from engram.cli.options import accept_all_option, choice, dry_run_option, flag, one_of
from engram.errors import FAILED_CHECK, UsageError
from engram.memory.fields import is_enforced
from engram.memory.parse import without_checksum_lines
from engram.secrets.masking import mask_credentials
from engram.sources.subscription import CopyChange, Revision
from engram.stores.session import Session, save_targets
from engram.text import counted

_UNATTENDED_SECONDS = 120
_NONE_YET = "No subscriptions. `engram subscribe <url or path>` copies another store's memories into this one."

_KINDS = ("added", "changed", "removed")
_MOST_LISTED = 20


@command(
    "subscribe",
    "engram subscribe https://github.com/acme/rules",
    "engram subscribe --update",
    "engram subscribe --remove acme-rules",
)
@click.argument("origin", required=False, default="")
@flag("--update", help="Show what has changed at the origin, and ask. With no name, for every subscription.")
@flag("--remove", help="End the named subscription, and remove its copies.")
@click.option("--name", default="", help="The name of its folder. By default it comes from the address.")
@click.option("--branch", metavar="NAME", help="The branch or tag to follow. By default, the origin's own default.")
@click.option("--scope", type=choice("workspace", "global"), help="The store that subscribes.")
@accept_all_option
@dry_run_option
def subscribe_command(
    session: Session,
    origin: str,
    update: bool,
    remove: bool,
    name: str,
    branch: str | None,
    scope: str | None,
    accept_all: bool,
    dry_run: bool,
) -> Reply:
    """Keep a copy of another repository's memories in this one.

    ORIGIN is the URL or path of a git repository, or with --update and --remove a subscription's name. With no
    arguments it lists the subscriptions. Nothing updates by itself; `--update --dry-run` exits 4 if one is behind.
    """
    action = one_of(update=update, remove=remove)
    if (name or branch is not None) and (action or not origin):
        raise UsageError("--name and --branch go with an address, as in `engram subscribe <url> --branch v2`.")
    if remove and not origin:
        raise UsageError("name the subscription to remove. `engram subscribe` lists them.")
    if not origin and not update:
        return _list_reply(list_subscriptions(session, scope))
    timeout = None if at_terminal() else _UNATTENDED_SECONDS
    subscriber = Subscriber(session, save_targets(session, scope)[0], timeout)
    if update:
        revisions = subscriber.update(origin)
    elif remove:
        revisions = [subscriber.remove(origin)]
    else:
        revisions = [subscriber.subscribe(origin, name, branch)]
    decide = decider(accept_all, dry_run, show=lambda plans: _preview(revisions, plans[0]))
    reply = _reply(revisions, subscriber.propose(revisions, decide))
    behind = [revision.name for revision in revisions if revision.changes]
    if update and dry_run and behind:
        return reply._replace(exit_code=FAILED_CHECK, failure=f"behind its origin: {', '.join(behind)}")
    return reply


def _list_reply(listed: list[ListedSubscription]) -> Reply:
    rows = []
    lines = []
    for one in listed:
        subscription = one.subscription
        row = subscription._asdict() | one._asdict()
        del row["subscription"]
        rows.append(row)
        origin = f"{subscription.address} {subscription.branch}".strip() or "an origin whose record is damaged"
        size = counted(one.memories, "memory")
        lines.append(f"{subscription.name} ({one.scope}): {size} from {origin} at {subscription.commit[:8] or '?'}")
        if one.held_on:
            lines.append(f"    it is on branch {one.held_on}, and only its rules hold here")
        for label, ids in (("overridden", one.overridden), ("edited", one.edited), ("archived", one.archived)):
            if ids:
                lines.append(f"    {label} here: {', '.join(ids)}")
    return Reply({"subscriptions": rows}, "\n".join(lines) or _NONE_YET)


def _outcome_text(revisions: list[Revision], outcome: Outcome) -> str:
    """Empty for an outcome that reads as it does for any other write."""
    if outcome.status == "previewed":
        return f"{_preview(revisions, outcome.plan)}\nDry run: nothing was written."
    if not outcome.commit:
        return ""
    lines = [] if outcome.was_previewed else _overview(revisions, outcome.plan)
    files = counted(len(outcome.plan.changes), "file")
    return joined(*lines, f"Committed {outcome.commit[:8]} ({outcome.plan.store.scope}, {files})")


def _revision_data(revision: Revision) -> dict[str, Any]:
    data: dict[str, Any] = {
        "name": revision.name,
        "before": revision.old._asdict() if revision.old else None,
        "after": revision.new._asdict() if revision.new else None,
    }
    for kind in _KINDS:
        data[kind] = [one.memory.id for one in revision.differences if one.kind == kind]
    data["weakened"] = {one.memory.id: list(map(str, one.weakenings)) for one in revision.differences if one.weakenings}
    data["left_out"] = [{"file": _one_line(path), "cause": cause} for path, cause in revision.refused.items()]
    return data


def _reply(revisions: list[Revision], outcomes: list[Outcome]) -> Reply:
    reply = outcomes_reply(outcomes)
    lines = []
    for revision in revisions:
        if not revision.changes:
            lines.append(f"{revision.name} is up to date.")
            lines += [f"    ! {notice}" for notice in _left_out(revision) + revision.remarks]
    for outcome in outcomes:
        lines.append(_outcome_text(revisions, outcome) or reply.text)
    data = reply.data | {"subscriptions": list(map(_revision_data, revisions))}
    return reply._replace(data=data, text=joined(*lines) or _NONE_YET)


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
    counts = [f"{kinds.count(kind):,} {kind}" for kind in _KINDS if kind in kinds]
    return ", ".join(counts) or "no memory changes"


def _label(difference: CopyChange) -> str:
    memory = difference.memory
    label = f"{difference.kind} {memory.type} {memory.id}"
    if memory.always:
        label += " (always)"
    if is_enforced(memory):
        label += " (enforced)"
    return label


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
            lines.append(click.style(f"        ! it {_one_line(str(reason))}", fg="yellow"))
    if unlisted:
        lines.append(f"    … and {unlisted:,} more")
    return lines


def _one_line(text: str) -> str:
    printable = "".join(filter(str.isprintable, " ".join(text.split())))
    return mask_credentials(printable)[:300]


def _overview(revisions: list[Revision], plan: Plan) -> list[str]:
    by_name = {revision.name: revision for revision in revisions}
    lines = []
    for number, item in enumerate(plan.items, 1):
        revision = by_name[item.id]
        lines.append(click.style(f"[{number}] {_headline(revision)} ({_tally(revision)})", bold=True))
        lines += _summary(revision) + styled(remark_lines(item))
        lines += styled(warning_lines(_left_out(revision)))
    return lines


def _preview(revisions: list[Revision], plan: Plan) -> str:
    """The texts come first, so that the overview is what stays on the screen."""
    lines = []
    for revision in revisions:
        if not revision.new:  # what an ended subscription said is not worth reading again
            continue
        for difference in revision.differences:
            diff = without_checksum_lines(diff_lines(Change("", difference.before, difference.after)))
            lines += [click.style(f"{revision.name}: {_label(difference)}", bold=True), *styled(as_diff(diff))]
        lines.append("")
    return "\n".join(lines + _overview(revisions, plan)).lstrip("\n")


def _left_out(revision: Revision) -> list[str]:
    return [_one_line(f"left out {path}: {cause}") for path, cause in revision.refused.items()]
