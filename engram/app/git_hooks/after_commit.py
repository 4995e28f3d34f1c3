"""What the hook after a commit does. Every commit waits for this: it imports little."""

from engram.app.intake.watching import queue_changed_sources
from engram.stores.session import Session


def follow_commit(session: Session) -> list[str]:
    """What to tell the user. Each step of a rebase is a commit, and the hook at its end sees to them all."""
    if not session.project or session.project.unfinished_operation():
        return []
    return queue_changed_sources(session).lines
