"""The memories of several stores as one collection, and which of them may be served."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

from engram.errors import EngramError
from engram.index.database import Entry, Index
from engram.memory.fields import is_on_branch
from engram.memory.model import fold, reference_key, today
from engram.stores.layers import Layer, overrides
from engram.stores.session import Session
from engram.stores.store import Store
from engram.text import counted, read_source

IGNORE_FILE = ".engramignore"
SHORTENED = "~"
IN_DATE = "(last_day = '' OR last_day >= ?1)"
SERVABLE = f"NOT retired AND NOT ignored AND {IN_DATE}"

_BATCH = 200
_NEXT = f"path > ?1 AND ?2 IN ('', type) ORDER BY path LIMIT {_BATCH}"


class Handle(NamedTuple):
    """A memory in a library, cheap to hold by the thousand."""

    layer: int
    """The position of its layer."""
    number: int


class Name(NamedTuple):
    id: str
    type: str


def by_layer(handles: Iterable[Handle]) -> dict[int, list[int]]:
    numbers: dict[int, list[int]] = {}
    for layer, number in handles:
        numbers.setdefault(layer, []).append(number)
    return numbers


def ignore_text(session: Session) -> str:
    file = session.root / IGNORE_FILE
    return read_source(file) if file.is_file() else ""


class Library:
    def __init__(
        self, session: Session, layers: Sequence[Layer] | None = None, keep: bool = True, ignore: str | None = None
    ) -> None:
        """`ignore` stands in for the text of the project's ignore file."""
        self.session = session
        self.settings = session.settings
        self.failures: list[str] = []
        """Why an answer was worse than it could be, as when the model is damaged."""
        if ignore is None:
            ignore = ignore_text(session)
        self.indexes: list[Index] = []
        for layer in session.layers() if layers is None else layers:
            # The ignore file is the project's, so it has no say over global memory.
            self.indexes.append(Index(layer, "" if layer.store.scope == "global" else ignore, keep))
        self.is_whole = all(index.is_whole for index in self.indexes)
        self.is_of_head = keep and self.is_whole
        self.size = sum(index.state.size for index in self.indexes)
        self.mean_length = max(1.0, sum(index.state.length for index in self.indexes) / max(1, self.size))

    @classmethod
    def around(cls, session: Session, store: Store, keep: bool = True) -> "Library":
        """A store, then those that it may build on. Global memory never builds on a workspace."""
        stores = [store]
        if store.scope == "workspace":
            stores += [other for other in session.stores if other.root != store.root]
        return cls.of(session, stores, keep)

    @classmethod
    def of(cls, session: Session, stores: Sequence[Store], keep: bool = True, ignore: str | None = None) -> "Library":
        """Some stores' own memories, without the rules of other branches."""
        return cls(session, [Layer.of(store) for store in stores], keep, ignore)

    def handle(self, entry: Entry) -> Handle:
        return Handle([index.layer for index in self.indexes].index(entry.layer), entry.number)

    def fetch(self, handles: Sequence[Handle]) -> list[Entry]:
        found = {layer: self.indexes[layer].numbered(numbers) for layer, numbers in by_layer(handles).items()}
        return [found[layer][number] for layer, number in handles]

    def entries(self) -> list[Entry]:
        """Every valid memory, served or not."""
        return self.without_overridden([entry for index in self.indexes for entry in index.entries("1 ORDER BY path")])

    def select(self, layer: int, where: str, *parameters: object, limit: int = -1) -> dict[Handle, Name]:
        """A store's servable memories that meet a condition, whose parameters start at ?2."""
        found = self._in_force(layer, f"{where} LIMIT {limit}", *parameters)
        hidden = self.hidden([fold(name.id) for name in found.values()])
        return {handle: name for handle, name in found.items() if handle not in hidden}

    def _in_force(self, layer: int, where: str, *parameters: object) -> dict[Handle, Name]:
        """The same, whether or not another overrides them."""
        sql = f"SELECT number, roles, branches, id, type FROM memories WHERE {SERVABLE} AND {where}"
        found = {}
        for number, roles, branches, memory_id, memory_type in self.indexes[layer].query(sql, today(), *parameters):
            if self._is_for_me(layer, roles) and (not branches or is_on_branch(branches.split("\n"), self.branch)):
                found[Handle(layer, number)] = Name(memory_id, memory_type)
        return found

    @cached_property
    def branch(self) -> str | None:
        """The one that is checked out. Git is asked only once a memory has `on_branch`."""
        return self.session.project.branch() if self.session.project else None

    def _is_for_me(self, layer: int, roles: str) -> bool:
        if not roles:
            return True
        settings = self.session.settings_for(self.indexes[layer].store)
        mine = {role.casefold() for role in settings.items("roles")}
        return not mine or not mine.isdisjoint(roles.split(","))

    def hidden(self, keys: list[str]) -> dict[Handle, Entry]:
        """The memories with some ids that are overridden, each with the one that takes its place."""
        hidden = {}
        for namesakes in self._namesakes(keys):
            for earlier, later in combinations(namesakes, 2):
                layer, number = self.handle(earlier)
                # A global memory gives way only to one that is served in its place.
                can_hide = earlier.store.scope == later.store.scope or self._in_force(layer, "number = ?2", number)
                if can_hide and overrides(earlier.copy, later.copy):
                    hidden[self.handle(later)] = earlier
        return hidden

    def _namesakes(self, keys: list[str]) -> list[list[Entry]]:
        """For each id that several memories have, those memories, nearest first."""
        sql = "SELECT key FROM memories WHERE key IN (SELECT value FROM json_each(?))"
        counts = Counter(key for index in self.indexes for (key,) in index.query(sql, keys))
        return [self.named(key) for key, count in counts.items() if count > 1]

    def named(self, key: str) -> list[Entry]:
        """All memories with an id, nearest first."""
        entries = [entry for index in self.indexes for entry in index.named(key) if entry.memory.key == key]
        return sorted(entries, key=lambda entry: (entry.store.scope == "global", bool(entry.memory.subscription)))

    def without_overridden(self, entries: Sequence[Entry]) -> list[Entry]:
        """Leaves out those that are overridden within their scope. What a global rule forbids stays forbidden."""
        hidden = self.hidden([entry.memory.key for entry in entries])
        kept = []
        for entry in entries:
            winner = hidden.get(self.handle(entry)) if hidden else None
            if not winner or winner.store.scope != entry.store.scope:
                kept.append(entry)
        return kept

    def servable(self, handles: Iterable[Handle]) -> dict[Handle, Name]:
        """Leaves out what is superseded, expired, ignored, for another role or branch, or overridden."""
        found: dict[Handle, Name] = {}
        for layer, numbers in by_layer(handles).items():
            found |= self.select(layer, "number IN (SELECT value FROM json_each(?2))", numbers)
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
        spelt_out = [entry for entry in found if path.endswith(entry.memory.path)]
        if spelt_out:  # a subscribed file's path ends like a local one's
            return max(spelt_out, key=lambda entry: len(entry.memory.path))
        return found[0] if found else None

    def _indexes_meant_by(self, reference: str) -> list[Index]:
        return [index for index in self.indexes if may_name_one_in(index.store, reference)]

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

    def locked_note(self) -> str:
        """Empty when nothing is encrypted."""
        locked = sum(index.locked for index in self.indexes)
        if not locked:
            return ""
        return f"This clone has {counted(locked, 'encrypted memory')} that it cannot read. Run `git-crypt unlock`."

    def require_unlocked(self, undone: str) -> None:
        """`undone` says what was not done, such as "nothing was checked"."""
        if note := self.locked_note():
            raise EngramError(f"{undone}. {note}")


def may_name_one_in(store: Store, reference: str) -> bool:
    """False for `global:id` in the workspace store, and the other way round."""
    scope, colon, _ = fold(reference).partition(":")
    return not colon or scope == store.scope or scope not in ("workspace", "global")


def entry_batches(library: Library, kind: str) -> Iterator[list[Entry]]:
    """Store by store, in order of path, served or not. `kind` is a type, or empty for all types."""
    for index in library.indexes:
        batch = index.entries(_NEXT, "", kind)
        while batch:
            yield library.without_overridden(batch)
            batch = index.entries(_NEXT, batch[-1].memory.path, kind)
