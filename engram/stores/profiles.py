"""The user's home for Engram: the profiles, and the list of workspaces that this machine has seen."""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from engram.cache import CacheFile
from engram.errors import EngramError
from engram.stores.store import CONFIG_FILE
from engram.text import decode_loosely, exact_bytes, json_text, read_json, write_whole

DEFAULT = "default"
"""What the global store that belongs to no profile is called."""


def config_dir() -> Path:
    return Path(os.environ.get("ENGRAM_CONFIG_DIR") or "~/.engram").expanduser().absolute()


def user_settings_path() -> Path:
    return config_dir() / CONFIG_FILE


def default_global_root(configured: str) -> Path:
    variable = os.environ.get("ENGRAM_GLOBAL_DIR")
    if variable:
        return typed_folder(variable)
    return _expanded(configured or config_dir() / "global")


def _expanded(folder: str | Path) -> Path:
    return Path(os.path.expanduser(folder))  # unlike pathlib, it leaves an unknown `~name` for `folder_fault` to report


def typed_folder(text: str) -> Path:
    """A relative folder would mean something else in the next command."""
    folder = _expanded(text)
    if str(folder).startswith("~"):
        return folder
    return folder.absolute()


def folder_fault(root: Path) -> str | None:
    """Why a global store cannot be there."""
    if str(root).startswith("~"):
        return f"{root} starts with the home of a user that this machine does not have"
    if not root.is_absolute():
        return f"{root} is not a full path"
    for place in (root, *root.parents):
        if os.path.isdir(place):
            return None
        if os.path.lexists(place):
            return f"{place} is not a folder"
    return None


class Profile(NamedTuple):
    name: str
    entry: dict[str, Any]
    """Its own settings, and its folder (`global_path`) unless it is a branch of the global repository."""

    @property
    def branch(self) -> str | None:
        return None if self.entry.get("global_path") else f"profile/{self.name}"

    @property
    def root(self) -> Path:
        return _expanded(str(self.entry.get("global_path") or config_dir() / "profiles" / self.name))


class Profiles:
    def __init__(self) -> None:
        self.path = config_dir() / "profiles.json"
        self.document = read_json(self.path)
        self.entries: dict[str, dict[str, Any]] = self.document.setdefault("profiles", {})
        if not isinstance(self.entries, dict) or not all(isinstance(entry, dict) for entry in self.entries.values()):
            raise EngramError(f'{self.path}: "profiles" must map each name to an object. Correct the file.')

    @property
    def active(self) -> str:
        return str(self.document.get("active_profile") or "")

    def find(self, name: str) -> Profile | None:
        return Profile(name, self.entries[name]) if name in self.entries else None

    def require(self, name: str) -> Profile:
        profile = self.find(name)
        if not profile:
            known = f"This machine has: {', '.join(self.entries)}." if self.entries else "This machine has none."
            raise EngramError(f"there is no profile {name!r}. {known} `engram profile create` makes one.")
        return profile

    def save(self) -> None:
        write_whole(self.path, json_text(self.document))


class _Registry(CacheFile):
    is_disposable = False  # it could not be filled again, so damage is reported


def _run(sql: str, *parameters: str) -> list[tuple[str, str]]:
    path = config_dir() / "engram.db"
    texts = [decode_loosely(exact_bytes(one)) for one in parameters]  # SQLite takes only UTF-8, and a path may be any
    with _Registry(path, "CREATE TABLE IF NOT EXISTS seen_workspaces (path TEXT PRIMARY KEY, day TEXT)") as file:
        rows = file.run(sql, *texts)
    if file.failure:
        raise EngramError(
            f"the list of workspaces is unavailable, because SQLite cannot use {path} ({file.failure}). "
            "Everything else works; delete that file to start the list again."
        )
    return rows


def remember_workspace(root: Path) -> None:
    with suppress(EngramError):
        _run("INSERT OR IGNORE INTO seen_workspaces VALUES (?, ?)", str(root), time.strftime("%Y-%m-%d"))


def forget_workspace(root: Path) -> None:
    _run("DELETE FROM seen_workspaces WHERE path = ?", str(root))


def known_workspaces() -> list[tuple[str, str]]:
    return _run("SELECT path, day FROM seen_workspaces ORDER BY path")
