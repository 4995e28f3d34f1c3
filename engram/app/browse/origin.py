"""Where a memory comes from, when it was not simply written here."""

from typing import NamedTuple

from engram.index.database import Entry
from engram.stores.subscriptions import Subscription, subscriptions


class Origin(NamedTuple):
    branch: str
    """The other branch that holds it."""
    subscription: Subscription | None
    source_files: list[str]
    """What it was imported from."""


def origin_of(entry: Entry) -> Origin:
    memory = entry.memory
    subscription = None
    if memory.subscription:
        subscription = subscriptions(entry.store).get(memory.subscription)
    return Origin(entry.branch, subscription, list(memory.items("source_files")))
