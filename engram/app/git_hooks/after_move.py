"""What the hooks after a merge, a rebase or a checkout do."""

from collections.abc import Iterator
from typing import NamedTuple

from engram.app.intake.watching import queue_changed_sources
from engram.app.reindex import warm
from engram.git.repo import Repo
from engram.stores.session import Session
from engram.stores.store import Store

_SQUASH = ["1"]
"""The arguments of post-merge when nothing was committed."""


class _Merge(NamedTuple):
    before: str | None
    """HEAD as it was."""
    incoming: str | None
    """The side that came in. None for a fast-forward."""


def catch_up(session: Session, hook: str, arguments: list[str]) -> Iterator[str]:
    """Says which memories arrived, and then fills the caches, so that a failure there hides no news."""
    if not session.project:
        return
    if hook == "post-checkout" and session.project.unfinished_operation():
        return
    yield from queue_changed_sources(session).lines
    store = session.tracked
    if not store or not store.tree:
        return
    store = store.as_committed()
    merge = _finished_merge(store.repo, hook, arguments)
    if merge and _may_have_brought_memories(store, merge):
        from engram.app.git_hooks.after_merge import take_in  # only a merge that touches the store pays for it

        yield from take_in(session, store, merge.before, merge.incoming)
    warm(session)


def _finished_merge(project: Repo, hook: str, arguments: list[str]) -> _Merge | None:
    if hook == "post-merge" and arguments != _SQUASH:
        before = project.resolve("ORIG_HEAD")
        if before != project.resolve("HEAD^1"):
            return _Merge(before, None)
        return _Merge(before, project.resolve("HEAD^2"))
    if hook == "post-rewrite" and arguments == ["rebase"]:
        return _finished_rebase(project)
    return None


def _finished_rebase(project: Repo) -> _Merge | None:
    for name in ("rebase-merge", "rebase-apply"):
        state = project.git_dir / name
        if (state / "onto").is_file():
            before = (state / "orig-head").read_text().strip()
            onto = (state / "onto").read_text().strip()
            return _Merge(before, onto)
    return None


def _may_have_brought_memories(store: Store, merge: _Merge) -> bool:
    if merge.incoming or not merge.before:
        return True
    return store.repo.resolve(f"{merge.before}:{store.prefix}") != store.tree
