"""Running the model. Importing this costs many interpreter starts, so it is done only when a text is to be embedded."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path
from typing import Any

# Both are read on import: onnxruntime reports usage unless told not to, and OpenBLAS starts a thread per core.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy
from numpy.typing import NDArray
from tokenizers import CompiledTokenizer, Tokenizer, Truncation

from engram.errors import EngramError
from engram.serving.model import Model

_MOST_TOKENS = 256
_TITLE_WEIGHT = 0.4


def _load_tokenizer(path: Path) -> CompiledTokenizer:
    return Tokenizer.from_file(path).compile()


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
                tokenizer = beside.submit(_load_tokenizer, model.tokenizer)
                self._session = _load_weights(model.weights)
            self._tokenizer = tokenizer.result()
        except Exception as error:  # neither library's failures share a base class
            advice = "Delete it, then run `engram init`."
            raise EngramError(f"the model in {model.tokenizer.parent} is damaged ({error}). {advice}") from None
        self._truncation = Truncation(_MOST_TOKENS)
        self._inputs = [one.name for one in self._session.get_inputs()]

    def embed(self, text: str, title: str = "") -> NDArray[numpy.float32]:
        """A unit vector: the mean of the token vectors. Those of a title, which goes first, are added once more."""
        ids = numpy.array([self._ids(title + text)], numpy.int64)
        feed: dict[str, Any] = {"input_ids": ids, "attention_mask": numpy.ones_like(ids), "token_type_ids": ids * 0}
        tokens = self._session.run(None, {name: feed[name] for name in self._inputs})[0][0]
        mean = _unit(tokens.mean(axis=0))
        if title:
            mean = _unit(mean + _TITLE_WEIGHT * _unit(tokens[: len(self._ids(title)) - 1].mean(axis=0)))
        return mean

    def _ids(self, text: str) -> list[int]:
        clean = text[: 16 * _MOST_TOKENS].encode(errors="replace").decode()
        return self._tokenizer.encode(clean, padding=None, truncation=self._truncation).ids


@lru_cache(maxsize=1)
def embedder(model: Model) -> Embedder:
    return Embedder(model)
