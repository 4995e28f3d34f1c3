"""Listing the approved memories, and reading one."""

from collections.abc import Iterator
from typing import NamedTuple

from engram.app.load import edit_notices
from engram.index.batches import entry_batches
from engram.index.database import Entry
from engram.index.library import Library
from engram.memory.model import TYPE_WORDS
from engram.stores.session import Session
from engram.text import decode


class Listed(NamedTuple):
    entry: Entry
    is_served: bool


class Shown(NamedTuple):
    entry: Entry
    text: str
    notices: list[str]


def list_memories(library: Library, type_word: str | None, tag: str | None) -> Iterator[Listed]:
    for batch in entry_batches(library, TYPE_WORDS.get(type_word or "", "")):
        served = library.servable(map(library.handle, batch))
        for entry in batch:
            if not tag or tag.casefold() in map(str.casefold, entry.memory.tags):
                yield Listed(entry, library.handle(entry) in served)


def show_memory(session: Session, reference: str, scope: str | None) -> Shown:
    library = Library(session, session.layers(scope))
    entry = library.require(reference)
    text = decode(entry.store.objects().read(entry.blob, entry.memory.path))
    return Shown(entry, text, edit_notices(library, [entry]))
