"""Noticing that a source has changed. It runs after every commit, so it costs one `stat` a source until one has."""

from engram.cache import KeyValueCache
from engram.index.library import Library
from engram.index.queries import source_files
from engram.routing.changed_sources import file_state
from engram.stores.session import Session


def queue_changed_sources(session: Session) -> list[str]:
    """Queues the import of each change once, so that a rejected one stays rejected. Returns what to tell the user."""
    store = session.workspace
    if not store or not store.tree:
        return []
    files = source_files(Library.of(session, [store]).indexes[0])
    states = {file: file_state(f"{session.root}/{file}") or "" for file in files}
    seen = KeyValueCache(store.cache_dir / "source-states.sqlite")
    if not files or seen.get(states) == states:
        return []
    from engram.app.intake.reimport import queue_reimport  # brings in the gate

    notices = queue_reimport(session, store)
    seen.put(states)
    return notices
