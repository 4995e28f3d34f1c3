"""What an editor needs: invalid files, the memories that resemble an edit, and renaming."""

import hashlib
import shutil
from dataclasses import replace
from pathlib import Path

from engram.app.save import destination
from engram.approval.change import MemoryChange, memory_in
from engram.approval.commit import stage_blobs, writing
from engram.approval.plan import Plan
from engram.approval.requests import Action, Change, Request, Rewrite
from engram.errors import EngramError
from engram.git.commits import restore_files
from engram.index.database import Entry
from engram.index.library import Library
from engram.memory.header import set_fields_as_saved
from engram.memory.model import SIZE_LIMIT, Memory, reference_key
from engram.memory.wording import content_of
from engram.related.compare import neighbours, relations
from engram.secrets.masking import mask_credentials
from engram.stores.session import Session
from engram.stores.store import Store
from engram.text import in_style_of, normalised, write_whole

_LINES_AROUND = 3
_MOST_LETTERS = 400

MOST_COMPARED = 5
_MOST_CLOSEST = 3


def work_text(store: Store, path: str) -> str | None:
    """None for what cannot be edited as text: a link, a folder, or a file that is too large."""
    file = store.root / path
    if file.resolve() != file or not file.is_file() or file.stat().st_size > SIZE_LIMIT:
        return None
    return file.read_bytes().decode(errors="replace")


def state_of(store: Store, path: str) -> str:
    """Changes whenever the file does."""
    status = (store.root / path).lstat()
    state = work_text(store, path) or (status.st_size, status.st_mtime_ns)
    return hashlib.sha256(ascii(state).encode()).hexdigest()


def lines_around(store: Store, path: str, line: int) -> dict[int, str]:
    """By number, and without credentials."""
    text = work_text(store, path)
    if text is None:
        return {}
    lines = mask_credentials(normalised(text)).removesuffix("\n").split("\n")
    first = max(1, line - _LINES_AROUND)
    last = min(len(lines), line + _LINES_AROUND)
    return {number: lines[number - 1][:_MOST_LETTERS] for number in range(first, last + 1)}


def rewrite(store: Store, path: str, text: str) -> None:
    """The file stays a hand edit, to be approved like any other."""
    old = work_text(store, path)
    if old is None:
        raise EngramError(f"{path} is not a text file of at most 256 KiB. Reject it, or fix it in a shell.")
    write_whole(store.root / path, in_style_of(old, normalised(text)))


def discard_invalid(store: Store, path: str) -> Path:
    """Brings the approved text back, if there is one, and returns where the file was moved to."""
    with writing(store) as now:
        file = now.root / path
        if file.parent.resolve() != file.parent:
            raise EngramError(f"{path} is behind a symbolic link. Remove the link in a shell.")
        kept = now.state_dir / "rejected" / state_of(now, path)[:8] / path
        kept.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(file, kept)
        approved = now.blob(path)
        stage_blobs(now, {now.repo_path(path): approved})
        if approved:
            restore_files(now.repo, [now.repo_path(path)])
    return kept


def add_edit_hints(session: Session, plan: Plan) -> None:
    """The gate compares only new candidates with the store. This does so for a few edited files too."""
    if len(plan.items) > MOST_COMPARED:
        return
    library = Library.around(session, plan.store)
    for item in plan.items:
        memory = item.after
        if memory and isinstance(item.request, Rewrite):
            item.hints = relations(content_of(memory), _others_like(library, memory), memory.is_imported)


def closest(library: Library, item: MemoryChange) -> list[Entry]:
    """The nearest memories that no hint names."""
    others = _others_like(library, item.after) if item.after else []
    hinted = {hint.entry.memory.key for hint in item.hints}
    return [entry for entry in others if entry.memory.key not in hinted][:_MOST_CLOSEST]


def _others_like(library: Library, memory: Memory) -> list[Entry]:
    """A memory is itself under another id, or in another file."""
    near = neighbours(library, f"{memory.title}\n{content_of(memory)}")
    return [entry for entry in near if entry.memory.key != memory.key and entry.memory.path != memory.path]


def as_settled(session: Session, store: Store, request: Request) -> Request:
    """A clash whose file a person has typed out is to be committed as typed, and not merged again."""
    if not isinstance(request, Rewrite) or request.action != Action.RECONCILE:
        return request
    now = destination(session, store, [request])
    return replace(request, changes=[one._replace(before=now.committed_text(one.path)) for one in request.changes])


def as_rename(session: Session, store: Store, request: Request) -> Request:
    """Any other request comes back as it is. The file keeps its name, and so its history."""
    if not isinstance(request, Rewrite) or request.action != Action.EDIT or len(request.changes) != 1:
        return request
    (edit,) = request.changes
    library = Library.of(session, [store])
    renamed = library.find(edit.path)
    edited = memory_in(edit.path, edit.after)
    if not renamed or not edited or edited.id == renamed.memory.id:
        return request
    new_id = edited.id
    followers = {}
    for user in library.dependants(renamed):
        if user.memory.path != edit.path:
            followers[user.memory.id] = _following(user, renamed.memory.key, new_id)
    why = f"this renames {renamed.memory.id} to {new_id}"
    if followers:
        why += f"; these depend on it, and will use the new id: {', '.join(sorted(followers))}"
    return replace(request, action=Action.RENAME, subject=new_id, changes=[edit, *followers.values()], why=why)


def _following(user: Entry, old_key: str, new_id: str) -> Change:
    needs = [new_id if reference_key(name) == old_key else name for name in user.memory.depends_on]
    before = user.store.committed_text(user.memory.path) or ""
    return Change(user.memory.path, before, set_fields_as_saved(before, {"depends_on": needs}))
