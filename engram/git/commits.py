"""Making a commit, and moving a branch, the index and the work tree to it."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from engram.errors import CannotCommit
from engram.git.repo import GitError, Repo, author_identity, one_a_line
from engram.text import exact_bytes, exact_text

if TYPE_CHECKING:
    import pygit2

_NO_IDENTITY = (
    'git does not know who you are; run `git config --global user.name "…"` and `git config --global user.email "…"`'
)

LOCK_WAIT_SECONDS = 5.0
# The project's hooks must not run for a memory commit: our checks already did.
NO_HOOKS = ("-c", "core.hooksPath=/dev/null")


def _identity_options(repo: Repo) -> list[str]:
    entries = repo.ask("config", "-z", "--get-regexp", r"^(user|author|committer|gpg)\.") or ""
    options = []
    for entry in filter(None, entries.split("\0")):
        options += ["-c", entry.replace("\n", "=", 1)]
    return options


def create_commit(
    repo: Repo,
    tree: str,
    parents: Sequence[str],
    message: str,
    author_of: Repo | None = None,
    env: Mapping[str, str] | None = None,
) -> str:
    """`author_of` lends its identity and signing set-up, so that a private store commits as its project does."""
    command = ["-c", "i18n.commitEncoding=UTF-8", "commit-tree"]
    if author_of:
        command = _identity_options(author_of) + command
    for parent in parents:
        command += ["-p", parent]
    # commit-tree, being plumbing, does not read commit.gpgSign.
    signs = (author_of or repo).ask("config", "--type=bool", "--get", "commit.gpgSign") == "true"
    if signs:
        command.append("-S")
    try:
        return repo.run(*command, tree, stdin=message.encode(), env=env)
    except GitError as error:
        if "tell me who you are" in error.detail or "empty ident" in error.detail:
            raise CannotCommit(_NO_IDENTITY) from None
        cause = "signing failed" if signs else "git could not write the commit"
        raise CannotCommit(f"{cause}: {' '.join(error.detail.split())}") from None


def copy_commit(repo: Repo, original: "pygit2.Commit", tree: str, parent: str) -> str:
    """As a rebase does: the message, the author and the author's date stay."""
    author = original.author
    hours, minutes = divmod(abs(author.offset), 60)
    sign = "-" if author.offset < 0 else "+"
    env = {
        "GIT_AUTHOR_NAME": exact_text(author.raw_name),
        "GIT_AUTHOR_EMAIL": exact_text(author.raw_email),
        "GIT_AUTHOR_DATE": f"@{author.time} {sign}{hours:02}{minutes:02}",
    }
    return create_commit(repo, tree, [parent], original.message, env=env)


def author_of_commit(commit: "pygit2.Commit") -> str:
    return exact_text(commit.author.raw_email).casefold()


def own_address(repo: Repo) -> str:
    """In the form that `author_of_commit` gives."""
    identity = author_identity(repo) or ""
    return identity.rpartition("<")[2].removesuffix(">").casefold()


def _nul_separated(items: Sequence[str]) -> bytes:
    return exact_bytes("".join(f"{item}\0" for item in items))


def run_locking(repo: Repo, *arguments: str, stdin: bytes = b"") -> str:
    """Runs a command that takes one of git's locks. Another program's lock is waited for, never removed."""
    deadline = time.monotonic() + LOCK_WAIT_SECONDS
    while True:
        try:
            return repo.run(*NO_HOOKS, *arguments, stdin=stdin, detached=True)
        except GitError as error:
            if ".lock': File exists" not in error.detail:
                raise
            if time.monotonic() > deadline:
                lock = error.detail.partition("nable to create ")[2].partition(": File exists")[0]
                raise CannotCommit(f"another program holds {lock}; if no git is running, delete it") from None
            time.sleep(0.03)


def changed_paths(repo: Repo, folders: Sequence[str], ignored: bool = False) -> dict[str, str]:
    """Each path under the folders that differs from HEAD, with its two status letters."""
    options = ["--porcelain", "-z", "--no-renames", "--untracked-files=all"]
    if ignored:
        options.append("--ignored")
    entries = repo.fields("--literal-pathspecs", "status", *options, "--", *folders)
    return {entry[3:]: entry[:2] for entry in entries}


def _c_quoted(path: str) -> str:
    escaped = path.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return f'"{escaped}"'


def hash_work_files(repo: Repo, paths: Sequence[str], write: bool = False) -> list[str]:
    """The blobs that `git add` would make, line-ending conversion included."""
    command = ["hash-object", "--stdin-paths"]
    if write:
        command.append("-w")
    return repo.run(*command, stdin=one_a_line(map(_c_quoted, paths))).split()


def stage(repo: Repo, blobs: Mapping[str, str | None], mode_for: Callable[[str], int]) -> None:
    lines = []
    for path, blob in blobs.items():
        if blob:
            lines.append(f"{mode_for(path):o} {blob}\t{path}")
        else:
            lines.append(f"0 {'0' * 40}\t{path}")
    run_locking(repo, "update-index", "-z", "--index-info", stdin=_nul_separated(lines))


def switch_trees(repo: Repo, old: str, new: str) -> None:
    """Moves index and work tree from one tree to another as a checkout does: other local changes stay as they are."""
    switch = ("read-tree", "--no-recurse-submodules", "-m", "-u", old, new)
    try:
        run_locking(repo, *switch)
    except GitError as error:
        if "not uptodate" not in error.detail:
            raise
        # read-tree trusts file times; a touched but unchanged file needs a refresh first.
        run_locking(repo, "update-index", "--ignore-missing", "--unmerged", "--ignore-submodules", "-q", "--refresh")
        run_locking(repo, *switch)


def restore_files(repo: Repo, paths: Sequence[str]) -> None:
    """Writes missing files again from the index."""
    run_locking(repo, "checkout-index", "--quiet", "--index", "-z", "--stdin", stdin=_nul_separated(paths))


def move_ref(repo: Repo, ref: str, old: str | None, new: str, reason: str) -> None:
    run_locking(repo, "update-ref", "-m", reason, ref, new, old or "")


def wait_for_ref(repo: Repo, ref: str) -> None:
    """Until no other program holds its lock. Verifying a ref takes that lock and changes nothing."""
    with suppress(GitError):  # whatever it now points to
        run_locking(repo, "update-ref", "--stdin", stdin=one_a_line([f"verify {ref}"]))


def unmerged_stages(repo: Repo, folder: str, already_added: bool = False) -> dict[str, list[str | None]]:
    """The blobs of the base, ours and theirs, by path. Git remembers them after `git add` too, until the commit."""
    stages: dict[str, list[str | None]] = {}
    listing = "--resolve-undo" if already_added else "--unmerged"
    for entry in repo.fields("ls-files", "-z", listing, "--", folder or "."):
        header, _, path = entry.partition("\t")
        mode, blob, stage = header.split()
        if mode.startswith("100"):
            stages.setdefault(path, [None, None, None])[int(stage) - 1] = blob
    return stages


def add_paths(repo: Repo, paths: Sequence[str]) -> None:
    """Stages files as they are in the work tree, or their removal."""
    run_locking(repo, "update-index", "--add", "--remove", "-z", "--stdin", stdin=_nul_separated(paths))
