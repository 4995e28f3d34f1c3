"""What the git hooks after a commit, a merge, a rebase or a checkout do."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from engram.cache import KeyValueCache, file_mark
from engram.git.repo import Repo
from engram.index.library import Library
from engram.index.queries import source_files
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
    from engram.app.live_context import refresh_live_context
    from engram.app.reindex import warm  # a commit needs none of it

    if not session.project:
        return
    if hook == "post-checkout" and session.project.unfinished_operation():
        return
    yield from queue_changed_sources(session).lines
    store = session.tracked
    if not store or not store.tree:
        yield from refresh_live_context(session)  # the branch that was left may have had memories
        return
    store = store.as_committed()
    merge = _finished_merge(store.repo, hook, arguments)
    if merge and _may_have_brought_memories(store, merge):
        from engram.app.arrivals import report_arrivals  # only a merge that touches the store pays for these
        from engram.app.memory_branch import follow_default_branch

        yield from report_arrivals(session, store, merge.before, merge.incoming)
        yield from follow_default_branch(store, session.settings.text("commit.branch"))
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


def follow_commit(session: Session) -> list[str]:
    """What to tell the user. Each step of a rebase is a commit, and the hook at its end sees to them all."""
    if not session.project or session.project.unfinished_operation():
        return []
    return [*queue_changed_sources(session).lines, *_follow_hand_edit(session)]


def _follow_hand_edit(session: Session) -> list[str]:
    """A memory that `git commit` has changed belongs in the context file before the next chat reads that."""
    store = session.tracked
    # A merge that stopped at a conflict ends with `git commit`, and git then runs no post-merge hook.
    last_commit = ("diff-tree", "--no-commit-id", "--name-only", "--root", "-m", "HEAD")
    if not store or not store.repo.ask(*last_commit, "--", store.prefix):
        return []
    from engram.app.live_context import refresh_live_context  # most commits change no memory

    return refresh_live_context(session)


class Noticed(NamedTuple):
    """What to tell the user."""

    queued: str = ""
    warnings: Sequence[str] = ()
    """About text that was left as it is."""

    @property
    def lines(self) -> list[str]:
        return list(filter(None, [self.queued, *self.warnings]))


def queue_changed_sources(session: Session) -> Noticed:
    """Queues the import of each change once, so that a rejected one stays rejected."""
    store = session.workspace
    if not store or not store.tree:
        return Noticed()
    files = source_files(Library.of(session, [store]).indexes[0])
    if not files:
        return Noticed()
    state = {"sources": _state_of(session, files)}
    seen = KeyValueCache(store.cache_dir / "source-states.sqlite")
    if seen.get(state) == state:
        return Noticed()
    from engram.app.take_control import queue_reimport  # brings in the gate

    queued, warnings, is_settled = queue_reimport(session, store)
    if is_settled:
        seen.put(state)
    return Noticed(queued, warnings)


def _state_of(session: Session, files: list[str]) -> str:
    """Changes when a source does, on disk or by a commit."""
    paths = [os.path.realpath(session.root / file) for file in files]
    committed = None
    inside = [path for path in paths if Path(path).is_relative_to(session.root)]
    if session.project and inside:
        committed = session.project.ask("--literal-pathspecs", "ls-tree", "HEAD", "--", *inside)
    return ascii([committed, *map(file_mark, paths)])
