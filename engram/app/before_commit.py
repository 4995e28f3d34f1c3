"""Checking the memory files: in whole stores, in a range, and before a commit."""

from engram.app.arrivals import after_merge_lines
from engram.app.check import Verdict, check_staged
from engram.app.staged import Staged
from engram.conflicts.unmerged import settle_safe
from engram.errors import Problem
from engram.git.changes import Span
from engram.index.library import Library
from engram.quality.verify import introduced_problems, library_after, unsigned_approvals, verify_store
from engram.stores.session import Session
from engram.stores.store import Store


def _verify(session: Session, staged: Staged) -> Verdict:
    store = session.tracked
    if not store or not staged.touches_store:
        return Verdict([], [])

    return verify_staged(session, store, staged.span)


def _check(session: Session, staged: Staged) -> Verdict:
    return check_staged(session, staged.span, staged.files)


# The pre-commit framework runs the two halves as hooks of their own.
_STEPS = {
    "pre-commit": (_verify, _check),
    "pre-merge-commit": (_verify, _check),
    "verify": (_verify,),
    "check": (_check,),
}


def judge_staged(session: Session, hook: str, staged: Staged) -> Verdict:
    blocking = []
    remarks = []
    for step in _STEPS[hook]:
        verdict = step(session, staged)
        blocking += verdict.blocking
        remarks += verdict.remarks
    return Verdict(blocking, remarks)


def verify_staged(session: Session, store: Store, span: Span) -> Verdict:
    remarks = [f"merged and staged {file.path}" for file in settle_safe(store)[0]]
    problems = [str(problem) for problem in introduced_problems(session, store, span)]
    # No post-merge hook follows a squash, or a merge that stopped at a conflict, so this is the moment to look.
    git_dir = store.repo.git_dir
    is_last_chance = (git_dir / "MERGE_HEAD").exists() or (git_dir / "SQUASH_MSG").exists()
    if not problems and is_last_chance and len(span.parents) == 2:
        remarks += after_merge_lines(library_after(session, store, span), *span.parents)
    return Verdict(problems, remarks)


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
        return _file_count(session, []), []
    problems = introduced_problems(session, store, span)
    if signed:
        problems += unsigned_approvals(store, f"{span.parents[0]}..{span.end}")
    return _file_count(session, [store]), problems


def _file_count(session: Session, stores: list[Store]) -> int:
    return sum(index.state.files for index in Library.of(session, stores).indexes)
