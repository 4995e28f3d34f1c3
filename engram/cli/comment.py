"""A report of `engram diff` as a pull-request comment."""

import json
from collections.abc import Sequence

from engram.app.diff.memories import KINDS, Difference, Weakened
from engram.app.diff.report import Report, SettingChange, SubscriptionChange
from engram.app.diff.waivers import Waiver
from engram.cli.quoting import fenced_diff, inline
from engram.memory.fields import Reason
from engram.stores.subscriptions import Subscription
from engram.text import counted

MARKER = "<!-- engram diff -->"
NO_CHANGE = "No change to agent memory."
_ROOM = 62_000
"""In bytes. GitHub refuses a comment of over 65,536 characters, and headings need some."""
_MOST_VALUES = 5
_MOST_DIFF_LINES = 150
_LONGEST_DIFF_LINE = 1000


def comment_text(report: Report) -> str:
    """What does not fit is counted. No section takes more than half of the room that is left, so each gets some."""
    if report.is_empty:
        return f"{MARKER}\n{NO_CHANGE}"
    weaker = [one for one in report.settings if one.weakens]
    other_settings = [one for one in report.settings if not one.weakens]
    sections = {
        "Dropped or weakened rules": [*map(_weakening_setting, weaker), *map(_weakened, report.weakened)],
        "New waivers": list(map(_waiver, report.waivers)),
        "Subscriptions": list(map(_subscription, report.subscriptions)),
        "Settings": list(map(_setting, other_settings)),
    }
    parts = [f"{MARKER}\n## Agent memory", _summary(report, len(weaker))]
    for title, entries in sections.items():
        if entries:
            parts += [f"### {title}", "\n".join(_fitting(entries, _room_after(parts) // 2))]
    kinds = [kind for kind in KINDS if any(change.kind == kind for change in report.memories)]
    for position, kind in enumerate(kinds):
        share = _room_after(parts) // (len(kinds) - position)
        changes = [change for change in report.memories if change.kind == kind]
        parts += [f"### {kind.capitalize()}", *_memories(changes, share)]
    parts.append(f"From `{report.base[:10]}` to `{report.head[:10]}`.")
    return "\n\n".join(parts)


def _size(parts: Sequence[str]) -> int:
    return sum(len(part.encode()) + 2 for part in parts)


def _room_after(parts: list[str]) -> int:
    return _ROOM - _size(parts)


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
    dropped = sum(one.is_dropped for one in report.weakened)
    alarms = [
        (dropped, "rule", "dropped"),
        (len(report.weakened) - dropped, "rule", "weakened or reworded"),
        (weaker_settings, "setting", "weakened"),
        (len(report.waivers), "waiver", "added"),
    ]
    facts = [f"**{counted(count, noun)} {verb}**" for count, noun, verb in alarms if count]
    for kind in KINDS:
        count = sum(change.kind == kind for change in report.memories)
        if count:
            facts.append(f"{counted(count, 'memory')} {kind}")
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
    return f"- {inline(waiver.file)}, line {waiver.line}, waives {_values(waiver.ids)}: {inline(waiver.text)}"


def _setting(change: SettingChange) -> str:
    before, after = (inline(json.dumps(value, ensure_ascii=False)) for value in (change.before, change.after))
    return f"- {inline(change.key)} goes from {before} to {after}"


def _weakening_setting(change: SettingChange) -> str:
    return f"{_setting(change)}, a setting that gives agents less"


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
        text = _text(change)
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


def _text(change: Difference) -> list[str]:
    if not change.diff:
        return []
    lines = list(map(_shortened, change.diff[:_MOST_DIFF_LINES]))
    if len(change.diff) > _MOST_DIFF_LINES:
        lines.append(f"… {counted(len(change.diff) - _MOST_DIFF_LINES, 'more line')}")
    return [fenced_diff(lines)]
