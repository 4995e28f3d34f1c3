"""An origin to subscribe to, and running `subscribe` in this process."""

from engram.app.subscribe import Subscriber
from engram.approval.decision import accept_all
from engram.index.library import Library
from engram.stores.session import open_session
from tests.support import STORE, memory_file

NO_CONSOLE = memory_file("no-console", "Use the logger, never console.log.", fields="forbid: ['console\\.log']\n")
REVIEWS = memory_file("reviews", "Two people review each payment change.")


def subscriber(project):
    session = open_session(project.path)
    return Subscriber(session, session.workspace, 60)


def subscribe(project, origin, name="", branch=None):
    one = subscriber(project)
    revision = one.subscribe(str(getattr(origin, "path", origin)), name, branch)
    one.propose([revision], accept_all)
    return revision


def update(project):
    one = subscriber(project)
    revisions = one.update("")
    one.propose(revisions, accept_all)
    return revisions[0]


def memories(project):
    """What is in force, by id."""
    return {entry.memory.id: entry.memory for entry in Library(open_session(project.path)).entries()}


def delete_memory(project, path):
    project.git("rm", "--quiet", f"{STORE}/{path}")
    project.git("commit", "--quiet", "-m", "Delete a memory")


def tracked_copies(project):
    return project.git("ls-files", f"{STORE}/subscribed").replace(f"{STORE}/subscribed/", "").split()
