"""The branch that `commit.branch` names: what this clone has approved on it loads on every branch, at once."""

import json
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from engram.cache import file_mark
from engram.errors import EngramError, UsageError
from engram.git.branches import LOCAL
from engram.git.divergence import Divergence
from engram.git.repo import Repo
from engram.memory.naming import fingerprint
from engram.stores.views import KeptView, Origin, View
from engram.text import read_json, write_whole

if TYPE_CHECKING:
    from engram.git.objects import Objects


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
