"""A store is a folder in a git work tree, and its content is that folder's tree at HEAD.

A project's store also has the approvals that wait for HEAD on the memory branch, if there is one.
"""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from engram.errors import LOCKED, EngramError
from engram.git import repo as git
from engram.git.branches import short_name
from engram.git.commits import changed_paths
from engram.git.discovery import discover
from engram.git.filters import smudge_commands
from engram.git.repo import Repo
from engram.memory.model import ARCHIVE, SIZE_LIMIT, SUBSCRIBED, TYPE_WORDS, is_memory_path, original_path
from engram.stores.memory_branch import Origin, with_approvals
from engram.text import exact_bytes, exact_text, normalised, parse_json_object, source_text, write_whole

if TYPE_CHECKING:
    from engram.git.objects import Objects

WORKSPACE_PREFIX = ".agents/.engram/"
CONFIG_FILE = "engram.config.json"


def is_project_path(path: str) -> bool:
    """Paths are inside the store, but for a source that `take-control --move` changes: `/AGENTS.md`."""
    return path.startswith("/")


class Store(NamedTuple):
    scope: str
    repo: Repo
    prefix: str = ""
    head: str | None = None
    tree: str | None = None
    config_blob: str | None = None
    origins: tuple[Origin, ...] = ()
    """The files of `tree` that wait on the memory branch."""
    branch: str = ""
    """The branch that takes its commits, when that is not the current one."""
    ref: str = ""
    """What `head` was read from, when that is not HEAD. Such a store has no files in this work tree."""

    @property
    def root(self) -> Path:
        return self.repo.work_tree / self.prefix

    @property
    def is_private(self) -> bool:
        return self.scope == "workspace" and not self.prefix

    @property
    def exists(self) -> bool:
        return (self.repo.common_dir / "objects").is_dir()  # the last thing that `git init` makes

    @property
    def cache_dir(self) -> Path:
        """Each worktree has its own, since each has its own HEAD."""
        return self.repo.git_dir / "engram"

    @property
    def state_dir(self) -> Path:
        """A project's worktrees share one queue and record. Branch profiles are worktrees too, and must not."""
        return (self.repo.common_dir if self.prefix else self.repo.git_dir) / "engram"

    @property
    def journal(self) -> Path:
        """Present only while an approval is under way, or after one was interrupted."""
        return self.cache_dir / "journal.json"

    @property
    def memory_folders(self) -> list[str]:
        return [self.prefix + folder for folder in (*TYPE_WORDS, SUBSCRIBED.rstrip("/"))]

    def repo_path(self, path: str) -> str:
        """A path of the store's, from the top of its repository."""
        if is_project_path(path):
            return path.removeprefix("/")
        return self.prefix + path

    def label(self, path: str) -> str:
        """A path inside the store, as a person would open it from the top of their project."""
        return self.repo_path(path) if self.prefix else str(self.root / path)

    def objects(self) -> "Objects":
        from engram.git.objects import Objects  # pygit2 costs five interpreter starts

        return Objects(self.repo, self.repo_path)

    def refreshed(self) -> "Store":
        if not self.prefix:
            return own_store(self.scope, self.root)
        if self.ref:
            return self.on_ref(self.ref)
        now = project_store(self.repo.work_tree) or self
        return now._replace(branch=self.branch)

    def on_ref(self, ref: str) -> "Store":
        """The store as a branch has it, which need not exist yet."""
        store = Store(self.scope, self.repo, self.prefix, branch=short_name(ref), ref=ref)
        head = self.repo.resolve(ref)
        return store.at(head) if head else store

    def as_committed(self) -> "Store":
        """Without what waits on the memory branch."""
        if not self.origins or not self.head:
            return self
        return self.at(self.head)

    def created(self) -> "Store":
        if self.exists:
            return self
        import filelock

        self.root.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(self.repo.git_dir / "engram" / "create.lock"):
            git.create(self.root)
        return self.refreshed()

    def at(self, revision: str) -> "Store":
        commit = self.repo.commit_of(revision)
        return self._replace(head=commit, tree=self.objects().subtree(commit, self.prefix), origins=())

    def blob(self, path: str) -> str | None:
        tree = self.head if is_project_path(path) else self.tree
        if tree and (file := self.objects().file(tree, path.removeprefix("/"))):
            return file.blob
        return None

    def committed_text(self, path: str) -> str | None:
        blob = self.blob(path)
        return self.objects().text(blob, path) if blob else None

    def note_filters(self) -> None:
        """For the index, once it holds text that came through a filter."""
        with suppress(OSError):
            write_whole(self.cache_dir / "filters", smudge_commands(self.repo))

    def take_filter_change(self) -> bool:
        """Whether the same tree now reads differently, as after `git-crypt unlock`. It says so once."""
        note = self.cache_dir / "filters"
        with suppress(OSError):
            if exact_text(note.read_bytes()) != smudge_commands(self.repo):
                note.unlink()
                return True
        return False

    def _is_only_resaved(self, path: str) -> bool:
        file = self.root / path
        if file.is_symlink() or not file.is_file() or file.stat().st_size > 2 * SIZE_LIMIT:
            return False
        approved = self.as_committed().committed_text(path)
        return approved is not None and normalised(exact_text(file.read_bytes())) == normalised(approved)

    def edited_paths(self) -> list[str]:
        """Memory files whose text differs from the approved one. Line endings and a byte order mark are no edit."""
        return [path for path in self.changed_paths() if not self._is_only_resaved(path)]

    def changed_paths(self) -> list[str]:
        if not self.exists or self.ref:
            return []
        # Where git ignores the folder and nothing is committed, its files are not meant for this repository.
        changed = changed_paths(self.repo, [self.prefix or "."], ignored=bool(self.tree))
        inside = [path.removeprefix(self.prefix) for path in changed]
        return sorted(filter(is_memory_path, inside))

    def shared_settings(self) -> dict[str, Any]:
        if not self.config_blob:
            return {}
        name = self.prefix + CONFIG_FILE
        cache = self.cache_dir / "shared-settings"
        kept = _kept_text(cache, self.config_blob)
        if kept is not None:
            return _parsed_settings(kept, name)
        text = self.repo.run("cat-file", "--filters", f"--path={name}", self.config_blob)
        settings = _parsed_settings(text, name)  # first, so that what a locked filter gives is not kept
        with suppress(OSError):
            write_whole(cache, f"{self.config_blob}{text}{self.config_blob}")
        return settings


def _kept_text(cache: Path, blob: str) -> str | None:
    """The settings are needed on every prompt, so their text is kept under its id to spare a git call."""
    with suppress(OSError):
        kept = exact_text(cache.read_bytes())
        if kept.startswith(blob) and kept.endswith(blob):
            return kept[len(blob) : -len(blob)]
    return None


def _parsed_settings(text: str, name: str) -> dict[str, Any]:
    if text.startswith("\0GITCRYPT"):
        raise EngramError(f"{name}: {LOCKED}.")
    return parse_json_object(source_text(exact_bytes(text), name), name)


def _revisions(prefix: str) -> tuple[str, ...]:
    return "HEAD", f"HEAD:{prefix}", f"HEAD:{prefix}{CONFIG_FILE}"


def _with_ids(store: Store, ids: list[str]) -> Store:
    """Git gives the ids of `_revisions` up to the first that is missing."""
    head, tree, config_blob = (*ids, None, None, None)[:3]
    return store._replace(head=head, tree=tree, config_blob=config_blob)


def project_store(folder: Path) -> Store | None:
    """The tracked store of the repository around a folder, whether or not anything is committed to it yet."""
    found = discover(folder, *_revisions(WORKSPACE_PREFIX), is_project=True)
    if not found:
        return None
    store = _with_ids(Store("workspace", found.repo, WORKSPACE_PREFIX), found.ids)
    if not store.head:
        return store
    view = with_approvals(store.repo, store.head, store.prefix, store.tree, store.objects)
    if not view.origins:
        return store
    return store._replace(tree=view.tree, config_blob=view.top_files.get(CONFIG_FILE), origins=view.origins)


def own_store(scope: str, root: Path) -> Store:
    """A store that is a whole repository. It need not exist yet."""
    absent = Store(scope, Repo(root, root / ".git", root / ".git"))
    if not (root / ".git").is_file() and not absent.exists:
        return absent
    found = discover(root, *_revisions(""))
    if not found or not found.repo.work_tree.samefile(root):
        raise EngramError(f"the repository of the {scope} store at {root} is damaged. Run `git fsck` there.")
    return _with_ids(Store(scope, found.repo), found.ids)


def archived_files(store: Store) -> dict[str, str]:
    """Each archived memory's text, by path."""
    if not store.tree:
        return {}
    objects = store.objects()
    return objects.texts(objects.files_under(store.tree, ARCHIVE), lambda path: is_memory_path(original_path(path)))
