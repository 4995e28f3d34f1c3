"""Approvals, and what the git hooks add to everyday git."""

import json
import subprocess
from collections.abc import Iterator
from pathlib import Path

from benchmarks.agents import warm_prompts
from benchmarks.reading import TASK
from benchmarks.stores import commit_files, files_of, git, made_up_memories
from benchmarks.timing import Timing, in_starts, run, time_command
from engram.stores.store import WORKSPACE_PREFIX

_SOURCE = "".join(f"def step_{number}(value):\n    return value + {number}\n" for number in range(25))


def _stage(store: Path, count: int, label: str) -> None:
    (store / "src").mkdir(exist_ok=True)
    for number in range(count):
        (store / f"src/{label}_{number}.py").write_text(f"# {label} {number}\n{_SOURCE}")
    git(store, "add", "src")


def _enforce_rules(store: Path) -> None:
    rule = "---\napplies_to: [src/**/*.py, area{0}/**]\nforbid: ['legacy_call_{0}\\(']\n---\n"
    rule += "Do not call legacy{0}; see area{0}/file1.py.\n"
    commit_files(store, {f"{WORKSPACE_PREFIX}rules/enforced-{number}.md": rule.format(number) for number in range(50)})


def rows(store: Path, size: int) -> Iterator[tuple[str, Timing]]:
    run(["engram", "init", "--no-model"], store)
    save = ["engram", "save", "-a", "rule"]
    yield (
        "Save and commit one memory",
        in_starts(lambda number: run([*save, f"Topic{number} needs matter{number}."], store), 5),
    )

    def load_after_pull(number: int) -> float:
        commit_files(store, files_of(made_up_memories(10, seed=100 + number)))
        return run(["engram", "load", TASK], store)

    yield "First load after pulling 10 memories", in_starts(load_after_pull, 5)
    yield "post-commit, when memories have changed", time_command([".git/hooks/post-commit"], store, runs=15)
    _stage(store, 1, "plain")
    yield "pre-commit on a source-only commit", time_command([".git/hooks/pre-commit"], store, runs=15)
    git(store, "commit", "--quiet", "--message", "Add a source file")
    yield "post-commit on a source-only commit", time_command([".git/hooks/post-commit"], store, runs=15)
    _enforce_rules(store)
    _stage(store, 20, "guarded")
    yield "pre-commit on 20 files, 50 enforced rules", time_command([".git/hooks/pre-commit"], store, runs=15)
    git(store, "reset", "--quiet", "--hard")
    yield "Prompt hook, warm, words only, 50 enforced rules: mean", warm_prompts(store)


def rows_in_a_large_repository(store: Path, size: int) -> Iterator[tuple[str, Timing]]:
    """After `rows`. The repository grows to 50,000 files and 20,000 commits."""
    commit_files(
        store, {f"area{number % 500}/file{number // 500}.py": f"value = {number}\n" for number in range(50_000)}
    )
    history = "".join(
        f"commit refs/heads/main\ncommitter Bench <bench@example.com> now\ndata 1\n.\n"
        f"{'' if number else 'from refs/heads/main^0' + chr(10)}"
        f"M 100644 inline area{number % 500}/file0.py\ndata 6\n{number:05}\n\n"
        for number in range(20_000)
    )
    git(store, "fast-import", "--quiet", "--date-format=now", stdin=history.encode())
    git(store, "reset", "--quiet", "--hard")
    _stage(store, 20, "large")
    where = "50,000 files and 20,000 commits"
    yield f"pre-commit on 20 files, 50 rules, {where}", time_command([".git/hooks/pre-commit"], store, runs=15)
    git(store, "reset", "--quiet", "--hard")

    def prompt(number: int) -> float:
        event = {"hook_event_name": "UserPromptSubmit", "session_id": f"large-{number}", "cwd": str(store)}
        return run(
            ["engram", "agent-hook", "--host", "claude"],
            store,
            json.dumps(event | {"prompt": f"{TASK} in area7/file3.py"}),
        )

    subprocess.run(["engram", "load", TASK], cwd=store, capture_output=True, check=True)
    yield f"Prompt hook, {where}", in_starts(prompt, 15)
