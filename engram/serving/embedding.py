"""Filling in vectors, in this process or in a short-lived one of its own. It resumes where it was stopped."""

import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

import filelock

from engram.errors import EngramError
from engram.index.database import Index
from engram.index.library import Library
from engram.index.queries import all_blobs
from engram.memory.markdown import bare
from engram.memory.model import Memory
from engram.memory.wording import content_of
from engram.progress import track
from engram.serving.embedder import embedder
from engram.serving.meaning import has_all_vectors, progress_marker
from engram.serving.model import Model, Vector, VectorFile, installed_model, key_of, quantised
from engram.stores.session import open_session
from engram.workers import usable_cores

_BATCH = 32
_MOST_THREADS = 4


def memory_vector(model: Model, memory: Memory) -> Vector:
    """A title that someone wrote names the topic, which the mean over a long text blurs, so it counts once more."""
    content = bare(content_of(memory))
    labels = " ".join([*memory.tags, *memory.items("triggers")])
    if content.startswith(memory.title.rstrip("…")):
        return quantised(embedder(model).embed(f"{content} {labels}"))
    return quantised(embedder(model).embed(f"{content} {labels}", title=f"{memory.title}. "))


def _fill(index: Index, model: Model, wait: bool) -> None:
    lock = VectorFile(index.store, model).path.with_suffix(".lock")
    with filelock.FileLock(lock, timeout=-1 if wait else 0):
        file = VectorFile(index.store, model)
        known = file.mend()
        missing = {blob: number for number, blob in all_blobs(index).items() if key_of(blob) not in known}
        blobs = list(missing)
        # The model runs without the interpreter's lock.
        with ThreadPoolExecutor(min(usable_cores(), _MOST_THREADS)) as threads:
            for start in track(range(0, len(blobs), _BATCH), "Embedding", long_from=2):
                batch = blobs[start : start + _BATCH]
                entries = index.numbered([missing[blob] for blob in batch])
                embedder(model)  # loaded once, and not by each thread
                vectors = threads.map(partial(memory_vector, model), [entries[missing[blob]].memory for blob in batch])
                file.append(dict(zip(batch, vectors, strict=True)))
        progress_marker(index.layer, model).write_bytes(f"done {index.layer.tree}".encode())


def fill_vectors(library: Library, wait: bool = True) -> None:
    """Without `wait`, it leaves the work to another process that is already at it."""
    model = installed_model(library.settings)
    for index in library.indexes:
        if model and index.layer.tree:
            _fill(index, model, wait)


def _until_done(folder: str, profile: str) -> None:
    """Memories approved while it works are embedded too."""
    with suppress(filelock.Timeout, EngramError, OSError):
        for _ in range(10):
            library = Library(open_session(Path(folder), profile or None))
            fill_vectors(library, wait=False)
            if has_all_vectors(library.session.refreshed()):
                return


if __name__ == "__main__":
    _until_done(*sys.argv[1:])
