"""Making, choosing and removing profiles, and moving approved text between stores."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from engram.app.config import configure
from engram.app.save import propose
from engram.approval.commit import writing
from engram.approval.decision import Decider, approved_as, preview_only
from engram.approval.gate import Outcome
from engram.approval.requests import Archival, Candidate, Change, Request, Rewrite, as_candidate
from engram.conflicts.unmerged import forget, merged_changes
from engram.errors import EngramError, UsageError
from engram.git.commits import create_commit
from engram.git.discovery import add_worktree, create_branch
from engram.index.database import Entry
from engram.index.library import Library
from engram.index.queries import active_entries
from engram.memory.header import set_fields
from engram.memory.model import SUBSCRIBED, is_memory_path, reference_key, subscription_of
from engram.merge.parts import Versions
from engram.sources.reconcile import Offered, Stored, reconcile
from engram.stores.layers import OVERRIDES
from engram.stores.profiles import (
    DEFAULT,
    Profile,
    Profiles,
    default_global_root,
    folder_fault,
    forget_workspace,
    known_workspaces,
    typed_folder,
)
from engram.stores.session import Session, check_folder, open_session, save_targets
from engram.stores.store import Store, own_store
from engram.text import in_style_of, json_text, normalised, read_json, write_whole

_MERGED_FROM = "merged-from.json"


def default_store(session: Session) -> Store:
    root = default_global_root(session.settings.text("global_path"))
    fault = folder_fault(root)
    if fault:
        raise UsageError(f"{fault}. Choose another with `engram config set global_path`.")
    return own_store("global", root)


def profile_store(session: Session, name: str) -> Store:
    profiles = Profiles()
    if name == DEFAULT and not profiles.find(name):
        return default_store(session)
    return own_store("global", profiles.require(name).root)


def profile_in_use(session: Session) -> str | None:
    """None when this folder is pinned to a profile that this machine lacks."""
    if session.profile:
        return session.profile.name
    if session.global_store:
        return DEFAULT
    return None


def why_in_use(session: Session) -> str:
    if session.explicit_profile:
        return "--profile or ENGRAM_PROFILE"
    if session.settings.text("default_profile"):
        return "this workspace's pin"
    return "your default"


def list_profiles(session: Session) -> list[dict[str, Any]]:
    profiles = Profiles()
    default_root = default_global_root(session.settings.text("global_path"))
    entries = {DEFAULT: {"global_path": str(default_root)}, **profiles.entries}
    rows = []
    for name, entry in entries.items():
        profile = Profile(name, entry)
        row = {
            "name": name,
            "path": str(profile.root),
            "branch": profile.branch,
            "in_use": name == profile_in_use(session),
            "user_default": name == (profiles.active or DEFAULT),
            "pinned": name == session.settings.text("default_profile"),
        }
        rows.append(row)
    return rows


def _check_name(profiles: Profiles, name: str) -> None:
    is_plain = re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}", name)
    git_refuses_it = ".." in name or name.endswith((".", ".lock"))  # as the name of a branch
    if not is_plain or git_refuses_it:
        raise UsageError(f"{name!r} cannot name a profile. Use up to 64 letters, digits, dots, dashes and underscores.")
    for taken in (DEFAULT, *profiles.entries):
        if taken.lower() == name.lower():
            raise EngramError(f"the profile {taken!r} exists. `engram profile use {taken}` switches to it.")


def _add_worktree(session: Session, profile: Profile, branch: str) -> None:
    with writing(default_store(session)) as store:
        repo = store.repo
        if not repo.resolve(f"refs/heads/{branch}"):
            # A root commit of its own, so that no two profiles share any history.
            start = create_commit(repo, store.objects().write_tree(None, {}), [], f"Start the profile {profile.name}\n")
            create_branch(repo, branch, start)
        add_worktree(repo, profile.root, branch)


def create_profile(
    session: Session, name: str, folder: str | None, scope: str | None = None, dry_run: bool = False
) -> Profile:
    """In a repository of its own when given a folder, else as a branch of the global one."""
    entry = {}
    if folder:
        entry["global_path"] = str(typed_folder(folder))
    if scope:
        entry["scope"] = scope
    profile = Profile(name, entry)
    profiles = Profiles()
    _check_name(profiles, name)
    check_folder(session, name, profile.root)
    if dry_run:
        return profile
    if profile.branch and not (profile.root / ".git").exists():
        _add_worktree(session, profile, profile.branch)
    own_store("global", profile.root).created()
    profiles.entries[name] = profile.entry
    profiles.save()
    return profile


def pin_profile(session: Session, name: str, dry_run: bool = False) -> None:
    """Binds this clone to the profile, whatever the user's default is."""
    if name != DEFAULT:
        Profiles().require(name)
    configure(session, {"default_profile": name}, "clone", dry_run)


def make_default_profile(session: Session, name: str, dry_run: bool = False) -> list[str]:
    """Makes it the user's profile wherever there is no pin. Returns notices."""
    profiles = Profiles()
    if name != DEFAULT:
        profiles.require(name)
    if not dry_run:
        profiles.document["active_profile"] = name if profiles.find(name) else ""
        profiles.save()
    pinned = session.settings.text("default_profile")
    if pinned and pinned != name:
        return [f"This workspace stays pinned to {pinned}; add --workspace to change that."]
    return []


def remove_profile(name: str, dry_run: bool) -> Profile:
    """Only the name goes. Its memories stay where they are, and making it again brings them back."""
    profiles = Profiles()
    if name == DEFAULT and not profiles.find(name):
        raise UsageError(f"{DEFAULT} is the plain global store, and is always there.")
    profile = profiles.require(name)
    if not dry_run:
        del profiles.entries[name]
        if profiles.active == name:
            profiles.document["active_profile"] = ""
        profiles.save()
    return profile


def list_workspaces() -> list[dict[str, Any]]:
    return [{"path": path, "first_seen": day, "exists": Path(path).is_dir()} for path, day in known_workspaces()]


def drop_workspace(folder: Path, dry_run: bool) -> Path:
    """The folder as the list has it."""
    path = folder.resolve()
    if str(path) not in dict(known_workspaces()):
        raise EngramError(f"{path} is not on the list. `engram workspace list` shows it.")
    if not dry_run:
        forget_workspace(path)
    return path


class Copied(NamedTuple):
    outcomes: list[Outcome]
    skipped: list[str]
    """Ids that the target has already."""


class _Clone(NamedTuple):
    source: Store
    target: Store
    pairs: list[tuple[Entry, Entry | None]]
    """Each memory to copy, with the one that it replaces."""
    skipped: list[str]


def clone_memory(session: Session, source: str, target: str, force: bool, decide: Decider) -> Copied:
    """Copies each file exactly as it is."""
    clone = _plan_clone(session, source, target, force)
    requests: list[Request] = []
    if clone.pairs:  # a store that is not made yet has no objects to open
        objects = clone.source.objects()
        for entry, old in clone.pairs:
            requests.append(_as_exact_copy(clone.target, entry, objects.text(entry.blob, entry.memory.path), old))
    return _propose_clone(session, clone, requests, decide)


def clone_as_candidates(session: Session, source: str, target: str, force: bool, decide: Decider) -> Copied:
    """Offers each memory as a candidate, beside its related memories."""
    clone = _plan_clone(session, source, target, force)
    requests: list[Request] = [_as_candidate(entry, old) for entry, old in clone.pairs]
    return _propose_clone(session, clone, requests, decide)


def _plan_clone(session: Session, source: str, target: str, force: bool) -> _Clone:
    if source == target:
        raise UsageError("copy from workspace to global, or from global to workspace.")
    clone = _Clone(session.store(source), save_targets(session, target)[0], [], [])
    there = Library.of(session, [clone.target]).indexes[0]
    here = Library.of(session, [clone.source]).indexes[0]
    # Apart from its record, a subscribed copy could never be updated.
    entries = [entry for entry in active_entries(here) if not entry.memory.subscription]
    offered = [Offered(entry, (entry.memory.key, entry.memory.path), entry.blob) for entry in entries]
    local_first = there.entries(f"1 ORDER BY path GLOB '{SUBSCRIBED}*'")
    stored = [Stored(old, (old.memory.key, old.memory.path), old.blob, old.blob) for old in local_first]
    for _, entry, old in reconcile(offered, stored):
        if not entry:
            continue
        if not old or (force and old.memory.key == entry.memory.key):  # a shared file name does not make it the same
            clone.pairs.append((entry, old))
        else:
            clone.skipped.append(entry.memory.id)
    return clone


def _propose_clone(session: Session, clone: _Clone, requests: list[Request], decide: Decider) -> Copied:
    if not requests:
        return Copied([], clone.skipped)
    return Copied(propose(session, [clone.target], requests, decide), clone.skipped)


def _as_exact_copy(target: Store, entry: Entry, text: str, old: Entry | None) -> Rewrite:
    path = entry.memory.path
    changes = []
    before = None
    if old:
        before = target.committed_text(path)
        if old.memory.path != path and not old.memory.subscription:  # a local memory overrides that one
            changes.append(Change(old.memory.path, target.committed_text(old.memory.path), None))
        if old.memory.subscription:
            text = in_style_of(text, set_fields(normalised(text), {OVERRIDES: old.memory.subscription}))
    changes.append(Change(path, before, text))
    return Rewrite("copy", entry.memory.id, changes)


def _as_candidate(entry: Entry, old: Entry | None) -> Candidate:
    return replace(as_candidate(entry.memory), replace=old.memory.id if old else "")


def merge_profiles(session: Session, source_name: str, target_name: str, force: bool, dry_run: bool) -> list[Outcome]:
    source = profile_store(session, source_name)
    target = profile_store(session, target_name)
    if source.root == target.root:
        raise UsageError("name two different profiles: the one to read, then the one to merge into.")
    files = _files_to_merge(source, target, force)
    if not dry_run:
        target = target.created()
    changes = merged_changes(target, files, ["profile", source_name, target_name], dry_run)
    requests = list(map(_merge_request, changes))
    # The target's own settings decide what follows the commit, such as where it is pushed.
    as_target = open_session(session.folder, target_name)
    if dry_run:
        return propose(as_target, [target], requests, preview_only)
    outcomes = propose(as_target, [target], requests, approved_as("profile-merge"))
    if source.head and not any(outcome.is_waiting for outcome in outcomes):
        _note_merge(target, source, source.head)
        _note_merge(source, target, None)  # only the newest merge, in either direction, is the base of the next
        forget(target)
    return outcomes


def _files_to_merge(source: Store, target: Store, force: bool) -> dict[str, Versions]:
    base = _last_merge(source, target)
    ours = _active_texts(target, target.head)
    theirs = _active_texts(source, source.head)
    files = {}
    for path in sorted(base.keys() | theirs.keys()):
        if force:
            # With our side as the base, it looks as if only theirs has changed.
            files[path] = Versions(ours.get(path), ours.get(path), theirs.get(path))
        elif base.get(path) != theirs.get(path):
            files[path] = Versions(base.get(path), ours.get(path), theirs.get(path))
    return files


def _merge_request(change: Change) -> Request:
    if change.after is None:
        return Archival(change.path, "Removed in the profile that was merged into this one.")
    return Rewrite("merge", reference_key(change.path), [change])


def _active_texts(store: Store, commit: str | None) -> dict[str, str]:
    if not commit:
        return {}
    objects = store.objects()
    if not objects.has(commit):
        return {}
    texts = {}
    for path, file in objects.files(commit):
        if file.is_regular and is_memory_path(path) and not subscription_of(path):
            texts[path] = objects.text(file.blob, path)
    return texts


def _last_merge(source: Store, target: Store) -> dict[str, str]:
    """The memories that the two last had in common. They are read where they came from; no history is copied."""
    for giver, taker in ((source, target), (target, source)):
        commit = read_json(taker.state_dir / _MERGED_FROM).get(str(giver.root))
        if commit:
            return _active_texts(giver, commit)
    return {}


def _note_merge(taker: Store, giver: Store, commit: str | None) -> None:
    path = taker.state_dir / _MERGED_FROM
    write_whole(path, json_text(read_json(path) | {str(giver.root): commit}))
