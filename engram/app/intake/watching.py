"""Noticing that a source has changed. It runs after every commit, so it costs little until one has."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from engram.cache import KeyValueCache, file_mark
from engram.index.library import Library
from engram.index.queries import source_files
from engram.stores.session import Session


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
    from engram.app.intake.reimport import queue_reimport  # brings in the gate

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
