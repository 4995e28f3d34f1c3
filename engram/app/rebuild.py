"""Working out a memory branch afresh: the default branch, then what was offered to the team, then what was not yet.

Only objects are written here. No ref moves, so a preview, a catch-up after a pull and `publish` are the same code.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property

from engram.app.history import changes_of
from engram.approval.change import Action, MemoryChange
from engram.approval.gate import commit_message
from engram.approval.plan import Plan
from engram.approval.queue import enqueue
from engram.approval.requests import Change, Rewrite
from engram.git.branches import Divergence, commits_between, steps_of
from engram.git.commits import author_of_commit, copy_commit, create_commit, own_address
from engram.git.history import commits_by_id
from engram.memory.model import ARCHIVE, TYPE_WORDS, original_path, reference_key, split_archived
from engram.merge.files import merge_file
from engram.stores.approvals import is_rewording
from engram.stores.memory_branch import BranchNote
from engram.stores.session import Session
from engram.stores.store import Store

CLASH = "the team changed the same part first"
_NOT_TAKEN = "it was offered to the team, and its pull request has ended without it"


class Files:
    """A store at a commit, with changes laid over it."""

    def __init__(self, store: Store, commit: str) -> None:
        self._objects = store.objects()
        self._prefix = store.prefix
        self._commit = commit
        self.texts: dict[str, str | None] = {}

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


def reconciliation(changes: list[Change], why: str) -> Rewrite:
    """It holds the changes as they were approved. They are merged when it is shown, since the branch moves on."""
    return Rewrite("reconcile", reference_key(changes[0].path), changes, why)


def as_clashes(changes: list[Change]) -> list[Rewrite]:
    """One request for each memory among changes that did not merge."""
    return [reconciliation(group, CLASH) for group in _by_memory(changes)]


class Rebuild:
    """`local` is this clone's memory branch, and `theirs` this person's branch on the remote, if it is there.

    `subject` is that of any merge commit that it makes.
    """

    def __init__(
        self, store: Store, main: str, local: str, note: BranchNote, theirs: str | None, subject: str = ""
    ) -> None:
        self._store = store
        self._main = main
        self._local = local
        self._note = note._replace(seen=theirs or "", start="")
        self._message = f"{subject}\n"
        self._theirs = note.offered if theirs == note.seen else theirs
        self.for_review: list[Rewrite] = []
        """What is left off the branch, for its approver to decide."""
        self._offered = Files(store, main)
        self._offered.apply(waiting_changes(store, main, note.start))
        were_offered = self._not_taken(note.offered)
        self._offered.apply(were_offered)
        self._base = Files(store, main)
        self._unsent = self._unsent_changes(note)
        on_the_remote = self._not_taken(self._theirs or "")
        if self._was_merged(self._theirs or ""):  # what the merge left out, a reviewer dropped
            were_offered, on_the_remote, theirs = on_the_remote, [], None
        self._ask(self._base.apply(on_the_remote), CLASH)
        on_main = Files(store, main)
        self.is_in_the_way = any(one.before != on_main.text(one.path) for one in self._not_taken(theirs or ""))
        """Whether the default branch has changed a file that waits on the remote, so that the host may not merge it."""
        self._tip = Files(store, main)
        self._tip.texts = dict(self._base.texts)
        self._ask(self._tip.apply(self._unsent), CLASH)
        if not theirs:
            withdrawn = {one.path for one in self._unsent if one.after == self._base.text(one.path)}
            self._ask([change for change in were_offered if change.path not in withdrawn], _NOT_TAKEN)

    def _not_taken(self, offered: str) -> list[Change]:
        """A new memory that a reviewer reworded arrives under its name, but never with its text."""
        main = Files(self._store, self._main)
        changes = []
        for change in waiting_changes(self._store, self._main, offered):
            there = main.text(change.path)
            if change.before or not there or not is_rewording(change.after or "", there):
                changes.append(change)
        return changes

    def _was_merged(self, tip: str) -> bool:
        """Whether the default branch has taken any of a branch's changes."""
        if not _has_commit(self._store, tip):
            return False
        return Divergence(self._store.objects(), self._store.prefix, self._main, tip).has_any_landed()

    def _unsent_changes(self, note: BranchNote) -> list[Change]:
        """From what was offered to what stands here. No wording in between is among them."""
        mine = Files(self._store, self._main)
        clashes = mine.apply(waiting_changes(self._store, self._main, self._local))
        as_offered = Files(self._store, note.offered if _has_commit(self._store, note.offered) else self._main)
        for group in _by_memory(clashes):
            if group[0].after != as_offered.text(group[0].path):
                self._ask(group, CLASH)
        paths = {*mine.texts, *self._offered.texts} - {change.path for change in clashes}
        changes = [Change(path, self._offered.text(path), mine.text(path)) for path in sorted(paths)]
        return [change for change in changes if change.before != change.after]

    def _ask(self, changes: list[Change], why: str) -> None:
        asked = {request.subject for request in self.for_review}
        for group in _by_memory(changes):
            request = reconciliation(group, why)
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
        if repo.is_ancestor(self.base, self._local) and tree == str(self._store.objects().tree(self._local).id):
            return self._local
        return create_commit(repo, tree, [self._local, self.base], self._message)

    def with_outgoing(self, session: Session) -> str:
        """One commit for each approval that still stands, so that a reviewer can drop one."""
        objects, prefix = self._store.objects(), self._store.prefix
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
        objects, repo = self._store.objects(), self._store.repo
        draft = Files(self._store, parent)
        draft.texts = {change.path: change.after for change in changes}
        tree = draft.tree()
        approval = objects.commit(original)
        made = commits_by_id(repo, [original])[original]
        if set(changes_of(self._store, objects, made)) != set(changes):  # its message may name what was withdrawn
            how = [*made.trailer("Engram-Approval"), "publish"][0]
            return create_commit(repo, tree, [parent], commit_message(session, _as_plan(self._store, changes), how))
        if made.parents == parent:
            return original
        return copy_commit(repo, approval, tree, parent)


def _as_plan(store: Store, changes: list[Change]) -> Plan:
    items = []
    for group in _by_memory(changes):
        first = group[0]
        action = "update" if first.before else "add"
        if not first.after:
            action = "archive" if len(group) > 1 else "remove"
        name = reference_key(first.path)
        memory_type = TYPE_WORDS.get(first.path.partition("/")[0], "")
        items.append(MemoryChange(Rewrite(action, name, group), Action(action), name, memory_type, group))
    return Plan(store, items)


def hand_over(store: Store, requests: list[Rewrite]) -> list[str]:
    """Queues what was left off a branch, and returns what to tell the user."""
    notices = []
    for request in requests:
        proposal = enqueue(store, [request], request.why)
        notices.append(
            f"Your change to {request.subject} waits, since {request.why}. Decide with `engram review {proposal}`."
        )
    return notices


def out_of_the_shared_branch(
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
