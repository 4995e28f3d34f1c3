"""`upgrade`: bringing stores, hooks and agent files up to this version."""

import shutil
from contextlib import suppress
from dataclasses import dataclass, field

from engram import __version__
from engram.adopt import adopt_user_settings, finish_adoption, is_foreign_store, plan_adoption
from engram.app.git_hooks import refresh
from engram.app.link import refresh_links
from engram.app.profiles import list_profiles, profile_store
from engram.app.save import propose
from engram.approval.decision import approved_as, preview_only
from engram.approval.gate import Outcome
from engram.approval.requests import Action, Change, Rewrite
from engram.errors import EngramError
from engram.stores.profiles import remember_workspace
from engram.stores.scaffold import scaffold_texts
from engram.stores.session import Session, private_store, version_marker, why_private
from engram.stores.store import WORKSPACE_PREFIX, Store
from engram.text import did, write_whole


@dataclass
class Upgraded:
    outcomes: list[Outcome] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add(self, more: "Upgraded") -> None:
        self.outcomes += more.outcomes
        self.notes += more.notes


def upgrade(session: Session, dry_run: bool = False, latest: bool = False) -> Upgraded:
    done = Upgraded(notes=adopt_user_settings(dry_run))
    if not dry_run:
        refresh_untracked(session)
    session = session.refreshed()
    stores = list(session.workspaces)
    has_a_store = any(store.tree for store in stores)
    if not has_a_store and is_foreign_store(session.root / WORKSPACE_PREFIX):
        workspace, notes = workspace_for_setup(session, private=False, dry_run=dry_run)
        stores = [workspace]
        done.notes += notes
    stores += [profile_store(session, profile["name"]) for profile in list_profiles(session)]
    for store in stores:
        if store.tree or is_foreign_store(store.root):
            done.add(upgrade_store(session, store, "upgrade", dry_run))
    links = refresh_links(session, everything=latest, dry_run=dry_run)
    done.notes += links.notices
    done.notes += [f"{did('Refreshed', 'refresh', dry_run)} {change.path}" for change in links.changes]
    return done


def auto_upgrade(session: Session) -> list[str]:
    """What the first command of a new version does. It changes no tracked file, and names those that need it."""
    notices: list[str] = []
    with suppress(EngramError, OSError):  # the command that was asked for matters more
        notices += adopt_user_settings(dry_run=False)
        refresh_untracked(session)
        notices += [f"{note}; run `engram doctor --fix`." for note in outdated_notes(session)]
    return notices


def workspace_for_setup(session: Session, private: bool, dry_run: bool) -> tuple[Store, list[str]]:
    """The store to set up, and notes. A foreign store that git must not track is copied into the private one."""
    if session.workspace and session.workspace.is_private and session.workspace.exists:
        return session.workspace, []
    reason = "you asked for it" if private else why_private(session)
    if not reason:
        return session.store("workspace"), []
    store = private_store(session)
    foreign = session.root / WORKSPACE_PREFIX
    if store.root != foreign and is_foreign_store(foreign) and not dry_run:
        shutil.copytree(foreign, store.root, symlinks=True, dirs_exist_ok=True)
    return store, [f"Memory is private here: {reason}. It has its own repository; nothing shows in the project."]


def upgrade_store(session: Session, store: Store, how: str, dry_run: bool) -> Upgraded:
    """One commit: the adoption of a foreign store, or else fresh scaffolding."""
    decide = preview_only if dry_run else approved_as(how)
    if not is_foreign_store(store.root):
        return Upgraded(propose(session, [store], [scaffolding(store)], decide))
    if dry_run and not store.exists:
        note = f"Would make {store.root} a git repository, and adopt the TypeScript engram's store in it."
        return Upgraded(notes=[note])
    store = store.created()
    plan = plan_adoption(store)
    outcomes = propose(session, [store], list(plan.requests), decide)
    if outcomes[0].status in ("saved", "unchanged") and not dry_run:
        finish_adoption(store, plan)
    return Upgraded(outcomes, list(plan.notes))


def refresh_untracked(session: Session) -> None:
    """The hooks, the list of workspaces and the version marker."""
    if session.project:
        refresh(session.project)
    if session.workspace and session.workspace.tree:
        remember_workspace(session.root)
    marker = version_marker(session)
    if marker:
        write_whole(marker, __version__)


def outdated_notes(session: Session) -> list[str]:
    notes = []
    for store in session.stores:
        if is_foreign_store(store.root):
            notes.append(f"{store.root} is a store of the TypeScript engram")
            continue
        rewrite = scaffolding(store)
        if rewrite.action == Action.REFRESH and rewrite.changes:
            files = ", ".join(store.label(change.path) for change in rewrite.changes)
            notes.append(f"{files} is out of date")
    for link in refresh_links(session, dry_run=True).changes:
        notes.append(f"{link.path} is out of date")
    return notes


def scaffolding(store: Store) -> Rewrite:
    """Has no changes when the store is up to date."""
    old = {name: store.committed_text(name) for name in scaffold_texts({})}
    changes = [Change(name, old[name], text) for name, text in scaffold_texts(old).items() if text != old[name]]
    action = Action.REFRESH if old["HELP.md"] else Action.SET_UP
    return Rewrite(action, "the memory store", changes)
