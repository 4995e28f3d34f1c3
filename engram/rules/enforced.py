"""Which rules with checks are in force. A commit and CI must agree on the team's."""

import json
import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from engram.errors import EngramError
from engram.index.database import Entry, Index
from engram.index.globs import Compiled, compile_globs, ignore_matcher, matches
from engram.index.library import IGNORE_FILE, IN_DATE, Library, ignore_text
from engram.memory.fields import CHECK_FIELDS, is_on_branch
from engram.memory.markdown import bare, word_set
from engram.memory.model import Memory, today
from engram.memory.points import points_of
from engram.memory.wording import content_of
from engram.stores.session import Session
from engram.stores.store import WORKSPACE_PREFIX, Store
from engram.text import cut, normalised

_QUOTE_LENGTH = 400
_HAVING = "SELECT number FROM facets WHERE kind IN (SELECT value FROM json_each(?2))"


class Rule(NamedTuple):
    memory: Memory
    compiled: Mapping[str, Compiled]
    """Its globs, by field."""
    store: Store | None = None
    """None for one that is only being tried."""

    @classmethod
    def on_trial(cls, memory: Memory) -> "Rule":
        names = ["applies_to", *(field.name for field in CHECK_FIELDS if field.kind == "list")]
        return cls(memory, {name: compile_globs(memory.items(name)) for name in names if memory.items(name)})

    @property
    def globs(self) -> Compiled | None:
        """The files that it applies to; None for all."""
        return self.compiled.get("applies_to")

    def covers(self, path: str) -> bool:
        if path.startswith(WORKSPACE_PREFIX):
            return False
        return self.globs is None or matches(self.globs, path)

    def counts_on(self, branch: Callable[[], str | None]) -> bool:
        globs = self.memory.items("on_branch")
        return not globs or is_on_branch(globs, branch())

    @property
    def quotation(self) -> str:
        """Its text. Of a long one, the sentence that shares most words with its checks."""
        text = " ".join(bare(content_of(self.memory)).split())
        if len(text) <= _QUOTE_LENGTH:
            return text
        checks = " ".join(value for field in CHECK_FIELDS for value in self.memory.items(field.name))
        words = word_set(re.sub(r"\\\w", " ", checks))
        sentences = [point.full_text for point in points_of(content_of(self.memory))]
        return cut(max(sentences, key=lambda sentence: len(words & word_set(sentence)), default=text), _QUOTE_LENGTH)


def rule_library(session: Session) -> Library:
    """An ignore file that cannot be read lifts no rule."""
    try:
        ignore = ignore_text(session)
    except EngramError:
        ignore = ""
    return Library(session, ignore=ignore)


def enforced_rules(library: Library, *fields: str) -> list[Rule]:
    """Those of every layer that have one of the fields, or any check, and that count on this branch."""
    return [rule for rule in rules_on_any_branch(library, *fields) if rule.counts_on(lambda: library.branch)]


def rules_on_any_branch(library: Library, *fields: str) -> list[Rule]:
    """No role lifts one."""
    listed = list(fields) or [field.name for field in CHECK_FIELDS]
    rules = []
    for index in library.indexes:
        entries = index.entries(f"NOT retired AND {IN_DATE} AND number IN ({_HAVING})", today(), listed)
        if not entries:
            continue
        compiled: dict[int, dict[str, Compiled]] = {}
        sql = f"SELECT number, kind, value FROM facets WHERE +kind GLOB ?1 AND number IN ({_HAVING})"
        for number, kind, value in index.query(sql, "globs*", listed):
            compiled.setdefault(number, {})[kind.partition(" of ")[2] or "applies_to"] = json.loads(value)
        for entry in _unignored(index, library.without_overridden(entries), listed):
            rules.append(Rule(entry.memory, compiled.get(entry.number, {}), entry.store))
    return rules


def _unignored(index: Index, entries: list[Entry], fields: list[str]) -> list[Entry]:
    """The index goes by the ignore file on disk, but only the committed one lifts a team's rule."""
    ignored = index.query(f"SELECT number FROM memories WHERE ignored = ?1 AND number IN ({_HAVING})", True, fields)
    if not ignored or not index.store.prefix:
        return [entry for entry in entries if (entry.number,) not in ignored]
    is_ignored = ignore_matcher(_committed_ignore_text(index.store))
    return [entry for entry in entries if not is_ignored(entry.memory.path)]


def library_at(session: Session, store: Store, commit: str) -> Library:
    """The team's memories as of another commit."""
    then = store.at(commit)
    return Library.of(session, [then], keep=False, ignore=_committed_ignore_text(then))


def _committed_ignore_text(store: Store) -> str:
    blob = store.repo.resolve(f"{store.head}:{IGNORE_FILE}")
    return normalised(store.repo.blob_text(blob)) if blob else ""


class Violation(NamedTuple):
    """One breach of a rule: by a line of a file, by a command, by an edit of a path, or by a step left undone."""

    id: str
    rule: str
    path: str = ""
    line: int = 0
    command: str = ""
    due: str = ""
    """What has to be done."""
    text: str = ""
    """The line, without its indent. It is never reported, since a rule may forbid credentials."""

    def __str__(self) -> str:
        if self.due:
            return f"{self.rule} [{self.id}] {self.due}"
        if self.command:
            return f"`{self.command}`: {self.rule} [{self.id}]"
        if not self.line:
            return f"{self.path} is protected: {self.rule} [{self.id}]"
        waiver = f"to waive it, add `engram: allow {self.id}` to the line"
        return f"{self.path}:{self.line}: {self.rule} [{self.id}; {waiver}]"

    @property
    def subject(self) -> str:
        """The step, command or file that it is about."""
        return self.due or self.command or self.path

    def data(self) -> dict[str, str | int]:
        return {name: value for name, value in self._asdict().items() if value and name != "text"}
