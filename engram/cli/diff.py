"""The `diff` command."""

from typing import Any

import click

from engram.app.diff.memories import KINDS, Difference
from engram.app.diff.report import Report, SubscriptionChange, diff_report
from engram.approval.credentials import mask_credentials
from engram.cli.base import Reply, command
from engram.cli.comment import comment_text
from engram.memory.fields import Reason
from engram.stores.session import Session
from engram.text import decode_loosely, exact_bytes


@command("diff", "engram diff origin/main..HEAD", "engram diff main --json")
@click.argument("revisions", metavar="[A..B]", required=False, default="")
def diff_command(session: Session, revisions: str) -> Reply:
    """Show what a branch does to agent memory.

    It prints Markdown for a comment on a pull request. Dropped or weakened rules and new `engram: allow` waivers come
    first.

    It compares B with the commit where it left A. B is HEAD by default, and A the remote's default branch.
    """
    report = diff_report(session, revisions)
    return Reply(_report_data(report), comment_text(report))


def _shown(text: str) -> str:
    return mask_credentials(decode_loosely(exact_bytes(text)))


def _reason_data(reason: Reason) -> dict[str, Any]:
    return {"kind": reason.kind, "message": _shown(str(reason)), "values": list(map(_shown, reason.values))}


def _memory_data(change: Difference) -> dict[str, Any]:
    remarks = list(map(_reason_data, change.remarks))
    return {
        "id": change.id,
        "type": change.type,
        "file": change.file,
        "diff": "\n".join(change.diff),
        "remarks": remarks,
    }


def _subscription_data(change: SubscriptionChange) -> dict[str, Any]:
    before = change.before and change.before._asdict()
    after = change.after and change.after._asdict()
    return {"name": change.name, "before": before, "after": after}


def _report_data(report: Report) -> dict[str, Any]:
    data: dict[str, Any] = {"base": report.base, "head": report.head, "weakened": [], "waivers": []}
    for one in report.weakened:
        reasons = list(map(_reason_data, one.reasons))
        data["weakened"].append({"id": one.id, "file": one.file, "dropped": one.is_dropped, "reasons": reasons})
    for waiver in report.waivers:
        data["waivers"].append(waiver._asdict() | {"file": _shown(waiver.file), "text": _shown(waiver.text)})
    data["settings"] = [change._asdict() for change in report.settings]
    data["subscriptions"] = list(map(_subscription_data, report.subscriptions))
    for kind in KINDS:
        data[kind] = [_memory_data(change) for change in report.memories if change.kind == kind]
    return data
