"""Timing whole processes against a bare interpreter start, F."""

import compileall
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import engram

BARE = [sys.executable, "-c", "pass"]


class Timing(NamedTuple):
    seconds: float
    starts: float
    """In units of F."""
    megabytes: float = 0

    def __str__(self) -> str:
        memory = f", {self.megabytes:.0f} MB" if self.megabytes else ""
        digits = 2 if self.starts < 1 else 1 if self.starts < 100 else 0
        return f"{self.starts:.{digits}f} F ({self.seconds * 1000:,.0f} ms{memory})"


@contextmanager
def sealed_home() -> Iterator[Path]:
    """A scratch folder, with a home in it that every process started from here will use."""
    compileall.compile_dir(Path(engram.__file__).parent, quiet=1)
    with tempfile.TemporaryDirectory(prefix="engram-bench-") as scratch:
        home = Path(scratch, "home")
        home.mkdir()
        (home / ".gitconfig").write_text(
            "[user]\nname = Bench\nemail = bench@example.com\n[gc]\nauto = 0\n[maintenance]\nauto = false\n"
        )
        for name in [name for name in os.environ if name.startswith(("GIT_", "ENGRAM_", "PYTHONDONTWRITE"))]:
            del os.environ[name]
        os.environ.setdefault("HF_HOME", str(Path.home() / ".cache/huggingface"))
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        os.environ.update(HOME=str(home), GIT_CONFIG_NOSYSTEM="1", PATH=path)
        yield Path(scratch)


def run(command: Sequence[str], folder: Path, stdin: str = "", codes: Sequence[int] = (0,)) -> float:
    """Seconds that one process took. A failure is raised, never timed."""
    started = time.perf_counter()
    done = subprocess.run(command, cwd=folder, input=stdin.encode(), capture_output=True, check=False)
    seconds = time.perf_counter() - started
    if done.returncode not in codes:
        raise RuntimeError(f"{command} exited {done.returncode}: {(done.stdout + done.stderr).decode()[-2000:]}")
    return seconds


_GO_BETWEEN = """
import resource, subprocess, sys, time
started = time.perf_counter()
code = subprocess.run(sys.argv[1:], stdout=sys.stderr).returncode
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
print(code, time.perf_counter() - started, peak)
"""


def _watched(command: Sequence[str], folder: Path, stdin: str, codes: Sequence[int]) -> tuple[float, float]:
    """Seconds and megabytes, from a small go-between: a child's peak would else count this process's memory."""
    go_between = [sys.executable, "-S", "-c", _GO_BETWEEN, *command]
    done = subprocess.run(go_between, cwd=folder, input=stdin.encode(), capture_output=True, check=True)
    code, seconds, megabytes = done.stdout.split()
    if int(code) not in codes:
        raise RuntimeError(f"{command} exited {int(code)}: {done.stderr.decode()[-2000:]}")
    return float(seconds), float(megabytes)


def peak_megabytes(command: Sequence[str], folder: Path, stdin: str = "", codes: Sequence[int] = (0,)) -> float:
    return _watched(command, folder, stdin, codes)[1]


def time_once(command: Sequence[str], folder: Path, codes: Sequence[int] = (0,)) -> Timing:
    """For a command that is slow or cannot be repeated. The memory is that of its largest process."""
    seconds, megabytes = _watched(command, folder, "", codes)
    return in_starts(lambda _: seconds, 1)._replace(megabytes=megabytes)


def in_starts(
    measure: Callable[[int], float], runs: int = 9, summary: Callable[[list[float]], float] = statistics.median
) -> Timing:
    """`measure` is given the run's number and returns its seconds. F is taken between runs, under the same load."""
    seconds, bare = [], []
    for number in range(runs):
        bare += [run(BARE, Path.cwd()) for _ in range(1 if runs > 5 else 5)]
        seconds.append(measure(number))
    return Timing(summary(seconds), summary(seconds) / statistics.median(bare))


def print_table(table: dict[str, dict[str, str]]) -> None:
    columns = list(dict.fromkeys(column for cells in table.values() for column in cells))
    print(f"| Operation | {' | '.join(columns)} |\n|{'---|' * (len(columns) + 1)}")
    for name, cells in table.items():
        print(f"| {name} | {' | '.join(cells.get(column, '') for column in columns)} |")


def time_command(
    command: Sequence[str], folder: Path, stdin: str = "", runs: int = 9, codes: Sequence[int] = (0,)
) -> Timing:
    """For a command that can be repeated. The first run warms the caches, and the second gives the peak memory."""
    run(command, folder, stdin, codes)
    megabytes = peak_megabytes(command, folder, stdin, codes)
    return in_starts(lambda _: run(command, folder, stdin, codes), runs)._replace(megabytes=megabytes)
