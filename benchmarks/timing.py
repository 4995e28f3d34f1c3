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


def peak_megabytes(command: Sequence[str], folder: Path, stdin: str = "") -> float:
    """Asked of a small go-between: a child's peak would otherwise count the memory of this process."""
    script = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (2**20 if sys.platform == 'darwin' else 2**10))"
    )
    done = subprocess.run(
        [sys.executable, "-S", "-c", script, *command],
        cwd=folder,
        input=stdin.encode(),
        capture_output=True,
        check=True,
    )
    return float(done.stdout)


def in_starts(
    measure: Callable[[int], float], runs: int = 9, summary: Callable[[list[float]], float] = statistics.median
) -> Timing:
    """`measure` is given the run's number and returns its seconds. F is taken between runs, under the same load."""
    seconds, bare = [], []
    for number in range(runs):
        bare += [run(BARE, Path.cwd()) for _ in range(1 if runs > 5 else 5)]
        seconds.append(measure(number))
    return Timing(summary(seconds), summary(seconds) / statistics.median(bare))


def time_command(
    command: Sequence[str], folder: Path, stdin: str = "", runs: int = 9, codes: Sequence[int] = (0,)
) -> Timing:
    """For a command that can be repeated. The first run warms the caches and gives the peak memory."""
    run(command, folder, stdin, codes)
    megabytes = peak_megabytes(command, folder, stdin)
    return in_starts(lambda _: run(command, folder, stdin, codes), runs)._replace(megabytes=megabytes)
