"""Questions about commits, and about what a path has held and been called."""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from engram.git.branches import steps_in
from engram.git.changes import RENAMES, destination, parse_moves
from engram.git.repo import PLAIN_LOG, Repo, one_a_line
from engram.text import exact_text

if TYPE_CHECKING:
    from engram.git.objects import Objects

_MOST_BY_NAME = 50
_MOST_HOPS = 20
_BRANCHES = ("--branches", "--remotes")


def off_branch(repo: Repo, commits: Iterable[str]) -> set[str]:
    """Those of the commits that no local or remote-tracking branch holds."""
    listed = one_a_line(commits)
    if not listed:
        return set()
    return set(repo.run("rev-list", "--stdin", "--not", *_BRANCHES, stdin=listed).split())


def blobs_on_branches(repo: Repo, folder: str, since: int) -> dict[str, set[str]]:
    """Each version that any branch has given to a file under a folder since a moment."""
    versions: dict[str, set[str]] = {}
    for path, step in steps_in(repo, [*_BRANCHES, f"--max-age={since}"], folder, "-m"):
        if step.new:
            versions.setdefault(path, set()).add(step.new)
    return versions


class Commit(NamedTuple):
    id: str
    parents: str
    author: str
    email: str
    date: str
    subject: str
    trailers: str

    def trailer(self, name: str) -> list[str]:
        return [line.partition(":")[2].strip() for line in self.trailers.split("\n") if line.startswith(f"{name}:")]


def is_shallow_edge(objects: "Objects", commit: Commit) -> bool:
    """Whether a shallow clone lacks what came before it. To git, such a commit has added every file."""
    return not commit.parents and bool(objects.commit(commit.id).parent_ids)


def store_log(repo: Repo, revisions: str, paths: Sequence[str], limit: int = -1, merges: bool = True) -> list[Commit]:
    """The commits that change some paths, newest first."""
    options = [f"--max-count={limit}"]
    if not merges:
        options.append("--no-merges")
    return _commits(repo, *options, "--end-of-options", revisions, "--", *paths)


def commits_by_id(repo: Repo, ids: Collection[str]) -> dict[str, Commit]:
    if not ids:
        return {}
    return {commit.id: commit for commit in _commits(repo, "--no-walk", *ids)}


def _commits(repo: Repo, *arguments: str) -> list[Commit]:
    form = "--format=%H%x00%P%x00%aN%x00%aE%x00%aI%x00%s%x00%(trailers:only,unfold)"
    fields = repo.run("--literal-pathspecs", "log", "-z", form, "--encoding=UTF-8", *PLAIN_LOG, *arguments).split("\0")
    size = len(Commit._fields)
    return [Commit(*fields[start : start + size]) for start in range(0, len(fields) - size + 1, size)]


def _graded_signatures(repo: Repo, signed: list[str]) -> dict[str, str]:
    if not signed:
        return {}
    grades = repo.run("log", "--stdin", "--no-walk=unsorted", "--format=%G?", *PLAIN_LOG, stdin=one_a_line(signed))
    states = {"G": "verified", "B": "badly signed", "R": "badly signed"}
    if repo.config("gpg.ssh.allowedSignersFile"):
        states["U"] = "badly signed"  # where the clone lists who may sign, a key that is not on the list is no good
    return {commit: states.get(grade, "signed") for commit, grade in zip(signed, grades.split(), strict=True)}


def signature_states(repo: Repo, objects: "Objects", commits: Sequence[Commit]) -> list[str]:
    """unsigned, badly signed, signed (by a key that this clone cannot vouch for) or verified."""
    signed = [commit.id for commit in commits if objects.commit(commit.id).gpg_signature[0]]
    states = _graded_signatures(repo, signed)
    return [states.get(commit.id, "unsigned") for commit in commits]


def blame(repo: Repo, commit: str, path: str) -> list[str]:
    """The commit that wrote each line of a file as git stores it, whatever the user has told `git blame` to skip."""
    output = repo.run("blame", "--porcelain", "-w", "--no-ignore-revs-file", "--no-textconv", commit, "--", path)
    return re.findall(r"^([0-9a-f]{40}) \d+ \d+", output, re.MULTILINE)


def commits_outside(repo: Repo, tip: str, known: Sequence[str], folder: str) -> list[str]:
    """Those that change a file outside a folder, and that none of the known commits has. Merges are left out."""
    excluded = [f"^{commit}" for commit in known if commit]
    return repo.run("rev-list", "--no-merges", "--full-history", tip, *excluded, "--", f":(exclude){folder}").split()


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
