"""Following paths through removals and renames."""

from collections import Counter
from collections.abc import Collection, Iterator

from engram.git.repo import PLAIN_LOG, Repo

RENAMES = ("-M", "-l5000")
_MOST_BY_NAME = 50
_MOST_HOPS = 20
Moves = dict[str, str | None]
"""Where each file went; None for a removed one."""


def parse_moves(fields: list[str]) -> Moves:
    """From `--name-status -z`."""
    moves: Moves = {}
    stream: Iterator[str] = iter(fields)
    for status in stream:
        path = next(stream)
        if status[0] in "RD":
            moves[path] = next(stream) if status[0] == "R" else None
    return moves


def destination(moves: Moves, path: str) -> str | None:
    """Where a file went, or most of a folder's files."""
    if path in moves:
        return moves[path]
    folders = Counter(
        new.removesuffix(old[len(path) :])
        for old, new in moves.items()
        if new and old.startswith(f"{path}/") and new.endswith(old[len(path) :])
    )
    return folders.most_common(1)[0][0] if folders else None


def last_changes(repo: Repo, head: str, folder: str, files: Collection[str]) -> dict[str, tuple[str, int]]:
    """The commit that last changed each file, and its time."""
    named = list(files) if len(files) <= _MOST_BY_NAME else [folder or "."]
    options = ("--format=%x01%H %ct", "--name-only", "--no-renames", *PLAIN_LOG, "--root", "-c", "-z")
    found: dict[str, tuple[str, int]] = {}
    for record in repo.run("--literal-pathspecs", "log", *options, head, "--", *named).split("\x01")[1:]:
        header, *paths = record.split("\0")
        for path in paths:
            found.setdefault(path.lstrip("\n"), (header.split()[0], int(header.split()[1])))
    return found


def commit_at(repo: Repo, moment: int) -> str | None:
    return repo.run("rev-list", "-1", f"--min-age={moment}", "--ignore-missing", "HEAD") or None


def existing(repo: Repo, places: Collection[tuple[str, str]]) -> set[tuple[str, str]]:
    """Those of the (commit, path) pairs that name something."""
    asked = "".join(f"{commit}:{path}\n" for commit, path in places).encode()
    answers = repo.run("cat-file", "--batch-check=found", stdin=asked).split("\n") if places else []
    return {place for place, answer in zip(places, answers, strict=True) if answer == "found"}


def follow(repo: Repo, path: str) -> str | None:
    """What a path is called at HEAD; None when it was removed."""
    for _ in range(_MOST_HOPS):
        if repo.resolve(f"HEAD:{path}"):
            return path
        removal = repo.run("--literal-pathspecs", "rev-list", "-1", "HEAD", "--", path)
        options = ("-r", "-m", "-z", "--no-commit-id", "--name-status", "--diff-filter=DR", *RENAMES)
        moved = destination(parse_moves(repo.fields("diff-tree", *options, removal)), path) if removal else None
        if not moved:
            break
        path = moved
    return None
