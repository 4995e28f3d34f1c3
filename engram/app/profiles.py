"""Making, choosing and removing profiles, and moving approved text between stores."""

import re
from pathlib import Path
from typing import Any

from engram.errors import EngramError, UsageError
from engram.git.commits import create_commit
from engram.git.discovery import add_worktree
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
from engram.stores.session import Session, check_folder
from engram.stores.store import Store, own_store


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
    from engram.approval.commit import writing  # `sync` and `status` only read profiles

    with writing(default_store(session)) as store:
        repo, start = store.repo, None
        if not repo.resolve(f"refs/heads/{branch}"):
            # A root commit of its own, so that no two profiles share any history.
            start = create_commit(repo, store.objects().write_tree(None, {}), [], f"Start the profile {profile.name}\n")
        add_worktree(repo, profile.root, branch, start)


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
    from engram.app.config import configure  # brings in the gate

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
