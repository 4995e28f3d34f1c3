"""The embedding model. Only `fetch_model` touches the network, and only `init` and `rebuild-index` call it."""

import os
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from engram.errors import EngramError
from engram.settings.layers import Settings
from engram.stores.profiles import config_dir

if TYPE_CHECKING:
    from numpy import float32
    from numpy.typing import NDArray
    from tokenizers import CompiledTokenizer

_WEIGHTS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_TOKENIZER = "tokenizer.json"
_MOST_TOKENS = 256


class Model(NamedTuple):
    name: str
    weights: Path
    tokenizer: Path

    @property
    def key(self) -> str:
        """Tells this model's vectors from another's."""
        return f"{_slug(self.name)[-60:]}-{self.weights.stat().st_size}"


def _slug(name: str) -> str:
    return "".join(letter if letter.isalnum() else "-" for letter in name).strip("-")


def _folder(name: str) -> Path:
    return Path(name) if Path(name).is_absolute() else config_dir() / "models" / _slug(name)


def installed_model(settings: Settings) -> Model | None:
    name = settings.text("vector.model")
    if not settings.flag("vector.enabled") or not (_folder(name) / _TOKENIZER).is_file():
        return None
    weights = next((path for file in _WEIGHTS if (path := _folder(name) / file).is_file()), None)
    return Model(name, weights, _folder(name) / _TOKENIZER) if weights else None


def fetch_model(settings: Settings, show_progress: bool) -> None:
    name = settings.text("vector.model")
    if Path(name).is_absolute():
        raise EngramError(f"{name} must hold {_TOKENIZER} and one of {', '.join(_WEIGHTS)}.")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "0" if show_progress else "1")
    import shutil

    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import RemoteEntryNotFoundError

    def download(*choices: str) -> None:
        try:
            cached = hf_hub_download(name, choices[0])
        except RemoteEntryNotFoundError:
            if len(choices) == 1:
                raise
            download(*choices[1:])
            return
        # Our own copy lets a hook find the model without importing the hub's client.
        target = _folder(name) / choices[0]
        target.parent.mkdir(parents=True, exist_ok=True)
        Path(shutil.copyfile(cached, target.with_suffix(f".{os.getpid()}"))).replace(target)

    try:
        download(*_WEIGHTS)
        download(_TOKENIZER)
    except Exception as error:  # the client's failures share no base class
        raise EngramError(f"could not fetch the model {name} ({str(error).splitlines()[0][:160]})") from None


def _load_tokenizer(path: Path) -> "CompiledTokenizer":
    from tokenizers import Tokenizer

    return Tokenizer.from_file(path).compile()


def _load_weights(path: Path) -> Any:
    # Both are read on import: onnxruntime reports usage unless told not to, and OpenBLAS starts a thread per core.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    # Optimising the graph and packing the weights take longer than they save on one short text.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.add_session_config_entry("session.disable_prepacking", "1")
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


class Embedder:
    def __init__(self, model: Model) -> None:
        from concurrent.futures import ThreadPoolExecutor

        from tokenizers import Truncation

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

    def embed(self, text: str) -> "NDArray[float32]":
        """A unit vector: the mean of the text's token vectors."""
        import numpy

        clean = text[: 16 * _MOST_TOKENS].encode(errors="replace").decode()
        ids = numpy.array([self._tokenizer.encode(clean, padding=None, truncation=self._truncation).ids], numpy.int64)
        feed: dict[str, Any] = {"input_ids": ids, "attention_mask": numpy.ones_like(ids), "token_type_ids": ids * 0}
        mean = self._session.run(None, {name: feed[name] for name in self._inputs})[0][0].mean(axis=0)
        return numpy.asarray(mean / numpy.linalg.norm(mean), numpy.float32)


@lru_cache(maxsize=1)
def embedder(model: Model) -> Embedder:
    return Embedder(model)
