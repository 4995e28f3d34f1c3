"""Similarity by meaning: between memories from their stored vectors, and to a text by waking the model."""

import time
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from engram.errors import EngramError
from engram.index.library import Handle, Library, by_layer
from engram.index.queries import blobs_of, numbers_of_blobs
from engram.processes import start_in_background
from engram.serving.model import Model, Vector, VectorFile, installed_model, progress_marker
from engram.settings import SETTINGS
from engram.stores.layers import Layer
from engram.stores.session import Session

_RETRY_SECONDS = 30


class Nearest(NamedTuple):
    cosines: dict[Handle, float]
    affinity: float
    """How near a text is to the store's subject. One memory may be close by chance; a twentieth of them are not."""


def _progress(layer: Layer, model: Model) -> bytes:
    with suppress(OSError):
        return progress_marker(layer, model).read_bytes()
    return b""


def has_all_vectors(session: Session) -> bool:
    model = installed_model(session.settings)
    layers = (layer for layer in session.layers() if layer.tree)
    return not model or all(_progress(layer, model) == f"done {layer.tree}".encode() for layer in layers)


def start_embedding(session: Session, again: bool = False) -> None:
    """Starts a process for missing vectors, and does not wait for it. `again` distrusts an earlier "done"."""
    model = installed_model(session.settings)
    if not model:
        return
    is_due = False
    for layer in session.layers():
        with suppress(OSError):  # where nothing can be written, nothing could be kept either
            if layer.tree and _is_due(layer, model, again):
                progress_marker(layer, model).write_bytes(f"started {layer.tree}".encode())
                is_due = True
    if is_due:
        start_in_background("engram.serving.embedding", str(session.folder), session.explicit_profile or "")


def _is_due(layer: Layer, model: Model, again: bool) -> bool:
    state, _, tree = _progress(layer, model).decode(errors="replace").partition(" ")
    if tree != layer.tree:
        return True
    if state == "done":
        return again
    return time.time() - progress_marker(layer, model).stat().st_mtime > _RETRY_SECONDS


class Meaning:
    def __init__(self, library: Library, model: Model) -> None:
        self._library = library
        self._model = model
        self._files = {
            layer: VectorFile(index.store, model) for layer, index in enumerate(library.indexes) if index.layer.tree
        }

    @classmethod
    def of(cls, library: Library) -> "Meaning | None":
        model = installed_model(library.settings)
        return cls(library, model) if model and library.size else None

    @property
    def has_vectors(self) -> bool:
        return any(file.dimension for file in self._files.values())

    def understands(self, text: str) -> bool:
        """The default model knows English only; to it, all Korean or Chinese text looks alike."""
        letters = [letter for letter in text[:2000] if letter.isalpha()]
        is_latin = sum(letter > "\u024f" for letter in letters) < 0.3 * len(letters)
        return is_latin or self._model.name != SETTINGS["vector.model"].default

    def vectors(self, handles: Iterable[Handle]) -> dict[Handle, Vector]:
        """Missing ones are left out, and set to be filled in."""
        wanted = list(handles)
        found: dict[Handle, Vector] = {}
        numbers = by_layer(wanted)
        for layer, file in self._files.items():
            blobs = blobs_of(self._library.indexes[layer], numbers.get(layer, ()))
            stored = file.get(blobs.values())
            found |= {Handle(layer, number): stored[blob] for number, blob in blobs.items() if blob in stored}
        if self._library.is_of_head:
            start_embedding(self._library.session, again=len(found) < len(wanted))
        return found

    def embed(self, text: str) -> Vector | None:
        from engram.serving.embedding import embedder

        try:
            return embedder(self._model).embed(text)
        except EngramError as error:
            self._library.failures.append(str(error))
            return None

    def nearest(self, vector: Vector, count: int) -> Nearest:
        found: dict[Handle, float] = {}
        affinity = 0.0
        for layer, file in self._files.items():
            # The file also holds other branches' memories, and old versions of ours.
            scores, mean = file.nearest(vector, 4 * count)
            rows = numbers_of_blobs(self._library.indexes[layer], scores)
            found |= {Handle(layer, number): scores[key] for number, key in rows}
            affinity = max(affinity, mean)
        return Nearest(dict(sorted(found.items(), key=lambda item: -item[1])[:count]), affinity)
