"""Carrying one person's approvals over from the one memory branch that a whole team shared in format 2."""

from engram.app.history.commits import changes_of
from engram.app.publish.rebuild import CLASH, Files, by_memory, hand_over, reconciliation
from engram.git.commits import author_of_commit, copy_commit, own_address
from engram.git.divergence import Divergence, commits_between
from engram.git.history import commits_by_id
from engram.stores.memory_branch import BranchNote
from engram.stores.store import Store


def out_of_the_shared_branch(
    store: Store, main: str, local: str, note: BranchNote, shared: str | None
) -> tuple[str, BranchNote]:
    """The local branch and its note, without teammates' work. `shared` is the team's branch on the remote, if any.

    What still waits there goes to this person's own branch, as reviewers have left it. If that branch is gone,
    what it held has been offered.
    """
    unsent = [one for one in commits_between(store.repo, main, local, store.prefix) if one not in note.sent]
    if shared:
        published = _copied(store, main, main, shared, commits_between(store.repo, main, shared, store.prefix), note)
    else:
        sent = [one for one in commits_between(store.repo, main, local, store.prefix) if one in note.sent]
        published = _copied(store, main, main, local, sent, note)
    tip = _copied(store, main, published, local, unsent, note)
    return tip, BranchNote(note.approved, offered="" if shared else published)


def _copied(store: Store, main: str, tip: str, side: str, commits: list[str], note: BranchNote) -> str:
    """Copies, on top of `tip`, this person's commits of a branch and reviewers' edits of the same files."""
    objects, address = store.objects(), own_address(store.repo)
    divergence = Divergence(objects, store.prefix, main, side)
    logged = commits_by_id(store.repo, commits)
    for name in commits:
        commit, made = objects.commit(name), logged[name]
        is_a_teammates = author_of_commit(commit) != address and made.trailer("Engram-Approval")
        if is_a_teammates or len(commit.parent_ids) != 1:
            continue
        changes = changes_of(store, objects, made)
        files = Files(store, tip)
        own = [one for one in changes if one.path in note.approved and not divergence.has_landed(name, one.path)]
        hand_over(store, [reconciliation(group, CLASH) for group in by_memory(files.apply(own))])
        if files.texts:
            tip = copy_commit(store.repo, commit, files.tree(), tip)
    return tip
