"""The commands and edits that fix a flaw, and lose no other statement or pattern by it."""

import math
import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from engram.approval.lines import candidate_line
from engram.approval.requests import Candidate, Change, Request, Rewrite, as_candidate
from engram.approval.soundness import count_filled_lines
from engram.index.database import Entry
from engram.index.library import Library
from engram.memory.edit import custom_wordings, set_wordings
from engram.memory.fields import FIELDS, LIFTED_FIELDS, patterns_of
from engram.memory.header import join_header, set_fields, split_header
from engram.memory.markdown import BULLET, announces, is_heading, split_statements
from engram.memory.model import Memory
from engram.memory.points import points_of
from engram.memory.wording import content_of
from engram.related.compare import compare, statements_of
from engram.text import in_style_of, normalised


def archive_command(library: Library, entry: Entry, reason: str) -> str:
    return shlex.join(["engram", "archive", *_store_options(library, entry), "--reason", reason, _reference(entry)])


def repair_command(library: Library, entry: Entry) -> str:
    return shlex.join(["engram", "quality-check", *_store_options(library, entry), "--fix", _reference(entry)])


def save_command(library: Library, entry: Entry, candidate: Candidate) -> str:
    options = _store_options(library, entry)
    # The setting would send a save elsewhere.
    if entry.store.scope != "global" and library.settings.text("scope") != "workspace":
        options += ["--scope", "workspace"]
    return shlex.join(["engram", "save-session", *options, candidate_line(candidate)])


def _store_options(library: Library, entry: Entry) -> list[str]:
    options = []
    if library.session.explicit_profile:
        options += ["--profile", library.session.explicit_profile]
    if entry.store.scope == "global":
        options += ["--scope", "global"]
    return options


def _reference(entry: Entry) -> str:
    if entry.memory.id.startswith("-"):  # it would be read as an option
        return entry.memory.path
    return entry.memory.id


def contradiction_fix(library: Library, changed: Entry, kept: Entry, ours: str, theirs: str) -> str:
    content = content_of(changed.memory)
    if len(statements_of(content)) < 2 and not changed.memory.is_imported:  # a section never goes on a guess
        return archive_command(library, changed, f"Contradicted by {_name_in(changed, kept)}.")
    correction = Candidate(changed.memory.type, theirs, update=changed.memory.id)
    # Without WAS the command asks. Under a lead-in, the other's sentence could come to mean its opposite.
    if any(point.text == ours and not point.lead_ins for point in points_of(content)):
        correction = replace(correction, was=ours)
    return save_command(library, changed, correction)


def _name_in(changed: Entry, other: Entry) -> str:
    """What one memory's store may be told of another. A personal id stays out of a project's history."""
    if changed.store == other.store:
        return other.memory.id
    return f"a {other.store.scope} memory"


def duplicate_fix(library: Library, copy: Entry, kept: Entry) -> str:
    """What only the copy says is first added to the memory that stays."""
    if set(patterns_of(copy.memory)) - set(patterns_of(kept.memory)):  # it refuses, or answers, what the other does not
        return _keeping_both(library, copy, kept)
    archive = archive_command(library, copy, f"Duplicate of {_name_in(copy, kept)}.")
    points = points_of(content_of(copy.memory))
    if len(points) < 2:
        return archive
    kept_content = content_of(kept.memory)
    own = [point for point in points if not _is_repeated(point.full_text, kept_content)]
    if not own:
        return archive
    if copy.store != kept.store:  # the two have different readers, so no text may move between them
        return _keeping_both(library, copy, kept)
    text = " ".join(point.text for point in own)
    if any(point.lead_ins or "\n" in point.text for point in own):
        text = content_of(copy.memory)
    addition = save_command(library, kept, Candidate(kept.memory.type, text, add_to=kept.memory.id))
    return f"{addition} && {archive}"


def _keeping_both(library: Library, one: Entry, other: Entry) -> str:
    """The mark goes into the memory that the project does not track."""
    if one.store.prefix:
        one, other = other, one
    memory = one.memory
    mark = Candidate(memory.type, content_of(memory), add_to=memory.id, fields={"distinct_from": [other.memory.id]})
    return save_command(library, one, mark)


def _is_repeated(sentence: str, content: str) -> bool:
    verdict = compare(sentence, content)
    return verdict is not None and verdict[0] == "duplicate"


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
    kept = {field.name: whole.value(field.name) for field in (*LIFTED_FIELDS, FIELDS["title"], FIELDS["description"])}
    wordings = {name: _renamed(wording, repair.renames) for name, wording in whole.variants.items()}
    part = Candidate("rule", text, replace=entry.memory.id).with_values(kept | wordings)
    return part.with_values({"valid_until": entry.memory.last_day})


def _later_part(memory: Memory, text: str, title: str) -> Candidate:
    """It is loaded when and for whom the memory is. The checks stay with the first part."""
    whole = as_candidate(memory)
    reach = {
        name: value for name, value in whole.fields.items() if FIELDS[name].brings or FIELDS[name] not in LIFTED_FIELDS
    }
    return Candidate("rule", text, title).with_values(reach | {"depends_on": [memory.id], "distinct_from": []})
