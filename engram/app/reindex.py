"""Filling caches and generated files ahead of need. No read depends on this having run."""

import sys
from typing import NamedTuple

from engram.app.browse import write_graph_file
from engram.app.live_context import refresh_live_context
from engram.errors import EngramError, explain
from engram.index.library import Library
from engram.index.schema import discard_index
from engram.serving.meaning import start_embedding
from engram.serving.model import fetch_model, installed_model
from engram.serving.staleness import learn_citations, learn_new_citations
from engram.stores.session import Session


class Reindexed(NamedTuple):
    library: Library
    notices: list[str]


def reindex(session: Session, scope: str | None) -> Reindexed:
    """Builds the index anew. Vectors follow in the background."""
    library = _rebuilt_library(session, scope)
    notices = prepare(session.refreshed())
    start_embedding(session.refreshed())
    return Reindexed(library, notices)


def reindex_with_vectors(session: Session, scope: str | None) -> Reindexed:
    """Builds the index anew, fetches the model if need be, and waits for every vector."""
    library = _rebuilt_library(session, scope)
    notices = prepare_model(session)
    notices += prepare(session.refreshed())
    wait_for_vectors(session.refreshed())
    return Reindexed(library, notices)


def preview_reindex(session: Session, scope: str | None) -> Reindexed:
    return Reindexed(Library(session, session.layers(scope)), [])


def _rebuilt_library(session: Session, scope: str | None) -> Library:
    session = session.refreshed()
    for layer in session.layers(scope):
        discard_index(layer)
    library = Library(session, session.layers(scope))
    write_graph_file(library)
    return library


def prepare_model(session: Session) -> list[str]:
    """Fetches the model if it is wanted and absent. Failing that is only a note, since words work without it."""
    if not session.settings.flag("vector.enabled") or installed_model(session.settings):
        return []
    try:
        fetch_model(session.settings, show_progress=sys.stderr.isatty())
    except EngramError as error:
        return [f"Search is by words only for now, and not by meaning: {error} `engram doctor --fix` tries again."]
    return [f"Fetched {session.settings.text('vector.model')}, a small model that matches memories by meaning."]


def warm(session: Session) -> list[str]:
    """For after a change, when nobody waits: vectors come in the background. Returns notices."""
    library = Library(session)
    notices = refresh_live_context(session)
    learn_new_citations(library)
    start_embedding(session)
    return notices


def prepare(session: Session) -> list[str]:
    """For set-up, when a person waits anyway: every citation is learnt now. Returns notices."""
    library = Library(session)
    notices = refresh_live_context(session)
    learn_citations(library)
    return notices


def wait_for_vectors(session: Session) -> None:
    if installed_model(session.settings):
        from engram.serving.embedding import fill_vectors  # loads the model

        fill_vectors(Library(session))


def refresh_derived(session: Session) -> list[str]:
    """Caches and generated files. What was committed stands whatever happens here, so a failure is only a notice."""
    try:
        return warm(session.refreshed())
    except (EngramError, OSError) as error:
        return [explain(error)]
