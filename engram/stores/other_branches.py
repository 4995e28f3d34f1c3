"""The rules that were approved in this clone on other branches, as one more layer.

Only text in the record of approvals is served, so a commit that was merely fetched or checked out adds nothing.
"""

from functools import cache, cached_property
from typing import TYPE_CHECKING, NamedTuple

from engram.cache import file_mark
from engram.git.branches import LOCAL, REMOTE, default_branch, has_had_blob, local_namesake, removals
from engram.memory.model import ARCHIVE, FOLDERS, local_path, original_path, subscription_of
from engram.stores.approvals import CLOCK_SLACK, body_lines, is_rewording, record_entries, record_path
from engram.stores.layers import OTHER_BRANCHES, Layer
from engram.stores.memory_branch import ANY_BRANCH, KeptView, Origin, View, branch_notes
from engram.stores.store import Store

if TYPE_CHECKING:
    import pygit2

    from engram.git.objects import Objects

_RULES = f"{FOLDERS['rule']}/"


class _Approved(NamedTuple):
    text: str
    ref: str
    time: int


class _BranchCopy(NamedTuple):
    ref: str
    blob: str
    text: str


def rules_of_other_branches(workspace: Store) -> tuple[Layer, ...]:
    """One layer, or none when the current branch lacks no approved rule."""
    if not workspace.head:
        return ()
    mark = file_mark(record_path(workspace))
    if not mark:
        return ()
    file = workspace.cache_dir / f"{OTHER_BRANCHES}-view.json"
    kept = KeptView(workspace.repo, workspace.head, workspace.prefix, file, f"{mark} {workspace.tree}")
    view = kept.get(lambda objects, tips: _RuleSearch(workspace, objects, tips).view(), workspace.objects)
    if not view.tree:
        return ()
    return (Layer(workspace, view.tree, view.origins, OTHER_BRANCHES),)


def _approved_rules(workspace: Store) -> dict[str, list[_Approved]]:
    """The versions of each rule, newest first. One that was undone or archived here has none."""
    rules: dict[str, list[_Approved]] = {}
    for entry in record_entries(workspace):
        for path, _, text in entry["changes"]:
            if text is None:
                rules.pop(path, None)
            elif local_path(path).startswith(_RULES):
                approved = _Approved(text, LOCAL + entry.get("branch", ""), entry["time"])
                rules.setdefault(path, []).insert(0, approved)
    return rules


def _folder_of(path: str) -> str:
    return path.removesuffix(local_path(path)) + _RULES


class _RuleSearch:
    def __init__(self, workspace: Store, objects: "Objects", tips: dict[str, str]) -> None:
        self._workspace = workspace
        self._tips = tips
        self._objects = objects
        self._subtrees: dict[tuple[str | None, str], str | None] = {}
        self._is_ancestor = cache(workspace.repo.is_ancestor)  # one commit can remove a whole subscription
        self._opened: dict[str, pygit2.Tree] = {}
        self._missing = self._missing_here()

    def _missing_here(self) -> dict[str, list[_Approved]]:
        """The current branch's copy of a rule wins, and so does its archive. Another rule of that name does not."""
        rules = _approved_rules(self._workspace)
        elsewhere = set()
        for path, versions in list(rules.items()):
            blob = self._blob(self._rule_tree(self._workspace.tree, path), path)
            if not blob:
                elsewhere.add(path)
            elif self._is_copy_of(blob, versions, path):
                del rules[path]
        if elsewhere:  # most are in their own place, which spares listing the archive
            for path in self._objects.files_under(self._workspace.tree, ARCHIVE):
                if original_path(path) in elsewhere:
                    rules.pop(original_path(path), None)
        return rules

    def _is_copy_of(self, blob: str, versions: list[_Approved], path: str) -> bool:
        tip = self._tips.get(versions[0].ref)
        if not tip or subscription_of(path) or self._is_ancestor(tip, self._workspace.head or "HEAD"):
            return True
        copy = _BranchCopy("HEAD", blob, self._objects.text(blob, path))
        return any(is_rewording(one.text, copy.text) or self._grew_from(copy, one, path) for one in versions)

    def _pushed_copies(self, ref: str) -> list[str]:
        """The tracking branches of a local one, which is not the team's own."""
        if ref in self._main_refs:
            return []
        return [other for other in self._tips if other.startswith(REMOTE) and local_namesake(other) == ref]

    def _was_rewritten(self, path: str, held: _BranchCopy, pushed: list[str]) -> bool:
        """Once a rule is pushed, the team's word on it is final: a reviewer may have dropped it, or renamed it."""
        tip = self._tips[held.ref]
        for ref in pushed:
            is_ahead = self._tips[ref] != tip and self._is_ancestor(tip, self._tips[ref])
            if is_ahead and not self._blob(self._rule_tree(self._store_tree(ref), path), path):
                return True
        return bool(pushed) and any(is_rewording(held.text, text) for text in self._arrivals(tip))

    def _arrivals(self, tip: str) -> list[str]:
        """The rules that the current branch has gained from other people since it parted from another."""
        fork = self._workspace.repo.merge_base(tip, self._workspace.head or "HEAD")
        deltas = self._objects.diff(self._objects.subtree(fork, self._workspace.prefix), self._workspace.tree)
        own = _approved_rules(self._workspace)
        added = [(path, new) for path, old, new in deltas if not old and path.startswith(_RULES) and path not in own]
        return [self._objects.text(new.blob, path) for path, new in added if new]

    def view(self) -> View:
        if not self._missing:
            return View()
        watched = set(self._main_refs)
        blobs = {}
        paths_by_ref: dict[str, set[str]] = {}
        for path, versions in self._missing.items():
            held = self._held(path, versions)
            watched.add(versions[0].ref)
            if not held or held.text != versions[0].text:
                watched.add(ANY_BRANCH)  # a commit, a reset or a cherry-pick can bring it back on any of them
            if not held:
                continue
            watched.add(held.ref)
            pushed = self._pushed_copies(held.ref)
            watched.update(pushed)
            if not self._was_removed(path, held.ref) and not self._was_rewritten(path, held, pushed):
                blobs[path] = held.blob
                paths_by_ref.setdefault(held.ref, set()).add(path)
        if self._default:
            watched.add(self._default)
        if not blobs:
            return View(watched=tuple(sorted(watched)))
        origins = tuple(Origin(ref, frozenset(paths)) for ref, paths in paths_by_ref.items())
        return View(self._objects.write_tree(None, blobs), origins, tuple(sorted(watched)))

    @cached_property
    def _default(self) -> str | None:
        return default_branch(self._workspace.repo)

    @cached_property
    def _main_refs(self) -> list[str]:
        """The local branches that speak for the team: the default one, and the memory branch."""
        refs = [LOCAL + branch for branch in branch_notes(self._workspace.repo)]
        if self._default:
            refs.append(local_namesake(self._default))
        return refs

    def _rule_tree(self, store_tree: str | None, path: str) -> str | None:
        """The folder of rules that a path is in: the store's own, or a subscription's."""
        key = store_tree, _folder_of(path)
        if key not in self._subtrees:
            self._subtrees[key] = self._objects.subtree(*key)
        return self._subtrees[key]

    def _blob(self, rule_tree: str | None, path: str) -> str | None:
        if not rule_tree:
            return None
        if rule_tree not in self._opened:  # opening a large folder for each of its rules would take quadratic time
            self._opened[rule_tree] = self._objects.tree(rule_tree)
        folder, name = self._opened[rule_tree], path.removeprefix(_folder_of(path))
        if name not in folder or folder[name].type_str != "blob":
            return None
        return str(folder[name].id)

    def _store_tree(self, ref: str) -> str | None:
        return self._objects.subtree(self._tips.get(ref), self._workspace.prefix)

    @cached_property
    def _store_trees(self) -> dict[str, str]:
        """By ref. Most branches share their memories, so each tree is given once, under the first ref that has it."""
        refs: dict[str, str] = {}
        # A tracking branch outlives a rejected pull request, and nobody could end a rule there.
        local = [ref for ref in self._tips if ref.startswith(LOCAL)]
        for ref in (*self._main_refs, *local, self._default or ""):
            tree = self._store_tree(ref)
            if tree:
                refs.setdefault(tree, ref)
        return {ref: tree for tree, ref in refs.items()}

    def _copies(self, path: str, store_trees: dict[str, str]) -> dict[str, _BranchCopy]:
        """By text, the first of some branches that has it."""
        copies: dict[str, _BranchCopy] = {}
        for ref, tree in store_trees.items():
            blob = self._blob(self._rule_tree(tree, path), path)
            if blob:
                text = self._objects.text(blob, path)
                copies.setdefault(text, _BranchCopy(ref, blob, text))
        return copies

    def _held(self, path: str, versions: list[_Approved]) -> _BranchCopy | None:
        """The newest approved text that a branch holds: as it is, or else under changes made since."""
        newest = versions[0]
        copies = {}
        own_tree = self._store_tree(newest.ref)
        if own_tree:
            copies = self._copies(path, {newest.ref: own_tree})
        if newest.text not in copies:
            copies |= self._copies(path, self._store_trees)
        for approved in versions:
            if approved.text in copies:
                return copies[approved.text]
        for approved in versions:
            for copy in copies.values():
                if self._grew_from(copy, approved, path):
                    return _BranchCopy(copy.ref, self._objects.write_blob(approved.text, path), approved.text)
        return None

    def _grew_from(self, copy: _BranchCopy, approved: _Approved, path: str) -> bool:
        """A reviewer's rewording does not end a rule, but another person's rule of the same name is not ours."""
        if body_lines(approved.text) <= body_lines(copy.text):
            return True
        blob = self._objects.write_blob(approved.text, path)
        file = self._workspace.prefix + path
        return has_had_blob(
            self._workspace.repo, self._tips.get(copy.ref, copy.ref), file, blob, approved.time - CLOCK_SLACK
        )

    @cached_property
    def _removals(self) -> dict[str, list[str]]:
        tips = [self._tips[ref] for ref in self._main_refs if ref in self._tips]
        tips.append(self._workspace.head or "HEAD")
        since = min(versions[-1].time for versions in self._missing.values()) - CLOCK_SLACK
        found: dict[str, list[str]] = {}
        for folder in set(map(_folder_of, self._missing)):
            found |= removals(self._workspace.repo, tips, self._workspace.prefix + folder, since)
        return found

    def _was_removed(self, path: str, ref: str) -> bool:
        """A branch that was squashed and never deleted still holds what the team has dropped since."""
        commits = self._removals.get(self._workspace.prefix + path, [])
        return any(not self._is_ancestor(commit, self._tips[ref]) for commit in commits)
