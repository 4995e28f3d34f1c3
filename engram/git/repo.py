"""A repository, and running the `git` program in it."""

import io
import os
import re
import signal
import subprocess
import sys
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from engram.errors import EngramError
from engram.processes import APART_ON_WINDOWS
from engram.text import exact_bytes, exact_text

# Inherited from a hook, these would aim git at the repository being committed.
_REPOSITORY_VARIABLES = frozenset(
    f"GIT_{name}"
    for name in (
        *("DIR", "WORK_TREE", "COMMON_DIR", "INDEX_FILE", "PREFIX", "NAMESPACE", "GRAFT_FILE", "SHALLOW_FILE"),
        *("OBJECT_DIRECTORY", "ALTERNATE_OBJECT_DIRECTORIES", "IMPLICIT_WORK_TREE"),
    )
)
PLAIN_LOG = ("--no-show-signature", "--no-follow", "--no-color")
"""Undoes the user's settings that would change what `git log` prints."""
_UNFINISHED = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "BISECT_LOG": "bisect",
}


class GitError(EngramError):
    def __init__(self, command: str, detail: str) -> None:
        super().__init__(f"git {command} failed: {detail}")
        self.detail = detail


def one_a_line(items: Iterable[str]) -> bytes:
    """For a command that is given --stdin."""
    return exact_bytes("".join(f"{item}\n" for item in items))


def environment_for(inherit: bool) -> dict[str, str]:
    kept = {name: value for name, value in os.environ.items() if inherit or name not in _REPOSITORY_VARIABLES}
    return kept | {"GIT_OPTIONAL_LOCKS": "0", "LC_MESSAGES": "C", "LANGUAGE": "C"}


def run_git(
    folder: Path,
    *arguments: str,
    inherit: bool = False,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    detached: bool = False,
    timeout: float | None = None,
) -> bytes:
    """`detached` keeps Ctrl-C or a killed process group from stopping git while it holds one of its locks."""
    command = next((word for word in arguments if not word.startswith("-") and "=" not in word), "")
    words = ["git", "-C", str(folder), *arguments]
    environment = environment_for(inherit) | dict(env or {})
    try:
        if detached or timeout is not None:
            done = _run_apart(words, stdin, environment, timeout)
        else:
            done = subprocess.run(words, input=stdin, capture_output=True, check=False, env=environment)
    except FileNotFoundError:
        raise EngramError("the git program is not on PATH. Install git 2.31 or later.") from None
    except subprocess.TimeoutExpired:
        raise GitError(command, f"no answer in {timeout:g} seconds") from None
    if done.returncode:
        raise GitError(command, done.stderr.decode(errors="replace").strip())
    return done.stdout


def _run_apart(
    words: list[str], stdin: bytes, env: dict[str, str], timeout: float | None
) -> subprocess.CompletedProcess[bytes]:
    """In a session of its own. With no timeout git is left to finish, and with one it is ended with its ssh.

    `subprocess.run` would kill git at Ctrl-C, whatever lock it holds, and leave its ssh to be waited for on Windows.
    """
    pipe = subprocess.PIPE
    with subprocess.Popen(
        words, stdin=pipe, stdout=pipe, stderr=pipe, env=env, start_new_session=True, creationflags=APART_ON_WINDOWS
    ) as git:
        try:
            stdout, stderr = git.communicate(stdin, timeout)
        finally:
            if git.returncode is None and timeout is not None:
                _end_with_children(git.pid)
                git.kill()  # in case the system refused that
    return subprocess.CompletedProcess(words, git.returncode, stdout, stderr)


def _end_with_children(process: int) -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(process)], capture_output=True, check=False)
    else:
        with suppress(ProcessLookupError, PermissionError):  # how Linux and macOS say that it has just ended
            os.killpg(process, signal.SIGKILL)


class Repo(NamedTuple):
    work_tree: Path
    git_dir: Path
    common_dir: Path
    is_project: bool = False
    sha256: bool = False

    @property
    def main_checkout(self) -> Path:
        """The work tree that the clone began with. The worktrees of a bare repository stand for themselves."""
        if self.git_dir != self.common_dir and self.common_dir.name == ".git":
            return self.common_dir.parent
        return self.work_tree

    def run(
        self,
        *arguments: str,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
        detached: bool = False,
        timeout: float | None = None,
    ) -> str:
        output = run_git(
            self.work_tree,
            *arguments,
            inherit=self.is_project,
            stdin=stdin,
            env=env,
            detached=detached,
            timeout=timeout,
        )
        return exact_text(output).removesuffix("\n")

    def ask(self, *arguments: str) -> str | None:
        """For queries that git answers "no" to by failing in silence."""
        try:
            return self.run(*arguments)
        except GitError as error:
            if error.detail:
                raise
            return None

    def fields(self, *arguments: str) -> list[str]:
        """The output of a command that was given -z."""
        return [field for field in self.run(*arguments).split("\0") if field]

    def resolve(self, revision: str) -> str | None:
        return self.ask("rev-parse", "--quiet", "--verify", "--end-of-options", revision)

    def commit_of(self, revision: str) -> str:
        commit = self.resolve(f"{revision}^{{commit}}")
        if not commit:
            raise EngramError(f"{revision!r} is not a commit here. `git log --oneline` lists them.")
        return commit

    def branch(self) -> str | None:
        return self.ask("symbolic-ref", "--quiet", "--short", "HEAD")

    def config(self, key: str) -> str | None:
        return self.ask("config", "--get", key)

    def is_ancestor(self, older: str, newer: str) -> bool:
        return self.ask("merge-base", "--is-ancestor", older, newer) is not None

    def merge_base(self, first: str, second: str) -> str | None:
        return self.ask("merge-base", first, second)

    def tracked_files(self, folder: str) -> list[str]:
        return self.fields("ls-files", "-z", "--", folder)

    def is_tracked(self, path: Path) -> bool:
        return bool(self.tracked_files(str(path)))

    def unignored_files(self) -> list[str]:
        """Tracked files, and the untracked ones that git does not ignore."""
        return self.fields("ls-files", "-z", "--cached", "--others", "--exclude-standard")

    def blob_text(self, blob: str) -> str:
        """Without its last line break. `Objects.text` is exact, but imports pygit2."""
        return self.run("cat-file", "blob", blob)

    def contents(self, names: Collection[str], *git_options: str) -> list[bytes | None]:
        """Many objects, each named by its id or as `commit:path`, in one call. None for one that is missing."""
        if not names:
            return []
        command = (*git_options, "cat-file", "--batch=%(objectsize)", "--buffer")
        output = io.BytesIO(run_git(self.work_tree, *command, inherit=self.is_project, stdin=one_a_line(names)))
        found: list[bytes | None] = []
        for size in output:
            if size.strip().isdigit():
                found.append(output.read(int(size)))
                output.readline()
            else:
                found.append(None)
        return found

    def unfinished_operation(self) -> str | None:
        for marker, name in _UNFINISHED.items():
            if (self.git_dir / marker).exists():
                return name
        # Reftable repositories keep these two among their refs.
        if (self.common_dir / "reftable").is_dir():
            for ref in ("CHERRY_PICK_HEAD", "REVERT_HEAD"):
                if self.resolve(ref):
                    return _UNFINISHED[ref]
        return None

    def is_ignored(self, path: str) -> bool:
        """Whether no commit would take a path: it is untracked, and matches an ignore rule."""
        return self.ask("check-ignore", "--quiet", "--", f"./{path}") is not None

    def ignore_rule(self, path: str) -> str | None:
        """The rule that makes git ignore a path, as `file:line:pattern`."""
        rule = (self.ask("check-ignore", "--verbose", "--no-index", "--", path) or "").partition("\t")[0]
        return rule if rule and ":!" not in rule else None


def create(folder: Path) -> None:
    """A repository of our own. It takes no template, so that the user's project hooks stay out of it."""
    folder.mkdir(parents=True, exist_ok=True)
    run_git(folder, "init", "--quiet", "--template=", "--initial-branch=main", "--object-format=sha1", detached=True)


def git_version(repo: Repo) -> tuple[int, int]:
    major, minor = re.findall(r"\d+", repo.run("version"))[:2]
    return int(major), int(minor)


def author_identity(repo: Repo) -> str | None:
    """`Name <address>`; None when git has none."""
    try:
        with_time = repo.run("var", "GIT_AUTHOR_IDENT")
    except GitError:
        return None
    return with_time.rsplit(" ", 2)[0]


def hooks_folder(repo: Repo) -> Path:
    return Path(repo.run("rev-parse", "--path-format=absolute", "--git-path", "hooks"))


def local_setting(repo: Repo, key: str) -> str | None:
    return repo.ask("config", "--local", "--get", key)


def set_local_setting(repo: Repo, key: str, value: str) -> None:
    repo.run("config", "--local", key, value)


def remove_local_section(repo: Repo, section: str) -> None:
    repo.run("config", "--local", "--remove-section", section)
