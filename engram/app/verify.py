"""Checking the memory files: in whole stores, in a range, and in what is staged."""

from engram.app.arrivals import after_merge_lines
from engram.conflicts.unmerged import settle_safe
from engram.errors import Problem
from engram.git.changes import Span
from engram.index.library import Library
from engram.quality.verify import introduced_problems, library_after, unsigned_approvals, verify_store
from engram.stores.session import Session
from engram.stores.store import Store


def verify_staged(session: Session, store: Store, span: Span) -> tuple[list[str], list[str]]:
    """The problems that stop the commit, and remarks."""
    remarks = [f"merged and staged {file.path}" for file in settle_safe(store)[0]]
    problems = [str(problem) for problem in introduced_problems(session, store, span)]
    # No post-merge hook follows a squash, or a merge that stopped at a conflict, so this is the moment to look.
    git_dir = store.repo.git_dir
    is_last_chance = (git_dir / "MERGE_HEAD").exists() or (git_dir / "SQUASH_MSG").exists()
    if not problems and is_last_chance and len(span.parents) == 2:
        remarks += after_merge_lines(library_after(session, store, span), *span.parents)
    return problems, remarks


def verify_stores(session: Session, scope: str | None, signed: bool) -> tuple[int, list[Problem]]:
    """How many memory files were checked, and their problems. With `signed`, an unsigned approval is one."""
    stores = session.stores_in(scope)
    problems = []
    for store in stores:
        problems += verify_store(session, store)
        if signed:
            problems += unsigned_approvals(store, None)
    return _file_count(session, stores), problems


def verify_change(session: Session, span: Span, signed: bool) -> tuple[int, list[Problem]]:
    """The same, for only what the span introduces."""
    store = session.tracked
    if not store:
        return 0, []
    problems = introduced_problems(session, store, span)
    if signed:
        problems += unsigned_approvals(store, f"{span.parents[0]}..{span.end}")
    return _file_count(session, [store]), problems


def _file_count(session: Session, stores: list[Store]) -> int:
    return sum(index.state.files for index in Library.of(session, stores).indexes)
