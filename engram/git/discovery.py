"""Finding the repository around a folder, and its worktrees."""

import os
import subprocess
import threading
import time
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from engram.errors import EngramError
from engram.git.commits import NO_HOOKS
from engram.git.repo import GitError, Repo, environment_for, one_a_line, run_git

_WATCH_SECONDS = 3600
_MOST_WATCHERS = 8
_NO_REPOSITORY = ("not a git repository", "gitfile")
_watchers: dict[tuple[Path, tuple[str, ...]], "_Watcher"] = {}
_staying_warm = threading.Event()


class Found(NamedTuple):
    repo: Repo
    ids: list[str]


def _layout(folder: Path, repo: Repo) -> list[object]:
    """Changes when the repository is moved, set up differently or made anew, or one is made between it and `folder`."""
    config = (repo.common_dir / "config").stat()
    signs: list[object] = [repo.git_dir.stat().st_ino, config.st_ino, config.st_mtime_ns]
    real = folder.resolve(strict=True)
    for place in (real, *real.parents):
        marker = place / ".git"
        if marker.is_file():
            return [*signs, place, marker.read_bytes()]
        if marker.is_dir():
            return [*signs, place]
    return signs


class _Watcher:
    """A `git cat-file` that stays open. It reads refs afresh for each question, in a tenth of the time of a new git."""

    def __init__(self, folder: Path, repo: Repo) -> None:
        self.repo = repo
        self._folder = folder
        self._lock = threading.Lock()
        self._started = time.monotonic()
        command = ["git", "-C", str(repo.work_tree), "cat-file", "--batch-check=%(objectname)"]
        pipe, environment = subprocess.PIPE, environment_for(repo.is_project)
        self._git = subprocess.Popen(
            command, bufsize=0, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=environment
        )
        self._layout = _layout(folder, repo)

    def __del__(self) -> None:
        with self._git:
            pass

    def ids(self, revisions: tuple[str, ...]) -> list[str] | None:
        """None when the repository must be found again: it may have moved, or been made anew."""
        with self._lock, suppress(OSError):
            is_recent = time.monotonic() - self._started < _WATCH_SECONDS
            if is_recent and _layout(self._folder, self.repo) == self._layout:
                return list(takewhile(str.isalnum, self._answers(revisions))) or None
        return None

    def _answers(self, revisions: tuple[str, ...]) -> list[str]:
        assert self._git.stdin and self._git.stdout
        self._git.stdin.write(one_a_line(revisions))
        answers = b""
        while answers.count(b"\n") < len(revisions):
            more = self._git.stdout.read(4096)
            if not more:
                break
            answers += more
        return answers.decode().split("\n")


def stay_warm() -> None:
    """For a long-lived reader: from now on `discover` keeps a git process open for each repository."""
    _staying_warm.set()


def discover(folder: Path, *revisions: str, is_project: bool = False) -> Found | None:
    """The repository around a folder and, in the same git call, the ids of revisions up to the first missing one."""
    if watcher := _watchers.get((folder, revisions)):
        ids = watcher.ids(revisions)
        if ids is not None:
            return Found(watcher.repo, ids)
    places = ("--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir", "--show-object-format")
    try:
        output = run_git(folder, "rev-parse", *places, "--revs-only", *revisions, inherit=is_project)
    except GitError as error:
        if "must be run in a work tree" in error.detail:
            # Someone who stands in a project's `.git` is still in that project.
            for place in (folder, *folder.parents):
                if is_project and place.name == ".git":
                    return discover(place.parent, *revisions, is_project=True)
            return None
        if not any(sign in error.detail for sign in _NO_REPOSITORY):
            raise
        _refuse_broken_repository(folder)
        return None
    work_tree, git_dir, common_dir, object_format, *ids = os.fsdecode(output).removesuffix("\n").split("\n")
    repo = Repo(Path(work_tree), Path(git_dir), Path(common_dir), is_project, object_format == "sha256")
    if _staying_warm.is_set():
        _watch(folder, revisions, repo)
    return Found(repo, ids)


def _watch(folder: Path, revisions: tuple[str, ...], repo: Repo) -> None:
    """An agent's shell wanders through many folders, and only the latest keep their git process."""
    _watchers.pop((folder, revisions), None)
    with suppress(OSError):
        _watchers[folder, revisions] = _Watcher(folder, repo)
    for key in list(_watchers)[:-_MOST_WATCHERS]:
        _watchers.pop(key, None)


def _refuse_broken_repository(folder: Path) -> None:
    """Git says the same of these as of a folder outside any project, where saves go to the global store."""
    for place in (folder, *folder.parents):
        marker = place / ".git"
        if os.path.isfile(marker) and not _is_repository(place):
            raise EngramError(
                f"{marker} points to a repository that is not there. "
                "If that was moved, run `git worktree repair` in its new folder."
            )
        if os.path.isdir(marker / "objects") and not _is_repository(place):
            raise EngramError(f"the repository at {place} is damaged. Run `git init`, then `git fsck`, there.")


def _is_repository(folder: Path) -> bool:
    """One can lie above a folder and be out of git's sight: past a ceiling folder, or on another file system."""
    try:
        run_git(folder, "rev-parse", "--resolve-git-dir", ".git")
    except GitError:
        return False
    return True


def worktree_roots(repo: Repo) -> list[Path]:
    lines = repo.run("worktree", "list", "--porcelain").split("\n")
    return [Path(line.removeprefix("worktree ")) for line in lines if line.startswith("worktree ")]


def add_worktree(repo: Repo, root: Path, branch: str, start: str | None) -> None:
    """With a `start` the branch is made too."""
    repo.run("worktree", "prune")  # git refuses a branch that a deleted work tree still holds
    new_branch = ["-b", branch] if start else []
    repo.run(*NO_HOOKS, "worktree", "add", "--quiet", *new_branch, str(root), start or branch)


def work_tree_around(path: Path) -> Path | None:
    """Found without git, since nearly always it only shows that two paths lie in the same one."""
    real = path.resolve()
    for folder in (real, *real.parents):
        if os.path.exists(folder / ".git"):
            return folder
    return None
