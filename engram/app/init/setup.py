"""`init`: making a store and getting this clone ready to use it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from engram.adopt import adopt_user_settings, is_foreign_store
from engram.app.config import configure
from engram.app.git_hooks.install import advice, install
from engram.app.init.sharing import FUTURE_IGNORE
from engram.app.init.upgrade import Upgraded, refresh_untracked, upgrade_store, workspace_for_setup
from engram.app.link.hosts import link
from engram.app.reindex import prepare, prepare_model, wait_for_vectors
from engram.app.unreadable import locked_count
from engram.approval.gate import Outcome
from engram.git.repo import Repo
from engram.index.library import Library
from engram.memory.model import FOLDERS
from engram.routing.meaning import start_embedding
from engram.stores.session import Session
from engram.stores.store import Store
from engram.text import did

_MOST_EMBEDDED_AT_ONCE = 500
"""More memories than this get their vectors in the background."""


@dataclass
class Setup:
    store: Store
    outcomes: list[Outcome]
    memories: int = 0
    notes: list[str] = field(default_factory=list)
    locked: int = 0
    """How many more memories are encrypted in this clone."""


def init(
    session: Session, *, private: bool = False, hooks: bool = True, model: bool = True, dry_run: bool = False
) -> Setup:
    """Sets up the workspace store, and adopts the global one if it is the TypeScript engram's."""
    store, notes = workspace_for_setup(session, private, dry_run)
    done = Upgraded(notes=notes + adopt_user_settings(dry_run))
    now = session.refreshed()
    done.add(upgrade_store(now, store, "init", dry_run))
    if now.global_store and is_foreign_store(now.global_store.root):
        done.add(upgrade_store(now, now.global_store, "init", dry_run))
    if hooks and session.project:
        done.notes += _install_hooks(session.project, dry_run)
    if dry_run:
        return Setup(store, done.outcomes, notes=done.notes)
    _hide_from_future_repository(session)
    return _make_ready(session, store, done, model)


def init_global(session: Session, *, model: bool = True, dry_run: bool = False) -> Setup:
    store = session.store("global")
    done = Upgraded(notes=adopt_user_settings(dry_run))
    done.add(upgrade_store(session.refreshed(), store, "init", dry_run))
    if dry_run:
        return Setup(store, done.outcomes, notes=done.notes)
    return _make_ready(session, store, done, model)


def with_settings(session: Session, settings: Mapping[str, str | None], dry_run: bool) -> Session:
    """Sets those that have a value, each in its own layer, and opens the session again."""
    for key, value in settings.items():
        if value:
            configure(session, {key: value}, dry_run=dry_run)
            session = session.refreshed()
    return session


def link_hosts(session: Session, hosts: list[str], dry_run: bool) -> list[str]:
    """Notes on what was linked, and what is left to do."""
    linked = link(session.refreshed(), hosts, dry_run=dry_run)
    notes = [f"{change.action} {change.path}" for change in linked.changes]
    return notes + linked.steps


def _install_hooks(project: Repo, dry_run: bool) -> list[str]:
    states = install(project, dry_run)
    installed = "a merge driver (it lets git merge edits to one memory)"
    if any(hook.runs or hook.is_installable for hook in states):
        installed = f"the git hooks (they check commits against your rules) and {installed}"
    return [f"{did('Installed', 'install', dry_run)} {installed}.", *advice(states)]


def _hide_from_future_repository(session: Session) -> None:
    """A later `git init` in this folder must not pick up the private store."""
    ignore = session.root / ".agents" / ".gitignore"
    if not session.project and not ignore.exists():
        ignore.write_bytes(FUTURE_IGNORE)


def _make_ready(session: Session, store: Store, done: Upgraded, model: bool) -> Setup:
    """Everything that git does not carry: empty folders, the model, the index and the vectors."""
    for folder in (*FOLDERS.values(), "archive", "inbox"):
        (store.root / folder).mkdir(parents=True, exist_ok=True)
    session = session.refreshed()
    refresh_untracked(session)
    notes = list(done.notes)
    if model:
        notes += prepare_model(session)
    notes += prepare(session)
    if Library(session).size < _MOST_EMBEDDED_AT_ONCE:
        wait_for_vectors(session)
    else:
        start_embedding(session)
    library = Library.of(session, [store.refreshed()])
    return Setup(store, done.outcomes, library.size, notes, sum(map(locked_count, library.indexes)))
