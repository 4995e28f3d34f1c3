"""A store as the items of a plan so far would leave it."""

from functools import cached_property

from engram.approval.soundness import by_name, names_private_memory
from engram.errors import EngramError
from engram.git.branches import LOCAL
from engram.index.database import Entry
from engram.index.library import Library
from engram.memory.model import ARCHIVE, Memory, fold, is_memory_path, reference_key
from engram.stores.session import Session
from engram.stores.store import Store, is_project_path


class Overlay:
    def __init__(self, session: Session, store: Store) -> None:
        self.store = store
        self.library = Library.around(session, store)
        self.committed = self.library.indexes[0]
        self.texts: dict[str, str | None] = {}
        """The files that the plan writes, by path; None for one that it removes."""
        self.memories: dict[str, Memory] = {}
        self._names: dict[str, Memory] = {}
        self._other_branches = Library(session, session.other_branches if store.scope == "workspace" else ())
        self._objects = store.objects() if store.tree else None

    def put(self, path: str, text: str | None, memory: Memory | None) -> None:
        self.texts[path] = text
        old = self.memories.pop(path, None)
        if old:
            for name in by_name({path: old}):
                self._names.pop(name, None)
        if memory:
            self.memories[path] = memory
            self._names |= by_name({path: memory})

    def text(self, path: str) -> str | None:
        if is_project_path(path):
            return self.store.committed_text(path)
        if path in self.texts or not self._objects:
            return self.texts.get(path)
        file = self._objects.file(self.store.tree, path)
        return self._objects.text(file.blob, path) if file else None

    def is_empty(self, folder: str) -> bool:
        for path, text in self.texts.items():
            if path.startswith(folder) and text is not None:
                return False
        return all(path in self.texts for path in self._committed_under(folder))

    def stands(self, entry: Entry) -> bool:
        """Whether a memory is this store's, in force, and not changed by the plan."""
        return entry.store == self.store and entry.memory.path not in self.texts and not entry.memory.retired

    def find(self, reference: str) -> Memory | None:
        """In this store or in another that is loaded with it."""
        planned = self._planned(reference)
        if planned:
            return planned
        entry = self.library.find(reference)
        if not entry:
            return None
        if entry.store == self.store and entry.memory.path in self.texts:
            return None  # the plan removes or renames it
        return entry.memory

    def is_private(self, reference: str) -> bool:
        return not self._planned(reference) and names_private_memory(self.library, reference)

    def require(self, reference: str) -> Memory:
        """In this store alone."""
        planned = self._planned(reference)
        if planned:
            return planned
        missing = f"the {self.store.scope} store has no memory {reference!r}."
        entry = self.library.find(reference)
        if entry and entry.store != self.store:
            raise EngramError(f"{missing} Add `--scope global`.")
        if not entry or entry.memory.path in self.texts:
            raise EngramError(f"{missing} `engram list` shows the ids.")
        return entry.memory

    def with_same_id(self, memory: Memory) -> Memory | None:
        stored = [entry.memory for entry in self.committed.named(memory.key) if entry.memory.path not in self.texts]
        for other in (self._names.get(memory.key), *stored):
            if other and other.key == memory.key and other.path != memory.path:
                return other
        return None

    def is_taken(self, name: str) -> bool:
        """An archived memory keeps its id, so that it can come back."""
        if fold(name) in self._unindexed_names or fold(name) in self._names:
            return True
        return bool(self.library.find(name) or self._other_branches.find(name))

    def _planned(self, reference: str) -> Memory | None:
        if ".." in reference:
            return None
        return self._names.get(reference_key(reference))

    def _committed_under(self, folder: str) -> list[str]:
        if not self._objects:
            return []
        return [path for path, _ in self._objects.files(self._objects.subtree(self.store.tree, folder), folder)]

    @cached_property
    def _unindexed_names(self) -> set[str]:
        archived = {reference_key(path) for path in self._committed_under(ARCHIVE)}
        invalid = {reference_key(problem.file) for problem in self.committed.invalid()}
        return archived | invalid | self._names_on_the_memory_branch()

    def _names_on_the_memory_branch(self) -> set[str]:
        """It may have a colleague's memories that the current branch has not pulled yet."""
        if not self.store.branch or self.store.ref or not self._objects:
            return set()
        tree = self.store.on_ref(LOCAL + self.store.branch).tree
        arrived = self._objects.diff(self.store.tree, tree) if tree else []
        return {reference_key(path) for path, old, _ in arrived if not old and is_memory_path(path)}
