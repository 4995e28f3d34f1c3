"""Following paths through history: what they held, and their removals and renames."""

from collections import Counter
from collections.abc import Collection

from engram.git.repo import PLAIN_LOG, Repo, one_a_line
from engram.text import exact_text

RENAMES = ("-M", "-l5000")
_MOST_BY_NAME = 50
_MOST_HOPS = 20
Moves = dict[str, str | None]
"""Where each file went; None for a removed one."""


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


def last_changes(repo: Repo, head: str, folder: str, files: Collection[str]) -> dict[str, tuple[str, int]]:
    """The commit that last changed each file, and its time."""
    named = list(files) if len(files) <= _MOST_BY_NAME else [folder or "."]
    options = ("--format=%x01%H %ct", "--name-only", "--no-renames", *PLAIN_LOG, "--root", "-c", "-z")
    found: dict[str, tuple[str, int]] = {}
    for record in repo.run("--literal-pathspecs", "log", *options, head, "--", *named).split("\x01")[1:]:
        header, *paths = record.split("\0")
        commit, moment = header.split()
        for path in paths:
            found.setdefault(path.lstrip("\n"), (commit, int(moment)))
    return found


def commit_at(repo: Repo, moment: int) -> str | None:
    return repo.run("rev-list", "-1", f"--min-age={moment}", "--ignore-missing", "HEAD") or None


def existing(repo: Repo, places: Collection[tuple[str, str]]) -> set[tuple[str, str]]:
    """Those of the (commit, path) pairs that name something."""
    if not places:
        return set()
    asked = one_a_line(f"{commit}:{path}" for commit, path in places)
    answers = repo.run("cat-file", "--batch-check=found", stdin=asked).split("\n")
    return {place for place, answer in zip(places, answers, strict=True) if answer == "found"}


def texts_at(repo: Repo, places: Collection[tuple[str, str]]) -> dict[tuple[str, str], str]:
    """The text at each (commit, path) pair that names something. An empty commit stands for what is staged."""
    contents = repo.contents([f"{commit}:{path}" for commit, path in places])
    return {place: exact_text(data) for place, data in zip(places, contents, strict=True) if data is not None}


def follow(repo: Repo, path: str) -> str | None:
    """What a path is called at HEAD; None when it was removed."""
    for _ in range(_MOST_HOPS):
        if repo.resolve(f"HEAD:{path}"):
            return path
        removal = repo.run("--literal-pathspecs", "rev-list", "-1", "HEAD", "--", path)
        if not removal:
            break
        options = ("-r", "-m", "-z", "--no-commit-id", "--name-status", "--diff-filter=DR", *RENAMES)
        moved = destination(parse_moves(repo.fields("diff-tree", *options, removal)), path)
        if not moved:
            break
        path = moved
    return None
