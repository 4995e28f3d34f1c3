"""The agent hook as a whole process, and the MCP server over its pipes."""

import itertools
import json
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.stores import ROUTING, read_jsonl
from benchmarks.timing import Timing, in_starts, peak_megabytes, run

HOOK = ["engram", "agent-hook", "--host", "claude"]
_chats = itertools.count()


def _decisive_prompts() -> list[str]:
    """Titles of memories in the store: prompts that words alone decide."""
    return [memory["title"] for memory in read_jsonl(ROUTING / "team/memories.jsonl")[:21]]


def _hook(store: Path, event: str, cases: list[dict], serves: bool) -> Timing:
    """Every call is a new chat, so none is answered from the record of an earlier one."""

    def payload(number: int) -> str:
        common = {"hook_event_name": event, "session_id": f"bench-{time.time()}-{next(_chats)}", "cwd": str(store)}
        return json.dumps(common | cases[number % len(cases)])

    done = subprocess.run(HOOK, cwd=store, input=payload(0), capture_output=True, text=True, check=True)
    if done.stderr or (serves and "additionalContext" not in done.stdout):  # the hook exits 0 whatever happens
        raise RuntimeError(f"the {event} hook failed: {done.stdout}{done.stderr}")
    timing = in_starts(lambda number: run(HOOK, store, payload(number)), runs=21)
    return timing._replace(megabytes=peak_megabytes(HOOK, store, payload(0)))


def _ask(server: subprocess.Popen, method: str, **params: object) -> float:
    started = time.perf_counter()
    request = {"jsonrpc": "2.0", "id": next(_chats), "method": method, "params": params}
    print(json.dumps(request), file=server.stdin, flush=True)
    line = server.stdout.readline()
    seconds = time.perf_counter() - started
    if json.loads(line).get("result", {"isError": True}).get("isError"):
        raise RuntimeError(f"{method} failed: {line}")
    return seconds


def _server(store: Path) -> subprocess.Popen:
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    server = subprocess.Popen(["engram-mcp"], cwd=store, encoding="utf-8", **pipes)
    client = {"name": "bench", "version": "1"}
    _ask(server, "initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=client)
    print(json.dumps({"jsonrpc": "2.0", "method": "notifications/initialized"}), file=server.stdin, flush=True)
    return server


def _handshake(store: Path) -> float:
    started = time.perf_counter()
    with _server(store):
        return time.perf_counter() - started


def rows(store: Path, size: int) -> Iterator[tuple[str, Timing]]:
    prompts = _decisive_prompts()
    edit = {"tool_input": {"file_path": "src/app.py", "content": "x = 1\n"}}
    yield "Prompt hook, when words decide", _hook(store, "UserPromptSubmit", [{"prompt": p} for p in prompts], True)
    yield "Session-start hook", _hook(store, "SessionStart", [{"source": "startup"}], True)
    yield "Hook before an edit", _hook(store, "PreToolUse", [edit], False)
    yield "Hook after a read or an edit", _hook(store, "PostToolUse", [edit], False)
    yield "MCP server start, to the handshake", in_starts(lambda _: _handshake(store), runs=3)
    with _server(store) as server:

        def load(number: int) -> float:
            return _ask(server, "tools/call", name="engram_load", arguments={"task": prompts[number]})

        load(-1)
        yield "Warm MCP `engram_load`, when words decide", in_starts(load, runs=len(prompts) - 1)
