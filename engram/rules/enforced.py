"""Which rules with checks are in force. A commit and CI must agree on the team's."""

import json
from typing import NamedTuple

from engram.errors import EngramError
from engram.index.database import Entry, Index
from engram.index.globs import Compiled, matcher
from engram.index.library import IGNORE_FILE, IN_DATE, Library, ignore_text
from engram.memory.markdown import bare
from engram.memory.model import Memory, today
from engram.memory.wording import content_of
from engram.stores.session import Session
from engram.stores.store import WORKSPACE_PREFIX, Store
from engram.text import normalised

_QUOTE_LENGTH = 400
_NUMBERS = "SELECT number FROM facets WHERE kind = ?1"


class Rule(NamedTuple):
    entry: Entry
    globs: Compiled | None
    """The files that it applies to; None for all."""

    @property
    def memory(self) -> Memory:
        return self.entry.memory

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
    """Those of every layer that have a field. No role lifts one."""
    rules = []
    for index in library.indexes:
        where = f"NOT retired AND {IN_DATE} AND number IN (SELECT number FROM facets WHERE kind = ?2)"
        entries = index.entries(where, today(), field)
        if not entries:
            continue
        rows = index.query(f"SELECT number, value FROM facets WHERE kind = 'globs' AND number IN ({_NUMBERS})", field)
        globs = {number: json.loads(value) for number, value in rows}
        for entry in _unignored(index, library.without_overridden(entries), field):
            rules.append(Rule(entry, globs.get(entry.number)))
    return rules


def _unignored(index: Index, entries: list[Entry], field: str) -> list[Entry]:
    """The index goes by the ignore file on disk, but only the committed one lifts a team's rule."""
    ignored = index.query(f"SELECT number FROM memories WHERE ignored AND number IN ({_NUMBERS})", field)
    if not ignored or not index.store.prefix:
        return [entry for entry in entries if (entry.number,) not in ignored]
    ignores = matcher(_committed_ignore_text(index.store).split("\n"))
    return [one for one in entries if not ignores(one.memory.path) and not ignores(WORKSPACE_PREFIX + one.memory.path)]


def library_at(session: Session, store: Store, commit: str) -> Library:
    """The team's memories as of another commit."""
    then = store.at(commit)
    return Library.of(session, [then], keep=False, ignore=_committed_ignore_text(then))


def _committed_ignore_text(store: Store) -> str:
    blob = store.repo.resolve(f"{store.head}:{IGNORE_FILE}")
    if not blob:
        return ""
    return normalised(store.repo.blob_text(blob))


class Violation(NamedTuple):
    """One breach of a rule: by a line of a file, or by a command."""

    id: str
    rule: str
    path: str = ""
    line: int = 0
    command: str = ""

    def __str__(self) -> str:
        if self.command:
            return f"`{self.command}`: {self.rule} [{self.id}]"
        waiver = f"to waive it, add `engram: allow {self.id}` to the line"
        return f"{self.path}:{self.line}: {self.rule} [{self.id}; {waiver}]"

    def data(self) -> dict[str, str | int]:
        return {name: value for name, value in self._asdict().items() if value}
