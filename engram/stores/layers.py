"""Layers, the trees that memories are read from; subscriptions; and which of two namesakes wins."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from engram.cache import KeyValueCache
from engram.errors import EngramError
from engram.git.branches import short_name
from engram.memory.model import CHECKSUM, SUBSCRIBED, Memory, subscription_of
from engram.stores.approvals import body_lines
from engram.stores.memory_branch import Origin
from engram.stores.store import Store
from engram.text import decode_loosely, json_text, normalised, parse_json_object

if TYPE_CHECKING:
    from engram.git.history import Commit

OVERRIDES = "overrides"
OTHER_BRANCHES = "other-branches"
_MOST_VERSIONS = 200


class Layer(NamedTuple):
    """A store's own memories, or the rules that this clone has approved on its other branches."""

    store: Store
    tree: str | None
    origins: tuple[Origin, ...] = ()
    """The files that the current branch does not have in that form, by the branch that does."""
    label: str = ""
    """Empty for the store's own."""

    @classmethod
    def of(cls, store: Store) -> "Layer":
        return cls(store, store.tree, store.origins)

    @property
    def cache_dir(self) -> Path:
        return self.store.cache_dir / self.label

    @property
    def name(self) -> str:
        return f"{self.store.scope}:{self.label}/"

    def ref_of(self, path: str) -> str:
        """The full name of the other branch that a file comes from. Empty for a file of the current one."""
        for origin in self.origins:
            if path in origin.paths:
                return origin.ref
        return ""

    def branch_of(self, path: str) -> str:
        return short_name(self.ref_of(path))

    def store_of(self, path: str) -> Store:
        """The store that takes a change to a file."""
        if self.label:
            return self.store.on_ref(self.ref_of(path))
        return self.store


class Copy(NamedTuple):
    """A memory where it is stored."""

    layer: Layer
    blob: str
    memory: Memory


def overrides(first: Copy, second: Copy) -> bool:
    """Whether a memory takes the place of a later one with its id. It does only if one was made from the other."""
    ours, theirs = first.memory, second.memory
    is_one_store = first.layer.store.root == second.layer.store.root
    if first.layer == second.layer and (ours.subscription or not theirs.subscription):
        return False  # `verify` reports these
    if ours.body.split() == theirs.body.split():
        return True
    if theirs.subscription and (ours.text(OVERRIDES) or ours.text(CHECKSUM)):
        return True
    cache = KeyValueCache(first.layer.store.cache_dir / "lineage.sqlite")
    key = ascii((first.blob, ours.path, second.blob, theirs.path))
    known = cache.get([key]).get(key)
    if known is None:
        known = str(_had_one_text(first, second) or (is_one_store and _overrode_in_format_2(first, theirs)))
        cache.put({key: known})
    return bool(known == "True")


def _history(copy: Copy) -> list["Commit"]:
    """Newest first."""
    from engram.git.history import store_log  # namesakes are rare

    store, path = copy.layer.store, copy.memory.path
    tip = copy.layer.ref_of(path) or store.head
    if not tip:
        return []
    return store_log(store.repo, tip, [store.repo_path(path)], _MOST_VERSIONS, merges=False)


def _texts(copy: Copy) -> set[frozenset[str]]:
    store, path = copy.layer.store, copy.memory.path
    objects = store.objects()
    files = [objects.file(commit.id, store.repo_path(path)) for commit in _history(copy)]
    return {frozenset(body_lines(objects.text(file.blob, path))) for file in files if file}


def _had_one_text(first: Copy, second: Copy) -> bool:
    """As copies have, whatever was done to either since."""
    return not _texts(first).isdisjoint(_texts(second))


def _overrode_in_format_2(local: Copy, subscribed: Memory) -> bool:
    """Overrides had no field then. One is a file that was written beside its namesake, and not saved as new."""
    history = _history(local) if subscribed.subscription else []
    if not history or not history[-1].parents or re.search(r"(?:^|: )add ", history[-1].subject):
        return False
    before = local.layer.store.at(history[-1].parents.split()[0])
    record = before.committed_text(Subscription(subscribed.subscription).record_path)
    return bool(record and '"format"' not in record and before.blob(subscribed.path))


class Subscription(NamedTuple):
    name: str
    address: str = ""
    """Empty when the record is missing or damaged."""
    branch: str = ""
    """The branch or tag that it follows; empty for the origin's default branch."""
    commit: str = ""

    @property
    def folder(self) -> str:
        return f"{SUBSCRIBED}{self.name}/"

    @property
    def record_path(self) -> str:
        return f"{self.folder}subscription.json"

    @property
    def record(self) -> str:
        """It holds no date, so that two branches which subscribe to the same commit merge cleanly."""
        return json_text({"address": self.address, "branch": self.branch, "commit": self.commit, "format": 3})


def is_record(path: str) -> bool:
    return path == Subscription(subscription_of(path)).record_path


def subscriptions(store: Store) -> dict[str, Subscription]:
    """By name."""
    if not store.tree:
        return {}
    objects = store.objects()
    folder = objects.subtree(store.tree, SUBSCRIBED)
    if not folder:
        return {}
    found = {}
    for entry in objects.tree(folder):
        if entry.type_str == "tree":
            name = decode_loosely(entry.raw_name or b"")
            found[name] = _read(store, name)
    return found


def _read(store: Store, name: str) -> Subscription:
    """Anyone who can commit can write a record, so only printable text is taken from it."""
    unknown = Subscription(name)
    try:
        record = parse_json_object(normalised(store.committed_text(unknown.record_path) or ""), name)
    except EngramError:
        return unknown
    values = [record.get(field, "") for field in ("address", "branch", "commit")]
    if not all(isinstance(value, str) and value.isprintable() for value in values):
        return unknown
    return Subscription(name, *values)
