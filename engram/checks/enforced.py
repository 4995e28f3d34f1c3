"""Which rules with `forbid` or `forbid_command` patterns are in force. A commit and CI must agree on the team's."""

from typing import NamedTuple

from engram.errors import EngramError
from engram.index.forbidding import Forbidding, forbidding
from engram.index.globs import Compiled, matcher
from engram.index.library import IGNORE_FILE, Library, ignore_text
from engram.memory.markdown import bare
from engram.memory.model import Memory
from engram.memory.wording import content_of
from engram.stores.session import Session
from engram.stores.store import WORKSPACE_PREFIX, Store
from engram.text import normalised

_QUOTE_LENGTH = 400


class Rule(NamedTuple):
    memory: Memory
    globs: Compiled | None
    store: Store

    @property
    def quotation(self) -> str:
        words = bare(content_of(self.memory)).split()
        return " ".join(words)[:_QUOTE_LENGTH]


def rule_library(session: Session) -> Library:
    """An ignore file that cannot be read lifts no rule."""
    try:
        ignore = ignore_text(session)
    except EngramError:
        ignore = ""
    return Library(session, ignore=ignore)


def enforced_rules(library: Library, field: str = "forbid") -> list[Rule]:
    """Those of every store. Neither a role nor a namesake in another store lifts one."""
    rules = []
    for index in library.indexes:
        found = forbidding(index, field)
        if index.store.prefix and any(one.is_ignored for one in found):
            found = _as_committed(index.store, found)
        if index.store.is_borrowed:
            found = [one for one in found if not _is_overridden(library, one.memory)]
        rules += _unignored(index.store, found)
    return rules


def _is_overridden(library: Library, borrowed: Memory) -> bool:
    """The project's own memory wins over a subscribed one with its id, even while that is on another branch."""
    if not borrowed.subscription:
        return False
    for index in library.indexes:
        if index.store.prefix and not index.store.is_borrowed:
            keys = [entry.memory.key for entry in index.named(borrowed.key)]
            if borrowed.key in keys:
                return True
    return False


def rules_at(session: Session, store: Store, commit: str) -> list[Rule]:
    """The team's rules as of another commit."""
    then = store.at(commit)
    (index,) = Library(session, [then], keep=False, ignore=_committed_ignore_text(then)).indexes
    return _unignored(then, forbidding(index, "forbid"))


def _unignored(store: Store, found: list[Forbidding]) -> list[Rule]:
    return [Rule(one.memory, one.globs, store) for one in found if not one.is_ignored]


def _as_committed(store: Store, found: list[Forbidding]) -> list[Forbidding]:
    """The index goes by the ignore file on disk, but only the committed one lifts a team's rule."""
    ignores = matcher(_committed_ignore_text(store).split("\n"))
    marked = []
    for one in found:
        path = one.memory.path
        marked.append(one._replace(is_ignored=ignores(path) or ignores(WORKSPACE_PREFIX + path)))
    return marked


def _committed_ignore_text(store: Store) -> str:
    blob = store.repo.resolve(f"{store.head}:{IGNORE_FILE}")
    if not blob:
        return ""
    return normalised(store.repo.blob_text(blob))
