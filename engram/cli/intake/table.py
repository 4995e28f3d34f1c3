"""What take-control shows: the files that it found, and a line for each memory."""

import unicodedata
from dataclasses import replace
from itertools import groupby
from typing import Any

import click

from engram.app.intake.reading import Reading
from engram.app.intake.table import AT_THE_START, ImportRow, rows_of, start_after
from engram.approval.credentials import mask_credentials
from engram.approval.plan import Plan
from engram.approval.preview import remark_lines
from engram.approval.questions import Action
from engram.approval.requests import Candidate, is_move
from engram.cli.outcomes import styled
from engram.routing.pack import estimate_tokens
from engram.routing.start import StartSize
from engram.stores.session import Session
from engram.text import counted

NONE_FOUND = "No guidance files were found. --all adds the README and docs; --file and --dir name others."
_TITLE_WIDTH = 50
_ARRIVAL_WIDTH = 30


def _excerpt(text: str, most: int) -> str:
    if len(text) <= most:
        return text
    return f"{text[:most]}… ({len(text) - most:,} more characters)"


def abridged(plan: Plan, most: int | None) -> Plan:
    """For showing only. Updates stay whole, since a cut diff would mislead."""
    if not most:
        return plan
    items = []
    for item in plan.items:
        if item.action == "add":
            head, heading, content = (item.changes[0].after or "").partition("\n## Content\n\n")
            change = item.changes[0]._replace(after=head + heading + _excerpt(content, most))
            items.append(replace(item, changes=[change]))
        else:
            items.append(item)
    return replace(plan, items=items)


def source_data(reading: Reading, most: int | None) -> dict[str, Any]:
    requests = reading.changes.requests
    new = sum(isinstance(request, Candidate) for request in requests)
    excerpt = None
    if most and requests:
        excerpt = _excerpt(mask_credentials(reading.source.text), most)
    return {
        "file": reading.source.file,
        "status": reading.status,
        "reason": reading.reason or None,
        "tokens": estimate_tokens(reading.source.text),
        "new": new,
        "updated": len(requests) - new,
        "kept_edited": reading.changes.edited,
        "no_longer_in_source": reading.changes.dropped,
        "left_out": [skip._asdict() for skip in reading.extraction.skips()],
        "excerpt": excerpt,
    }


def sources_text(sources: list[dict[str, Any]]) -> str:
    if not sources:
        return NONE_FOUND
    lines = []
    for source in sources:
        lines += _source_lines(source)
    taken = [source for source in sources if source["new"] + source["updated"]]
    memories = sum(source["new"] + source["updated"] for source in taken)
    tokens = sum(source["tokens"] for source in taken)
    total = f"{counted(memories, 'memory')} from {counted(len(taken), 'file')}, about {tokens:,} tokens."
    return "\n".join([*lines, f"{total} Nothing was written."])


def _source_lines(source: dict[str, Any]) -> list[str]:
    opening = f"{source['status']:10}{source['file']}"
    if source["reason"]:
        return [f"{opening} ({source['reason']})"]
    if source["status"] == "unchanged":
        return [opening]
    lines = [f"{opening} (about {source['tokens']:,} tokens; {source['new']} to add, {source['updated']} to update)"]
    for skip in source["left_out"]:
        lines.append(f"{'':10}left out, lines {skip['first']}-{skip['last']}: {skip['reason']}")
    for line in (source["excerpt"] or "").splitlines():
        lines.append(f"    {line}".rstrip())
    return lines


def _size(count: int) -> str:
    if count < 1000:
        return f"{count} B"
    return f"{count / 1000:.1f} KB"


def _shortened(text: str, width: int) -> str:
    if len(text) <= width:
        return text
    return text[: width - 1] + "…"


def _width(text: str) -> int:
    """In a terminal's columns. A Chinese, Japanese or Korean letter fills two, and a combining mark none."""
    wide = sum(unicodedata.east_asian_width(letter) in "WF" for letter in text)
    marks = sum(unicodedata.category(letter) == "Mn" for letter in text)
    return len(text) + wide - marks


def _padded(text: str, width: int) -> str:
    return text + " " * (width - _width(text))


def _cells(row: ImportRow) -> list[str]:
    item = row.item
    if item.action == "skip":
        return [f"[{row.number}]", "", item.type, item.id, "", "already stored", ""]
    own_title = _shortened(row.title.rpartition(" > ")[2], _TITLE_WIDTH)
    arrives = _shortened(row.arrives, _ARRIVAL_WIDTH)
    return [f"[{row.number}]", item.action, item.type, item.id, _size(row.size), arrives, own_title]


def _memory_lines(rows: list[ImportRow]) -> list[str]:
    table = {row.number: _cells(row) for row in rows}
    widths = [max(map(_width, column)) for column in zip(*table.values(), strict=True)]
    lines = []
    for source, group in groupby(rows, lambda row: row.source):
        own = list(group)
        total = _size(sum(row.size for row in own))
        lines.append(click.style(f"{source or 'Other'}: {counted(len(own), 'memory')}, {total}", bold=True))
        for row in own:
            cells = map(_padded, table[row.number], widths)
            lines += [f"  {'  '.join(cells)}".rstrip(), *styled(remark_lines(row.item))]
    return lines


def _move_lines(plan: Plan) -> list[str]:
    lines = []
    for item in plan.items:
        if not is_move(item.request):
            continue
        lines.append(click.style("In the same commit, outside the store:", bold=True))
        for path, before, after, _ in item.changes:
            if after is None:
                lines.append(f"  delete  {path[1:]}")
            elif before is None:
                lines.append(f"  create  {path[1:]} (a pointer to the store)")
            else:
                sizes = f"from {counted(len(before.splitlines()), 'line')} to {len(after.splitlines())}"
                lines.append(f"  edit    {path[1:]} ({sizes})")
    return lines


def start_lines(session: Session, plan: Plan) -> list[str]:
    return _start_lines(start_after(session, plan))


def _start_lines(size: StartSize) -> list[str]:
    cost = f"Your agent will get about {_size(size.always + size.standing)} of memory at the start of each chat"
    if size.always:
        cost += f", {_size(size.always)} of it from memories that are always sent whole"
    lines = [f"{cost}."]
    if size.left_out:
        lines.append(
            f"{_size(size.left_out)} of rules do not fit the start, and arrive only when a task calls for them. "
            "Raise the setting start.budget, or give some of them `applies_to`."
        )
    return lines


def _in_a_full_start(row: ImportRow) -> ImportRow:
    if row.arrives != AT_THE_START:
        return row
    return row._replace(arrives=f"{AT_THE_START} or when needed")


def table_text(session: Session, plan: Plan) -> str:
    size = start_after(session, plan)
    rows = rows_of(plan)
    if size.left_out:
        rows = [_in_a_full_start(row) for row in rows]
    lines = _memory_lines(rows)
    if any(item.action == Action.KEEP for item in plan.items):
        lines.append(f"`{Action.KEEP}` leaves a memory's text as it is. Only its tie to its source file changes.")
    lines += [*_move_lines(plan), *_start_lines(size)]
    return "\n".join([*lines, "--full shows the text, and so does the answer `full`."])
