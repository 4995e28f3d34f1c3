"""Everyday commands, sharing, the MCP tools and the first hook in a fresh clone."""

import json
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.agents import Server, hook_output
from benchmarks.intake import transcript_of
from benchmarks.stores import commit_files, files_of, git, made_up_memories, make_store
from benchmarks.timing import Timing, in_starts, run, time_once
from engram.stores.store import WORKSPACE_PREFIX

_COMMANDS = ("load", "status", "stats", "list", "review", "check", "diff HEAD~1..HEAD")
_TOOLS = {"engram_status": {}, "engram_search": {"query": "stripe webhooks"}}
_ENFORCED = "---\napplies_to: [src/**]\nforbid: ['old_api\\(']\n---\nDo not call old_api.\n"


def _event(folder: Path, name: str, **fields: str) -> dict:
    return {"session_id": "features", "cwd": str(folder), "hook_event_name": name, **fields}


def _seconds_to_say(expected: str, folder: Path, event: dict) -> float:
    started = time.perf_counter()
    if expected not in hook_output(folder, event):
        raise RuntimeError(f"the hook did not say {expected!r} to {event}")
    return time.perf_counter() - started


def _tool_rows(store: Path) -> Iterator[tuple[str, Timing]]:
    with Server(store) as server:
        for name, arguments in _TOOLS.items():

            def call(_: int, name: str = name, arguments: dict = arguments) -> float:
                started = time.perf_counter()
                server.ask("tools/call", name=name, arguments=arguments)
                return time.perf_counter() - started

            yield f"Warm MCP `{name}`", in_starts(call, 3)


def _sharing_rows(clone: Path) -> Iterator[tuple[str, Timing]]:
    source = make_store(clone.with_name(f"{clone.name}-source"), 20, seed=9)
    yield "`subscribe` to 20 memories", time_once(["engram", "subscribe", "-a", str(source)], clone)
    run(["engram", "config", "set", "commit.branch", "engram/memory"], clone)
    run(["engram", "save", "-a", "rule", "Sprocket orders need a gasket."], clone)
    yield "`publish` one approval", time_once(["engram", "publish"], clone)


def _clone_rows(store: Path) -> Iterator[tuple[str, Timing]]:
    remote, clone = store.with_name(f"{store.name}-remote"), store.with_name(f"{store.name}-clone")
    git(store, "clone", "--quiet", "--bare", ".", str(remote))
    git(store, "clone", "--quiet", str(remote), str(clone))
    start = _event(clone, "SessionStart", source="startup")
    yield "First hook in a fresh clone", in_starts(lambda _: _seconds_to_say("additionalContext", clone, start), 1)
    yield "The next command, which waits for the whole index", time_once(["engram", "search", "refund"], clone)
    yield from _sharing_rows(clone)


def rows(store: Path, size: int) -> Iterator[tuple[str, Timing]]:
    files = files_of(made_up_memories(10, seed=8)) | {f"{WORKSPACE_PREFIX}rules/old-api.md": _ENFORCED}
    commit_files(store, files)
    run(["engram", "load", "warm"], store)
    for line in _COMMANDS:
        yield f"`{line}`", time_once(["engram", *line.split()], store)
    yield from _tool_rows(store)
    said = [{"role": "user", "content": memory["title"]} for memory in made_up_memories(20, seed=7)]
    lines = [json.dumps({"type": "user", "cwd": str(store), "message": message}) + "\n" for message in said]
    transcript_of(store).write_text("".join(lines), encoding="utf-8")
    yield "`benchmark --chats`, 20 prompts", time_once(["engram", "benchmark", "--chats", "1"], store)
    transcript_of(store).unlink()
    yield from _clone_rows(store)
