"""Which branch an approval is committed to: that of the memory it changes, the memory branch, or the current one."""

from dataclasses import replace

from engram.app.publish.branch import commit_to_memory_branch, commit_to_own_branch
from engram.app.publish.clashes import is_reconciliation, with_both_wordings
from engram.approval.gate import Landed, commit_here
from engram.approval.requests import Archival, Candidate, Change, Request, Rewrite
from engram.errors import UsageError
from engram.git.branches import LOCAL, default_branch, short_name
from engram.git.divergence import Divergence
from engram.index.library import Library
from engram.merge.files import merge_file
from engram.stores.session import Session
from engram.stores.store import Store, is_project_path


def destination(session: Session, store: Store, requests: list[Request]) -> Store:
    """The store to plan on. Its `branch` is empty when the current branch takes the commit."""
    if not store.prefix or not store.head or store.ref:
        return store
    if store.origins and store.is_borrowed:
        store = session.workspaces[-1]
    store = store._replace(branch="")
    own_branch = _branch_of_borrowed_rules(session, store, requests)
    if own_branch:
        return store.on_branch(own_branch)
    branch = session.settings.text("commit.branch")
    if branch and any(map(is_reconciliation, requests)):
        return store.on_branch(branch)  # the other wording may be on no other branch yet
    if not branch and not store.origins:
        return store
    paths = _changed_paths(Library(session, [store]), requests)
    for path in paths:
        if store.branch_of(path):
            return store._replace(branch=store.branch_of(path))
    if not branch or branch == store.repo.branch() or _needs_current_branch(store, requests, paths):
        return store
    return store._replace(branch=branch)


def land(session: Session, store: Store, changes: list[Change], message: str, proposal_id: str) -> Landed:
    if store.ref and store.branch != session.settings.text("commit.branch"):
        return commit_to_own_branch(store, changes, message, proposal_id)
    if store.branch:
        return commit_to_memory_branch(store, changes, message, proposal_id)
    landed = commit_here(session, store, changes, message, proposal_id)
    if store.prefix and session.settings.text("commit.branch") not in ("", store.repo.branch()):
        landed.notices.append("This builds on files that only the current branch has, so it was committed here.")
    return landed


def fitted_to(store: Store, request: Request) -> Request:
    """Merges whole files that are known to start from an older text than the store has."""
    if not isinstance(request, Rewrite):
        return request
    fit = with_both_wordings if is_reconciliation(request) else _merged_with_waiting
    return replace(request, changes=[fit(store, change) for change in request.changes])


def _merged_with_waiting(store: Store, change: Change) -> Change:
    """A file that was edited by hand lacks what waits on the memory branch, and must not undo that."""
    if not change.by_hand or not store.branch_of(change.path):
        return change
    checked_out = store.as_committed().committed_text(change.path)
    merged = merge_file(change.path, checked_out, change.before, change.after)
    return change._replace(after=merged.text("both") if merged else None)


def _changed_paths(library: Library, requests: list[Request]) -> list[str]:
    """The files that requests name. A new memory names none."""
    paths = []
    for request in requests:
        if isinstance(request, Rewrite):
            paths += [change.path for change in request.changes]
            continue
        reference = request.reference if isinstance(request, Archival) else request.target
        entry = library.find(reference) if reference else None
        if entry:
            paths.append(entry.memory.path)
    return paths


def _branch_of_borrowed_rules(session: Session, store: Store, requests: list[Request]) -> str:
    """Changed anywhere else, such a rule would come back as it was when its own branch is merged."""
    for borrowed in session.borrowed:
        library = Library(session, [store, borrowed])
        _refuse_borrowed_prerequisites(library, borrowed, requests)
        refs = {_ref_of(library, borrowed, request) for request in requests}
        if not any(refs):
            continue
        ref = max(refs)
        if len(refs) > 1:
            raise UsageError(f"one of these changes a rule that is on branch {short_name(ref)}. Give that one alone.")
        if not ref.startswith(LOCAL):
            raise UsageError(f"that rule is only on {short_name(ref)}. Check that branch out, or merge it, first.")
        return short_name(ref)
    return ""


def _refuse_borrowed_prerequisites(library: Library, borrowed: Store, requests: list[Request]) -> None:
    """This branch may be merged first, and the team would get a memory without what it needs."""
    for request in requests:
        if not isinstance(request, Candidate) or _ref_of(library, borrowed, request):
            continue
        for reference in request.items("depends_on"):
            entry = library.find(reference)
            if entry and entry.store == borrowed:
                branch = borrowed.branch_of(entry.memory.path)
                raise UsageError(f"{reference} is only on branch {branch}. Save this there, or merge that first.")


def _ref_of(library: Library, borrowed: Store, request: Request) -> str:
    """A file that is written here, by hand or as a copy, is this branch's own."""
    if isinstance(request, Rewrite):
        paths = [change.path for change in request.changes if change.before is not None]
    else:
        paths = _changed_paths(library, [request])
    return max(map(borrowed.ref_of, paths), default="")


def _needs_current_branch(store: Store, requests: list[Request], paths: list[str]) -> bool:
    """A change to project files does, and so does one to a memory that this branch has added or changed itself."""
    is_adoption = any(isinstance(request, Rewrite) and request.action == "adopt" for request in requests)
    if is_adoption or any(map(is_project_path, paths)):
        return True
    default = default_branch(store.repo)
    if not paths or not default or not store.head:
        return False
    divergence = Divergence(store.objects(), store.prefix, store.repo.commit_of(default), store.head)
    main = store.at(default)
    for path in paths:
        if divergence.waiting_steps(path) and store.blob(path) not in (main.blob(path), divergence.base(path)):
            return True
    return False
