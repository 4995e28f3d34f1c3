"""The memories of several stores as one collection, and which of them may be served."""

import json
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from engram.errors import EngramError
from engram.index.database import Entry, Index
from engram.memory.model import fold, reference_key, today
from engram.stores.session import Session
from engram.stores.store import Store
from engram.text import read_source

IGNORE_FILE = ".engramignore"
SHORTENED = "~"
IN_DATE = "(last_day = '' OR last_day >= ?1)"
SERVABLE = f"NOT retired AND NOT ignored AND {IN_DATE}"


class Handle(NamedTuple):
    """A memory in a library, cheap to hold by the thousand."""

    shelf: int
    number: int


class Name(NamedTuple):
    id: str
    type: str


def by_shelf(handles: Iterable[Handle]) -> dict[int, list[int]]:
    numbers: dict[int, list[int]] = {}
    for shelf, number in handles:
        numbers.setdefault(shelf, []).append(number)
    return numbers


def ignore_text(session: Session) -> str:
    file = session.root / IGNORE_FILE
    if not file.is_file():
        return ""
    return read_source(file)


def _index_of(store: Store, ignore: str, keep: bool) -> Index:
    """The ignore file is the project's, so it has no say over global memory."""
    if store.scope == "global":
        return Index(store, "", keep)
    return Index(store, ignore, keep)


class Library:
    def __init__(
        self, session: Session, stores: Sequence[Store] | None = None, keep: bool = True, ignore: str | None = None
    ) -> None:
        """`ignore` stands in for the text of the project's ignore file."""
        self.session = session
        self.settings = session.settings
        self.failures: list[str] = []
        """Why an answer was worse than it could be, as when the model is damaged."""
        if ignore is None:
            ignore = ignore_text(session)
        chosen = session.stores if stores is None else stores
        self.indexes = [_index_of(store, ignore, keep) for store in chosen]
        self.is_whole = all(index.is_whole for index in self.indexes)
        self.is_of_head = keep and self.is_whole
        self.size = sum(index.state.size for index in self.indexes)
        self.mean_length = max(1.0, sum(index.state.length for index in self.indexes) / max(1, self.size))

    @classmethod
    def around(cls, session: Session, store: Store, keep: bool = True) -> "Library":
        """A store, then those that it may build on. Global memory never builds on a workspace."""
        stores = [store]
        if store.is_borrowed:
            stores += [other for other in session.stores if other != store]
        elif store.scope == "workspace":
            stores += [other for other in session.stores if other.root != store.root]
        return cls(session, stores, keep)

    def handle(self, entry: Entry) -> Handle:
        return Handle([index.store for index in self.indexes].index(entry.store), entry.number)

    def fetch(self, handles: Sequence[Handle]) -> list[Entry]:
        found = {shelf: self.indexes[shelf].numbered(numbers) for shelf, numbers in by_shelf(handles).items()}
        return [found[shelf][number] for shelf, number in handles]

    def entries(self) -> list[Entry]:
        """Every valid memory, served or not."""
        return [entry for index in self.indexes for entry in index.entries("1 ORDER BY path")]

    def select(self, shelf: int, where: str, *parameters: object, limit: int = -1) -> dict[Handle, Name]:
        """A store's servable memories that meet a condition, whose parameters start at ?2."""
        sql = f"SELECT number, key, roles, id, type FROM memories WHERE {SERVABLE} AND {where} LIMIT {limit}"
        rows = self.indexes[shelf].query(sql, today(), *parameters)
        hidden = self._keys_on_earlier_shelves(shelf, [row[1] for row in rows])
        found = {}
        for number, key, roles, memory_id, memory_type in rows:
            if key not in hidden and self._is_for_me(shelf, roles):
                found[Handle(shelf, number)] = Name(memory_id, memory_type)
        return found

    def _is_for_me(self, shelf: int, roles: str) -> bool:
        if not roles:
            return True
        settings = self.session.settings_for(self.indexes[shelf].store)
        mine = {role.casefold() for role in settings.items("roles")}
        return not mine or not mine.isdisjoint(roles.split(","))

    def _keys_on_earlier_shelves(self, shelf: int, keys: list[str]) -> set[str]:
        """A memory hides another only by being served in its place."""
        sql = f"SELECT key, roles FROM memories WHERE {SERVABLE} AND key IN (SELECT value FROM json_each(?2))"
        found: set[str] = set()
        for earlier, index in enumerate(self.indexes[:shelf]):
            rows = index.query(sql, today(), json.dumps(keys))
            found.update(key for key, roles in rows if self._is_for_me(earlier, roles))
        return found

    def servable(self, handles: Iterable[Handle]) -> dict[Handle, Name]:
        """Leaves out what is superseded, expired, ignored, for another role, or hidden by a workspace memory."""
        found: dict[Handle, Name] = {}
        for shelf, numbers in by_shelf(handles).items():
            found |= self.select(shelf, "number IN (SELECT value FROM json_each(?2))", json.dumps(numbers))
        return found

    def only_servable(self, entries: Sequence[Entry]) -> list[Entry]:
        allowed = self.servable(map(self.handle, entries))
        return [entry for entry in entries if self.handle(entry) in allowed]

    def find(self, reference: str) -> Entry | None:
        """The memory that an id, a file name, a path or `scope:id` names."""
        path = reference.replace("\\", "/")
        if ".." in path.split("/") or not reference.isprintable():
            return None
        found = []
        for index in self._indexes_meant_by(reference):
            found += index.named(reference_key(reference))
        for entry in found:
            if path.endswith(entry.memory.path):
                return entry
        return found[0] if found else None

    def _indexes_meant_by(self, reference: str) -> list[Index]:
        scope, colon, _ = reference.lower().partition(":")
        if colon and scope in ("workspace", "global"):
            return [index for index in self.indexes if index.store.scope == scope]
        return self.indexes

    def require(self, reference: str) -> Entry:
        entry = self.find(reference) or self._find_shortened(reference)
        if not entry:
            raise EngramError(self._why_not_found(reference))
        return entry

    def _why_not_found(self, reference: str) -> str:
        for index in self._indexes_meant_by(reference):
            for problem in index.invalid():
                if reference_key(problem.file) == reference_key(reference):
                    return f"{problem.file} cannot be read as a memory: {problem.cause}"
        return (
            f"there is no memory {reference!r}. "
            f"`engram list` shows the ids; if it was archived, see `engram log {reference}`."
        )

    def starting_with(self, start: str) -> list[Entry]:
        """Up to two memories of each store whose ids start so: enough to tell whether that names one."""
        where = "key >= ?1 AND key < ?1 || char(1114111) LIMIT 2"
        return [entry for index in self.indexes for entry in index.entries(where, fold(start))]

    def _find_shortened(self, reference: str) -> Entry | None:
        """Hooks show a long id as its first words and a `~`."""
        if not reference.endswith(SHORTENED) or not reference.isprintable():
            return None
        found = self.starting_with(reference.removesuffix(SHORTENED))
        if len({entry.memory.key for entry in found}) != 1:
            return None
        return found[0]

    def dependants(self, entry: Entry) -> list[Entry]:
        users = []
        for index in self.indexes:
            for key in {entry.memory.key, reference_key(entry.memory.path)}:
                users += index.with_facet("depends_on", key)
        return users

    def invalid_files(self) -> list[str]:
        return [index.store.label(str(file)) for index in self.indexes for file in index.invalid()]
