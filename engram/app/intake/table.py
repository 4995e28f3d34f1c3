"""An import's plan as rows, one for each memory, and what it would add to the start of each chat."""

from typing import NamedTuple

from engram.approval.plan import Plan
from engram.approval.questions import MemoryChange
from engram.approval.requests import Candidate, is_move
from engram.index.library import Library
from engram.memory.fields import has_condition
from engram.memory.model import Memory, is_memory_path
from engram.memory.parse import parse_memory
from engram.memory.wording import content_of
from engram.routing.start import StartSize, start_size
from engram.stores.session import Session
from engram.text import exact_bytes

AT_THE_START = "at the start"


class ImportRow(NamedTuple):
    number: int
    item: MemoryChange
    source: str = ""
    title: str = ""
    size: int = 0
    """Of its text, in bytes."""
    arrives: str = ""


def rows_of(plan: Plan) -> list[ImportRow]:
    rows = []
    for number, item in enumerate(plan.items, 1):
        if memory := item.after:
            size = len(content_of(memory).encode())
            rows.append(ImportRow(number, item, memory.text("source_files"), memory.title, size, _arrival(memory)))
        elif isinstance(item.request, Candidate):
            rows.append(ImportRow(number, item, ", ".join(item.request.items("source_files")), item.request.title))
        elif not is_move(item.request):
            rows.append(ImportRow(number, item))
    return rows


def _arrival(memory: Memory) -> str:
    if memory.always:
        return "always"
    if memory.items("applies_to"):
        return f"with {memory.text('applies_to')}"
    if memory.type == "rule" and not has_condition(memory):
        return AT_THE_START
    return "when asked for"


def start_after(session: Session, plan: Plan) -> StartSize:
    """What the store would put at the start of each chat, once the plan is approved."""
    library = Library.of(session, [plan.store.refreshed()])
    memories = {entry.memory.path: entry.memory for entry in library.only_servable(library.entries())}
    for change in plan.changes:
        memories.pop(change.path, None)
        if change.after is not None and is_memory_path(change.path):
            memories[change.path] = parse_memory(change.path, exact_bytes(change.after))
    return start_size(list(memories.values()), session.settings)
