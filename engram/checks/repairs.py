"""The faults in a memory that have one plain repair, as edits for the gate."""

import math
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from engram.approval.checks import count_filled_lines
from engram.approval.requests import Candidate, Change, Request, Rewrite, as_candidate
from engram.index.database import Entry
from engram.memory.edit import custom_wordings, set_wordings
from engram.memory.fields import FIELDS, PATTERN_FIELDS
from engram.memory.header import join_header, set_fields, split_header
from engram.memory.markdown import BULLET, announces, is_heading, split_statements
from engram.memory.model import Memory
from engram.memory.wording import content_of
from engram.text import in_style_of, normalised


class Repair(NamedTuple):
    renames: Mapping[str, str] = {}
    dropped_dependencies: tuple[str, ...] = ()
    parts: tuple[str, ...] = ()
    """The rule's text, split."""
    drops_lapsed_wordings: bool = False


def split_rule(entry: Entry, most_lines: int) -> tuple[str, ...]:
    """Parts of about equal length, cut between statements, and never between a lead-in and what it leads."""
    statements = _uncuttable_runs(content_of(entry.memory))
    sizes = [count_filled_lines(statement) for statement in statements]
    part_count = math.ceil(sum(sizes) / most_lines)
    share = sum(sizes) / part_count
    parts = [""]
    filled = 0
    for statement, size in zip(statements, sizes, strict=True):
        if filled and (filled >= share or filled + size > most_lines):
            parts.append("")
            filled = 0
        parts[-1] += statement
        filled += size
    return tuple(part.strip("\n") for part in parts)


def _uncuttable_runs(content: str) -> list[str]:
    runs: list[str] = []
    is_under_heading = False
    is_under_paragraph = False
    for statement in split_statements(content):
        is_item = bool(BULLET.match(statement))
        is_led = is_under_heading or (is_item and is_under_paragraph) or bool(runs and announces(runs[-1]))
        if is_led and not is_heading(statement):
            runs[-1] += statement
        else:
            runs.append(statement)
        is_under_heading = is_under_heading or is_heading(statement)
        is_under_paragraph = is_under_paragraph or not is_item
    return runs


def _renamed(text: str, renames: Mapping[str, str]) -> str:
    if not renames:
        return text
    longest_first = sorted(renames, key=len, reverse=True)
    old = "|".join(map(re.escape, longest_first))
    cited = rf"(?a)(?<![\w./-])(?P<root>\./|/|)(?P<path>{old})(?![\w-]|\.\w)"
    return re.sub(cited, lambda found: found["root"] + renames[found["path"]], text)


def _edit(entry: Entry, repair: Repair) -> Rewrite:
    memory = entry.memory
    before = entry.store.objects().text(entry.blob, entry.memory.path)
    header = split_header(normalised(before))
    fields: dict[str, str | list[str]] = {}
    if repair.dropped_dependencies:
        fields["depends_on"] = [name for name in memory.depends_on if name not in repair.dropped_dependencies]
    if memory.items("applies_to"):
        fields["applies_to"] = [_renamed(glob, repair.renames) for glob in memory.items("applies_to")]
    body = _renamed(header.body, repair.renames)
    after = set_fields(join_header(header.lines, body), fields)
    # A renamed path changes a statement and its wordings alike, so those that held still do.
    wordings = custom_wordings(normalised(before))
    if wordings or repair.drops_lapsed_wordings:
        after = set_wordings(after, {name: _renamed(text, repair.renames) for name, text in wordings.items()}, {})
    return Rewrite("repair", memory.id, [Change(memory.path, before, in_style_of(before, after))])


def repair_requests(entry: Entry, repair: Repair) -> Iterator[Request]:
    memory = entry.memory
    if repair.renames or repair.dropped_dependencies or repair.drops_lapsed_wordings:
        yield _edit(entry, repair)
    parts = [_renamed(part, repair.renames) for part in repair.parts]
    if parts:
        yield _first_part(entry, parts[0], repair)
    for number, part in enumerate(parts[1:], 2):
        title = f"{memory.title} ({number} of {len(parts)})"
        yield _later_part(memory, part, title)


def _first_part(entry: Entry, text: str, repair: Repair) -> Candidate:
    """It keeps all that the rule had besides its text."""
    whole = as_candidate(entry.memory)
    kept = {field.name: whole.value(field.name) for field in (*PATTERN_FIELDS, FIELDS["title"], FIELDS["description"])}
    wordings = {name: _renamed(wording, repair.renames) for name, wording in whole.variants.items()}
    part = Candidate("rule", text, replace=entry.memory.id).with_values(kept | wordings)
    return part.with_values({"valid_until": entry.memory.last_day})


def _later_part(memory: Memory, text: str, title: str) -> Candidate:
    """It is loaded when and for whom the memory is. The checks stay with the first part."""
    whole = as_candidate(memory)
    reach = {name: value for name, value in whole.fields.items() if not FIELDS[name].is_check}
    return Candidate("rule", text, title).with_values(reach | {"depends_on": [memory.id], "distinct_from": []})
