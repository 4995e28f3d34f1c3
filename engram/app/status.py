"""The state of each store at a glance."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from engram.app.load import load_start, start_cost
from engram.approval.commit import lost_approvals
from engram.approval.preview import change_summary, request_summary, visible
from engram.approval.queue import Proposal, queued
from engram.approval.requests import Change
from engram.errors import LOCKED, EngramError
from engram.git.branches import short_name
from engram.index.database import Index
from engram.index.library import Library
from engram.index.queries import counts_by_type
from engram.memory.model import FOLDERS, is_memory_path, reference_key
from engram.rules.enforced import rules_on_any_branch
from engram.secrets.masking import mask_credentials
from engram.serving.loading import LoadOptions
from engram.serving.meaning import has_all_vectors
from engram.serving.model import installed_model, missing_libraries
from engram.serving.staleness import changed_sources
from engram.stores.approvals import damaged_lines, record_path
from engram.stores.layers import Layer
from engram.stores.session import Session
from engram.stores.store import Store
from engram.text import counted, cut, first_few, first_lines

_MOST_LISTED = 10
_MOST_TEXTS = 3
_MOST_LETTERS = 160


@dataclass
class StoreStatus:
    scope: str
    path: str
    private: bool
    branch: str | None
    memories: int
    by_type: dict[str, int]
    invalid: list[str]
    locked: int
    """How many more memories are encrypted in this clone."""
    hand_edits: list[str]
    hand_edit_texts: dict[str, str]
    queued: list[dict[str, Any]]
    unheld_approvals: list[dict[str, str]]
    memory_branch: str | None
    """The branch that takes approvals, when `commit.branch` names one."""
    unpublished: list[str]
    published: list[str]
    """What waits on this person's branch of the remote, for the team to merge."""
    from_other_branches: dict[str, list[str]]
    """By branch, the memories that load here and that the current branch does not have in that form."""


@dataclass
class Status:
    profile: str | None
    stores: list[StoreStatus]
    routing: str
    start: dict[str, int]
    """The bytes that each chat starts with: of `always` memories, and of all others."""
    enforced: int
    """How many rules hold: those with a check."""
    changed_sources: list[str]
    """The guidance files that have changed since they were imported."""
    damaged_records: list[str]
    """The lines of a record of approvals that are passed over."""

    @property
    def needs_review(self) -> bool:
        return any(store.queued or store.hand_edits for store in self.stores)


def status(session: Session) -> Status:
    library = Library(session)
    damaged = [f"{record_path(store)}:{line}" for store in session.stores for line in damaged_lines(store)]
    return Status(
        profile=session.profile.name if session.profile else None,
        stores=[_store_status(session, index) for index in library.indexes if not index.layer.label],
        start=start_cost(load_start(library, LoadOptions()))._asdict(),
        routing=_routing_state(session),
        enforced=len(rules_on_any_branch(library)),
        changed_sources=_changed_files(library),
        damaged_records=damaged,
    )


def _changed_files(library: Library) -> list[str]:
    imported = []
    for index in library.indexes:
        if index.store in library.session.workspaces:
            imported += index.with_facet("source_files")
    return sorted({source.path for _, source in changed_sources(library, library.only_servable(imported))})


def _store_status(session: Session, index: Index) -> StoreStatus:
    store = index.store
    memory_branch = None
    waiting, offered = [], []
    if store.prefix and session.settings.text("commit.branch"):
        memory_branch = session.settings.text("commit.branch")
        from engram.app.memory_branch import unpublished, waiting_on_the_remote  # brings in the gate

        waiting, offered = unpublished(store), waiting_on_the_remote(store, memory_branch)
    edited = store.edited_paths()
    return StoreStatus(
        scope=store.scope,
        path=str(store.root),
        private=store.is_private,
        branch=store.repo.branch() if store.exists else None,
        memories=index.state.size,
        by_type=dict.fromkeys(FOLDERS, 0) | counts_by_type(index),
        invalid=[str(problem) for problem in index.invalid() if problem.cause != LOCKED],
        locked=index.locked,
        hand_edits=edited,
        hand_edit_texts=_edit_texts(store, edited),
        queued=[_proposal_data(proposal) for proposal in queued(store)],
        unheld_approvals=[
            {"id": reference_key(lost.change.path), "commit": lost.commit} for lost in lost_approvals(store)
        ],
        memory_branch=memory_branch,
        unpublished=waiting,
        published=offered,
        from_other_branches=_from_other_branches(session, store),
    )


def _proposal_data(proposal: Proposal) -> dict[str, Any]:
    texts = first_lines([request_summary(request) for request in proposal.requests], _MOST_TEXTS)
    return {"id": proposal.id, "cause": proposal.cause, "branch": proposal.branch, "texts": texts}


def _from_other_branches(session: Session, store: Store) -> dict[str, list[str]]:
    if not store.prefix:
        return {}
    by_branch: dict[str, list[str]] = {}
    for layer in (Layer.of(store), *session.other_branches):
        for origin in layer.origins:
            present = [
                path for path in sorted(origin.paths) if is_memory_path(path) and (layer.label or store.blob(path))
            ]
            if present:
                by_branch.setdefault(short_name(origin.ref), []).extend(map(reference_key, present))
    return by_branch


def _routing_state(session: Session) -> str:
    if not session.settings.flag("vector.enabled"):
        return "words only (vector.enabled is false)"
    if missing_libraries():
        return f"words only (not installed: {', '.join(missing_libraries())})"
    if not installed_model(session.settings):
        return "words only; `engram doctor --fix` fetches a small model that also matches by meaning"
    state = f"words and meaning ({session.settings.text('vector.model')})"
    if not has_all_vectors(session):
        state += "; the newest memories are still being indexed"
    return state


def status_text(state: Status) -> str:
    lines = []
    for store in state.stores:
        lines.append(_heading(store, state.profile))
        lines += [f"  {visible(detail)}" for detail in _details(store)]
    if state.enforced:
        lines.append(f"{counted(state.enforced, 'rule')} {'holds' if state.enforced == 1 else 'hold'}, by a check")
    elif any(store.memories for store in state.stores):
        lines.append("no rule holds by a check yet; `engram enforce` lists those that might")
    always, total = state.start["always"], sum(state.start.values())
    if total:
        cost = f"each chat starts with {total:,} bytes (about {total // 4:,} tokens)"
        if always:
            cost += f", of which {always:,} are marked always"
        lines.append(f"{cost}; `engram load` prints them")
    for file in state.changed_sources:
        lines.append(f"{visible(file)} has changed since it was imported")
    lines += [f"{place} is damaged, and is passed over; delete that line" for place in state.damaged_records]
    lines.append(f"search: by {state.routing}")
    return "\n".join(lines)


def _heading(store: StoreStatus, profile: str | None) -> str:
    name = store.scope
    if store.scope == "global" and profile:
        name = f"profile {profile}"
    heading = f"{name}: {counted(store.memories, 'memory')}"
    kinds = ", ".join(_of_kind(count, kind) for kind, count in store.by_type.items() if count)
    if kinds:
        heading += f" ({kinds})"
    if store.locked:
        heading += f" readable, and {store.locked:,} encrypted until you run `git-crypt unlock`"
    return heading


def _of_kind(count: int, kind: str) -> str:
    if kind == "knowledge":
        return f"{count:,} knowledge"
    return counted(count, kind)


def _details(store: StoreStatus) -> Iterator[str]:
    if store.private:
        yield f"{store.path} (private)"
    elif store.branch:
        yield f"{store.path} (branch {store.branch})"
    else:
        yield store.path
    if store.memory_branch:
        yield f"approvals go to branch {store.memory_branch}"
    for branch, ids in store.from_other_branches.items():
        yield f"from branch {branch}: {first_few(ids)}"
    if store.unpublished:
        yield f"not published: {first_few(store.unpublished)}; run `engram publish`"
    if store.published:
        yield f"published, and not merged yet: {first_few(store.published)}"
    yield from first_lines([f"invalid: {file}" for file in store.invalid], _MOST_LISTED, "`engram doctor` lists all")
    yield from _waiting_lines(store)
    for lost in store.unheld_approvals:
        yield f"on no branch: {lost['id']} (approved as {lost['commit'][:8]}); run `engram restore {lost['id']}`"


def _waiting_lines(store: StoreStatus) -> Iterator[str]:
    for path in store.hand_edits[:_MOST_LISTED]:
        yield f"hand edit, not approved yet: {path}"
        if path in store.hand_edit_texts:
            yield f"  {store.hand_edit_texts[path]}"
    for proposal in store.queued[:_MOST_LISTED]:
        yield f"queued {proposal['id']} ({proposal['cause'].rstrip('.')}):"
        for text in proposal["texts"]:
            yield f"  {text}"
    unlisted = len(store.hand_edits[_MOST_LISTED:]) + len(store.queued[_MOST_LISTED:])
    if unlisted:
        yield f"… and {unlisted:,} more; `engram review --list` shows all"


def _edit_texts(store: Store, paths: list[str]) -> dict[str, str]:
    """By path, what the first few hand edits add. They have passed no check yet."""
    texts = {}
    for path in paths[:_MOST_LISTED]:
        from engram.app.editing import work_text  # brings in the gate

        edited = work_text(store, path)
        if edited is not None:
            with suppress(EngramError):  # the committed file is no text, and is listed as invalid
                change = Change(path, store.committed_text(path), mask_credentials(edited))
                texts[path] = visible(cut(change_summary(change), _MOST_LETTERS))
        elif not os.path.lexists(store.root / path):
            texts[path] = "deletes the file"
    return texts
