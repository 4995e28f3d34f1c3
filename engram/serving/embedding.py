"""Running the model, and filling in vectors: in this process, or in a short-lived one that resumes where it stopped.

Importing this costs many interpreter starts, so it is done only when a text is to be embedded.
"""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

# Both are read on import: onnxruntime reports usage unless told not to, and OpenBLAS starts a thread per core.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from engram.errors import EngramError
from engram.index.database import Index
from engram.index.library import Library
from engram.index.queries import all_blobs
from engram.memory.markdown import bare
from engram.memory.model import Memory
from engram.memory.wording import content_of
from engram.progress import track
from engram.serving.model import Model, Vector, VectorFile, installed_model, key_of, progress_marker
from engram.stores.session import open_session
from engram.workers import usable_cores

_MOST_TOKENS = 256
_TITLE_WEIGHT = 0.4
_BATCH = 32
_MOST_THREADS = 4


def _load_weights(path: Path) -> Any:
    import onnxruntime  # here, so that the tokenizer loads meanwhile

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    # Optimising the graph and packing the weights take longer than they save on one short text.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.add_session_config_entry("session.disable_prepacking", "1")
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def _unit(vector: NDArray[numpy.float32]) -> NDArray[numpy.float32]:
    return numpy.asarray(vector / numpy.linalg.norm(vector), numpy.float32)


class Embedder:
    def __init__(self, model: Model) -> None:
        try:
            with ThreadPoolExecutor(1) as beside:  # the tokenizer loads without holding the interpreter's lock
                tokenizer = beside.submit(lambda: Tokenizer.from_file(model.tokenizer).compile())
                self._session = _load_weights(model.weights)
            self._tokenizer = tokenizer.result()
        except Exception as error:  # neither library's failures share a base class
            advice = "Delete it, then run `engram init`."
            raise EngramError(f"the model in {model.tokenizer.parent} is damaged ({error}). {advice}") from None
        self._truncation = Truncation(_MOST_TOKENS)
        self._inputs = [one.name for one in self._session.get_inputs()]

    def embed(self, text: str, title: str = "") -> Vector:
        """The mean of the token vectors, in bytes. Those of a title, which goes first, are added once more."""
        ids = numpy.array([self._ids(title + text)], numpy.int64)
        feed: dict[str, Any] = {"input_ids": ids, "attention_mask": numpy.ones_like(ids), "token_type_ids": ids * 0}
        tokens = self._session.run(None, {name: feed[name] for name in self._inputs})[0][0]
        mean = _unit(tokens.mean(axis=0))
        if title:
            mean = _unit(mean + _TITLE_WEIGHT * _unit(tokens[: len(self._ids(title)) - 1].mean(axis=0)))
        scale = float(abs(mean).max()) / 127
        return Vector(scale, (mean / scale).round().astype("int8").tobytes())

    def embed_memory(self, memory: Memory) -> Vector:
        """A title that someone wrote names the topic, which the mean over a long text blurs, so it counts once more."""
        content = bare(content_of(memory))
        labels = " ".join([*memory.tags, *memory.items("triggers")])
        title = "" if content.startswith(memory.title.rstrip("…")) else f"{memory.title}. "
        return self.embed(f"{content} {labels}", title)

    def _ids(self, text: str) -> list[int]:
        clean = text[: 16 * _MOST_TOKENS].encode(errors="replace").decode()
        return self._tokenizer.encode(clean, padding=None, truncation=self._truncation).ids


@lru_cache(maxsize=1)
def embedder(model: Model) -> Embedder:
    return Embedder(model)


def _fill(index: Index, model: Model) -> None:
    file = VectorFile(index.store, model)
    known = file.mend()
    blobs = {blob: number for number, blob in all_blobs(index).items() if key_of(blob) not in known}
    missing = list(blobs.values())
    with ThreadPoolExecutor(min(usable_cores(), _MOST_THREADS)) as threads:  # the model needs no interpreter's lock
        for start in track(range(0, len(missing), _BATCH), "Embedding", long_from=2):
            batch = index.numbered(missing[start : start + _BATCH]).values()
            vectors = threads.map(embedder(model).embed_memory, [entry.memory for entry in batch])
            file.append({entry.blob: vector for entry, vector in zip(batch, vectors, strict=True)})
    progress_marker(index.layer, model).write_bytes(f"done {index.layer.tree}".encode())


def fill_vectors(library: Library, wait: bool = True) -> None:
    """Without `wait`, it raises TimeoutError if another process is already at it."""
    from filelock import FileLock  # a hook that embeds a prompt does without it

    model = installed_model(library.settings)
    for index in library.indexes:
        if model and index.layer.tree:
            with FileLock(VectorFile(index.store, model).path.with_suffix(".lock"), timeout=-1 if wait else 0):
                _fill(index, model)


def _until_done(folder: str, profile: str) -> None:
    """Memories approved while it works are embedded too."""
    with suppress(EngramError, OSError):
        for _ in range(10):
            session = open_session(Path(folder), profile or None)
            fill_vectors(Library(session), wait=False)
            if [layer.tree for layer in session.refreshed().layers()] == [layer.tree for layer in session.layers()]:
                return


if __name__ == "__main__":
    _until_done(*sys.argv[1:])
