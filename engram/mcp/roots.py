"""Which project a tool call is about. A client may start the server anywhere, and move to a worktree later."""

from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from engram.app.places import is_same_repository
from engram.stores.session import Session, open_session

NO_PROJECT = "No project is open, so only global memory is served. Open the project's folder in the agent's host."


def _folders(roots: Sequence[str]) -> list[Path]:
    folders = []
    for root in map(urlsplit, roots):
        folder = Path(url2pathname(root.path))
        if root.scheme == "file" and root.netloc in ("", "localhost") and folder.is_dir():
            folders.append(folder)
    return folders


def _session_in(folder: Path, profile: str | None) -> Session:
    """Some hosts start their servers in the home folder. It is no project, even when it is a repository."""
    session = open_session(folder, profile)
    if folder.resolve() == Path.home().resolve():
        return session._replace(project=None, workspaces=(), other_branches=(), settings=session.global_settings)
    return session


def session_for(roots: Sequence[str], started_in: Path, profile: str | None) -> Session:
    """The first root that is a work tree of the server's own repository; else the first that is any project."""
    folders = _folders(roots)
    if not folders:
        return _session_in(started_in, profile)
    sessions = [_session_in(folder, profile) for folder in folders]
    projects = [session for session in sessions if session.workspace]
    if not started_in.is_dir():  # a worktree that has been removed
        return (projects or sessions)[0]
    if len(projects) == 1:
        return projects[0]
    own = _session_in(started_in, profile)
    for session in projects:
        if is_same_repository(session, own):
            return session
    return (projects or [own])[0]
