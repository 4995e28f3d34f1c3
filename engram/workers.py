"""Worker processes, which share a long job between the cores.

A worker is a new interpreter that reads jobs from a pipe, and so ends when its parent does, however that ends.
`multiprocessing` would fork a server that has threads, or else run the caller's main script again.
"""

import gc
import os
import pickle
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, suppress
from itertools import islice
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_COMMAND = (sys.executable, "-P", "-m", "engram.workers")
"""`-P` keeps the project's own files from being imported."""
_BATCH = 500
_ITEMS_A_WORKER = 1500
"""Fewer would not repay its start."""
_MOST_WORKERS = 6
"""The parent keeps up with no more."""


def usable_cores() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class _Worker:
    """It does one batch at a time. What it fails to do, for any reason, is done in this process."""

    def __init__(self, work: Callable[[list[Any]], Any]) -> None:
        self._work = work
        self._batch: list[Any] = []
        self._process: subprocess.Popen[bytes] | None = None
        with suppress(OSError):
            pipe = subprocess.PIPE
            self._process = subprocess.Popen(_COMMAND, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)

    def give(self, batch: list[Any]) -> None:
        self._batch = batch
        if self._process and self._process.stdin:
            with suppress(OSError):
                pickle.dump((self._work, batch), self._process.stdin)
                self._process.stdin.flush()

    def result(self) -> Any:
        if self._process and self._process.stdout:
            with suppress(OSError, EOFError, pickle.UnpicklingError):
                return pickle.load(self._process.stdout)
        self.stop()
        return self._work(self._batch)

    def stop(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(OSError), process:
                process.kill()


def _batches(items: Iterable[Item]) -> Iterator[list[Item]]:
    rest = iter(items)
    while batch := list(islice(rest, _BATCH)):
        yield batch


def in_batches(
    work: Callable[[list[Item]], Result], items: Iterable[Item], count: int
) -> Generator[Result, None, None]:
    """What `work` makes of each batch of the `count` items, in order. It must depend on nothing but its batch.

    Close the iterator when leaving it early, which stops the workers.
    """
    workers = min(usable_cores(), _MOST_WORKERS, count // _ITEMS_A_WORKER)
    if workers < 2:
        yield from map(work, _batches(items))
        return
    with ExitStack() as stack:
        busy: deque[_Worker] = deque()
        for batch in _batches(items):
            finished = []
            if len(busy) < workers:
                worker = _Worker(work)
                stack.callback(worker.stop)
            else:
                worker = busy.popleft()
                finished.append(worker.result())
            worker.give(batch)  # before the result is handed on, so that it works meanwhile
            busy.append(worker)
            yield from finished
        for worker in busy:
            yield worker.result()


def _serve() -> None:
    gc.set_threshold(200_000)  # as in `main`
    jobs, results = sys.stdin.buffer, sys.stdout.buffer
    sys.stdout = sys.stderr
    with suppress(EOFError):
        while True:
            work, batch = pickle.load(jobs)
            pickle.dump(work(batch), results, pickle.HIGHEST_PROTOCOL)
            results.flush()


if __name__ == "__main__":
    _serve()
