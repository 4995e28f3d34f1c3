"""`init`: making a store and getting this clone ready to use it."""

from dataclasses import dataclass, field

from engram.app.approving import propose
from engram.app.scaffolding import scaffolding
from engram.approval.decision import approved_as, preview_only
from engram.approval.gate import Outcome
from engram.memory.model import FOLDERS
from engram.routing.library import Library
from engram.stores.session import Session
from engram.stores.store import Store
from engram.stores.targets import private_store, why_private


@dataclass
class Setup:
    store: Store
    outcomes: list[Outcome]
    memories: int = 0
    notes: list[str] = field(default_factory=list)


def _workspace_store(session: Session, private: bool, notes: list[str]) -> Store:
    if session.workspace and session.workspace.is_private and session.workspace.exists:
        return session.workspace
    reason = "you asked for it" if private else why_private(session)
    if not reason:
        return session.store("workspace")
    notes.append(f"Memory is private here: {reason}. It has a repository of its own, and nothing shows in the project.")
    return private_store(session)


def _hide_from_future_repository(session: Session) -> None:
    """A later `git init` in this folder must not pick up the private store."""
    ignore = session.root / ".agents" / ".gitignore"
    if not session.project and not ignore.exists():
        ignore.write_bytes(b"/.engram/\n/.gitignore\n")


def init(session: Session, *, private: bool = False, global_only: bool = False, dry_run: bool = False) -> Setup:
    notes: list[str] = []
    store = session.store("global") if global_only else _workspace_store(session, private, notes)
    outcomes = propose(session, [store], [scaffolding(store)], preview_only if dry_run else approved_as("init"))
    if dry_run:
        return Setup(store, outcomes, notes=notes)
    store = store.refreshed()
    if not global_only:
        _hide_from_future_repository(session)
    for folder in (*FOLDERS.values(), "archive", "inbox"):
        (store.root / folder).mkdir(parents=True, exist_ok=True)
    return Setup(store, outcomes, Library(session, [store]).size, notes)
