"""`diff`, as text and as a pull request's comment."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import click

from engram.app.diff import KINDS, Difference, Report, SettingChange, SubscriptionChange, Waiver, Weakened, diff_report
from engram.approval.preview import visible
from engram.cli.base import Reply, command
from engram.memory.fields import Reason
from engram.secrets.masking import mask_credentials
from engram.stores.layers import Subscription
from engram.stores.session import Session
from engram.text import counted, decode_loosely, exact_bytes

MARKER = "<!-- engram diff -->"
NO_CHANGE = "No change to agent memory."
_ROOM = 62_000
"""In bytes. GitHub refuses a comment of over 65,536 characters, and headings need some."""
_MOST_VALUES = 5
_MOST_DIFF_LINES = 150
_LONGEST_DIFF_LINE = 1000
_LONGEST_INLINE = 200
# Parsers count a run of backticks only so far, and past that a shorter run would close the code.
_LONG_RUN = re.compile("`{21,}")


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
    diff, remarks = "\n".join(change.diff), list(map(_reason_data, change.remarks))
    return {"id": change.id, "type": change.type, "file": change.file, "diff": diff, "remarks": remarks}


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
        data[kind] = list(map(_memory_data, report.of_kind(kind)))
    return data


def comment_text(report: Report) -> str:
    """What does not fit is counted. No section takes more than half of the room that is left, so each gets some."""
    if report.is_empty:
        return f"{MARKER}\n{NO_CHANGE}"
    weaker = [one for one in report.settings if one.weakens]
    other_settings = [one for one in report.settings if not one.weakens]
    sections = {
        "Dropped or weakened rules": [*map(_setting, weaker), *map(_weakened, report.weakened)],
        "New waivers": list(map(_waiver, report.waivers)),
        "Subscriptions": list(map(_subscription, report.subscriptions)),
        "Settings": list(map(_setting, other_settings)),
    }
    parts = [f"{MARKER}\n## Agent memory", _summary(report, len(weaker))]
    for title, entries in sections.items():
        if entries:
            parts += [f"### {title}", "\n".join(_fitting(entries, (_ROOM - _size(parts)) // 2))]
    kinds = list(filter(report.of_kind, KINDS))
    for position, kind in enumerate(kinds):
        share = (_ROOM - _size(parts)) // (len(kinds) - position)
        parts += [f"### {kind.capitalize()}", *_memories(report.of_kind(kind), share)]
    parts.append(f"From `{report.base[:10]}` to `{report.head[:10]}`.")
    return "\n\n".join(parts)


def _size(parts: Sequence[str]) -> int:
    return sum(len(part.encode()) + 2 for part in parts)


def _fitting(entries: list[str], room: int) -> list[str]:
    kept = []
    for entry in entries:
        if _size([entry]) <= room:
            kept.append(entry)
            room -= _size([entry])
    if len(kept) < len(entries):
        kept.append(f"- … and {len(entries) - len(kept):,} more, which `engram diff --json` lists")
    return kept


def _summary(report: Report, weaker_settings: int) -> str:
    rules = [one for one in report.weakened if one.reasons[0].kind != "link"]
    dropped = sum(one.is_dropped for one in rules)
    alarms = [
        (len(report.weakened) - len(rules), "link file", "weakened"),
        (dropped, "rule", "dropped"),
        (len(rules) - dropped, "rule", "weakened or reworded"),
        (weaker_settings, "setting", "weakened"),
        (len(report.waivers), "waiver", "added"),
    ]
    facts = [f"**{counted(count, noun)} {verb}**" for count, noun, verb in alarms if count]
    kinds = Counter(change.kind for change in report.memories)
    facts += [f"{counted(count, 'memory')} {kind}" for kind, count in kinds.items()]
    return f"{', '.join(facts) or 'No memory changes'}."


def _values(values: Sequence[str]) -> str:
    shown = list(map(inline, values[:_MOST_VALUES]))
    if len(values) > _MOST_VALUES:
        shown.append(f"and {len(values) - _MOST_VALUES:,} more")
    return ", ".join(shown)


def _reason(reason: Reason) -> str:
    return f"{reason.words} {_values(reason.values)}".rstrip()


def _weakened(one: Weakened) -> str:
    if len(one.reasons) == 1:
        return f"- {inline(one.id)} {_reason(one.reasons[0])}"
    return "\n  - ".join([f"- {inline(one.id)}", *map(_reason, one.reasons)])


def _waiver(waiver: Waiver) -> str:
    line = f", line {waiver.line}," if waiver.line else ""
    return f"- {inline(waiver.file)}{line} waives {_values(waiver.ids)}: {inline(waiver.text)}"


def _setting(change: SettingChange) -> str:
    before, after = (inline(json.dumps(value, ensure_ascii=False)) for value in (change.before, change.after))
    warning = ", a setting that gives agents less" if change.weakens else ""
    return f"- {inline(change.key)} goes from {before} to {after}{warning}"


def _origin(subscription: Subscription) -> str:
    address = f"{subscription.address} {subscription.branch}".strip()
    return f"{inline(address)} at {inline(subscription.commit[:10])}"


def _subscription(change: SubscriptionChange) -> str:
    name = inline(change.name)
    if change.before and change.after:
        return f"- {name} goes from {_origin(change.before)} to {_origin(change.after)}"
    if change.after:
        return f"- {name} is new, from {_origin(change.after)}"
    return f"- {name} is removed"


def _memories(changes: list[Difference], room: int) -> list[str]:
    """Naming every memory comes before showing any text."""
    names = list(map(_name, changes))
    room -= _size(names)
    if room < 0:
        return ["\n".join(_fitting(names, room + _size(names)))]
    parts = []
    without_text = 0
    for name, change in zip(names, changes, strict=True):
        text = [_fenced(change.diff)] if change.diff else []
        if _size(text) > room:
            text = []
            without_text += 1
        room -= _size(text)
        parts += [name, *text]
    if without_text:
        parts.append(f"There is no room for the text of {without_text:,} of these. `engram diff --json` has it.")
    return parts


def _name(change: Difference) -> str:
    name = f"- {change.type} {inline(change.id)} in {inline(change.file)}"
    return f"{name} {'; '.join(map(_reason, change.remarks))}".rstrip()


def _shortened(line: str) -> str:
    if len(line) <= _LONGEST_DIFF_LINE:
        return line
    return f"{line[:_LONGEST_DIFF_LINE]}… ({len(line) - _LONGEST_DIFF_LINE:,} more characters)"


def _harmless(line: str) -> str:
    shortened = _LONG_RUN.sub(lambda run: f"<{len(run[0])} backticks>", line)
    return visible(shortened)


def _longest_run(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)


def inline(text: str) -> str:
    line = re.sub(r"\s*\n\s*", " ", mask_credentials(text)).strip()
    if len(line) > _LONGEST_INLINE:
        line = line[:_LONGEST_INLINE] + "…"
    line = _harmless(line) or "(empty)"
    ticks = "`" * (_longest_run(line) + 1)
    if "`" in line:
        return f"{ticks} {line} {ticks}"
    return f"{ticks}{line}{ticks}"


def _fenced(diff: list[str]) -> str:
    lines = list(map(_shortened, diff[:_MOST_DIFF_LINES]))
    if len(diff) > _MOST_DIFF_LINES:
        lines.append(f"… {counted(len(diff) - _MOST_DIFF_LINES, 'more line')}")
    text = "\n".join(map(_harmless, lines))
    fence = "`" * max(3, _longest_run(text) + 1)
    return f"{fence}diff\n{text}\n{fence}"
