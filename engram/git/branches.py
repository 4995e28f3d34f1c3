"""Branches: where each is, which is the default, and what two have done since they parted.

A squash merge or a rebase copies changes without their commits, so git's merge base is too old: it would have them
sent again, and a file that was removed since would come back. Here each file's base is the last of its versions on
the side branch that the main one has had too.
"""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from engram.cache import file_mark
from engram.git.repo import Repo, one_a_line
from engram.text import exact_text

if TYPE_CHECKING:
    from engram.git.objects import Objects

LOCAL = "refs/heads/"
REMOTE = "refs/remotes/"
_USUAL_DEFAULTS = ("main", "master")


def short_name(ref: str) -> str:
    return ref.removeprefix(LOCAL).removeprefix(REMOTE)


def branch_tips(repo: Repo) -> dict[str, str]:
    """The commit of each branch by its full name: local ones, then remote-tracking ones."""
    lines = repo.run("for-each-ref", "--format=%(refname) %(objectname) %(symref)", LOCAL, REMOTE)
    tips = {}
    for line in filter(None, lines.split("\n")):
        ref, commit, points_to = line.split(" ")
        if not points_to:
            tips[ref] = commit
    return tips


def ref_marks(repo: Repo, refs: Iterable[str]) -> list[str]:
    """Changes when one of the refs may have moved, and costs no git call. Only git says where they are."""
    marks = [_content_mark(repo.common_dir / ref) for ref in (*refs, "reftable/tables.list")]
    return [*marks, file_mark(repo.common_dir / "packed-refs")]


def _content_mark(path: Path) -> str:
    try:
        if path.is_dir():
            return _folder_mark(path)
        return exact_text(path.read_bytes())
    except OSError:
        return ""


def _folder_mark(folder: Path) -> str:
    """Git moves a ref by renaming a new file over it. `os.scandir` is several times quicker than `Path` here."""
    marks = []
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir():
                marks.append(f"{entry.name}/{_folder_mark(folder / entry.name)}")
            else:
                marks.append(f"{entry.name} {entry.inode()} {entry.stat().st_mtime_ns}")
    return repr(sorted(marks))


def differ_under(repo: Repo, first: str, second: str, folder: str) -> bool:
    """Whether a commit that only one of the two has touches a folder."""
    return bool(repo.run("rev-list", "--max-count=1", "--full-history", f"{first}...{second}", "--", folder))


def main_remote(repo: Repo) -> str | None:
    """`origin`, or else the first remote."""
    remotes = repo.run("remote").split()
    if "origin" in remotes:
        return "origin"
    return min(remotes, default=None)


def default_branch(repo: Repo) -> str | None:
    """The full name of the remote's default branch, as last fetched. With no remote, that of the local one."""
    remote = main_remote(repo)
    candidates = []
    if remote:
        candidates.append(repo.ask("symbolic-ref", "--quiet", f"{REMOTE}{remote}/HEAD"))
        candidates += [f"{REMOTE}{remote}/{name}" for name in _USUAL_DEFAULTS]
    candidates += [LOCAL + name for name in _USUAL_DEFAULTS]
    for ref in candidates:
        if ref and repo.resolve(ref):
            return ref
    return None


def local_namesake(ref: str) -> str:
    """`refs/heads/main` for `refs/remotes/origin/main`."""
    if ref.startswith(LOCAL):
        return ref
    return LOCAL + short_name(ref).partition("/")[2]


def branch_name_fault(repo: Repo, name: str) -> str:
    """Why no branch of that name should be made. Empty when one can be, or exists."""
    if name == "HEAD" or repo.ask("check-ref-format", LOCAL + name) is None:
        return f"git allows no branch named {name!r}"
    tips = branch_tips(repo)
    if LOCAL + name in tips:
        return ""
    # Git prefers a local branch, so `git merge origin/main` would then merge that one.
    for prefix in ("refs", *repo.run("remote").split()):
        if name.startswith(f"{prefix}/"):
            return f"a branch named {name} would be mistaken for another, since it starts with {prefix}/"
    for other in tips:
        if other.startswith(f"{LOCAL}{name}/") or f"{LOCAL}{name}".startswith(f"{other}/"):
            return f"git allows no branch {name} until you rename {short_name(other)}"
    return ""


def work_tree_of(repo: Repo, branch: str) -> Path | None:
    """Where a branch is checked out, if it is."""
    for record in repo.run("worktree", "list", "--porcelain").split("\n\n"):
        lines = record.split("\n")
        root = Path(lines[0].removeprefix("worktree "))
        if f"branch {LOCAL}{branch}" in lines and root.is_dir():
            return root
    return None


def is_being_rebased(repo: Repo, branch: str) -> bool:
    """In any work tree. Git lists that one as detached, and cannot finish if the branch moves meanwhile."""
    for pattern in ("rebase-*/head-name", "worktrees/*/rebase-*/head-name"):
        for file in repo.common_dir.glob(pattern):
            if exact_text(file.read_bytes()).strip() == LOCAL + branch:
                return True
    return False


def count_commits(repo: Repo, head: str, since: str | None) -> int:
    excluded = [f"^{since}"] if since else []
    return int(repo.run("rev-list", "--count", head, *excluded))


class FileStep(NamedTuple):
    """One commit's change to one file, as blob ids. None stands for no file."""

    commit: str
    old: str | None
    new: str | None


def steps_in(repo: Repo, walk: Sequence[str], folder: str, *options: str) -> Iterator[tuple[str, FileStep]]:
    """Each change to a path under a folder, in the commits that `git rev-list` finds by `walk`, newest first.

    A merge has none, unless an option of `git diff-tree` says what to compare it with.
    """
    under = ["--", folder] if folder else ["--"]
    commits = repo.run("rev-list", "--full-history", *walk, *under).split()
    if not commits:
        return
    command = ("diff-tree", "--stdin", "--root", "-r", "-z", "--raw", "--no-renames", *options, *under)
    fields = iter(repo.run(*command, stdin=one_a_line(commits)).split("\0"))
    commit = ""
    for field in fields:
        if field.startswith(":"):
            old, new = (blob if blob.strip("0") else None for blob in field.split()[-3:-1])
            yield next(fields), FileStep(commit, old, new)
        else:
            commit = field


def has_had_blob(repo: Repo, tip: str, path: str, blob: str, since: int) -> bool:
    """Whether a file had that content in some commit of a branch, since a moment."""
    return any(blob in (step.old, step.new) for _, step in steps_in(repo, [tip, f"--max-age={since}"], path))


def removals(repo: Repo, tips: Iterable[str], folder: str, since: int) -> dict[str, list[str]]:
    """The commits that removed each file under a folder, on some branches since a moment."""
    found: dict[str, list[str]] = {}
    for path, step in steps_in(repo, [*tips, f"--max-age={since}", "--no-merges"], folder, "--diff-filter=D"):
        found.setdefault(path, []).append(step.commit)
    return found


def commits_between(repo: Repo, start: str, end: str, folder: str) -> list[str]:
    """Those of `end` that `start` lacks and that touch a folder, oldest first."""
    return repo.run("rev-list", "--reverse", "--topo-order", "--full-history", end, f"^{start}", "--", folder).split()


def steps_of(objects: "Objects", commit: str, folder: str) -> dict[str, FileStep]:
    """By path inside the folder. A merge is compared with its first parent."""
    parents = objects.commit(commit).parent_ids
    parent = None
    if parents and objects.has(str(parents[0])):  # a shallow clone lacks some
        parent = str(parents[0])
    steps = {}
    for path, old, new in objects.diff_under(parent, commit, folder):
        steps[path] = FileStep(commit, old and old.blob, new and new.blob)
    return steps


class Divergence:
    def __init__(self, objects: "Objects", folder: str, main: str, side: str) -> None:
        self._objects = objects
        self._folder = folder
        self._side = side
        self._forks = (objects.repo.ask("merge-base", "--all", main, side) or "").split()
        self._side_steps = self._steps(main, side)
        self._landed: dict[str, list[FileStep]] = {}
        self._later: dict[str, list[FileStep]] = {}
        for path, arrivals in self._steps(side, main).items():
            self._match(path, arrivals)

    def _steps(self, start: str, end: str) -> dict[str, list[FileStep]]:
        """Where a merge took a file as the other branch had it, only that branch's steps led to it, as in `git log`."""
        between = cache(partial(commits_between, self._objects.repo, folder=self._folder))
        by_path: dict[str, list[FileStep]] = {}
        for commit in between(start, end):
            for path, step in steps_of(self._objects, commit, self._folder).items():
                steps = by_path.setdefault(path, [])
                other = self._taken_from(step, path)
                if other:
                    steps[:] = [earlier for earlier in steps if earlier.commit not in between(other, commit)]
                else:
                    steps.append(step)
        return {path: steps for path, steps in by_path.items() if steps}

    def _taken_from(self, step: FileStep, path: str) -> str | None:
        """The commit whose version of a file a merge took as it was."""
        for parent in map(str, self._objects.commit(step.commit).parent_ids[1:]):
            if self._objects.has(parent) and self._blob(parent, path) == step.new:
                return parent
        return None

    def _match(self, path: str, arrivals: list[FileStep]) -> None:
        """Walks both histories in order, so that a file that was removed and added again is told apart."""
        landed: list[FileStep] = []
        later: list[FileStep] = []
        for arrival in arrivals:
            waiting = self._side_steps.get(path, [])[len(landed) :]
            count = self._count_brought_by(arrival, waiting, path)
            if count:
                landed += waiting[:count]
                later = []
            else:
                later.append(arrival)
        self._landed[path] = landed
        self._later[path] = later

    def _count_brought_by(self, arrival: FileStep, waiting: list[FileStep], path: str) -> int:
        """How many of the side branch's steps, from the first, one step of the main branch amounts to."""
        for count, step in enumerate(waiting, 1):
            if step.new == arrival.new and (step.new or self._moved_to(step, path) == self._moved_to(arrival, path)):
                return count
        for count in range(len(waiting), 0, -1):
            if self._includes(arrival.new, waiting[0].old, waiting[count - 1].new, path):
                return count
        return 0

    def _moved_to(self, removal: FileStep, path: str) -> set[str | None]:
        """The copies that a removal left. They tell one person's archiving of a file from another's."""
        steps = steps_of(self._objects, removal.commit, self._folder)
        return {step.new for other, step in steps.items() if other.endswith(f"/{path}")}

    def _includes(self, merged: str | None, old: str | None, new: str | None, path: str) -> bool:
        """Whether a file has a change in it, beside other people's."""
        if not merged or not new:
            return False
        present, before, after = (self._lines(blob, path) for blob in (merged, old, new))
        return before != after and after - before <= present and present.isdisjoint(before - after)

    def _lines(self, blob: str | None, path: str) -> set[str]:
        if not blob:
            return set()
        return set(self._objects.text(blob, path).splitlines())

    def base(self, path: str) -> str | None:
        """The blob that both branches' later changes start from."""
        landed = self._landed.get(path)
        if landed:
            return landed[-1].new
        blobs = [self._blob(fork, path) for fork in self._forks]
        if len(set(blobs)) > 1:  # each branch has merged the other, and one of the forks has the later version
            earlier = self._blob(self._objects.repo.merge_base(*self._forks[:2]), path)
            blobs = [blob for blob in blobs if blob != earlier]
        return blobs[0] if blobs else None

    def _blob(self, commit: str | None, path: str) -> str | None:
        file = self._objects.file(commit, self._folder + path)
        return file and file.blob

    def has_landed(self, commit: str, path: str) -> bool:
        return any(step.commit == commit for step in self._landed.get(path, ()))

    def has_any_landed(self) -> bool:
        """Whether the main branch has taken any of the side branch's changes."""
        return any(self._landed.values())

    def waiting_steps(self, path: str) -> list[FileStep]:
        """The side branch's changes to a file that the main one has not had, oldest first."""
        return self._side_steps.get(path, [])[len(self._landed.get(path, ())) :]

    def waiting(self) -> dict[str, tuple[str | None, str | None]]:
        """For each file that the side branch has taken further, its base and what it is there."""
        found = {}
        for path in self._side_steps:
            blobs = (self.base(path), self._blob(self._side, path))
            if self.waiting_steps(path) and blobs[0] != blobs[1]:
                found[path] = blobs
        return found

    def has_main_moved_on(self, path: str) -> bool:
        """Whether the main branch has changes of its own to a file, since the base."""
        return any(step.new != self.base(path) for step in self._later.get(path, ()))
