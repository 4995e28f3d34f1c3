"""The message of an approval's commit."""

from urllib.parse import quote

from engram.approval.plan import Plan
from engram.approval.questions import MemoryChange
from engram.approval.record import digest
from engram.memory.model import is_memory_path
from engram.stores.session import Session
from engram.stores.store import is_project_path


def commit_message(session: Session, plan: Plan, how: str) -> str:
    items = [item for item in plan.items if item.changes]
    memory_ids = list(dict.fromkeys(item.id for item in items if _changes_a_memory(item)))
    lines = [session.settings_for(plan.store).commit_subject(_subject(items, memory_ids)), ""]
    subscriptions = [item.id for item in items if item.is_subscription]
    for name in memory_ids:
        if name in subscriptions:
            lines.append(f"Engram-Subscription: {name}")
        else:
            lines.append(f"Engram-Memory: {name}")
    for change in plan.changes:
        if is_project_path(change.path):
            lines.append(f"Engram-Source: {quote(change.path)}")
    lines.append(f"Engram-Approval: {how}")
    if memory_ids:
        lines.append(f"Engram-Digest: {digest(plan.changes)}")
    # Collapsing white space keeps an odd file name from starting a trailer of its own.
    return "".join(" ".join(line.split()) + "\n" for line in lines)


def _changes_a_memory(item: MemoryChange) -> bool:
    return any(is_memory_path(change.path) for change in item.changes)


def _subject(items: list[MemoryChange], memory_ids: list[str]) -> str:
    if len(memory_ids) <= 1:
        about_the_memory = [item for item in items if item.id in memory_ids]
        first = (about_the_memory or items)[0]
        return f"{first.action} {first.type} {first.id}"
    if all(item.is_subscription for item in items):
        return f"update {len(items)} subscriptions"
    actions = {item.action for item in items if _changes_a_memory(item)}
    if len(actions) == 1:
        return f"{actions.pop()} {len(memory_ids)} memories"
    return f"change {len(memory_ids)} memories"
