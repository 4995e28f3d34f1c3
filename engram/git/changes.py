"""The files and lines that a commit, a range or uncommitted work changes."""

import codecs
import os
import re
import subprocess
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import count
from typing import NamedTuple

from engram.errors import UsageError
from engram.git.repo import PLAIN_LOG, Repo, environment_for
from engram.text import BOM, decode_loosely, exact_bytes, exact_text, normalised

_PATCH = ("-p", "-U0", "--no-prefix", "--no-ext-diff", "--no-textconv", "--ignore-cr-at-eol", "--ignore-submodules")
_BINARY_TEST_LENGTH = 8000
_PATHS_AT_ONCE = 100
_MOST_BRANCHES = 30

Reader = Callable[[str], str]
"""Gives the text of a path after the change."""
IsPlainMove = Callable[[str, str], bool]
"""Whether a move from one path to another may be shown by its differences alone, and not as a whole new file."""


class ChangedFile(NamedTuple):
    path: str
    status: str
    mode: str
    blob: str | None

    @property
    def is_regular(self) -> bool:
        return self.mode.startswith("100")


RENAMES = ("-M", "-l5000")
Moves = dict[str, str | None]
"""Where each file went; None for a removed one."""


class Span(NamedTuple):
    """Some change: from its parents to the index (no `end`) or to a commit."""

    parents: Sequence[str]
    end: str | None = None
    target: str | None = None
    """For a range, the commit that it would be merged into."""

    def diff(self, parent: str) -> list[str]:
        """The git command that compares it with a parent."""
        if self.end:
            return ["diff-tree", "-r", parent, self.end]
        return ["diff-index", "--cached", "--ita-invisible-in-index", parent]


def empty_tree(repo: Repo) -> str:
    return repo.run("hash-object", "-t", "tree", "--stdin")


def _merged_in(repo: Repo) -> list[str]:
    """The other side of the merge, squash or cherry-pick that is being committed."""
    # pre-merge-commit runs before MERGE_HEAD is written; git names the heads in these variables.
    variables = [name for name in os.environ if name.startswith("GITHEAD_")]
    heads = [name.removeprefix("GITHEAD_") for name in variables if re.fullmatch("GITHEAD_[0-9a-f]{40,}", name)]
    for name, pattern in (("MERGE_HEAD", r"^(\w+)$"), ("SQUASH_MSG", r"\A.*\n\ncommit (\w+)$")):
        if (repo.git_dir / name).is_file():
            heads += re.findall(pattern, (repo.git_dir / name).read_text(errors="replace"), re.MULTILINE)
    if not heads and (repo.git_dir / "MERGE_MSG").exists():
        picked = repo.resolve("CHERRY_PICK_HEAD")
        return [picked] if picked else []
    return list(dict.fromkeys(heads))


def staged_span(repo: Repo, head: str | None) -> Span:
    return Span([head or empty_tree(repo), *_merged_in(repo)])


def range_span(repo: Repo, written: str) -> Span:
    """`A..B` is what B adds since it parted from A, as in a pull request."""
    start, dots, end = written.replace("...", "..").partition("..")
    if not dots:
        raise UsageError(f"a range is written A..B, such as origin/main..HEAD, not {written!r}.")
    first, last = repo.commit_of(start or "HEAD"), repo.commit_of(end or "HEAD")
    return Span([repo.merge_base(first, last) or first], last, first)


def changed_files(repo: Repo, span: Span, parent: str) -> list[ChangedFile]:
    fields = repo.fields(*span.diff(parent), "--raw", "-z", "--no-renames")
    files = []
    for header, path in zip(fields[::2], fields[1::2], strict=True):
        _, mode, _, blob, status = header.split()
        is_removed = not blob.strip("0")
        files.append(ChangedFile(path, status, mode, None if is_removed else blob))
    return files


def moves_in(repo: Repo, span: Span) -> Moves:
    options = ("-z", "--name-status", "--diff-filter=DR", *RENAMES)
    return parse_moves(repo.fields(*span.diff(span.parents[0]), *options))


class FileChange(NamedTuple):
    old_path: str
    path: str | None
    """None when the file is deleted."""
    removed: list[str]
    added: list[tuple[int, str]]
    """With their line numbers."""
    read: Callable[[], str]
    """Gives the whole new text."""
    is_withheld: bool = False
    """Git showed no lines, since it takes the file for binary."""
    removed_at: Sequence[int] = ()
    """For each removed line, its number in the old text. With none, they were the file's first."""

    def old_lines(self, lines: list[str]) -> list[str]:
        """The lines before the change, given those after it."""
        added = {number for number, _ in self.added}
        old = [line for number, line in enumerate(lines, 1) if number not in added]
        for number, line in zip(self.removed_at or count(1), self.removed, strict=False):
            old.insert(number - 1, line)
        return old


def is_binary(text: str) -> bool:
    """Git's own test."""
    return "\0" in text[:_BINARY_TEST_LENGTH]


def span_changes(repo: Repo, span: Span, parent: str, is_plain_move: IsPlainMove) -> list[FileChange]:
    def read(path: str) -> str:
        return normalised(repo.blob_text(f"{span.end or ':0'}:{path}"))

    return _changes(repo, span.diff(parent), read, is_plain_move)


def uncommitted_changes(repo: Repo, is_plain_move: IsPlainMove) -> list[FileChange]:
    """In tracked and untracked files."""
    head = repo.resolve("HEAD") or empty_tree(repo)
    return work_tree_changes(repo, head, is_plain_move) + as_new_files(repo, untracked_paths(repo))


def work_tree_changes(
    repo: Repo, commit: str, is_plain_move: IsPlainMove, under: Sequence[str] = ()
) -> list[FileChange]:
    """From a commit to the tracked files as they are on disk. `under` names folders, and spares a look at the rest."""
    changes = _changes(repo, ["diff-index", commit], partial(_on_disk, repo), is_plain_move, under)
    if under and not all(change.path for change in changes):  # a file that is gone may have moved to another folder
        return work_tree_changes(repo, commit, is_plain_move)
    return changes


def untracked_paths(repo: Repo, under: Sequence[str] = ()) -> list[str]:
    return repo.fields("--literal-pathspecs", "ls-files", "-z", "--others", "--exclude-standard", "--", *under)


def as_new_files(repo: Repo, paths: list[str]) -> list[FileChange]:
    changes = []
    for path in paths:
        file = repo.work_tree / path
        if os.access(file, os.R_OK) and file.is_file() and not file.is_symlink() and not _is_binary_on_disk(repo, path):
            added = list(enumerate(_on_disk(repo, path).removesuffix("\n").split("\n"), 1))
            changes.append(FileChange(path, path, [], added, partial(_on_disk, repo, path)))
    return changes


def _on_disk(repo: Repo, path: str) -> str:
    return decode_loosely((repo.work_tree / path).read_bytes())


def _is_binary_on_disk(repo: Repo, path: str) -> bool:
    if not os.path.isfile(repo.work_tree / path):
        return False
    with (repo.work_tree / path).open("rb") as file:
        return is_binary(exact_text(file.read(_BINARY_TEST_LENGTH)))


def _changes(
    repo: Repo, diff: list[str], read: Reader, is_plain_move: IsPlainMove, under: Sequence[str] = ()
) -> list[FileChange]:
    """One diff does for most commits. Files that it does not show in full get a second, as text and unmoved."""
    changes = []
    again = []
    patch = repo.run("--literal-pathspecs", *diff, *_PATCH, *RENAMES, "--", *under)
    for change in _parse_patch(patch, read):
        if not change.path or (not change.is_withheld and is_plain_move(change.old_path, change.path)):
            changes.append(change)
        elif not _is_binary_on_disk(repo, change.path):  # an attribute such as `-diff` withholds text too
            again += [change.old_path, change.path]
    again = list(dict.fromkeys(again))
    for start in range(0, len(again), _PATHS_AT_ONCE):
        paths = again[start : start + _PATHS_AT_ONCE]
        patch = repo.run("--literal-pathspecs", *diff, *_PATCH, "--text", "--no-renames", "--", *paths)
        changes += _parse_patch(patch, read)
    return changes


def _parse_patch(patch: str, read: Reader) -> Iterator[FileChange]:
    """Symbolic links and binary content have no lines."""
    for section in f"\n{patch}".split("\ndiff --git ")[1:]:
        header, _, hunks = section.partition("\n@@ ")
        names, *facts = header.split("\n")
        if any(fact.startswith(("index ", "new file ")) and fact.endswith(" 120000") for fact in facts):
            continue
        old_path, path = _paths_in(names, facts)
        removed, added = _lines_in(hunks)
        if is_binary(hunks) and any("\0" in text for _, text in added):
            continue
        is_withheld = any(fact.startswith("Binary files ") for fact in facts)
        yield FileChange(
            old_path, path, list(removed.values()), added, partial(read, path or ""), is_withheld, list(removed)
        )


def _paths_in(names: str, facts: list[str]) -> tuple[str, str | None]:
    old_path = _unquoted(names[: len(names) // 2])  # unless the file is renamed, its name is there twice
    path: str | None = old_path
    for fact in facts:
        if fact.startswith("rename from "):
            old_path = _unquoted(fact.removeprefix("rename from "))
        elif fact.startswith("rename to "):
            path = _unquoted(fact.removeprefix("rename to "))
        elif fact.startswith("deleted file "):
            path = None
    return old_path, path


def _unquoted(name: str) -> str:
    if not name.startswith('"') or not name.endswith('"'):
        return name
    return exact_text(codecs.escape_decode(exact_bytes(name[1:-1]))[0])


def _lines_in(hunks: str) -> tuple[dict[int, str], list[tuple[int, str]]]:
    removed = {}
    added = []
    for hunk in filter(None, hunks.split("\n@@ ")):
        ranges, *lines = hunk.split("\n")
        old_number, number = (abs(int(side.partition(",")[0])) for side in ranges.split(" ", 2)[:2])
        for line in lines:
            text = line[1:].removeprefix(BOM).removesuffix("\r")
            if line.startswith("-"):
                removed[old_number] = text
                old_number += 1
            elif line.startswith("+"):
                added.append((number, text))
                number += 1
    return removed, added


def count_moves(repo: Repo) -> int:
    """The entries in the reflog of HEAD, which must be a commit."""
    return int(repo.run("rev-list", "--walk-reflogs", "--count", "HEAD", "--"))


def commits_made(repo: Repo, moves_before: int) -> list[Span]:
    """Those of `git commit` since the reflog had so many entries. A pull, a rebase or a checkout makes none."""
    new_moves = max(0, count_moves(repo) - moves_before)
    log = repo.run(
        "log", *PLAIN_LOG, "--walk-reflogs", f"--max-count={new_moves}", "--format=%H %P%x00%gs", "HEAD", "--"
    )
    spans = []
    for line in log.split("\n"):
        ids, _, subject = line.partition("\0")
        if subject.startswith(("commit:", "commit (amend)", "commit (initial)", "commit (merge)")):
            commit, *parents = ids.split()
            spans.append(Span(parents or [empty_tree(repo)], commit))
    return spans


def unmerged_tips(repo: Repo, without: Sequence[str]) -> list[str]:
    """The newest branches that HEAD does not hold, and that hold none of some commits."""
    filters = ["--no-merged=HEAD", *(f"--no-contains={commit}" for commit in without)]
    listing = ("--sort=-committerdate", f"--count={_MOST_BRANCHES}", "--format=%(objectname)")
    return repo.run("for-each-ref", *filters, *listing, "refs/heads", "refs/remotes").split()


def versions_of(repo: Repo, path: str, revisions: Sequence[str]) -> list[str]:
    """The different texts that a file has in some commits."""
    contents = repo.contents([f"{revision}:{path}" for revision in revisions])
    return [exact_text(data).removesuffix("\n") for data in set(contents) if data is not None]


class PastCommit(NamedTuple):
    id: str
    subject: str
    changes: list[FileChange]


def recent_changes(repo: Repo, most: int, most_bytes: int, read: Callable[[str, str], str]) -> list[PastCommit]:
    """The newest that are no merges, as far as their patches are short. `read` gives a path's text in a commit."""
    options = (*PLAIN_LOG, *_PATCH, *RENAMES, "--no-merges", f"--max-count={most}", "--format=%x00%H %s")
    command = ["git", "-c", "core.bigFileThreshold=200k", "log", *options, "HEAD", "--"]
    environment = environment_for(inherit=False) | {"GIT_NO_LAZY_FETCH": "1"}
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, cwd=repo.work_tree, env=environment, stdout=subprocess.PIPE, stderr=quiet) as git:
        output = git.stdout.read(most_bytes) if git.stdout else b""
        git.kill()
    entries = f"\n{exact_text(output)}".split("\n\0")[1:]
    if len(output) == most_bytes:  # the last one was cut
        entries = entries[:-1]
    commits = []
    for entry in entries:
        heading, _, patch = entry.partition("\n")
        commit, _, subject = heading.partition(" ")
        commits.append(PastCommit(commit, subject, list(_parse_patch(patch, partial(read, commit)))))
    return commits


def unfinished_paths(repo: Repo) -> list[str]:
    """The files that differ from HEAD, untracked ones too."""
    entries = repo.fields("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules")
    return [entry[3:] for entry in entries]


def messages_in(repo: Repo, span: Span) -> dict[str, str]:
    """The message of each commit of a range, by its id."""
    log = repo.run("log", *PLAIN_LOG, "-z", "--format=%H %B", f"{span.parents[0]}..{span.end}", "--")
    return {entry.partition(" ")[0]: entry.partition(" ")[2] for entry in log.split("\0") if entry}


def parse_moves(fields: list[str]) -> Moves:
    """From `--name-status -z`."""
    moves: Moves = {}
    stream = iter(fields)
    for status in stream:
        path = next(stream)
        if status.startswith("R"):
            moves[path] = next(stream)
        elif status.startswith("D"):
            moves[path] = None
    return moves


def destination(moves: Moves, path: str) -> str | None:
    """Where a file went, or most of a folder's files."""
    if path in moves:
        return moves[path]
    folders: Counter[str] = Counter()
    for old, new in moves.items():
        inner = old.removeprefix(path)
        if new and old.startswith(f"{path}/") and new.endswith(inner):
            folders[new.removesuffix(inner)] += 1
    return folders.most_common(1)[0][0] if folders else None
