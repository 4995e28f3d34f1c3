"""Applying parts to files: every edit is worked out first, and nothing is written if one cannot be made."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from engram.errors import EngramError
from engram.hosts.host import Host, LinkPlan, all_hosts
from engram.hosts.parts import Foreign, Hooks, LinkPart, Notes, Obsolete, Server, Unusable
from engram.stores.profiles import config_dir
from engram.text import BOM, json_text, read_exactly, read_json, write_whole

FileTexts = dict[Path, str | None]
"""What each file is to hold, in the order of writing. One with no text goes."""


class LinkChange(NamedTuple):
    path: Path
    action: Literal["create", "update", "remove"]


def changes_of(texts: FileTexts) -> list[LinkChange]:
    """What `write_files` would do."""
    changes = []
    for path, text in texts.items():
        if not path.exists():
            changes.append(LinkChange(path, "create"))
        else:
            changes.append(LinkChange(path, "remove" if text is None else "update"))
    return changes


def write_files(texts: FileTexts, top: Path) -> None:
    for path, text in texts.items():
        if text is None:
            _remove_file(path, top)
        else:
            write_whole(path, text)


def _remove_file(path: Path, top: Path) -> None:
    """Removes the file, and the folders below `top` that this empties."""
    path.unlink(missing_ok=True)
    with suppress(OSError):
        for folder in path.resolve().parents:
            if top.resolve() in folder.parents:
                folder.rmdir()


def plan_of(host: Host, root: Path | None) -> LinkPlan:
    plan = LinkPlan(host, root)
    host.link(plan)
    return plan


class Draft:
    """Files as they will be. `root` is the project that they must lie in, or None for the user's home."""

    def __init__(self, root: Path | None) -> None:
        self.root = root
        self._before: FileTexts = {}
        self._after: FileTexts = {}
        self._notes_path = config_dir() / "links.json"
        self._notes: dict[str, Notes] = read_json(self._notes_path)

    def linked_hosts(self) -> list[Host]:
        return list(filter(self.is_linked, all_hosts()))

    def is_linked(self, host: Host) -> bool:
        """Whether the host is linked. The files themselves are the record."""
        parts = plan_of(host, self.root).parts
        holds = [self._holds_if_readable(part) for part in parts if not part.shared]
        if any(holds):
            return True
        # When the host's own file cannot be read, the MCP entry is the best sign left.
        has_server = any(self._holds_if_readable(part) for part in parts if isinstance(part, Server))
        return has_server and None in holds

    def surely_says(self, part: LinkPart) -> bool:
        """Whether the part is there, and up to date."""
        if not self._holds_if_readable(part):
            return False
        text = self._after[self._open(part)]
        return part.added(text, {}) == text

    def holds_outdated(self, part: Hooks) -> bool:
        return bool(self._holds_if_readable(part)) and part.is_outdated(self._after[self._open(part)] or "")

    def add(self, parts: Sequence[LinkPart], force: bool = False) -> None:
        parts = [part for part in parts if self._is_needed(part)]
        # Notes are taken only from a file that has nothing of ours yet.
        telling = [part for part in parts if not part.shared or isinstance(part, Server)]
        linked = {self._open(part) for part in telling if self._holds(part)}
        for part in telling:
            path = self._open(part)
            if path not in linked:
                self._notes[str(path)] = {}
        for part in parts:
            path = self._open(part)
            notes = {} if path in linked else self._notes.get(str(path), {})
            try:
                self._after[path] = part.added(self._after[path], notes)
            except Foreign:
                if not force:
                    raise
                self._after[path] = part.added(None, notes)

    def remove(self, parts: Sequence[LinkPart]) -> None:
        parts = [part for part in parts if _names_engram(part.path) and self._is_needed(part)]
        for part in reversed(parts):
            path = self._open(part)
            self._after[path] = part.removed(self._after[path], self._notes.get(str(path), {}))
        for part in parts:
            self._notes.pop(str(self._open(part)), None)

    def texts(self) -> FileTexts:
        """Those of the files that change. Each keeps its byte order mark."""
        texts = {}
        for path, before in self._before.items():
            after = self._after[path]
            if after is not None and before and before.startswith(BOM):
                after = BOM + after
            if after != before:
                texts[path] = after
        return texts

    def write(self) -> None:
        notes = {path: kept for path, kept in self._notes.items() if kept}
        if notes != read_json(self._notes_path):
            write_whole(self._notes_path, json_text(notes))
        write_files(self.texts(), self.root or Path.home())

    def _open(self, part: LinkPart) -> Path:
        """Takes the part's file into the draft, and gives its real path."""
        path = Path(os.path.realpath(part.path))
        if os.path.islink(path):  # only a loop leaves one unresolved
            raise Unusable(part.path, None, "its symbolic link leads in a circle. Delete it, or point it at a file.")
        if self.root and not path.is_relative_to(self.root.resolve()):
            raise Unusable(part.path, None, f"a symbolic link leads out of the project, to {path}. Link with --global.")
        if path not in self._before:
            text = read_exactly(path)
            self._before[path] = text
            self._after[path] = text and text.removeprefix(BOM)
        return path

    def _holds(self, part: LinkPart) -> bool:
        text = self._after[self._open(part)]
        return part.removed(text, {}) != text

    def _holds_if_readable(self, part: LinkPart) -> bool | None:
        """Whether the part is there; None when its file cannot be read."""
        try:
            return self._holds(part)
        except (EngramError, OSError):
            return None

    def _is_needed(self, part: LinkPart) -> bool:
        """Whether to apply the part. Tidying a file that the host does not read is no reason to fail."""
        return not isinstance(part, Obsolete) or bool(self._holds_if_readable(part))


def has_outdated_hooks(host: Host, root: Path) -> bool:
    """Whether the hooks that run in this project are not those that this release would install."""
    for level in (root, None):
        draft = Draft(level)
        hooks = [part for part in plan_of(host, level).parts if isinstance(part, Hooks)]
        if any(draft.holds_outdated(part) for part in hooks):
            return True
    return False


def _names_engram(path: Path) -> bool:
    """Whether the file mentions Engram. One that does not has nothing to take out, and need not even parse."""
    return path.is_file() and b"engram" in path.read_bytes().lower()
