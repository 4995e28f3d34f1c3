"""Reading a project's files for an import. An ignored file is never opened, however it is named or linked to."""

import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from engram.errors import EngramError, explain
from engram.git.checkout import changed_paths
from engram.git.repo import run_git
from engram.index.globs import matcher
from engram.intake.kinds import is_host_rule_file, is_text, kind_of
from engram.intake.source import Source
from engram.routing.source_marks import own_text
from engram.stores.session import Session
from engram.stores.store import WORKSPACE_PREFIX, Store
from engram.text import decode_loosely, exact_bytes, read_json, read_source, source_text

ENGRAMS_OWN = "Engram's own"
UNTRACKED = "it is not committed; commit it, or name it with --file"
_OWN_FILES = (f"/{WORKSPACE_PREFIX}", "/.*/**/engram{,.*}", ".git/")


def _walk(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if name not in (".git", "node_modules"))
        for name in sorted(names):
            yield Path(parent, name)


def _patterns(file: Path) -> list[str]:
    if not file.is_file():
        return []
    return read_source(file).split("\n")


class Project:
    def __init__(self, session: Session, exclude: Sequence[str], store: Store | None, untracked: Sequence[str]) -> None:
        self._is_tracked_store = bool(store and store.prefix)
        self._takes_drafts = bool(store and store.is_private)  # nobody else will see them
        self._agreed = set(untracked)
        self.root = session.root.resolve()
        self._repo = session.project
        self._is_excluded = matcher(exclude)
        self.is_engrams_own = matcher(_OWN_FILES)
        self._engram_ignores = matcher(_patterns(self.root / ".engramignore"))
        if self._repo:
            self._git_ignores = matcher([])
            self._files = set(self._repo.unignored_files())
        else:
            self._git_ignores = matcher(_patterns(self.root / ".gitignore"))
            self._files = {self.name_of(path) for path in _walk(self.root)}
        self._linked = self._in_linked_rule_folders()

    def name_of(self, path: Path) -> str:
        whole = Path(os.path.realpath(path.parent), path.name)
        if whole.is_relative_to(self.root):
            return whole.relative_to(self.root).as_posix()
        return whole.as_posix()

    def _target_of(self, file: str) -> str:
        return self.name_of(Path(os.path.realpath(self.root / file)))

    def _in_linked_rule_folders(self) -> set[str]:
        """Git lists a link to a folder as one file. Hosts read through it."""
        found = set()
        for link in self._files:
            is_rule_folder = is_host_rule_file(f"{link}/") or is_host_rule_file(f"{link}/rules/")
            if is_rule_folder and os.path.isdir(self.root / link):
                folder = self._target_of(link) + "/"
                inner = [file.removeprefix(folder) for file in self._files if file.startswith(folder)]
                found |= {f"{link}/{file}" for file in inner}
        return found

    def text_files(self) -> list[str]:
        return [file for file in self._files | self._linked if is_text(file)]

    def ignored_at_top(self) -> list[str]:
        """So that a plan can say why one is skipped."""
        names = set(os.listdir(self.root)) - self._files
        return [name for name in names if is_text(name) and (self.root / name).is_file()]

    def files_under(self, folder: Path) -> list[str]:
        if not folder.is_dir():
            raise EngramError(f"{folder} is not a folder. Check the path, or use --file for a file.")
        if not folder.is_relative_to(self.root):
            return [path.as_posix() for path in _walk(folder) if is_text(path.name)]
        return [file for file in self.text_files() if (self.root / file).is_relative_to(folder)]

    def find(self, name: str, referrer: str) -> str | None:
        """The file that another one means by a name: beside itself, else from the top."""
        if "\0" in name:
            return None
        written = os.path.expanduser(name)
        beside = (self.root / self._target_of(referrer)).parent
        for place in (beside / written, self.root / written.lstrip("/")):
            if os.path.isfile(place):
                return self.name_of(place)
        return None

    def _why_unread(self, file: str, may_be_outside: bool) -> str:
        if Path(file).is_absolute():
            return "" if may_be_outside else "outside the project"
        if self.is_engrams_own(file):
            return ENGRAMS_OWN
        if self._is_excluded(file):
            return "excluded"
        if self._engram_ignores(file):
            return "ignored by .engramignore"
        if self._is_ignored_by_git(file):
            return "ignored by git"
        return ""

    def _is_ignored_by_git(self, file: str) -> bool:
        if not self._repo:
            return self._git_ignores(file)
        return file not in self._files and file not in self._linked and bool(self._repo.ignore_rule(f"./{file}"))

    def read(self, file: str, is_named: bool = False) -> Source:
        path = self.root / file
        target = self._target_of(file)
        if reason := self._why_unread(file, may_be_outside=is_named):
            return Source(file, skipped=reason)
        if target != file and (reason := self._why_unread(target, may_be_outside=is_named)):
            return Source(file, skipped=f"it links to a file that is {reason}")
        if self._is_tracked_store and any(name.lower().endswith(".local.md") for name in (file, target)):
            return Source(file, skipped="it is one person's own; --scope global takes it")
        if decode_loosely(exact_bytes(file)) != file:  # a memory names its source
            return Source(file, skipped="its name is not UTF-8; rename it")
        try:
            if not path.is_file():
                return Source(file, skipped="not a file")
            source = Source(file, kind_of(file), read_source(path), target=target, is_named=is_named)
            return source if is_named or file in self._agreed else self._as_committed(source)
        except (EngramError, OSError) as error:
            if is_named:
                raise
            return Source(file, skipped=explain(error).replace(str(path), "it"))

    @cached_property
    def _uncommitted(self) -> dict[str, str]:
        if not self._repo or self._takes_drafts:
            return {}
        return changed_paths(self._repo, [])

    def _as_committed(self, source: Source) -> Source:
        """A draft is not the project's yet, and a memory would be committed before it."""
        if not self._repo or source.target not in self._uncommitted:
            return source
        if not self._repo.resolve(f"HEAD:{source.target}"):
            return Source(source.file, skipped=UNTRACKED)
        committed = run_git(self.root, "cat-file", "--filters", f"HEAD:{source.target}", inherit=True)
        text = source_text(committed, source.file)
        return source._replace(text=text, has_uncommitted_edit=own_text(text).split() != own_text(source.text).split())

    def opencode_instructions(self) -> list[str]:
        """Patterns of the files that OpenCode puts in front of its agent."""
        if "opencode.json" not in self._files or self.read("opencode.json").skipped:
            return []
        try:
            listed = read_json(self.root / "opencode.json").get("instructions")
        except EngramError:
            return []  # OpenCode reports its own settings' faults
        if not isinstance(listed, list):
            return []
        return [item for item in listed if isinstance(item, str)]
