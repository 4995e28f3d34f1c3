"""The memory branch: committing an approval to it without touching the current one, and working it out afresh.

A `Rebuild` is the default branch, then what was offered to the team, then what was not yet. It writes only objects and
moves no ref, so a preview, a catch-up after a pull and `publish` are the same code.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache, cached_property

from engram.app.history import changes_of
from engram.approval.change import MemoryChange
from engram.approval.commit import commit_changes, move, put_back, writing
from engram.approval.gate import Landed, MustAskAgain, commit_message
from engram.approval.plan import Plan
from engram.approval.queue import dequeue, enqueue
from engram.approval.requests import Action, Change, Rewrite
from engram.errors import CannotCommit
from engram.git.branches import (
    LOCAL,
    REMOTE,
    Divergence,
    branch_name_fault,
    commits_between,
    default_branch,
    local_namesake,
    main_remote,
    short_name,
    steps_of,
    work_tree_of,
)
from engram.git.commits import copy_commit, create_commit, own_address
from engram.git.history import commits_by_id, commits_outside
from engram.git.objects import EMPTY_TREE
from engram.memory.model import ARCHIVE, TYPE_WORDS, is_memory_path, original_path, reference_key, split_archived
from engram.merge.files import merge_file
from engram.stores.approvals import is_rewording
from engram.stores.memory_branch import (
    BranchNote,
    branch_note,
    branch_notes,
    personal_branch,
    write_branch_note,
    write_branch_notes,
)
from engram.stores.session import Session
from engram.stores.store import Store, project_store

_CLASH = "the team changed the same part first"
_NOT_TAKEN = "it was offered to the team, and its pull request has ended without it"


class Files:
    """A store at a commit, with changes laid over it."""

    def __init__(self, store: Store, commit: str, texts: Mapping[str, str | None] | None = None) -> None:
        self._objects = store.objects()
        self._prefix = store.prefix
        self._commit = commit
        self.texts = dict(texts or {})

    def text(self, path: str) -> str | None:
        if path in self.texts:
            return self.texts[path]
        return self._objects.text_in(self._commit, path)

    def apply(self, changes: Sequence[Change]) -> list[Change]:
        """Merges changes in, and returns those that clash. An archive copy goes with the removal that it belongs to."""
        merges = {one.path: merge_file(one.path, one.before, self.text(one.path), one.after) for one in changes}
        clashing = {path for path, merged in merges.items() if merged and merged.conflicts}
        for path, merged in merges.items():
            text = merged.text("both") if merged else None  # two people may have archived one memory
            if original_path(path) not in clashing and text != self.text(path):
                self.texts[path] = text
        return [change for change in changes if original_path(change.path) in clashing]

    def tree(self) -> str:
        blobs = {}
        for path, text in self.texts.items():
            blobs[self._prefix + path] = None if text is None else self._objects.write_blob(text, path)
        return self._objects.write_tree(self._commit, blobs)


def _has_commit(store: Store, commit: str) -> bool:
    """One that only a note names may have been pruned."""
    return bool(commit) and store.objects().has(commit)


def waiting_changes(store: Store, main: str, side: str) -> list[Change]:
    """What a branch has done that the default one has not had, even by a squash."""
    if not _has_commit(store, side):
        return []
    objects = store.objects()
    changes = []
    for path, (old, new) in Divergence(objects, store.prefix, main, side).waiting().items():
        changes.append(Change(path, objects.text_or_none(old, path), objects.text_or_none(new, path)))
    return changes


def _by_memory(changes: Iterable[Change]) -> list[list[Change]]:
    """A memory's archive copy is grouped with it."""
    groups: dict[str, list[Change]] = {}
    for change in sorted(changes, key=lambda change: change.path.startswith(ARCHIVE)):
        groups.setdefault(original_path(change.path), []).append(change)
    return list(groups.values())


def _reconciliation(changes: list[Change], why: str) -> Rewrite:
    """It holds the changes as they were approved. They are merged when it is shown, since the branch moves on."""
    return Rewrite(Action.RECONCILE, reference_key(changes[0].path), changes, why)


def as_clashes(changes: list[Change]) -> list[Rewrite]:
    """One request for each memory among changes that did not merge."""
    return [_reconciliation(group, _CLASH) for group in _by_memory(changes)]


class Rebuild:
    """`local` is this clone's memory branch, and `theirs` this person's branch on the remote, if it is there.

    `subject` is that of any merge commit that it makes.
    """

    def __init__(
        self, store: Store, main: str, local: str, note: BranchNote, theirs: str | None, subject: str = ""
    ) -> None:
        self._store = store
        self._objects = store.objects()
        self._main = main
        self._on_main = Files(store, main)
        self._local = local
        self._note = note._replace(seen=theirs or "", start="")
        self._message = f"{subject}\n"
        self._theirs = note.offered if theirs == note.seen else theirs or ""
        self.for_review: list[Rewrite] = []
        """What is left off the branch, for its approver to decide."""
        self._offered = Files(store, main)
        self._offered.apply(waiting_changes(store, main, note.start))
        not_taken = cache(self._not_taken)  # the three commits that it is asked about are mostly one
        were_offered = not_taken(note.offered)
        self._offered.apply(were_offered)
        self._base = Files(store, main)
        unsent = self._unsent_changes(note)
        on_the_remote = not_taken(self._theirs)
        if self._was_merged(self._theirs):  # what the merge left out, a reviewer dropped
            were_offered, on_the_remote, theirs = on_the_remote, [], None
        self._ask(self._base.apply(on_the_remote), _CLASH)
        self.is_in_the_way = any(one.before != self._on_main.text(one.path) for one in not_taken(theirs or ""))
        """Whether the default branch has changed a file that waits on the remote, so that the host may not merge it."""
        self._tip = Files(store, main, self._base.texts)
        self._ask(self._tip.apply(unsent), _CLASH)
        if not theirs:
            withdrawn = {one.path for one in unsent if one.after == self._base.text(one.path)}
            self._ask([change for change in were_offered if change.path not in withdrawn], _NOT_TAKEN)

    def _not_taken(self, offered: str) -> list[Change]:
        """A new memory that a reviewer reworded arrives under its name, but never with its text."""
        changes = []
        for change in waiting_changes(self._store, self._main, offered):
            there = self._on_main.text(change.path)
            if change.before or not there or not is_rewording(change.after or "", there):
                changes.append(change)
        return changes

    def _was_merged(self, tip: str) -> bool:
        """Whether the default branch has taken any of a branch's changes."""
        if not _has_commit(self._store, tip):
            return False
        return Divergence(self._objects, self._store.prefix, self._main, tip).has_any_landed()

    def _unsent_changes(self, note: BranchNote) -> list[Change]:
        """From what was offered to what stands here. No wording in between is among them."""
        mine = Files(self._store, self._main)
        clashes = mine.apply(waiting_changes(self._store, self._main, self._local))
        as_offered = Files(self._store, note.offered if _has_commit(self._store, note.offered) else self._main)
        for group in _by_memory(clashes):
            if group[0].after != as_offered.text(group[0].path):
                self._ask(group, _CLASH)
        paths = {*mine.texts, *self._offered.texts} - {change.path for change in clashes}
        changes = [Change(path, self._offered.text(path), mine.text(path)) for path in sorted(paths)]
        return [change for change in changes if change.before != change.after]

    def _ask(self, changes: list[Change], why: str) -> None:
        asked = {request.subject for request in self.for_review}
        for group in _by_memory(changes):
            request = _reconciliation(group, why)
            if request.subject not in asked and not group[0].path.endswith(".gitkeep"):
                self.for_review.append(request)

    @property
    def outgoing(self) -> list[Change]:
        """The unsent changes that may leave the clone. An archive holds only text that has left it already."""
        changes = []
        for path in self._tip.texts:
            before, after = self._base.text(path), self._tip.text(path)
            if path.startswith(ARCHIVE) and after:
                known = self._base.text(original_path(path))
                after = split_archived(after)[0] + known if known else before
            if before != after:
                changes.append(Change(path, before, after))
        if all(change.path.endswith(".gitkeep") for change in changes):
            return []
        return changes

    @cached_property
    def base(self) -> str:
        """The commit that new approvals go on top of. It starts again once all that was offered is merged."""
        if not self._theirs or not self._base.texts:
            return self._main
        repo, tree = self._store.repo, self._base.tree()
        if repo.is_ancestor(self._main, self._theirs):
            return self._theirs
        return create_commit(repo, tree, [self._theirs, self._main], self._message)

    @property
    def note(self) -> BranchNote:
        """The branch's note once it has moved here."""
        return self._note._replace(offered=self.base if self._note.seen else "")

    def with_local_history(self) -> str:
        """All that stands here, as a commit from which `undo` and `log` still reach each step."""
        if self._tip.texts == self._base.texts:
            return self.base
        repo, tree = self._store.repo, self._tip.tree()
        if repo.is_ancestor(self.base, self._local) and tree == str(self._objects.tree(self._local).id):
            return self._local
        return create_commit(repo, tree, [self._local, self.base], self._message)

    def with_outgoing(self, session: Session) -> str:
        """One commit for each approval that still stands, so that a reviewer can drop one."""
        objects, prefix = self._objects, self._store.prefix
        last_commits: dict[str, str] = {}
        commits = commits_between(self._store.repo, self.base, self._local, prefix)
        for commit in commits:
            if len(objects.commit(commit).parent_ids) == 1:
                last_commits |= dict.fromkeys(steps_of(objects, commit, prefix), commit)
        groups: dict[str, list[Change]] = {commit: [] for commit in commits}
        for change in self.outgoing:
            groups.setdefault(last_commits.get(change.path, self._local), []).append(change)
        tip = self.base
        for commit, changes in groups.items():
            if changes:
                tip = self._commit(session, tip, commit, changes)
        return tip

    def _commit(self, session: Session, parent: str, original: str, changes: list[Change]) -> str:
        objects, repo = self._objects, self._store.repo
        tree = Files(self._store, parent, {change.path: change.after for change in changes}).tree()
        made = commits_by_id(repo, [original])[original]
        if set(changes_of(self._store, objects, made)) != set(changes):  # its message may name what was withdrawn
            how = [*made.trailer("Engram-Approval"), "publish"][0]
            return create_commit(repo, tree, [parent], commit_message(session, _as_plan(self._store, changes), how))
        if made.parents == parent:
            return original
        return copy_commit(repo, objects.commit(original), tree, parent)


def _as_plan(store: Store, changes: list[Change]) -> Plan:
    items = []
    for group in _by_memory(changes):
        first = group[0]
        action = Action.UPDATE if first.before else Action.ADD
        if not first.after:
            action = Action.ARCHIVE if len(group) > 1 else Action.REMOVE
        name = reference_key(first.path)
        memory_type = TYPE_WORDS.get(first.path.partition("/")[0], "")
        items.append(MemoryChange(Rewrite(action, name, group), action, name, memory_type, group))
    return Plan(store, items)


def _hand_over(store: Store, requests: list[Rewrite]) -> list[str]:
    """Queues what was left off a branch, and returns what to tell the user."""
    notices = []
    for request in requests:
        proposal = enqueue(store, [request], request.why)
        notices.append(
            f"Your change to {request.subject} waits, since {request.why}. Decide with `engram review {proposal}`."
        )
    return notices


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
    _note_approved(store, branch, [change.path for change in changes])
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
    _hand_over(target, as_clashes(files.apply(changes)))
    _note_approved(store, branch, earlier.approved)
    if files.texts:
        message = f"Take along what waits on {name}\n"
        _move_branch(target, create_commit(store.repo, files.tree(), [target.head], message))
    write_branch_notes(store.repo, {other: note for other, note in branch_notes(store.repo).items() if other != name})


def _note_approved(store: Store, branch: str, paths: Iterable[str]) -> None:
    note = branch_note(store.repo, branch)
    write_branch_note(store.repo, branch, note._replace(approved=note.approved.union(paths)))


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
    notices = _hand_over(target, rebuild.for_review)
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
            raise MustAskAgain(_CLASH, [_reconciliation([one._replace(by_hand=None) for one in changes], _CLASH)])
        text = merged.text() if merged else None
        if text != theirs:
            fitted.append(Change(change.path, theirs, text))
    return fitted
