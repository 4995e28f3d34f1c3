"""Filling caches ahead of need. No read depends on this having run."""

from engram.routing.library import Library
from engram.stores.session import Session


def warm(session: Session) -> Library:
    return Library(session)
