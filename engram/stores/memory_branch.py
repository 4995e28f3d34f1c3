"""The branch that `commit.branch` names: what this clone has approved on it loads on every branch, at once."""

import json
import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from engram.cache import file_mark
from engram.errors import EngramError, UsageError
from engram.git.branches import LOCAL, Divergence, branch_tips, differ_under, ref_marks
from engram.git.repo import GitError, Repo
from engram.memory.naming import fingerprint
from engram.text import read_json, write_whole

if TYPE_CHECKING:
    from engram.git.objects import Objects

ANY_BRANCH = LOCAL
"""Watched like a ref, by a view that a branch of any name could change."""


class Origin(NamedTuple):
    ref: str
    paths: frozenset[str]


class View(NamedTuple):
    tree: str | None = None
    origins: tuple[Origin, ...] = ()
    """The files that are not HEAD's, by the branch that they come from."""
    watched: tuple[str, ...] = ()
    """The refs that it depends on. With none, HEAD's history does not matter either."""
    top_files: Mapping[str, str] = {}
    """The blobs at the top of the tree, so that settings are read with no git call."""


class BranchNote(NamedTuple):
    """What this clone knows of a memory branch, beyond its commits."""

    approved: frozenset[str] = frozenset()
    """The files that were approved here. No other file loads from the branch."""
    seen: str = ""
    """Where this person's branch on the remote was, when it was last looked at."""
    offered: str = ""
    """That commit, on the default branch of the time. What it holds has been offered to the team."""
    start: str = ""
    """The commit that the branch started from, if no remote's default branch was known. It is not ours to send."""
    sent: frozenset[str] = frozenset()
    """In format 2, the commits that were on the team's one branch. The next `publish` carries ours over."""


def _notes_file(repo: Repo) -> Path:
    return repo.common_dir / "engram" / "memory-branches.json"


def branch_notes(repo: Repo) -> dict[str, BranchNote]:
    """By branch. There are several only if the setting was changed since the last `publish`."""
    file = _notes_file(repo)
    notes = {}
    try:
        for branch, note in read_json(file).items():
            seen, offered, start = (note.get(name, "") for name in ("seen", "offered", "start"))
            notes[branch] = BranchNote(frozenset(note["approved"]), seen, offered, start, frozenset(note["sent"]))
    except (EngramError, AttributeError, KeyError, TypeError):
        raise EngramError(f"{file} is damaged. Delete it, and run `engram publish`; no approval is lost.") from None
    return notes


def branch_note(repo: Repo, branch: str) -> BranchNote:
    return branch_notes(repo).get(branch, BranchNote())


def write_branch_note(repo: Repo, branch: str, note: BranchNote) -> None:
    """Call it while holding the store's lock."""
    write_branch_notes(repo, branch_notes(repo) | {branch: note})


def write_branch_notes(repo: Repo, notes: dict[str, BranchNote]) -> None:
    document = {branch: note._asdict() for branch, note in notes.items()}
    write_whole(_notes_file(repo), json.dumps(document, default=sorted))


def with_approvals(repo: Repo, head: str, folder: str, tree: str | None, objects: Callable[[], "Objects"]) -> View:
    """HEAD's tree of a folder, with the approvals that wait for it. It has no origins when there are none."""
    mark = file_mark(_notes_file(repo))
    if not mark:
        return View()
    kept = KeptView(repo, head, folder, repo.git_dir / "engram" / "memory-branch-view.json", f"{mark} {tree}")
    return kept.get(partial(_build, head, folder), objects)


def _build(head: str, folder: str, objects: "Objects", tips: dict[str, str]) -> View:
    blobs: dict[str, str | None] = {}
    origins = []
    notes = branch_notes(objects.repo)
    for branch, note in notes.items():
        tip = tips.get(LOCAL + branch)
        if not tip:
            continue
        ahead = _ahead_of_head(Divergence(objects, folder, head, tip), note)
        if ahead:
            blobs |= ahead
            origins.append(Origin(LOCAL + branch, frozenset(ahead)))
    watched = tuple(LOCAL + branch for branch in notes)
    if not origins:
        return View(watched=watched)
    tree = objects.write_tree(objects.subtree(head, folder), blobs)
    top_files = {str(entry.name): str(entry.id) for entry in objects.tree(tree) if entry.type_str == "blob"}
    return View(tree, tuple(origins), watched, top_files)


def _ahead_of_head(divergence: Divergence, note: BranchNote) -> dict[str, str | None]:
    """The branch's blob for each file that it has taken further. Where HEAD has a change of its own, HEAD wins."""
    return {
        path: blob
        for path, (_, blob) in divergence.waiting().items()
        if path in note.approved and not divergence.has_main_moved_on(path)
    }


def personal_branch(repo: Repo, branch: str) -> str:
    """The name under which this person's approvals are pushed. The hash tells apart addresses that look alike."""
    from engram.git.commits import own_address

    address = own_address(repo)
    if not address:
        raise UsageError("git does not know your email, which names your branch. Set it with `git config user.email`.")
    name = "-".join(re.findall(r"[a-z0-9]+", address.partition("@")[0]))[:24]
    return "-".join(filter(None, [branch, name.strip("-"), fingerprint(address)]))


Build = Callable[["Objects", dict[str, str]], View]
"""It is given where to write its tree, and the commit of each branch."""


_pauses: list[None] = []


@contextmanager
def without_keeping() -> Iterator[None]:
    """Within it, no view is written to its file."""
    _pauses.append(None)
    try:
        yield
    finally:
        _pauses.pop()


class KeptView(NamedTuple):
    """While no watched ref has moved, reading it costs no git call."""

    repo: Repo
    head: str
    folder: str
    file: Path
    inputs: str
    """All else that the view is made from."""

    def get(self, build: Build, objects: Callable[[], "Objects"]) -> View:
        with suppress(EngramError, OSError, KeyError, TypeError, ValueError):  # the file is disposable
            view = self._still_right(read_json(self.file))
            if view:
                return view
        with suppress(EngramError, OSError):
            return self._built(build, objects())
        with suppress(EngramError, OSError):  # `.git` may be read-only, as in an agent's sandbox
            return build(objects().in_memory(), branch_tips(self.repo))
        return View()  # another branch is damaged, and what HEAD has must still be served

    def _built(self, build: Build, objects: "Objects") -> View:
        tips = branch_tips(self.repo)
        view = build(objects, tips)
        marks = ref_marks(self.repo, view.watched)
        # A ref that moved before its mark was taken would otherwise never be noticed.
        if not view.watched or branch_tips(self.repo) == tips:
            self._keep(view, marks, tips)
        return view

    def _still_right(self, kept: dict[str, Any]) -> View | None:
        origins = tuple(Origin(ref, frozenset(paths)) for ref, paths in kept["origins"].items())
        view = View(kept["tree"], origins, tuple(kept["watched"]), kept["top_files"])
        if kept["key"] != self._key(view):
            return None
        if not view.watched:
            return view
        marks = ref_marks(self.repo, view.watched)
        if (kept["marks"], kept["places"]["HEAD"]) == (marks, self.head):
            return view
        tips = branch_tips(self.repo)
        places = self._places(view, tips)
        if places.keys() != kept["places"].keys():
            return None
        for ref, now in places.items():
            if self._has_changed(kept["places"][ref], now):
                return None
        self._keep(view, marks, tips)
        return view

    def _key(self, view: View) -> list[object]:
        """No commit holds the tree, so `git gc` may take it: at once if told to, or else after some weeks."""
        tree = view.tree or ""
        is_loose = (self.repo.common_dir / "objects" / tree[:2] / tree[2:]).exists()
        return [self.inputs, is_loose, bool(tree) and time.strftime("%Y-%m-%d")]

    def _places(self, view: View, tips: dict[str, str]) -> dict[str, str]:
        places = {ref: tips.get(ref, "") for ref in view.watched}
        if ANY_BRANCH in places:
            places |= {ref: commit for ref, commit in tips.items() if ref.startswith(LOCAL)}
        return places | {"HEAD": self.head}

    def _has_changed(self, then: str, now: str) -> bool:
        if then == now:
            return False
        if not then or not now:
            return True
        try:
            return differ_under(self.repo, then, now, self.folder)
        except GitError:  # the earlier commit has been pruned
            return True

    def _keep(self, view: View, marks: list[str], tips: dict[str, str]) -> None:
        if _pauses:
            return
        kept = view._asdict()
        kept["origins"] = {origin.ref: sorted(origin.paths) for origin in view.origins}
        kept |= {"key": self._key(view), "marks": marks, "places": self._places(view, tips)}
        with suppress(OSError):
            write_whole(self.file, json.dumps(kept))
