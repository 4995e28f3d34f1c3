"""How what an item writes stands to the stored memories."""

from engram.approval.plan import Plan
from engram.approval.questions import MemoryChange
from engram.approval.requests import Rewrite
from engram.index.database import Entry
from engram.index.library import Library
from engram.memory.model import Memory
from engram.memory.wording import content_of
from engram.related.compare import neighbours, relations
from engram.stores.session import Session

MOST_COMPARED = 5
_MOST_CLOSEST = 3


def add_edit_hints(session: Session, plan: Plan) -> None:
    """The gate compares only new candidates with the store. This does so for a few edited files too."""
    if len(plan.items) > MOST_COMPARED:
        return
    library = Library.around(session, plan.store)
    for item in plan.items:
        memory = item.after
        if memory and isinstance(item.request, Rewrite):
            item.hints = relations(content_of(memory), _others_like(library, memory))


def closest(library: Library, item: MemoryChange) -> list[Entry]:
    """The nearest memories that no hint names."""
    memory = item.after
    if not memory:
        return []
    hinted = {hint.entry.memory.key for hint in item.hints}
    others = [entry for entry in _others_like(library, memory) if entry.memory.key not in hinted]
    return others[:_MOST_CLOSEST]


def _others_like(library: Library, memory: Memory) -> list[Entry]:
    """A memory is itself under another id, or in another file."""
    near = neighbours(library, f"{memory.title}\n{content_of(memory)}")
    return [entry for entry in near if entry.memory.key != memory.key and entry.memory.path != memory.path]
