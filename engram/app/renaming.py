"""An edit that changes a memory's id, taken together with the memories that depend on it."""

from dataclasses import replace

from engram.approval.requests import Change, Request, Rewrite
from engram.errors import InvalidMemory
from engram.index.database import Entry
from engram.index.library import Library
from engram.memory.header import set_fields
from engram.memory.model import is_memory_path, reference_key
from engram.memory.parse import parse_memory
from engram.stores.session import Session
from engram.stores.store import Store
from engram.text import exact_bytes, in_style_of, normalised


def as_rename(session: Session, store: Store, request: Request) -> Request:
    """Any other request comes back as it is. The file keeps its name, and so its history."""
    if not isinstance(request, Rewrite) or request.action != "edit" or len(request.changes) != 1:
        return request
    (edit,) = request.changes
    library = Library.of(session, [store])
    renamed = library.find(edit.path)
    new_id = _id_after(edit)
    if not renamed or not new_id or new_id == renamed.memory.id:
        return request
    followers = {}
    for user in library.dependants(renamed):
        if user.memory.path != edit.path:
            followers[user.memory.id] = _following(user, renamed.memory.key, new_id)
    why = f"this renames {renamed.memory.id} to {new_id}"
    if followers:
        why += f"; these depend on it, and will use the new id: {', '.join(sorted(followers))}"
    return replace(request, action="rename", subject=new_id, changes=[edit, *followers.values()], why=why)


def _id_after(edit: Change) -> str | None:
    if edit.after is None or not is_memory_path(edit.path):
        return None
    try:
        return parse_memory(edit.path, exact_bytes(edit.after)).id
    except InvalidMemory:  # the plan will say what is wrong with it
        return None


def _following(user: Entry, old_key: str, new_id: str) -> Change:
    needs = []
    for name in user.memory.depends_on:
        if reference_key(name) == old_key:
            needs.append(new_id)
        else:
            needs.append(name)
    before = user.store.committed_text(user.memory.path) or ""
    after = set_fields(normalised(before), {"depends_on": needs})
    return Change(user.memory.path, before, in_style_of(before, after))
