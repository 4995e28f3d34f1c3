"""`publish`: pushing what stands on the memory branch to this person's branch of the remote, for a pull request."""

from dataclasses import dataclass, field

from engram.app.history import changes_of
from engram.app.memory_branch import Files, Rebuild, as_clashes, movable, move_to, start_branch, waiting_changes
from engram.app.reindex import refresh_derived
from engram.app.sync import refuse_unsound
from engram.approval.commit import writing
from engram.approval.requests import Rewrite
from engram.errors import CheckFailed, EngramError, UsageError
from engram.git import network
from engram.git.branches import REMOTE, Divergence, branch_name_fault, commits_between, main_remote
from engram.git.commits import author_of_commit, copy_commit, create_commit, own_address
from engram.git.history import commits_by_id, commits_outside
from engram.git.network import Remote
from engram.memory.model import is_memory_path, reference_key
from engram.stores.memory_branch import BranchNote, branch_note, personal_branch
from engram.stores.session import Session
from engram.stores.store import Store
from engram.text import first_few


@dataclass
class Published:
    remote: str
    branch: str
    base: str
    """The branch that the pull request goes into."""
    pushed: bool = False
    is_open: bool = False
    """Whether the remote branch now has anything to merge."""
    memories: list[str] = field(default_factory=list)
    """Those that a merge would change."""
    url: str | None = None
    """The page that opens the pull request, on a host that is known."""
    notices: list[str] = field(default_factory=list)
    clashes: int = 0
    """How many changes are left to the person, in review."""


def publish(session: Session, timeout: float | None, dry_run: bool = False) -> Published:
    """A timeout also means that nobody is there to answer a prompt."""
    store, remote = _store_and_remote(session, timeout)
    base = network.remote_default_branch(store.repo, remote)
    if base == session.settings.text("commit.branch"):
        raise UsageError(f"`commit.branch` is {base}, the default branch itself. Name another, or use `git push`.")
    done = Published(remote.name, remote.branch, base, url=network.pull_request_page(store.repo, remote, base))
    for _ in network.attempts(remote):
        if _attempt(session, store, remote, done, dry_run):
            break
    if not dry_run:
        done.notices += refresh_derived(session)
    return done


def _store_and_remote(session: Session, timeout: float | None) -> tuple[Store, Remote]:
    session.require_project()
    store = session.tracked
    if not store:
        raise UsageError("this project's memory is private. `engram init --shared` shares it.")
    branch = session.settings.text("commit.branch")
    if not branch:
        raise UsageError(
            "approvals are committed to the current branch, so `git push` sends them. "
            "To give them a branch of their own, run `engram config set commit.branch engram/memory`."
        )
    fault = branch_name_fault(store.repo, branch)
    if fault:
        raise UsageError(f"{fault}. Set `commit.branch` to another name.")
    name = main_remote(store.repo)
    if not name:
        raise UsageError("this repository has no remote. Add one with `git remote add origin <url>`.")
    return store, Remote(name, name, personal_branch(store.repo, branch), timeout, command="publish")


def _attempt(session: Session, store: Store, remote: Remote, done: Published, dry_run: bool) -> bool:
    """False when a reviewer or a second clone pushed first."""
    repo, branch = store.repo, session.settings.text("commit.branch")
    main = network.fetch(repo, remote._replace(branch=done.base))
    if not main:
        raise EngramError(f"{remote.name} has no branch {done.base} yet. Push the project first.")
    theirs = network.fetch(repo, remote)
    shared = network.fetch(repo, remote._replace(branch=branch)) if branch_note(repo, branch).sent else None
    subject = session.settings.commit_subject(f"merge {done.base} into {remote.branch}")
    with writing(store):
        if not dry_run:
            start_branch(store, branch, f"{REMOTE}{remote.name}/{done.base}")
        target, note = movable(store, branch), branch_note(repo, branch)
        local = target.head or main
        _refuse_other_work(store, theirs, f"{remote.name}/{remote.branch}", done.base, main)
        _refuse_other_work(store, local, branch, done.base, main, note.start)
        clashes: list[Rewrite] = []
        if note.sent:
            local, note, clashes = _out_of_the_shared_branch(store, main, local, note, shared)
        rebuild = Rebuild(store, main, local, note, theirs, subject)
        rebuild.for_review += clashes
        tip = rebuild.with_outgoing(session)
        done.clashes = max(done.clashes, len(rebuild.for_review))
        if dry_run:
            for request in rebuild.for_review:
                done.notices.append(f"Your change to {request.subject} would be left to you, since {request.why}.")
        else:
            done.notices += move_to(target, rebuild)
    changed = [change.path for change in waiting_changes(store, main, tip)]
    done.memories = sorted({reference_key(path) for path in changed if is_memory_path(path)})
    done.is_open = bool(changed)
    done.pushed = tip != rebuild.base or rebuild.is_in_the_way
    if not done.pushed:
        return True
    refuse_unsound(session, store.at(tip), main)
    if dry_run:
        return True
    pushed = _push(store, remote, theirs, tip, subject)
    if pushed:
        done.notices += _note_pushed(store, branch, main, pushed, subject)
    return bool(pushed)


def _refuse_other_work(store: Store, tip: str | None, name: str, base: str, *known: str) -> None:
    commits = commits_outside(store.repo, tip, known, store.prefix) if tip else []
    if commits:
        named = first_few([commit[:10] for commit in commits])
        raise CheckFailed(
            f"nothing was published. {name} has commits that are not about memory alone: {named}. "
            f"Get them into {base}, take them off that branch, or set `commit.branch` to another."
        )


def _push(store: Store, remote: Remote, theirs: str | None, tip: str, subject: str) -> str | None:
    """The commit that the remote branch now has. None if that was no longer at `theirs`."""
    repo = store.repo
    if network.push(repo, remote, tip, lease=theirs or ""):
        return tip
    if not theirs or repo.is_ancestor(theirs, tip):
        return None
    # The host may forbid starting a branch again.
    merge = create_commit(repo, str(store.objects().tree(tip).id), [theirs, tip], f"{subject}\n")
    return merge if network.push(repo, remote, merge, lease=theirs) else None


def _note_pushed(store: Store, branch: str, main: str, pushed: str, subject: str) -> list[str]:
    """Whatever was approved during the push, or may not leave the clone, stays on top of what was pushed."""
    with writing(store):
        target, note = movable(store, branch), branch_note(store.repo, branch)
        note = note._replace(seen=pushed, offered=pushed)
        return move_to(target, Rebuild(store, main, target.head or main, note, pushed, subject))


def _out_of_the_shared_branch(
    store: Store, main: str, local: str, note: BranchNote, shared: str | None
) -> tuple[str, BranchNote, list[Rewrite]]:
    """The local branch and its note without teammates' work, and the changes that clash with the default branch.

    `shared` is the team's branch on the remote. What still waits there goes to this person's own branch, as reviewers
    have left it. If that branch is gone, what it held has been offered.
    """
    commits = commits_between(store.repo, main, local, store.prefix)
    if shared:
        sent = commits_between(store.repo, main, shared, store.prefix)
    else:
        sent = [commit for commit in commits if commit in note.sent]
    unsent = [commit for commit in commits if commit not in note.sent]
    published, sent_clashes = _copied(store, main, main, shared or local, sent, note)
    tip, unsent_clashes = _copied(store, main, published, local, unsent, note)
    return tip, BranchNote(note.approved, offered="" if shared else published), sent_clashes + unsent_clashes


def _copied(
    store: Store, main: str, tip: str, side: str, commits: list[str], note: BranchNote
) -> tuple[str, list[Rewrite]]:
    """Copies, on top of `tip`, this person's commits of a branch and reviewers' edits of the same files."""
    objects, address = store.objects(), own_address(store.repo)
    divergence = Divergence(objects, store.prefix, main, side)
    logged = commits_by_id(store.repo, commits)
    clashes = []
    for name in commits:
        commit, made = objects.commit(name), logged[name]
        is_a_teammates = author_of_commit(commit) != address and made.trailer("Engram-Approval")
        if is_a_teammates or len(commit.parent_ids) != 1:
            continue
        changes = changes_of(store, objects, made)
        files = Files(store, tip)
        own = [one for one in changes if one.path in note.approved and not divergence.has_landed(name, one.path)]
        clashes += as_clashes(files.apply(own))
        if files.texts:
            tip = copy_commit(store.repo, commit, files.tree(), tip)
    return tip, clashes
