"""The project's orders: the sentences of its rules and guidance files that tell an agent what to do or not to do.

Finding them is a wide net. Which of them a program could check, and how, is for an agent or a person to say.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from engram.git.changes import untracked_paths
from engram.index.indexing import DEMAND
from engram.index.library import Library, entry_batches
from engram.memory.fields import FORBIDDING_WORDS, ONLY_WHEN_ASKED, file_scope, is_enforced
from engram.memory.markdown import announces, is_code
from engram.memory.passages import unfenced
from engram.memory.points import Point, points_of
from engram.memory.wording import content_of
from engram.rules.enforced import rules_on_any_branch
from engram.secrets.masking import mask_credentials
from engram.serving.floor import Floor
from engram.serving.source_marks import engram_lines, source_lines
from engram.sources.finding import SourceChoice, find_sources
from engram.sources.sections import is_demand
from engram.sources.source import Source, read_front
from engram.stores.session import Session
from engram.text import cut, letters_of

_LONGEST_CONTEXT = 200
_FEWEST_LETTERS = 8
_CODE_BELOW = r"\s*?\n *(?:```|~~~)[^\n]*\n(.*?)\n *(?:```|~~~)"


class Order(NamedTuple):
    text: str
    place: str
    """A memory's id, or a file and line."""
    applies_to: list[str]
    under: str = ""
    """Its heading and lead-in."""
    example: str = ""
    """The code that it announces."""


class Orders(NamedTuple):
    unchecked: list[Order]
    rules_that_hold: int


def find_orders(session: Session) -> Orders:
    """An order has a check once an enforced rule quotes it."""
    library = Library(session, session.layers("workspace"))
    enforced = [rule.memory for rule in rules_on_any_branch(library)]
    quoted = [letters_of(content_of(memory)) for memory in enforced]
    unchecked: dict[tuple[str, ...], Order] = {}
    for order in [*_in_memories(library), *_in_files(session)]:
        letters = letters_of(order.text)
        if not any(letters in text or (len(text) > _FEWEST_LETTERS and text in letters) for text in quoted):
            unchecked.setdefault((letters, *order.applies_to), order)
    return Orders(list(unchecked.values()), len(enforced))


def _in_memories(library: Library) -> Iterator[Order]:
    entries = [entry for batch in entry_batches(library, "rule") for entry in library.only_servable(batch)]
    for memory in (entry.memory for entry in Floor(library).in_order(entries)):
        if is_enforced(memory) or memory.subscription:
            continue
        text = unfenced(content_of(memory))
        is_saved = not memory.is_imported  # then a person has called all of it a rule
        for point in points_of(text, "" if is_saved else memory.title.rpartition(" > ")[2]):
            if is_saved or _is_order(point):
                yield _order(point, text, memory.id, file_scope(memory))


def _in_files(session: Session) -> Iterator[Order]:
    drafts = untracked_paths(session.project) if session.project else []
    for source in find_sources(session, SourceChoice(untracked=drafts)):
        if not source.skipped and source.kind in ("instructions", "rules"):
            yield from _in_source(source)


def _in_source(source: Source) -> Iterator[Order]:
    lines = source_lines(mask_credentials(source.text))
    asides = {*range(read_front(source.text).length), *engram_lines(lines)}
    text = "\n".join("" if number in asides else line for number, line in enumerate(lines))
    caveat = [ONLY_WHEN_ASKED] if source.reach.is_manual else []  # often its author just left the fields empty
    line, counted_to = 1, 0
    for point in filter(_is_order, points_of(text)):
        line, counted_to = line + text.count("\n", counted_to, point.start), point.start
        marked = point._replace(lead_ins=(*caveat, *point.lead_ins))
        yield _order(marked, text, f"{source.file}:{line}", list(source.reach.globs))


def _is_order(point: Point) -> bool:
    """By its own words, or by those of the lead-in that it completes, as under "Never:"."""
    if is_code(point.text) or len(letters_of(point.text)) < _FEWEST_LETTERS or point.text.startswith(("<", "|")):
        return False
    lead_ins = [one for one in point.lead_ins[-1:] if announces(one) or re.search(FORBIDDING_WORDS, one)]
    if announces(point.text):  # the steps under "Before every commit" are an order, however they are introduced
        lead_ins = list(point.lead_ins)
    texts = [point.text, *lead_ins]
    return any(is_demand(text) or re.search(DEMAND, text) or re.search(FORBIDDING_WORDS, text) for text in texts)


def _order(point: Point, text: str, place: str, globs: list[str]) -> Order:
    code = re.compile(_CODE_BELOW, re.DOTALL).match(text, point.end) if announces(point.text) else None
    example = cut(" ↵ ".join(filter(None, map(str.strip, code[1].split("\n")))), _LONGEST_CONTEXT) if code else ""
    return Order(" ".join(point.text.split()), place, globs, cut(" > ".join(point.lead_ins), _LONGEST_CONTEXT), example)
