"""Filling caches and generated files ahead of need. No read depends on this having run."""

import sys

from engram.app.live_context import refresh_live_context
from engram.errors import EngramError
from engram.routing.library import Library
from engram.routing.meaning import start_embedding
from engram.routing.model import fetch_model, installed_model
from engram.routing.staleness import learn_citations, learn_new_citations
from engram.stores.session import Session


def prepare_model(session: Session) -> list[str]:
    """Fetches the model if it is wanted and absent. Failing that is only a note, since words work without it."""
    if not session.settings.flag("vector.enabled") or installed_model(session.settings):
        return []
    try:
        fetch_model(session.settings, show_progress=sys.stderr.isatty())
    except EngramError as error:
        return [f"Routing uses words only for now: {error} `engram rebuild-index` tries again."]
    return [f"Fetched the embedding model {session.settings.text('vector.model')}."]


def warm(session: Session, wait_below: int = 0) -> None:
    """With `wait_below`, a person is waiting on set-up: a library smaller than that gets its vectors now too."""
    library = Library(session)
    refresh_live_context(session)
    (learn_citations if wait_below else learn_new_citations)(library)
    if library.size < wait_below and installed_model(session.settings):
        from engram.routing.embedding import fill_vectors

        fill_vectors(library)
    else:
        start_embedding(session)
