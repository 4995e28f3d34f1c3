"""Questions about commits."""

from collections.abc import Iterable

from engram.git.repo import Repo

_BRANCHES = ("--branches", "--remotes")


def off_branch(repo: Repo, commits: Iterable[str]) -> set[str]:
    """Those of the commits that no local or remote-tracking branch holds."""
    listed = "".join(f"{commit}\n" for commit in commits).encode()
    return set(repo.run("rev-list", "--stdin", "--not", *_BRANCHES, stdin=listed).split()) if listed else set()


def blobs_on_branches(repo: Repo, folder: str, since: int) -> dict[str, set[str]]:
    """Each version that any branch has given to a file under a folder since a moment."""
    commits = repo.run("rev-list", *_BRANCHES, f"--max-age={since - 86400}", "--full-history", "--", folder or ".")
    options = ("--stdin", "--no-commit-id", "-r", "-m", "--root", "-z")
    fields = repo.run("diff-tree", *options, "--", folder or ".", stdin=f"{commits}\n".encode()).split("\0")
    versions: dict[str, set[str]] = {}
    for modes_and_ids, path in zip(fields[::2], fields[1::2], strict=False) if commits else ():
        if (blob := modes_and_ids.split()[3]).strip("0"):
            versions.setdefault(path, set()).add(blob)
    return versions
