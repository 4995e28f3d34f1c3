"""The embedding model's files, and the vectors that it has made. Only `fetch_model` touches the network.

`<model>.vectors` is its dimension and then fixed-size records, only ever appended: a key, a scale, and one signed byte
per dimension. `<model>.keys` repeats the keys, so that a hook finds a few records without numpy or a scan.
"""

import os
import struct
import threading
from array import array
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from importlib.machinery import PathFinder
from operator import mul
from pathlib import Path
from typing import NamedTuple

from engram.errors import EngramError
from engram.settings import Settings
from engram.stores.layers import Layer
from engram.stores.profiles import config_dir
from engram.stores.store import Store

WEIGHTS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
TOKENIZER = "tokenizer.json"
_LIBRARIES = ("numpy", "onnxruntime", "tokenizers")
_REVISIONS = {"Xenova/all-MiniLM-L6-v2": "751bff37182d3f1213fa05d7196b954e230abad9"}
"""Routing's thresholds were set with these weights."""
_FETCH_SECONDS = 180

_DIMENSION = struct.Struct("<I")
_HEAD = struct.Struct("<8sf")
_KEY_SIZE = 8
_LARGEST_DIMENSION = 8192
_ROWS_AT_ONCE = 256  # as floats, they still fit the processor's cache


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


def model_folder(name: str) -> Path:
    return Path(name) if Path(name).is_absolute() else config_dir() / "models" / _slug(name)


@cache
def missing_libraries() -> tuple[str, ...]:
    """Those that running a model needs. Some platforms have no build of them, and there routing goes by words."""
    return tuple(name for name in _LIBRARIES if not PathFinder.find_spec(name))


def installed_model(settings: Settings) -> Model | None:
    name = settings.text("vector.model")
    folder = model_folder(name)
    if not settings.flag("vector.enabled") or not (folder / TOKENIZER).is_file() or missing_libraries():
        return None
    for file in WEIGHTS:
        if (folder / file).is_file():
            return Model(name, folder / file, folder / TOKENIZER)
    return None


def fetch_model(settings: Settings, show_progress: bool) -> None:
    name = settings.text("vector.model")
    if missing_libraries():
        raise EngramError(f"a model cannot run without {' and '.join(missing_libraries())}.")
    if Path(name).is_absolute():
        raise EngramError(f"{name} must hold {TOKENIZER} and one of {', '.join(WEIGHTS)}.")
    # The client reads these as it is imported.
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", str(int(not show_progress)))
    failures: list[str] = []
    # The client limits each read and retries, but not the whole. A daemon thread does not hold up the exit.
    download = threading.Thread(target=_download, args=[name, failures], daemon=True)
    download.start()
    download.join(_FETCH_SECONDS)
    if download.is_alive():
        raise EngramError(f"could not fetch the model {name} (not done after {_FETCH_SECONDS} seconds).")
    if failures:
        raise EngramError(f"could not fetch the model {name} from huggingface.co ({failures[0]}).")


def _download(name: str, failures: list[str]) -> None:
    try:
        _download_first(name, WEIGHTS)
        _download_first(name, (TOKENIZER,))
    except Exception as error:  # the client's failures share no base class
        first_line = str(error).partition("\n")[0]
        failures.append(first_line.partition(". ")[0][:160])


def _download_first(name: str, choices: tuple[str, ...]) -> None:
    """The first of the files that the model has."""
    from huggingface_hub import errors, hf_hub_download

    for file in choices:
        try:
            cached = hf_hub_download(name, file, revision=_REVISIONS.get(name))
        except errors.RemoteEntryNotFoundError:
            if file == choices[-1]:
                raise
            continue
        # Our own copy lets a hook find the model without importing the hub's client.
        target = model_folder(name) / file
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_suffix(f".{os.getpid()}")
        draft.write_bytes(Path(cached).read_bytes())
        draft.replace(target)
        return


class Vector(NamedTuple):
    scale: float
    values: bytes
    """Signed."""

    def similarity(self, other: "Vector") -> float:
        return float(sum(map(mul, array("b", self.values), array("b", other.values)))) * self.scale * other.scale


def progress_marker(layer: Layer, model: Model) -> Path:
    """Holds "started" or "done", and then the tree whose vectors that is about."""
    return layer.cache_dir / f"{model.key}.progress"


def key_of(blob: str) -> bytes:
    return bytes.fromhex(blob[: 2 * _KEY_SIZE])


class VectorFile:
    def __init__(self, store: Store, model: Model) -> None:
        self.path = store.repo.common_dir / "engram" / f"{model.key}.vectors"
        self._keys = self.path.with_suffix(".keys")
        self.dimension = 0
        with suppress(OSError, struct.error), self.path.open("rb") as file:
            (written,) = _DIMENSION.unpack(file.read(_DIMENSION.size))
            self.dimension = written if written <= _LARGEST_DIMENSION else 0

    def _offset(self, row: int) -> int:
        return _DIMENSION.size + row * (_HEAD.size + self.dimension)

    def _rows(self) -> int:
        return (self.path.stat().st_size - _DIMENSION.size) // (_HEAD.size + self.dimension) if self.dimension else 0

    def get(self, blobs: Iterable[str]) -> dict[str, Vector]:
        found = {}
        with suppress(OSError, struct.error), self.path.open("rb", buffering=0) as file:
            keys = self._keys.read_bytes()
            for blob in blobs:
                if (position := keys.rfind(key_of(blob))) >= 0:
                    file.seek(self._offset(position // _KEY_SIZE))
                    record = file.read(_HEAD.size + self.dimension)
                    key, scale = _HEAD.unpack_from(record)
                    if key == key_of(blob):
                        found[blob] = Vector(scale, record[_HEAD.size :])
        return found

    def nearest(self, query: Vector, count: int) -> tuple[dict[str, float], float]:
        """The closest records, by the start of their blob ids, and the mean similarity of the closest twentieth."""
        import numpy

        if len(query.values) != self.dimension or not self._rows():
            return {}, 0
        layout = numpy.dtype([("key", f"V{_KEY_SIZE}"), ("scale", "<f4"), ("values", "i1", self.dimension)])
        mapped = numpy.memmap(self.path, layout, "r", _DIMENSION.size, self._rows())
        records = numpy.asarray(mapped)  # a plain array is much quicker to slice
        wanted = numpy.frombuffer(query.values, "int8").astype("float32") * query.scale
        values = records["values"]
        starts = range(0, len(values), _ROWS_AT_ONCE)
        with numpy.errstate(all="ignore"):  # a damaged record may hold anything
            products = [values[start : start + _ROWS_AT_ONCE].astype("float32") @ wanted for start in starts]
            scores = numpy.concatenate(products) * records["scale"]
        scores = numpy.where(abs(scores) <= 1.1, scores, -1).astype("float64")
        twentieth = max(2, len(scores) // 20)
        leading = numpy.argpartition(-scores, min(len(scores), max(count, twentieth)) - 1)[: max(count, twentieth)]
        best = leading[numpy.lexsort((leading, -scores[leading]))]
        keys = [key.hex() for key in records["key"][best[:count]].tolist()]
        return dict(zip(keys, scores[best[:count]].tolist(), strict=True)), float(scores[best[:twentieth]].mean())

    def mend(self) -> set[bytes]:
        """Drops a torn record and writes the keys afresh. Returns them. For the writer, which holds the lock."""
        records = self.path.read_bytes() if self.dimension else b""
        keys = [records[start : start + _KEY_SIZE] for start in map(self._offset, range(self._rows()))]
        if not self._keys.exists() or self._keys.read_bytes() != b"".join(keys):
            self._keys.write_bytes(b"".join(keys))
        size = self._offset(self._rows()) if self.dimension else 0
        with self.path.open("ab") as file:
            if file.tell() != size:
                file.truncate(size)
        return set(keys)

    def append(self, vectors: Mapping[str, Vector]) -> None:
        dimension = len(next(iter(vectors.values())).values)
        if dimension != self.dimension:
            self.path.write_bytes(_DIMENSION.pack(dimension))
            self._keys.write_bytes(b"")
            self.dimension = dimension
        with self.path.open("ab") as file:
            file.writelines(_HEAD.pack(key_of(blob), one.scale) + one.values for blob, one in vectors.items())
        with self._keys.open("ab") as file:
            file.writelines(map(key_of, vectors))
