"""The open project: which stores, profile and settings apply in a folder, and where a save goes."""

import os
from pathlib import Path
from typing import NamedTuple

from engram import __version__
from engram.errors import EngramError, UsageError
from engram.git.repo import Repo
from engram.settings import Document, Settings, for_global_store, for_project
from engram.stores.layers import Layer
from engram.stores.other_branches import rules_of_other_branches
from engram.stores.profiles import (
    DEFAULT,
    Profile,
    Profiles,
    config_dir,
    default_global_root,
    folder_fault,
    user_settings_path,
)
from engram.stores.store import WORKSPACE_PREFIX, Store, own_store, project_store
from engram.text import read_json


class Session(NamedTuple):
    folder: Path
    project: Repo | None
    """The user's repository around the folder."""
    workspaces: tuple[Store, ...]
    """A private store comes first and takes the saves; the tracked one is read as well."""
    global_store: Store | None
    profile: Profile | None
    explicit_profile: str | None
    settings: Settings
    notices: tuple[str, ...]
    """What the user should know about the stores and settings that were found."""
    global_settings: Settings
    """Those for global memory, in which the project has no say."""
    other_branches: tuple[Layer, ...] = ()
    """The rules that were approved on this clone's other branches, if the current one lacks any."""

    def settings_for(self, store: Store) -> Settings:
        return self.global_settings if store.scope == "global" else self.settings

    @property
    def workspace(self) -> Store | None:
        return self.workspaces[0] if self.workspaces else None

    @property
    def tracked(self) -> Store | None:
        """The workspace store that is a folder of the project's own repository."""
        for store in self.workspaces:
            if store.prefix:
                return store
        return None

    @property
    def stores(self) -> list[Store]:
        if self.global_store:
            return [*self.workspaces, self.global_store]
        return list(self.workspaces)

    def layers(self, scope: str | None = None) -> list[Layer]:
        """What is read in one scope or in all, nearest first."""
        layers = []
        for store in self.stores_in(scope):
            layers.append(Layer.of(store))
            if store.prefix:
                layers += self.other_branches
        return layers

    @property
    def root(self) -> Path:
        """The top of the project."""
        if self.project:
            return self.project.work_tree
        if self.workspace:
            return self.workspace.root.parent.parent
        return self.folder

    def refreshed(self) -> "Session":
        return open_session(self.folder, self.explicit_profile)

    def as_committed(self) -> "Session":
        """As any clone of this commit would have it: with nothing from this clone's other branches."""
        workspaces = tuple(store.as_committed() for store in self.workspaces)
        return self._replace(workspaces=workspaces, other_branches=())

    def require_project(self) -> Repo:
        if not self.project:
            raise UsageError("this folder is not in a git repository. Run this in your project.")
        return self.project

    def store(self, scope: str) -> Store:
        store = self.workspace if scope == "workspace" else self.global_store
        if store:
            return store
        why = " ".join(self.notices) or "Run `engram init` in your project, or use the global scope."
        raise UsageError(f"there is no {scope} store here. {why}")

    def stores_in(self, scope: str | None) -> list[Store]:
        """The stores of one scope, or all of them."""
        if scope not in ("workspace", "global"):
            return self.stores
        store = self.store(scope)
        if scope == "workspace":
            return list(self.workspaces)
        return [store]


def private_root(project: Repo) -> Path:
    return project.common_dir / "engram" / "private"


def clone_settings_path(project: Repo | None, workspace: Store | None) -> Path | None:
    if project:
        return project.common_dir / "engram" / "settings.json"
    if workspace:
        return workspace.repo.common_dir / "engram" / "settings.json"
    return None


def _is_own_repository(root: Path, global_roots: list[Path]) -> bool:
    """A symbolic link that came with the project must not pass global memory off as the workspace's."""
    if not (root / ".git").exists():
        return False
    return root.resolve() not in (other.resolve() for other in global_roots)


def _is_behind_committed_link(project: Repo) -> bool:
    for name in (".agents", WORKSPACE_PREFIX.rstrip("/")):
        link = project.work_tree / name
        if link.is_symlink() and project.tracked_files(name):
            return not (project.work_tree / WORKSPACE_PREFIX).resolve().is_relative_to(project.work_tree)
    return False


def _workspace_outside_git(folder: Path, global_roots: list[Path]) -> list[Store]:
    for parent in (folder, *folder.parents):
        if _is_own_repository(parent / WORKSPACE_PREFIX, global_roots):
            return [own_store("workspace", parent / WORKSPACE_PREFIX)]
    return []


def _find_workspaces(folder: Path, global_roots: list[Path]) -> tuple[Repo | None, list[Store]]:
    tracked = project_store(folder)
    if not tracked:
        return None, _workspace_outside_git(folder, global_roots)
    project, top = tracked.repo, tracked.repo.work_tree
    # Standing inside one of our own repositories does not make it a project.
    if top.parts[-2:] == (".agents", ".engram"):
        return _find_workspaces(top.parent.parent, global_roots)
    if top.parts[-3:] == (".git", "engram", "private"):
        return _find_workspaces(top.parents[2], global_roots)
    if not tracked.tree and top in (root.resolve() for root in global_roots):
        return None, []
    if _is_own_repository(tracked.root, global_roots) and not _is_behind_committed_link(project):
        return project, [own_store("workspace", tracked.root)]
    private = own_store("workspace", private_root(project))
    if project.sha256:
        return project, [private]
    if private.exists and tracked.tree:
        return project, [private, tracked]
    if private.exists:
        return project, [private]
    return project, [tracked]


def _shared_document(stores: list[Store]) -> tuple[Document, list[str]]:
    """The committed settings, with a notice if they cannot be read."""
    for store in stores:
        if store.config_blob:
            try:
                return store.shared_settings(), []
            except EngramError as error:
                return {}, [str(error)]
    return {}, []


def _clone_document(project: Repo | None, workspaces: list[Store]) -> Document:
    path = clone_settings_path(project, workspaces[0] if workspaces else None)
    return read_json(path) if path else {}


def _missing_profile_notice(name: str, is_pinned: bool) -> str:
    reason = "this workspace is pinned to" if is_pinned else "your active profile is"
    return (
        f"No global memory loads: {reason} {name!r}, which this machine does not have. "
        f"Run `engram profile create {name}`."
    )


def _suggestion_notices(shared: Document, profiles: Profiles) -> list[str]:
    """A committed `default_profile` is only a suggestion, until this clone has a pin."""
    suggested = Settings({"shared": shared}).text("default_profile")
    active = profiles.active or DEFAULT
    if suggested in ("", active):
        return []
    verb = "use" if suggested == DEFAULT or profiles.find(suggested) else "create"
    return [
        f"This project suggests the profile {suggested!r}, and you are using {active!r}. The choice is the user's: "
        f"`engram profile {verb} {suggested} --workspace` accepts, `engram profile use {active} --workspace` declines."
    ]


def _open_global(root: Path, project: Repo | None) -> tuple[Store | None, list[str]]:
    """The store, or else a notice."""
    fault = folder_fault(root)
    if not fault and project and root.resolve() == project.work_tree:
        fault = f"{root} is this project"
    if fault:
        return None, [f"No global memory loads: {fault}. Choose another `global_path`."]
    return own_store("global", root), []


def open_session(folder: Path, profile: str | None = None) -> Session:
    explicit = profile or os.environ.get("ENGRAM_PROFILE") or None
    profiles = Profiles()
    personal = {"user": read_json(user_settings_path())}
    global_root = default_global_root(Settings(personal).text("global_path"))
    profile_roots = [Profile(name, entry).root for name, entry in profiles.entries.items()]
    project, workspaces = _find_workspaces(folder, [global_root, *profile_roots])
    clone = _clone_document(project, workspaces)

    pin = Settings({"clone": clone}).text("default_profile")
    name = explicit or pin or profiles.active or DEFAULT
    chosen = profiles.find(name)
    if explicit and name != DEFAULT:
        chosen = profiles.require(name)
    if chosen:
        personal["profile"] = chosen.entry
        global_root = chosen.root
    if chosen or name == DEFAULT:
        global_store, notices = _open_global(global_root, project)
    else:
        global_store, notices = None, [_missing_profile_notice(name, is_pinned=bool(pin))]
    if explicit and pin and explicit != pin:
        notices.append(f"Workspace memory is off: profile {explicit!r} is not this workspace's pin, {pin!r}.")
        workspaces, clone = [], {}

    own, own_faults = _shared_document([global_store] if global_store else [])
    shared, shared_faults = _shared_document(workspaces)
    notices += own_faults + shared_faults
    if not pin and not explicit:
        notices += _suggestion_notices(shared, profiles)
    global_settings = for_global_store(personal, own, clone)
    settings = for_project(personal, shared, clone) if workspaces else global_settings
    notices += settings.problems
    session = Session(
        folder, project, tuple(workspaces), global_store, chosen, explicit, settings, tuple(notices), global_settings
    )
    if not session.tracked:
        return session
    return session._replace(other_branches=rules_of_other_branches(session.tracked))


def why_private(session: Session) -> str | None:
    """The reason that this project cannot track its memory, if there is one."""
    if not session.project:
        return "this folder is not in a git repository"
    if session.project.sha256:
        return "this repository uses SHA-256, which Engram cannot read"
    if any(store.prefix and store.tree for store in session.workspaces):
        return None
    if any((session.root / folder).is_symlink() for folder in (".agents", WORKSPACE_PREFIX)):
        return f"{WORKSPACE_PREFIX} is behind a symbolic link"
    rule = session.project.ignore_rule(f"{WORKSPACE_PREFIX}rules/any.md")
    return f"git ignores {WORKSPACE_PREFIX} (rule {rule})" if rule else None


def private_store(session: Session) -> Store:
    if session.workspace and session.workspace.is_private:
        return session.workspace
    if session.project:
        return own_store("workspace", private_root(session.project))
    return own_store("workspace", session.root / WORKSPACE_PREFIX)


def save_targets(session: Session, scope: str | None = None) -> list[Store]:
    """Workspace first. A workspace needs no `init`: its first save starts it, privately if it must."""
    scope = scope or _default_scope(session)
    if scope == "global":
        return [session.store("global")]
    workspace = session.store("workspace")
    if not workspace.tree and why_private(session):
        workspace = private_store(session)
    if scope == "both":
        return [workspace, session.store("global")]
    return [workspace]


def _default_scope(session: Session) -> str:
    return session.settings.text("scope") if session.workspace else "global"


def privacy_notices(session: Session, stores: list[Store]) -> list[str]:
    """Says so when a first save starts a private store."""
    is_starting = any(store.is_private and not store.tree for store in stores)
    if is_starting and (reason := why_private(session)):
        return [f"Memory is private here: {reason}."]
    return []


def check_folder(session: Session, name: str, folder: Path) -> None:
    """Raises unless the profile of that name can have the folder to itself, away from any project."""
    fault = folder_fault(folder)
    if fault:
        raise UsageError(f"{fault}. Name a folder for the store.")
    root = folder.resolve()
    for other, taken in _taken_folders(session).items():
        if other != name and (root.is_relative_to(taken) or taken.is_relative_to(root)):
            raise EngramError(f"{root} overlaps the folder of the profile {other!r}. Choose another.")
    project = _project_around(session, root)
    if project:
        raise EngramError(
            f"{root} is inside the project {project}, whose commits could pick it up. Choose a folder outside."
        )


def _taken_folders(session: Session) -> dict[str, Path]:
    folders = {DEFAULT: default_global_root(session.settings.text("global_path"))}
    for name, entry in Profiles().entries.items():
        folders[name] = Profile(name, entry).root
    return {name: folder.resolve() for name, folder in folders.items()}


def _project_around(session: Session, root: Path) -> Path | None:
    """This project, or another that has a store. A repository of dotfiles holds the whole home, and does not count."""
    if root.is_relative_to(config_dir().resolve()):
        return None
    for place in (root, *root.parents):
        is_this_project = bool(session.project) and place == session.root
        if not is_this_project and not (place / WORKSPACE_PREFIX).is_dir():
            continue
        if place == root or place != Path.home().resolve():
            return place
    return None


def version_marker(session: Session) -> Path | None:
    """None where Engram is not in use, so that nothing is left behind there."""
    if session.workspace and session.workspace.exists and session.workspace.root.is_dir():
        return session.workspace.state_dir / "version"
    if config_dir().is_dir():
        return config_dir() / "version"
    return None


def is_new_version(session: Session) -> bool:
    marker = version_marker(session)
    return marker is not None and not (marker.is_file() and marker.read_bytes() == __version__.encode())
