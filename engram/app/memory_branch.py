"""Committing an approval to the memory branch, without touching the current one."""

from engram.app.rebuild import CLASH, Files, Rebuild, as_clashes, hand_over, reconciliation, waiting_changes
from engram.approval.commit import commit_changes, move, put_back, writing
from engram.approval.gate import Landed, MustAskAgain
from engram.approval.queue import dequeue
from engram.approval.requests import Change
from engram.errors import CannotCommit
from engram.git.branches import (
    LOCAL,
    REMOTE,
    branch_name_fault,
    default_branch,
    local_namesake,
    main_remote,
    short_name,
    work_tree_of,
)
from engram.git.commits import create_commit, own_address
from engram.git.history import commits_outside
from engram.git.objects import EMPTY_TREE
from engram.memory.model import is_memory_path, reference_key
from engram.merge.files import merge_file
from engram.stores.memory_branch import (
    BranchNote,
    branch_note,
    branch_notes,
    personal_branch,
    write_branch_note,
    write_branch_notes,
)
from engram.stores.store import Store, project_store


def movable(store: Store, branch: str) -> Store:
    """The store through which a branch is moved. Where it is checked out, index and files must move with it."""
    root = work_tree_of(store.repo, branch)
    there = project_store(root) if root else None
    if there:
        return there.as_committed()
    return store.on_ref(LOCAL + branch)


def _move_branch(store: Store, commit: str) -> None:
    """`store` is the branch as it was when `commit` was worked out. Call it inside `writing`."""
    if commit != store.head:
        move(store, commit, store.head or EMPTY_TREE, {}, {})


def commit_to_own_branch(store: Store, changes: list[Change], message: str, proposal_id: str) -> Landed:
    """For a change to a rule that lives on another branch."""
    commit = commit_changes(movable(store, store.branch), changes, message, proposal_id=proposal_id)
    return Landed(commit, [f"That rule is on branch {store.branch}, so the change was committed there."])


def commit_to_memory_branch(store: Store, changes: list[Change], message: str, proposal_id: str) -> Landed:
    """`store` is what the current branch loads, which the changes were planned on."""
    branch = store.branch
    fault = branch_name_fault(store.repo, branch)
    if fault:
        raise CannotCommit(f"{fault}; set `commit.branch` to another name")
    default = default_branch(store.repo)
    start_branch(store, branch, default)
    notices = _catch_up(store, branch, default)
    target = movable(store, branch)
    fitted = _fitted(target, changes)
    note = branch_note(store.repo, branch)
    write_branch_note(store.repo, branch, note._replace(approved=note.approved.union(one.path for one in changes)))
    if fitted:
        commit = commit_changes(target, fitted, message, proposal_id=proposal_id)
    else:  # a teammate has made the very same change
        commit = target.head or ""
        dequeue(store, proposal_id)
    notices.append("The change holds in this clone already. `engram publish` offers it to the team.")
    by_hand = [change for change in changes if change.by_hand is not None]
    if by_hand:
        put_back(store, by_hand)
        notices.append(f"Your edit has moved to {branch}, so the files here are as this branch has them.")
    return Landed(commit, notices)


def follow_default_branch(store: Store, branch: str) -> list[str]:
    """After a pull. A waiting approval would otherwise not load where a teammate's change to its memory arrived."""
    default = default_branch(store.repo)
    if not default or not branch_note(store.repo, branch).approved:
        return []
    with writing(store):
        return _catch_up(store._replace(branch=branch), branch, default)


def start_branch(store: Store, branch: str, default: str | None) -> None:
    """Makes the branch if need be, and takes along what waits on one that `commit.branch` named before."""
    repo = store.repo
    if not repo.resolve(LOCAL + branch):
        commit = repo.commit_of(default or "HEAD")
        is_known_to_the_team = default and default.startswith(REMOTE)
        write_branch_note(repo, branch, BranchNote(start="" if is_known_to_the_team else commit))
        _move_branch(movable(store, branch), commit)
    for name, earlier in branch_notes(repo).items():
        if name != branch:
            _take_along(store, branch, name, earlier)


def _take_along(store: Store, branch: str, name: str, earlier: BranchNote) -> None:
    target = movable(store, branch)
    assert target.head
    tip = store.repo.resolve(LOCAL + name) or ""
    files = Files(store, target.head)
    changes = [one for one in waiting_changes(store, target.head, tip) if one.path in earlier.approved]
    hand_over(target, as_clashes(files.apply(changes)))
    notes = branch_notes(store.repo)
    note = notes.get(branch, BranchNote())
    notes[branch] = note._replace(approved=note.approved | earlier.approved)
    write_branch_notes(store.repo, notes)
    if files.texts:
        message = f"Take along what waits on {name}\n"
        _move_branch(target, create_commit(store.repo, files.tree(), [target.head], message))
    del notes[name]
    write_branch_notes(store.repo, notes)


def _catch_up(store: Store, branch: str, default: str | None) -> list[str]:
    """Puts the branch on the default branch as that was last fetched. The network is not used."""
    repo = store.repo
    target = movable(store, branch)
    if not default or local_namesake(default) == LOCAL + branch or not target.ref or not target.head:
        return []
    main = repo.commit_of(default)
    note = branch_note(repo, branch)
    if repo.is_ancestor(main, target.head) or commits_outside(repo, target.head, [main, note.start], store.prefix):
        return []
    theirs = None
    if note.seen:  # only `publish`, which asks the remote, may conclude that the branch there is gone
        theirs = _tracking_tip(store, branch) or note.seen
    subject = f"Merge {short_name(default)} into {branch}"
    return move_to(target, Rebuild(store, main, target.head, note, theirs, subject))


def move_to(target: Store, rebuild: Rebuild) -> list[str]:
    """Moves the local branch to what was worked out, and returns notices. Each step can be made again after a crash."""
    notices = hand_over(target, rebuild.for_review)
    _move_branch(target, rebuild.with_local_history())
    write_branch_note(target.repo, target.branch or target.repo.branch() or "", rebuild.note)
    return notices


def _tracking_tip(store: Store, branch: str) -> str | None:
    """This person's branch on the remote, as last fetched."""
    remote = main_remote(store.repo)
    if not remote or not own_address(store.repo):
        return None
    return store.repo.resolve(f"{REMOTE}{remote}/{personal_branch(store.repo, branch)}")


def unpublished(store: Store) -> list[str]:
    """The ids of what was approved here, stands, and has not been offered to the team."""
    default = default_branch(store.repo)
    if not default or not default.startswith(REMOTE):
        return []
    main = store.repo.commit_of(default)
    paths = set()
    for branch, note in branch_notes(store.repo).items():
        tip = store.repo.resolve(LOCAL + branch)
        if tip:
            rebuild = Rebuild(store, main, tip, note, note.seen or None)
            paths |= {change.path for change in rebuild.outgoing} & note.approved
            paths |= {clash.changes[0].path for clash in rebuild.for_review}  # publishing hands them over
    return sorted(set(map(reference_key, paths)) - {".gitkeep"})


def waiting_on_the_remote(store: Store, branch: str) -> list[str]:
    """The ids of what this person has published and the team has not merged, as last fetched."""
    default, tip = default_branch(store.repo), _tracking_tip(store, branch)
    if not default or not tip:
        return []
    changes = waiting_changes(store, store.repo.commit_of(default), tip)
    return sorted({reference_key(change.path) for change in changes if is_memory_path(change.path)})


def _fitted(target: Store, changes: list[Change]) -> list[Change]:
    """The current branch may be older than the memory branch, and a change must not undo what came since."""
    fitted = []
    for change in changes:
        theirs = target.committed_text(change.path)
        merged = merge_file(change.path, change.before, theirs, change.after)
        if merged and merged.conflicts:
            raise MustAskAgain(CLASH, [reconciliation([one._replace(by_hand=None) for one in changes], CLASH)])
        text = merged.text() if merged else None
        if text != theirs:
            fitted.append(Change(change.path, theirs, text))
    return fitted
