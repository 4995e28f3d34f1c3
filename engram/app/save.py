"""Reading memories from text, choosing the branch that takes them, and proposing them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain

from engram.app.reindex import refresh_derived
from engram.approval.commit import commit_changes
from engram.approval.decision import Decider
from engram.approval.gate import Landed, Outcome, submit
from engram.approval.lines import opening_of, parse_candidates, parse_one
from engram.approval.plan import Plan
from engram.approval.requests import NO_LONGER_IN, Action, Archival, Candidate, Change, Request, Rewrite, has_action
from engram.errors import EngramError, UsageError
from engram.git.branches import LOCAL, REMOTE, Divergence, default_branch, short_name
from engram.index.database import Entry
from engram.index.library import Library
from engram.memory.guidance import is_outside
from engram.memory.header import split_header
from engram.memory.model import TYPE_WORDS, Fields
from engram.stores.layers import Layer
from engram.stores.records import rename_usage
from engram.stores.session import Session, privacy_notices, save_targets
from engram.stores.store import Store, is_project_path
from engram.text import normalised

_SYNC_SECONDS = 15


def read_one(text: str, memory_type: str = "", roles: Sequence[str] = ()) -> list[Request]:
    """One memory, stored exactly. A text that opens with a field is read as a candidate line."""
    text = normalised(text)
    if not text.strip():
        raise UsageError('give the text to save, as in `engram save rule "Run the tests before a release."`.')
    opening = opening_of(text.lstrip().partition("\n")[0])
    if opening and opening.is_field:
        return read_batch(text, memory_type, roles)
    return _with_defaults([parse_one(memory_type, text)], memory_type, roles)


def read_batch(text: str, memory_type: str = "", roles: Sequence[str] = ()) -> list[Request]:
    """Candidate lines, or a note from `engram observe`. The type and roles go to candidates that name none."""
    text = normalised(text)
    if text.lstrip().startswith("---"):
        from engram.sources.notes import note_candidates  # brings in the whole import

        from_note = note_candidates(text)
        if from_note is not None:
            return _with_defaults(from_note, memory_type, roles)
    return _with_defaults(parse_candidates(text), memory_type, roles)


def _with_defaults(candidates: list[Candidate], memory_type: str, roles: Sequence[str]) -> list[Request]:
    defaults: Fields = {"type": TYPE_WORDS.get(memory_type.lower(), ""), "role": list(roles)}
    return [one.with_values(defaults | one.values) for one in candidates]


def propose(
    session: Session, stores: list[Store], requests: list[Request], decide: Decider, proposal_id: str | None = None
) -> list[Outcome]:
    """What every door calls to write."""
    stores = [destination(session, store, requests) for store in stores]
    requests = [_merged_with_waiting(stores[0], request) for request in requests]
    outcomes = submit(session, stores, requests, decide, proposal_id, _land)
    outcomes[0].notices += privacy_notices(session, stores)
    saved = [outcome.plan for outcome in outcomes if outcome.status == "saved"]
    if saved:
        outcomes[-1].notices += _after_commit(session, saved)
    return outcomes


def propose_by_store(session: Session, batches: Mapping[Store, Sequence[Request]], decide: Decider) -> list[Outcome]:
    """Each store's requests are a proposal of their own."""
    outcomes = []
    for store, requests in batches.items():
        outcomes += propose(session, [store], list(requests), decide)
    return outcomes


def save(session: Session, requests: list[Request], decide: Decider, scope: str | None = None) -> list[Outcome]:
    return propose(session, save_targets(session, scope), requests, decide)


def notices_of(outcomes: list[Outcome]) -> list[str]:
    return list(chain.from_iterable(outcome.notices for outcome in outcomes))


def _sync_if_automatic(session: Session) -> list[str]:
    from engram.app.sync import remote_of, sync  # only global memory is synced

    try:
        if session.settings.flag("global_git.enabled") and remote_of(session):
            done = sync(session, _SYNC_SECONDS)
            return [*done.remarks, *done.notices]
    except EngramError as error:
        return [f"Committed here, but not synced: {error}"]
    return []


def _after_commit(session: Session, plans: list[Plan]) -> list[str]:
    """The notices of what follows a commit."""
    for plan in plans:
        for item in plan.items:
            if item.before and item.after and item.before.key != item.after.key:
                rename_usage(plan.store, item.before.key, item.after.key)
    notices = []
    if session.global_store and any(plan.store.root == session.global_store.root for plan in plans):
        notices += _sync_if_automatic(session.refreshed())
    return notices + refresh_derived(session)


def destination(session: Session, store: Store, requests: list[Request]) -> Store:
    """The store to plan on. Its `branch` is empty when the current branch takes the commit."""
    if store.ref.startswith(REMOTE):
        raise UsageError(f"that rule is on {store.branch}, and on no branch of this clone yet. Run `git pull` first.")
    if not store.prefix or not store.head or store.ref:
        return store
    store = store._replace(branch="")
    branch = session.settings.text("commit.branch")
    if branch and any(has_action(request, Action.RECONCILE) for request in requests):
        return store.on_ref(LOCAL + branch)  # the other wording may be on no other branch yet
    if not branch and not store.origins and not session.other_branches:
        return store
    library = Library(session, [Layer.of(store), *session.other_branches])
    entries = [library.find(request.target) if request.target else None for request in requests]
    ref = _other_branch_of(library, requests, entries)
    if ref:
        return destination(session, store.on_ref(ref), requests)
    paths = []  # a new memory names no file
    for request, entry in zip(requests, entries, strict=True):
        if isinstance(request, Rewrite):
            paths += [change.path for change in request.changes]
        elif entry:
            paths.append(entry.memory.path)
    waits_on = next(filter(None, map(Layer.of(store).branch_of, paths)), "")
    if waits_on:
        return store._replace(branch=waits_on)
    if not branch or branch == store.repo.branch() or _needs_current_branch(store, requests, paths):
        return store
    return store._replace(branch=branch)


def _other_branch_of(library: Library, requests: list[Request], entries: list[Entry | None]) -> str:
    """A rule of another branch is changed there, or it would come back as it was when that branch is merged."""
    refs = set()
    for request, entry in zip(requests, entries, strict=True):
        if entry and entry.layer.label:
            refs.add(entry.layer.ref_of(entry.memory.path))
        else:
            refs.add("")
            _refuse_prerequisites_elsewhere(library, request)
    ref = max(refs, default="")
    if ref and len(refs) > 1:
        raise UsageError(f"one of these changes a rule that is on branch {short_name(ref)}. Give that one alone.")
    return ref


def _refuse_prerequisites_elsewhere(library: Library, request: Request) -> None:
    """This branch may be merged first, and the team would get a memory without what it needs."""
    if not isinstance(request, Candidate):
        return
    for reference in request.items("depends_on"):
        entry = library.find(reference)
        if entry and entry.layer.label:
            raise UsageError(f"{reference} is only on branch {entry.branch}. Save this there, or merge that first.")


def _land(session: Session, store: Store, changes: list[Change], message: str, proposal_id: str) -> Landed:
    memory_branch = session.settings.text("commit.branch")
    if store.branch:
        from engram.app.memory_branch import commit_to_memory_branch, commit_to_own_branch  # brings in the merge

        if store.ref and store.branch != memory_branch:
            return commit_to_own_branch(store, changes, message, proposal_id)
        return commit_to_memory_branch(store, changes, message, proposal_id)
    author_of = session.project if store.is_private else None
    commit = commit_changes(store, changes, message, proposal_id=proposal_id, author_of=author_of)
    if store.prefix and memory_branch and memory_branch != store.repo.branch():
        return Landed(commit, ["This builds on files that only the current branch has, so it was committed here."])
    return Landed(commit, [])


def _merged_with_waiting(store: Store, request: Request) -> Request:
    """A file that was edited by hand lacks what waits on the memory branch, and must not undo that."""
    if not isinstance(request, Rewrite) or not store.origins:
        return request
    from engram.merge.files import merge_file  # most saves merge nothing

    changes = []
    for change in request.changes:
        if change.by_hand and Layer.of(store).branch_of(change.path):
            checked_out = store.as_committed().committed_text(change.path)
            merged = merge_file(change.path, checked_out, change.before, change.after)
            changes.append(change._replace(after=merged.text("both") if merged else None))
        else:
            changes.append(change)
    return replace(request, changes=changes)


def _needs_current_branch(store: Store, requests: list[Request], paths: list[str]) -> bool:
    """A change to project files does, and so does one that builds on this branch's own memory or source."""
    if any(has_action(request, Action.ADOPT) for request in requests) or any(map(is_project_path, paths)):
        return True
    sources = [file for request in requests for file in _imported_from(request) if not is_outside(file)]
    default = default_branch(store.repo)
    if not (paths or sources) or not default or not store.head:
        return False
    if sources and store.repo.ask("--literal-pathspecs", "diff", "--name-only", f"{default}...HEAD", "--", *sources):
        return True
    divergence = Divergence(store.objects(), store.prefix, store.repo.commit_of(default), store.head)
    main = store.at(default)
    for path in paths:
        if divergence.waiting_steps(path) and store.blob(path) not in (main.blob(path), divergence.base(path)):
            return True
    return False


def _imported_from(request: Request) -> list[str]:
    """The sources that a request follows."""
    if isinstance(request, Candidate):
        return request.items("source_files")
    if isinstance(request, Archival):
        return re.findall(rf"^{NO_LONGER_IN}(.+)\.$", request.reason)
    if request.action in (Action.REPLACE, Action.KEEP):
        return list(split_header(normalised(request.changes[-1].after or "")).fields.get("source_files", []))
    return []
