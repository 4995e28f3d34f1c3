"""The commands that settle a duplicate or a contradiction, and lose no other statement or pattern by it."""

from dataclasses import replace

from engram.approval.requests import Candidate
from engram.checks.commands import archive_command, save_command
from engram.index.database import Entry
from engram.index.library import Library
from engram.memory.fields import patterns_of
from engram.memory.points import points_of
from engram.memory.wording import content_of
from engram.related.compare import compare, statements_of


def contradiction_fix(library: Library, changed: Entry, kept: Entry, ours: str, theirs: str) -> str:
    content = content_of(changed.memory)
    if len(statements_of(content)) < 2:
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
