"""Branches: where each one is, which is the default, and where one is checked out."""

import os
from collections.abc import Iterable
from pathlib import Path

from engram.cache import file_mark
from engram.git.repo import Repo
from engram.text import exact_text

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


def has_had_blob(repo: Repo, tip: str, path: str, blob: str, since: int) -> bool:
    """Whether a file had that content in some commit of a branch, since a moment."""
    commits = repo.run("rev-list", tip, f"--max-age={since}", "--full-history", "--", path)
    if not commits:
        return False
    return blob in repo.run("diff-tree", "--stdin", "-r", "--root", "--", path, stdin=f"{commits}\n".encode())


def removals(repo: Repo, tips: Iterable[str], folder: str, since: int) -> dict[str, list[str]]:
    """The commits that removed each file under a folder, on some branches since a moment."""
    commits = repo.run("rev-list", *tips, f"--max-age={since}", "--full-history", "--no-merges", "--", folder)
    if not commits:
        return {}
    options = ("--stdin", "-r", "-z", "--no-renames", "--name-only", "--diff-filter=D")
    found: dict[str, list[str]] = {}
    commit = ""
    for field in repo.run("diff-tree", *options, "--", folder, stdin=f"{commits}\n".encode()).split("\0"):
        if field.startswith(folder):
            found.setdefault(field, []).append(commit)
        else:
            commit = field
    return found


def count_commits(repo: Repo, head: str, since: str | None) -> int:
    excluded = [f"^{since}"] if since else []
    return int(repo.run("rev-list", "--count", head, *excluded))
