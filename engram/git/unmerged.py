"""The three versions of files that git could not merge."""

from collections.abc import Sequence
from typing import NamedTuple

from engram.git.checkout import nul_separated, run_locking
from engram.git.repo import Repo


class Stages(NamedTuple):
    base: str | None = None
    ours: str | None = None
    theirs: str | None = None


def unmerged_stages(repo: Repo, folder: str, already_added: bool = False) -> dict[str, Stages]:
    """Blob ids by path. Git remembers them after `git add` too, until the commit."""
    stages: dict[str, dict[str, str]] = {}
    for entry in repo.fields(
        "ls-files", "-z", "--resolve-undo" if already_added else "--unmerged", "--", folder or "."
    ):
        header, _, path = entry.partition("\t")
        mode, blob, stage = header.split()
        if mode.startswith("100"):
            stages.setdefault(path, {})[Stages._fields[int(stage) - 1]] = blob
    return {path: Stages(**blobs) for path, blobs in stages.items()}


def add_paths(repo: Repo, paths: Sequence[str]) -> None:
    """Stages files as they are in the work tree, or their removal."""
    run_locking(repo, "update-index", "--add", "--remove", "-z", "--stdin", stdin=nul_separated(paths))
