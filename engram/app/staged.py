"""What is being committed, and whether any memory has a say in it. Every commit waits for this: it imports little."""

from pathlib import PurePosixPath
from typing import NamedTuple

from engram.errors import EngramError
from engram.git.changes import ChangedFile, Span, changed_files, staged_span
from engram.git.repo import Repo
from engram.index.globs import matches
from engram.index.library import Library
from engram.rules.enforced import enforced_rules
from engram.stores.session import Session
from engram.stores.store import WORKSPACE_PREFIX


class Staged(NamedTuple):
    span: Span
    files: list[ChangedFile]

    @property
    def touches_store(self) -> bool:
        return any(file.path.startswith(WORKSPACE_PREFIX) for file in self.files)


def change_to_judge(session: Session) -> Staged | None:
    """None for a commit that leaves the store alone, and whose files no rule guards and no memory cites."""
    if not session.project:
        return None
    span = staged_span(session.project, _head(session, session.project))
    staged = Staged(span, changed_files(session.project, span, span.parents[0]))
    if staged.touches_store or _may_concern_a_memory(session, staged.files):
        return staged
    return None


def _head(session: Session, project: Repo) -> str | None:
    if session.tracked:
        return session.tracked.head  # it has been looked up already
    return project.resolve("HEAD")


def _may_concern_a_memory(session: Session, files: list[ChangedFile]) -> bool:
    if not files:
        return False
    try:
        library = Library(session)
    except EngramError:  # an ignore file that cannot be read lifts no rule
        return True
    paths = {file.path for file in files}
    for file in files:
        if file.status == "D":
            paths.update(map(str, PurePosixPath(file.path).parents))
    return _forbids_lines_in(library, files) or any(index.citing(paths) for index in library.indexes)


def _forbids_lines_in(library: Library, files: list[ChangedFile]) -> bool:
    for rule in enforced_rules(library, "forbid"):
        if rule.globs is None or any(matches(rule.globs, file.path) for file in files):
            return True
    return False
