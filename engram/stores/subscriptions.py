"""A subscription is a folder of a store: copies of another store's memories, and a record of where they came from."""

from typing import NamedTuple

from engram.errors import EngramError
from engram.memory.model import SUBSCRIBED, subscription_of
from engram.stores.store import Store
from engram.text import decode_loosely, json_text, normalised, parse_json_object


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
